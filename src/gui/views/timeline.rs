//! Every event in order.

use std::collections::HashMap;

use egui::text::LayoutJob;
use egui::{Align, Rect, Ui};

use super::{Folds, SERVER_WIDTH, Table};
use crate::analysis::rules::Severity;
use crate::analysis::session::{Kind, Status};
use crate::base::text;
use crate::capture::Payloads;
use crate::gui::filter_bar::SieveKey;
use crate::gui::list::List;
use crate::gui::rows::{self, Row};
use crate::gui::scene::Spot;
use crate::gui::task::Derived;
use crate::gui::theme::palette;
use crate::gui::widgets;
use crate::output::events;

const ID: f32 = 36.0;
const LATENCY: f32 = 58.0;
const STATUS: f32 = 66.0;
const PREVIEW_CHARACTERS: usize = 220;
/// How far into a payload a preview looks for what was searched.
const SEARCHED_BYTES: usize = 256 << 10;
const PREVIEWS_KEPT: usize = 2000;

#[derive(Default)]
pub struct Timeline {
    pub list: List,
    /// An event to scroll to, and to unfold if need be.
    pub wanted: Option<Spot>,
    rows: Derived<(SieveKey, u64), Vec<Row>>,
    folds: Folds,
    previews: (SieveKey, HashMap<Spot, String>),
}

impl Timeline {
    pub fn show(&mut self, ui: &mut Ui, table: &mut Table) {
        self.refresh(ui, table);
        if let Some(spot) = self.wanted.take() {
            let holder = self
                .rows
                .value
                .iter()
                .rfind(|row| row.spot.capture == spot.capture && row.spot.event <= spot.event);
            if let Some(holder) = holder.filter(|row| row.spot != spot && row.children > 0) {
                self.folds.set(holder.spot, true);
                self.refresh(ui, table);
            }
            _ = self
                .rows
                .value
                .iter()
                .position(|row| row.spot == spot)
                .map(|row| self.list.scroll_to(row));
        }
        if self.previews.0 != table.filter.key(table.scene) || self.previews.1.len() > PREVIEWS_KEPT
        {
            self.previews = (table.filter.key(table.scene), HashMap::new());
        }
        let (rows, selection) = (std::mem::take(&mut self.rows.value), table.selection);
        table.move_by_keys(ui, &mut self.list, &rows, &mut self.folds, || {
            rows.iter().position(|row| Some(row.spot) == selection)
        });

        let (title_width, faint) = (
            (ui.available_width() * 0.27).clamp(170.0, 320.0),
            palette(ui).faint,
        );
        let mut head = widgets::table_head(ui);
        head.take(14.0);
        head.right(table.number_width(), "#", faint);
        head.right(table.time_width(), "Time", faint);
        if table.scene.is_merged() {
            head.left(SERVER_WIDTH, "Server", faint);
        }
        head.take(4.0);
        head.left(title_width, "Event", faint);
        head.right(ID, "Id", faint);
        head.right(LATENCY, "Latency", faint);
        head.left(STATUS, "Status", faint);
        head.left(f32::MAX, "Content", faint);
        if rows.is_empty() {
            table.say_why_empty(ui, "events");
        }
        let mut list = std::mem::take(&mut self.list);
        list.show(ui, "timeline", rows.len(), |ui, index, rect| {
            self.row(ui, table, rows[index], rect, title_width)
        });
        (self.list, self.rows.value) = (list, rows);
    }

    fn refresh(&mut self, ui: &Ui, table: &Table) {
        let (sieve, key) = (
            table.filter.sieve(),
            (table.filter.key(table.scene), self.folds.changes),
        );
        let make =
            |rows: &mut Vec<Row>| rows::timeline(table.scene, &sieve, &self.folds.open, rows);
        self.rows
            .refresh(ui.ctx(), key, table.scene.version + sieve.progress(), make);
    }

