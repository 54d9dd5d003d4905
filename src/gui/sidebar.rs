//! The list of captures, grouped by the host that started them, live ones first.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use chrono::Local;
use egui::{Rect, Ui};

use super::actions::Action;
use super::library::Library;
use super::list::List;
use super::task::Derived;
use super::theme::palette;
use super::widgets;
use crate::base::text;
use crate::capture::store::{self, Entry};

/// How long before the real launch a probe's own may start.
const PROBE_LEAD: chrono::TimeDelta = chrono::TimeDelta::seconds(60);

enum Line {
    /// A host, and its servers' latest captures.
    Group(String, Vec<PathBuf>),
    Capture {
        entry: Arc<Entry>,
        has_probe: bool,
        is_probe: bool,
    },
}

#[derive(Default)]
pub struct Sidebar {
    lines: Derived<(u64, usize), Vec<Line>>,
    /// The captures whose probes are shown.
    unfolded: BTreeSet<PathBuf>,
    list: List,
}

/// The newest capture of each server that the same run of the host started.
pub fn siblings<'a>(
    entries: &'a [Arc<Entry>],
    of: &'a Entry,
) -> impl Iterator<Item = &'a Arc<Entry>> {
    let mut names = BTreeSet::new();
    entries.iter().filter(move |entry| {
        of.header.parent.is_some()
            && entry.header.parent == of.header.parent
            && names.insert(&entry.header.name)
    })
}

fn arrange(library: &Library, unfolded: &BTreeSet<PathBuf>) -> Vec<Line> {
    let entries = library.entries();
    let mut probes: HashMap<&PathBuf, Vec<&Arc<Entry>>> = HashMap::new();
    let mut groups: Vec<(String, Vec<&Arc<Entry>>)> = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let soon_after = entries[..index]
            .iter()
            .rev()
            .take_while(|later| later.header.started - entry.header.started < PROBE_LEAD);
        let is_probe = |entry: &Entry| {
            library
                .summary(entry)
                .is_some_and(|summary| summary.is_probe)
        };
        let is_launch = |later: &&Arc<Entry>| {
            (&later.header.parent, &later.header.command)
                == (&entry.header.parent, &entry.header.command)
                && !is_probe(later)
        };
        if let Some(launch) = is_probe(entry)
            .then(|| { soon_after }.find(is_launch))
            .flatten()
        {
            probes.entry(&launch.file.path).or_default().push(entry);
            continue;
        }
        let host = entry
            .header
            .parent
            .as_ref()
            .and_then(|parent| parent.name.as_deref())
            .unwrap_or(if entry.header.is_http() {
                "HTTP"
            } else {
                "Others"
            });
        let title = format!(
            "{}{}",
            text::clip(host, 40),
            if entry.live { " · live" } else { "" }
        );
        match groups.iter_mut().find(|(known, _)| *known == title) {
            Some((_, members)) => members.push(entry),
            None => groups.push((title, vec![entry])),
        }
    }
    groups.sort_by_key(|(_, members)| !members[0].live);
    let mut lines = Vec::new();
    for (title, members) in groups {
        lines.push(Line::Group(
            title,
            siblings(entries, members[0])
                .map(|entry| entry.file.path.clone())
                .collect(),
        ));
        for entry in members {
            let own = probes.get(&entry.file.path);
            lines.push(Line::Capture {
                entry: entry.clone(),
                has_probe: own.is_some(),
                is_probe: false,
            });
            let shown = own
                .filter(|_| unfolded.contains(&entry.file.path))
                .into_iter()
                .flatten();
            lines.extend(shown.map(|&probe| Line::Capture {
                entry: probe.clone(),
                has_probe: false,
                is_probe: true,
            }));
        }
    }
    lines
}

impl Sidebar {
    pub fn refresh(&mut self, ctx: &egui::Context, library: &Library) {
        self.lines
            .refresh(ctx, (library.version, self.unfolded.len()), 0, |lines| {
                *lines = arrange(library, &self.unfolded)
            });
    }

    /// The capture before or after the open one.
    pub fn neighbour(&mut self, open: Option<&PathBuf>, direction: i8) -> Option<PathBuf> {
        let path = |(row, line): (usize, &Line)| {
            if let Line::Capture { entry, .. } = line {
                Some((row, entry.file.path.clone()))
            } else {
                None
            }
        };
        let paths: Vec<_> = self
            .lines
            .value
            .iter()
            .enumerate()
            .filter_map(path)
            .collect();
        let next = paths
            .iter()
            .position(|(_, path)| Some(path) == open)
            .map_or(Some(0), |at| at.checked_add_signed(direction.into()));
        let (row, path) = paths.into_iter().nth(next?)?;
        self.list.scroll_to(row);
        Some(path)
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        library: &mut Library,
        open: &[PathBuf],
        actions: &mut Vec<Action>,
    ) {
        egui::Panel::bottom("store").show(ui, |ui| {
            let total: u64 = library.entries().iter().map(|entry| entry.file.size).sum();
            ui.add_space(4.0);
            ui.small(format!(
                "{}, {}",
                text::plural(library.entries().len(), "capture"),
                text::size(total)
            ));
            if total > store::LARGE {
                ui.colored_label(
                    palette(ui).warning,
                    "⚠ Over 1 GiB. `tapline prune` deletes old ones.",
                );
            }
        });
        ui.add_space(4.0);
        let (lines, unfolded) = (&self.lines.value, &mut self.unfolded);
        self.list.show(
            ui,
            "captures",
            lines.len(),
            |ui, index, rect| match &lines[index] {
                Line::Group(title, together) => {
                    group_row(ui, rect, index, title, together, actions)
                }
                Line::Capture {
                    entry,
                    has_probe,
                    is_probe,
                } => {
                    if !open.contains(&entry.file.path) {
                        library.want(ui.ctx(), entry);
                    }
                    let fold = has_probe.then(|| unfolded.contains(&entry.file.path));
                    if (CaptureRow {
                        entry,
                        fold,
                        is_probe: *is_probe,
                        open,
                    })
                    .show(ui, rect, library, actions)
                    {
                        _ = unfolded.remove(&entry.file.path)
                            || unfolded.insert(entry.file.path.clone());
                    }
                }
            },
        );
    }
}

