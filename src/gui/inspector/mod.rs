//! The selected event, beside the other half of its call.

mod raw;
mod rendered;
mod tree;

use anyhow::Result;
use egui::{Context, Label, RichText, Ui};
use regex::bytes::Regex;

use super::actions::{Action, Command};
use super::scene::{Open, Scene, Spot};
use super::task::Task;
use super::theme::palette;
use super::widgets;
use crate::analysis::session::{Event, Kind};
use crate::base::{limits, text};
use crate::capture::{Observation, Payloads, Place, Source};
use crate::protocol::json::Json;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Tree,
    Rendered,
    Raw,
    Hex,
    Headers,
}

/// An event's bytes, read and parsed on another thread.
struct Content {
    bytes: Vec<u8>,
    json: Option<Json>,
    tree: tree::Tree,
    raw: raw::Raw,
    blocks: Vec<rendered::Block>,
    /// The head of its HTTP request or response.
    head: Option<String>,
}

#[derive(Default)]
pub struct Inspector {
    pub mode: Mode,
    /// The pane that has the arrow keys.
    pub focus: Option<usize>,
    panes: Vec<(Spot, Task<Result<Content>>)>,
    generation: u64,
}

fn load(ctx: &Context, source: &Source, event: Event, head: Option<Place>) -> Result<Content> {
    let mut payloads = Payloads::new(source);
    let bytes = match event.kind {
        Kind::Process => serde_json::to_vec(&payloads.observation(event.place))?,
        _ => payloads.read(event.place, limits::MESSAGE_BYTES)?,
    };
    let json = Json::parse(event.text(&bytes)).filter(|json| json.root().extent() > 1);
    let head = match head.and_then(|place| payloads.observation(place)) {
        Some(Observation::HttpRequest(head)) => {
            Some((format!("{} {}", head.method, head.path), head.headers))
        }
        Some(Observation::HttpResponse(head)) => {
            Some((format!("Status {}", head.status), head.headers))
        }
        _ => None,
    };
    Ok(Content {
        tree: json.as_ref().map(tree::Tree::new).unwrap_or_default(),
        raw: raw::Raw::new(&bytes),
        blocks: rendered::blocks(ctx, json.as_ref(), &bytes),
        head: head.map(|(first, headers)| {
            headers.0.iter().fold(first, |all, (name, value)| {
                format!("{all}\n{name}: {value}")
            })
        }),
        bytes,
        json,
    })
}

/// The record that begins this event's half of its HTTP exchange.
fn head_of(open: &Open, spot: Spot) -> Option<Place> {
    let event = Some(open.session.event(spot.event)).filter(|event| event.conn != 0)?;
    let earlier = open.session.events[..=spot.event as usize].iter().rev();
    earlier
        .filter(|other| {
            (other.conn, other.from, other.kind) == (event.conn, event.from, Kind::Process)
        })
        .map(|head| head.place)
        .next()
}

impl Inspector {
    pub fn next_mode(&mut self, is_http: bool) {
        self.mode = [
            Mode::Rendered,
            Mode::Raw,
            Mode::Hex,
            if is_http { Mode::Headers } else { Mode::Tree },
            Mode::Tree,
        ][self.mode as usize];
    }

    pub fn focus_next(&mut self) {
        self.focus =
            Some(self.focus.map_or(0, |pane| pane + 1)).filter(|&pane| pane < self.panes.len());
    }