    fn row(&mut self, ui: &Ui, table: &mut Table, row: Row, rect: Rect, title_width: f32) {
        let (spot, palette) = (row.spot, palette(ui));
        let (open, event) = (table.scene.of(spot), table.scene.event(spot));
        let (session, is_selected) = (open.session, table.selection == Some(spot));
        let finding = open
            .report
            .at(spot.event)
            .find(|finding| finding.severity > Severity::Info);
        let is_partner = table.selection.is_some_and(|selected| {
            session.pair(event).map(|pair| open.spot(pair)) == Some(selected)
        });
        let tint = is_partner
            .then_some(palette.client)
            .or(finding.map(|finding| palette.severity(Some(finding.severity)).1));
        let (response, mut cells) = widgets::row(ui, rect, spot, is_selected, tint);
        table.lead(&mut cells, spot, finding.map(|finding| finding.severity));

        let preview = self
            .previews
            .1
            .entry(spot)
            .or_insert_with(|| preview(table, spot))
            .clone();
        let mut title = events::title(session, event);
        if self.folds.state(row) == Some(false) {
            title = format!("stderr, {} lines", row.children + 1);
        }
        let (triangle, (arrow, colour)) =
            (cells.fold(self.folds.state(row)), table.arrow(ui, spot));
        let (mut job, status) = (LayoutJob::default(), events::status(session, event));
        widgets::append(
            &mut job,
            &format!("{arrow} "),
            colour,
            Vec::new(),
            palette.hit,
        );
        if event.is_message() {
            widgets::append(
                &mut job,
                &title,
                palette.strong,
                widgets::hits(&title, &table.filter.patterns),
                palette.hit,
            );
            cells.job(title_width, Align::Min, std::mem::take(&mut job));
            cells.right(
                ID,
                text::clip(session.id(event).unwrap_or(""), 24),
                palette.faint,
            );
            let latency = session
                .own_call(event)
                .filter(|_| event.kind == Kind::Response)
                .and_then(|call| session.latency(call));
            cells.right(
                LATENCY,
                latency.map(text::duration).unwrap_or_default(),
                palette.text,
            );
            cells.left(
                STATUS,
                status.map_or("", Status::name),
                status.map_or(palette.text, |status| palette.status(status)),
            );
        } else {
            widgets::append(
                &mut job,
                &format!("{title}  "),
                palette.faint,
                widgets::hits(&title, &table.filter.patterns),
                palette.hit,
            );
        }
        let colour = match event.kind {
            Kind::Stray => palette.error,
            Kind::Stderr | Kind::Body => palette.text,
            _ => palette.faint,
        };
        widgets::append(
            &mut job,
            &preview,
            colour,
            widgets::hits(&preview, &table.filter.patterns),
            palette.hit,
        );
        cells.job(f32::MAX, Align::Min, job);

        widgets::name_row(&response, is_selected, || {
            let detail = if event.is_message() {
                format!("{} {}", event.kind.name(), status.map_or("", Status::name))
            } else {
                preview.clone()
            };
            format!("Event {}: {title} {detail}", spot.event + 1)
                .trim_end()
                .to_owned()
        });
        let response = match finding {
            Some(finding) => {
                response.on_hover_text(format!("{}: {}", finding.rule.id, finding.headline))
            }
            None => response,
        };
        table.respond(&response, row, triangle, &mut self.folds);
    }
}

/// The start of a payload or, during a search, the part that was hit.
fn preview(table: &Table, spot: Spot) -> String {
    let (event, patterns) = (table.scene.event(spot), &table.filter.patterns);
    let limit = if patterns.is_empty() {
        events::PREVIEW_BYTES
    } else {
        SEARCHED_BYTES
    };
    let Ok(bytes) = Payloads::new(table.scene.of(spot).source).read(event.place, limit) else {
        return "(no longer in the file)".to_owned();
    };
    match patterns
        .iter()
        .find_map(|pattern| pattern.find(&bytes))
        .filter(|hit| hit.start() > 60)
    {
        Some(hit) => {
            format!(
                "…{}",
                text::clip(
                    &bytes[text::char_start(&bytes, hit.start() - 16)..],
                    PREVIEW_CHARACTERS
                )
            )
        }
        None => events::preview(
            event,
            &bytes[..bytes.len().min(events::PREVIEW_BYTES)],
            PREVIEW_CHARACTERS,
        ),
    }
}
