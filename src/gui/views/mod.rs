//! The tabs of an open capture.

pub mod calls;
pub mod compare;
pub mod findings;
pub mod replay;
pub mod server;
pub mod stats;
pub mod timeline;

use std::collections::BTreeSet;

use egui::{Color32, Key, Response, Ui};

use super::actions::{Action, Command};
use super::filter_bar::FilterBar;
use super::list::List;
use super::rows::Row;
use super::scene::{Scene, Spot};
use super::settings::Settings;
use super::theme::palette;
use super::widgets::Cells;
use crate::analysis::filter::quoted;
use crate::analysis::rules::Severity;
use crate::base::text;
use crate::capture::Stream;
use crate::output::events;

/// What the Timeline and Calls are handed.
pub struct Table<'a> {
    pub scene: &'a Scene<'a>,
    pub filter: &'a FilterBar,
    pub settings: &'a Settings,
    pub selection: Option<Spot>,
    pub has_keys: bool,
    pub actions: &'a mut Vec<Action>,
}

/// The rows that are unfolded.
#[derive(Default)]
pub struct Folds {
    pub open: BTreeSet<Spot>,
    /// Counts the changes, to stand for the set in a key.
    pub changes: u64,
}

impl Folds {
    pub fn set(&mut self, spot: Spot, is_open: bool) {
        self.changes += u64::from(if is_open {
            self.open.insert(spot)
        } else {
            self.open.remove(&spot)
        });
    }

    fn state(&self, row: Row) -> Option<bool> {
        (row.children > 0).then(|| self.open.contains(&row.spot))
    }
}

/// The terms that would find events like this one, the narrowest first.
pub fn filters_for(scene: &Scene, spot: Spot) -> Vec<String> {
    let (open, event) = (scene.of(spot), scene.event(spot));
    let (session, call) = (open.session, open.session.own_call(event));
    let fields = [
        (
            "tool",
            call.map(|call| &session.names[session.call(call).subject]),
        ),
        (
            "method",
            event.is_message().then(|| &session.names[event.method]),
        ),
        ("kind", Some(event.kind.name())),
        ("status", call.map(|call| session.status(call).name())),
        ("from", event.from.map(Stream::name)),
        (
            "rule",
            open.report
                .at(spot.event)
                .next()
                .map(|finding| finding.rule.id),
        ),
    ];
    fields
        .into_iter()
        .filter_map(|(field, value)| {
            Some(format!(
                "{field}:{}",
                quoted(value.filter(|value| !value.is_empty())?)
            ))
        })
        .collect()
}

impl Table<'_> {
    fn time_width(&self) -> f32 {
        if self.scene.shows_clock {
            88.0
        } else {
            7.3 * format!("{}.000", self.scene.end() / 1_000_000).len().max(6) as f32
        }
    }

    fn number_width(&self) -> f32 {
        7.3 * self
            .scene
            .open
            .iter()
            .map(|open| open.session.events.len().to_string().len())
            .fold(2, usize::max) as f32
    }

    /// The cells that begin a row in both tables: marks, number, time and server.
    fn lead(&self, cells: &mut Cells, spot: Spot, severity: Option<Severity>) {
        let (open, palette) = (self.scene.of(spot), palette(cells.ui));
        let is_bookmarked = self
            .settings
            .bookmarks_of(open.path)
            .is_some_and(|lines| lines.contains(&self.scene.event(spot).line));
        let (sign, colour) = if is_bookmarked {
            ("★", palette.warning)
        } else {
            severity.map_or(("", palette.text), |_| palette.severity(severity))
        };
        cells.left(14.0, sign, colour);
        cells.right(
            self.number_width(),
            (spot.event + 1).to_string(),
            palette.faint,
        );
        cells.right(
            self.time_width(),
            self.scene.time_label(spot),
            palette.faint,
        );
        if self.scene.is_merged() {
            cells.left(SERVER_WIDTH, open.session.header.title(), palette.text);
        }
    }

    fn arrow(&self, ui: &Ui, spot: Spot) -> (&'static str, Color32) {
        let (event, palette) = (self.scene.event(spot), palette(ui));
        let colour = match event.from {
            Some(Stream::Client) => palette.client,
            Some(Stream::Server) => palette.server,
            _ => palette.faint,
        };
        (events::arrow(event), colour)
    }

    fn move_by_keys(
        &mut self,
        ui: &Ui,
        list: &mut List,
        rows: &[Row],
        folds: &mut Folds,
        current: impl Fn() -> Option<usize>,
    ) {
        if !self.has_keys
            || !ui.input(|input| {
                input
                    .events
                    .iter()
                    .any(|event| matches!(event, egui::Event::Key { pressed: true, .. }))
            })
        {
            return;
        }
        let current = current();
        if let Some(row) = list.row_by_keys(ui, current, rows.len()) {
            self.actions.push(Action::Select(rows[row].spot));
        }
        for (key, is_open) in [(Key::ArrowRight, true), (Key::ArrowLeft, false)] {
            if let Some(row) = current.filter(|_| ui.input(|input| input.key_pressed(key))) {
                folds.set(rows[row].spot, is_open);
            }
        }
    }

    fn respond(&mut self, response: &Response, row: Row, triangle: egui::Rect, folds: &mut Folds) {
        let is_on_triangle = response.clicked()
            && response
                .interact_pointer_pos()
                .is_some_and(|pointer| triangle.contains(pointer));
        if let Some(is_open) = folds
            .state(row)
            .filter(|_| is_on_triangle || response.double_clicked())
        {
            folds.set(row.spot, !is_open);
        } else if response.clicked() || response.secondary_clicked() {
            self.actions.push(Action::Select(row.spot));
        }
        response.context_menu(|ui| {
            for command in [
                Command::Pair,
                Command::ToggleBookmark,
                Command::Copy,
                Command::ReplaySelection,
            ] {
                command.menu_item(ui, self.actions);
            }
            ui.separator();
            let terms = filters_for(self.scene, row.spot);
            let wanted = terms
                .iter()
                .map(|term| (format!("Filter by {term}"), term.clone()));
            for (label, term) in wanted.chain(
                terms
                    .first()
                    .map(|term| (format!("Hide {term}"), format!("-{term}"))),
            ) {
                if ui.button(text::clip(label, 60)).clicked() {
                    self.actions.push(Action::AddFilter(term));
                }
            }
        });
    }

    fn say_why_empty(&self, ui: &mut Ui, what: &str) {
        let is_narrowed = !self.filter.text.trim().is_empty() || self.filter.range.is_some();
        ui.add_space(24.0);
        ui.vertical_centered(|ui| {
            ui.weak(if is_narrowed {
                format!("No {what} match the filter.")
            } else {
                format!("No {what} yet.")
            })
        });
    }
}

const SERVER_WIDTH: f32 = 90.0;