fn group_row(
    ui: &Ui,
    rect: Rect,
    index: usize,
    title: &str,
    together: &[PathBuf],
    actions: &mut Vec<Action>,
) {
    let mut cells = widgets::Cells {
        ui,
        rest: rect.shrink2(egui::vec2(8.0, 0.0)),
    };
    cells.words(cells.rest.width() - 50.0, title, palette(ui).faint);
    if together.len() > 1 {
        let (response, mut cells) = widgets::row(
            ui,
            cells.rest.expand2(egui::vec2(8.0, 0.0)),
            index,
            false,
            None,
        );
        cells.right(
            f32::MAX,
            format!("all {}", together.len()),
            palette(ui).client,
        );
        widgets::name_row(&response, false, || {
            format!("View the servers of {title} together")
        });
        actions.extend(
            response
                .on_hover_text("View this host's servers on one clock")
                .clicked()
                .then(|| Action::Open(together.to_vec())),
        );
    }
}

struct CaptureRow<'a> {
    entry: &'a Entry,
    fold: Option<bool>,
    is_probe: bool,
    open: &'a [PathBuf],
}

impl CaptureRow<'_> {
    /// Returns whether its triangle was clicked.
    fn show(&self, ui: &Ui, rect: Rect, library: &Library, actions: &mut Vec<Action>) -> bool {
        let (entry, palette, summary) = (self.entry, palette(ui), library.summary(self.entry));
        let (path, is_open) = (&entry.file.path, self.open.contains(&entry.file.path));
        let (response, mut cells) = widgets::row(ui, rect, path, is_open, None);
        let name = if self.is_probe {
            "  probe".to_owned()
        } else {
            entry.header.title()
        };
        let started = entry.header.started.with_timezone(&Local);
        let when = started
            .format(if started.date_naive() == Local::now().date_naive() {
                "%H:%M"
            } else {
                "%b %d"
            })
            .to_string();
        let (sign, colour) = summary.map_or(("", palette.faint), |summary| {
            palette.severity(summary.severity)
        });
        let faults = summary
            .filter(|summary| summary.faults > 0)
            .map(|summary| summary.faults.min(99).to_string())
            .unwrap_or_default();
        let triangle = cells.fold(self.fold);
        cells.words(cells.rest.width() - 88.0, &name, palette.strong);
        cells.right(
            44.0,
            if entry.live { "● live" } else { &when },
            if entry.live {
                palette.good
            } else {
                palette.faint
            },
        );
        cells.rest.min.x -= 4.0;
        cells.left(30.0, format!("{sign}{faults}"), colour);
        let status = summary.map_or("not judged yet", |summary| {
            summary.severity.map_or("ok", |severity| severity.name())
        });
        widgets::name_row(&response, is_open, || {
            format!(
                "Capture {}: {status}{}",
                name.trim(),
                if entry.live { ", live" } else { "" }
            )
        });

        let response = response.on_hover_ui(|ui| {
            ui.label(widgets::mono(format!(
                "{}, {}",
                text::printable(entry.file.name()),
                text::size(entry.file.size)
            )));
            _ = summary.map(|summary| ui.label(&summary.words));
        });
        response.context_menu(|ui| {
            let toggle = if is_open {
                "Take out of the view"
            } else {
                "Add to the view, on one clock"
            };
            for (label, action) in [
                (toggle, Action::Toggle(path.clone())),
                (
                    "Compare the open capture with this",
                    Action::CompareWith(path.clone()),
                ),
            ] {
                actions.extend(ui.button(label).clicked().then_some(action));
            }
            if ui.button("Copy the path").clicked() {
                ui.ctx().copy_text(path.display().to_string());
            }
        });
        let is_on_triangle = self.fold.is_some()
            && response
                .interact_pointer_pos()
                .is_some_and(|pointer| triangle.contains(pointer));
        if response.clicked() && !is_on_triangle {
            let adds = ui.input(|input| input.modifiers.command);
            actions.push(if adds {
                Action::Toggle(path.clone())
            } else {
                Action::Open(vec![path.clone()])
            });
        }
        response.clicked() && is_on_triangle
    }
}