    /// The value under the tree's cursor if a pane has the keys, or else the whole message.
    pub fn text_to_copy(&mut self, scene: &Scene, selection: Spot) -> Option<String> {
        let index = self
            .focus
            .or(self.panes.iter().position(|(spot, _)| *spot == selection))?;
        let content = self.panes.get_mut(index)?.1.get()?.as_ref().ok()?;
        let value = content
            .json
            .as_ref()
            .filter(|_| self.focus.is_some())
            .and_then(|json| content.tree.value_at_cursor(json));
        Some(value.unwrap_or_else(|| scene.event(selection).text(&content.bytes)))
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        scene: &Scene,
        selection: Spot,
        patterns: &[Regex],
        actions: &mut Vec<Action>,
    ) {
        let (open, palette) = (scene.of(selection), palette(ui));
        let pair = open
            .session
            .pair(scene.event(selection))
            .map(|pair| open.spot(pair));
        self.keep_panes(
            ui.ctx(),
            scene,
            [Some(selection), pair].into_iter().flatten().collect(),
        );
        let is_http = open.session.header.is_http();
        self.mode = if self.mode == Mode::Headers && !is_http {
            Mode::Tree
        } else {
            self.mode
        };
        egui::Panel::top("modes")
            .frame(
                egui::Frame::new()
                    .fill(palette.panel)
                    .inner_margin(egui::Margin::symmetric(8, 4)),
            )
            .show(ui, |ui| {
                ui.horizontal(|ui| {
                    for mode in [Mode::Tree, Mode::Rendered, Mode::Raw, Mode::Hex]
                        .into_iter()
                        .chain(is_http.then_some(Mode::Headers))
                    {
                        ui.selectable_value(&mut self.mode, mode, format!("{mode:?}"));
                    }
                    ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                        if ui
                            .button("Close")
                            .on_hover_text(Command::Dismiss.keys(ui.ctx()))
                            .clicked()
                        {
                            actions.push(Action::Deselect);
                        }
                        let other = if scene.event(selection).kind == Kind::Request {
                            "Go to the response"
                        } else {
                            "Go to the request"
                        };
                        actions.extend(
                            (pair.is_some() && ui.button(other).clicked())
                                .then_some(Action::Do(Command::Pair)),
                        );
                        if let Some(finding) = open.report.at(selection.event).next() {
                            let (sign, colour) = palette.severity(Some(finding.severity));
                            let words = RichText::new(format!(
                                "{sign} {}: {}",
                                finding.rule.id, finding.headline
                            ))
                            .color(colour);
                            ui.with_layout(
                                egui::Layout::left_to_right(egui::Align::Center),
                                |ui| ui.add(Label::new(words).truncate()),
                            );
                        }
                    });
                });
            });
        let (area, count) = (ui.available_rect_before_wrap(), self.panes.len());
        for index in 0..count {
            let width = area.width() / count as f32;
            let rect = egui::Rect::from_min_size(
                area.min + egui::vec2(width * index as f32, 0.0),
                egui::vec2(width, area.height()),
            );
            let mut pane = ui.new_child(egui::UiBuilder::new().id_salt(index).max_rect(rect));
            pane.shrink_clip_rect(rect);
            self.pane(&mut pane, scene, index, selection, patterns);
            if index > 0 {
                ui.painter().vline(
                    rect.left(),
                    rect.y_range(),
                    egui::Stroke::new(1.0, palette.line),
                );
            }
        }
        ui.advance_cursor_after_rect(area);
    }

    fn keep_panes(&mut self, ctx: &Context, scene: &Scene, mut spots: Vec<Spot>) {
        spots.sort();
        let is_stale =
            std::mem::replace(&mut self.generation, scene.generation) != scene.generation;
        self.panes
            .retain(|(spot, _)| !is_stale && spots.contains(spot));
        for spot in spots {
            if self.panes.iter().all(|(known, _)| *known != spot) {
                let (open, window) = (scene.of(spot), ctx.clone());
                let (source, event, head) =
                    (open.source.clone(), *scene.event(spot), head_of(open, spot));
                self.panes.push((
                    spot,
                    Task::spawn(ctx, move || load(&window, &source, event, head)).hurry(),
                ));
            }
        }
        self.panes.sort_by_key(|(spot, _)| *spot);
        self.focus = self.focus.filter(|&pane| pane < self.panes.len());
    }

    fn pane(
        &mut self,
        ui: &mut Ui,
        scene: &Scene,
        index: usize,
        selection: Spot,
        patterns: &[Regex],
    ) {
        let ((spot, task), palette) = (&mut self.panes[index], palette(ui));
        let (open, event) = (scene.of(*spot), scene.event(*spot));
        let has_keys = self.focus == Some(index) && super::actions::keys_are_free(ui.ctx());
        let size = if event.kind == Kind::Process {
            String::new()
        } else {
            format!(" · {}", text::size(event.place.len.into()))
        };
        let cut = if event.place.len as usize > limits::MESSAGE_BYTES {
            ", of which the start is shown"
        } else {
            ""
        };
        let title = format!(
            "{} · event {} · line {}{size}{cut}",
            event.kind.name(),
            spot.event + 1,
            event.line
        );
        let (rect, response) =
            ui.allocate_exact_size(egui::vec2(ui.available_width(), 22.0), egui::Sense::hover());
        response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, &title));
        let colour = if has_keys {
            palette.client
        } else if *spot == selection {
            palette.strong
        } else {
            palette.faint
        };
        widgets::Cells {
            ui,
            rest: rect.shrink2(egui::vec2(10.0, 0.0)),
        }
        .words(f32::MAX, &title, colour);
        ui.add_space(-ui.spacing().item_spacing.y);

        let content = match task.get() {
            None => return widgets::working(ui, "  Reading"),
            Some(Err(error)) => return widgets::problem(ui, error),
            Some(Ok(content)) => content,
        };
        let scrolled = |ui: &mut Ui, contents: &dyn Fn(&mut Ui)| {
            egui::ScrollArea::vertical()
                .id_salt(*spot)
                .auto_shrink(false)
                .content_margin(10)
                .show(ui, contents);
        };
        match (self.mode, &content.json) {
            (Mode::Tree, Some(json)) => content.tree.show(ui, json, patterns, has_keys),
            (Mode::Rendered, _) => scrolled(ui, &|ui| rendered::show(ui, &content.blocks)),
            (Mode::Headers, _) => scrolled(ui, &|ui| {
                _ = ui.label(widgets::mono(widgets::readable(
                    content.head.as_deref().unwrap_or("None."),
                )))
            }),
            (Mode::Tree | Mode::Raw | Mode::Hex, _) => {
                let excerpts = open
                    .report
                    .at(spot.event)
                    .filter_map(|finding| finding.excerpt.as_ref());
                let fault = excerpts
                    .filter(|excerpt| excerpt.event == spot.event && !event.is_sse)
                    .map(|excerpt| excerpt.span.clone())
                    .next();
                content.raw.show(
                    ui,
                    &content.bytes,
                    raw::Look {
                        is_hex: self.mode == Mode::Hex,
                        fault,
                        patterns,
                        has_keys,
                    },
                );
            }
        }
    }
}
