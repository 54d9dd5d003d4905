//! Who spoke to whom, and what the server offers at what cost.

use std::collections::HashMap;

use egui::{Grid, Ui};

use crate::analysis::filter;
use crate::analysis::session::{Listed, Peer};
use crate::base::text;
use crate::gui::actions::Action;
use crate::gui::scene::{Open, Scene};
use crate::gui::task::Derived;
use crate::gui::theme::palette;
use crate::gui::widgets::{self, mono};
use crate::output::export;
use crate::protocol::mcp;

/// About what JSON comes to in the tokenisers of current models.
const BYTES_PER_TOKEN: usize = 4;
const MOST_SHOWN: usize = 300;
const GROUPS: [(&str, &str, &str); 4] = [
    ("tools", "Tools", mcp::CALL_TOOL),
    ("resources", "Resources", "resources/read"),
    ("resourceTemplates", "Resource templates", ""),
    ("prompts", "Prompts", "prompts/get"),
];

/// For each tool's name, the servers that offer it.
pub type Offers = HashMap<String, Vec<String>>;

#[derive(Default)]
pub struct Server {
    /// How often each capture called each method with each subject.
    uses: Derived<u64, HashMap<(u16, String, String), usize>>,
    wanted: String,
}

fn cost(bytes: usize) -> String {
    format!(
        "{:>9}  about {:>5} tokens",
        text::size(bytes as u64),
        bytes.div_ceil(BYTES_PER_TOKEN)
    )
}

fn cost_in_words(bytes: usize) -> String {
    format!(
        "{}, about {} tokens",
        text::size(bytes as u64),
        bytes.div_ceil(BYTES_PER_TOKEN)
    )
}

impl Server {
    pub fn show(
        &mut self,
        ui: &mut Ui,
        scene: &Scene,
        mut offers: Offers,
        actions: &mut Vec<Action>,
    ) {
        self.uses
            .refresh(ui.ctx(), scene.generation, scene.version, |uses| {
                uses.clear();
                for Open { index, session, .. } in &scene.open {
                    let mut counts = rustc_hash::FxHashMap::default();
                    for call in (0..)
                        .zip(&session.calls)
                        .filter(|(id, call)| call.operation == *id)
                        .map(|(_, call)| call)
                    {
                        *counts
                            .entry((session.event(call.request).method, call.subject))
                            .or_insert(0) += 1;
                    }
                    uses.extend(counts.into_iter().map(|((method, subject), count)| {
                        (
                            (
                                *index,
                                session.names[method].into(),
                                session.names[subject].into(),
                            ),
                            count,
                        )
                    }));
                }
            });
        for open in &scene.open {
            open.session.catalog.tools().for_each(|tool| {
                offers
                    .entry(tool.name.clone())
                    .or_default()
                    .push(open.session.header.title())
            });
        }
        widgets::page(ui, "server", |ui| {
            for open in &scene.open {
                ui.push_id(open.index, |ui| {
                    ui.heading(open.session.header.title());
                    widgets::card(ui).show(ui, |ui| facts(ui, open));
                    if let Some(instructions) = &open.session.opening.instructions {
                        ui.collapsing(
                            format!("Instructions, {}", cost_in_words(instructions.len())),
                            |ui| ui.label(widgets::readable(instructions)),
                        );
                    }
                    if open.session.catalog.items.len() > 30 {
                        widgets::field(ui, "Find by name", "", &mut self.wanted);
                    }
                    GROUPS
                        .into_iter()
                        .for_each(|group| self.group(ui, open, group, &offers, actions));
                    ui.add_space(8.0);
                });
            }
            ui.weak(format!(
                "Tokens are an estimate, at {BYTES_PER_TOKEN} bytes each."
            ));
        });
    }

    fn group(
        &self,
        ui: &mut Ui,
        open: &Open,
        (key, title, method): (&str, &str, &str),
        offers: &Offers,
        actions: &mut Vec<Action>,
    ) {
        let listed = open.session.catalog.items.iter().map(|item| &**item);
        let items: Vec<&Listed> = listed.filter(|item| item.group == key).collect();
        let bytes = |item: &Listed| item.definition.root().raw().len();
        if items.is_empty() {
            return;
        }
        let width = items
            .iter()
            .map(|item| item.name.chars().count())
            .fold(12, usize::max)
            .min(44);
        ui.add_space(6.0);
        ui.horizontal(|ui| {
            ui.strong(format!("{title} ({})", items.len()));
            ui.weak(cost_in_words(items.iter().map(|item| bytes(item)).sum()));
        });
        ui.spacing_mut().item_spacing.y = 2.0;
        let mut found = items.iter().filter(|item| {
            item.name
                .to_lowercase()
                .contains(&self.wanted.to_lowercase())
        });
        for item in found.by_ref().take(MOST_SHOWN) {
            let uses = self
                .uses
                .value
                .get(&(open.index, method.to_owned(), item.name.clone()))
                .copied()
                .unwrap_or(0);
            let line = format!(
                "{:width$} {:>9} {}",
                text::clip(&item.name, 44),
                text::plural(uses, "use"),
                cost(bytes(item))
            );
            egui::CollapsingHeader::new(mono(line))
                .id_salt((key, &item.name))
                .show(ui, |ui| {
                    _ = item
                        .definition
                        .root()
                        .text_at("description")
                        .map(|description| ui.label(widgets::readable(&description)));
                    widgets::code(
                        ui,
                        mono(widgets::readable(&item.definition.root().pretty())),
                    );
                    if uses > 0 && ui.button("Show its calls").clicked() {
                        actions.push(Action::AddFilter(format!(
                            "tool:{}",
                            filter::quoted(&item.name)
                        )));
                    }
                });
            let own = open.session.header.title();
            let others: Vec<&str> = offers
                .get(&item.name)
                .into_iter()
                .flatten()
                .filter(|server| **server != own)
                .map(String::as_str)
                .collect();
            if key == "tools" && !others.is_empty() {
                let clash = format!(
                    "⚠ {} is also offered by {}: the model may call the wrong one.",
                    text::clip(&item.name, 60),
                    others.join(", ")
                );
                ui.colored_label(palette(ui).warning, clash);
            }
        }
        if found.next().is_some() {
            ui.weak(format!(
                "Only the first {MOST_SHOWN} are shown: find others by name."
            ));
        }
    }
}

fn facts(ui: &mut Ui, open: &Open) {
    let opening = &open.session.opening;
    let capabilities = |peer: &Peer| {
        let describe =
            |(name, value): (crate::protocol::json::Node, crate::protocol::json::Node)| {
                let options: Vec<_> = value
                    .members()
                    .filter(|(_, on)| on.raw() != "false")
                    .filter_map(|(option, _)| option.as_str())
                    .collect();
                name.as_str().unwrap_or_default().into_owned()
                    + &if options.is_empty() {
                        String::new()
                    } else {
                        format!(" ({})", options.join(", "))
                    }
            };
        let all = peer
            .capabilities
            .as_ref()?
            .root()
            .members()
            .map(describe)
            .collect::<Vec<_>>()
            .join(", ");
        Some(if all.is_empty() {
            "none".to_owned()
        } else {
            text::clip(all, 1000)
        })
    };
    let more = [
        ("Server capabilities", capabilities(&opening.server)),
        ("Client capabilities", capabilities(&opening.client)),
        (
            "Doctor found it speaks",
            Some(crate::output::terminal::revisions_spoken(open.session).join(", "))
                .filter(|all| !all.is_empty()),
        ),
        (
            "Folder",
            open.session
                .header
                .cwd
                .as_ref()
                .map(|folder| text::clip(folder, 1000)),
        ),
    ];
    ui.take_available_width();
    Grid::new("facts")
        .num_columns(2)
        .spacing([20.0, 2.0])
        .min_row_height(18.0)
        .show(ui, |ui| {
            for (label, value) in export::facts(open.session).into_iter().chain(
                more.into_iter()
                    .filter_map(|(label, value)| Some((label, value?))),
            ) {
                ui.weak(label);
                ui.add(egui::Label::new(mono(value)).wrap());
                ui.end_row();
            }
        });
}
