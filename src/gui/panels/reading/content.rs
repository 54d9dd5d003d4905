//! One payload, with each of the views that have been asked of it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use egui::{Context, Ui};
use regex::bytes::Regex;

use super::raw::{Notation, RawOptions, RawView};
use super::{Mode, OutlineView};
use crate::gui::model::action::Action;
use crate::gui::model::hits::{self, Hits};
use crate::gui::model::latest::Latest;
use crate::gui::model::outline::{Outline, Part};
use crate::gui::model::payload::Payload;
use crate::gui::model::task::Task;
use crate::gui::widgets;

/// A mode, and the text of each pattern.
type Searched = (Mode, Vec<String>);

/// A payload and its views, which are all made on other threads.
pub struct Content {
    payload: Arc<Payload>,
    outlines: HashMap<Mode, Task<OutlineView>>,
    raw: RawView,
    hits: Latest<Searched, Vec<Range<usize>>>,
    /// The hit that was last scrolled to.
    visited: Option<(Searched, usize)>,
}

/// How content is to be drawn in this frame.
#[derive(Default)]
pub struct View<'a> {
    /// Which view is shown.
    pub mode: Mode,
    /// What is being searched for.
    pub patterns: &'a [Regex],
    /// The index of the hit to be in sight.
    pub hit: Option<usize>,
    /// The bytes that a finding points at.
    pub fault: Option<Range<usize>>,
    /// Whether it has the arrow keys.
    pub has_keys: bool,
    /// The words that are in sight at first, such as a traceback's exception.
    pub starts_at: Option<&'a str>,
}

impl Content {
    /// No view is made before it is wanted.
    pub fn new(payload: Payload) -> Self {
        Self {
            payload: Arc::new(payload),
            outlines: HashMap::new(),
            raw: RawView::default(),
            hits: Latest::default(),
            visited: None,
        }
    }

    /// All of it, to be copied or saved.
    pub fn whole(&self) -> Part {
        match &self.payload.json {
            Some(json) => Part::text("message.json", json.root().document()),
            None => Part {
                name: "output.txt".to_owned(),
                bytes: self.payload.bytes.clone(),
                size: None,
            },
        }
    }

    /// The text or image that a view shows, if it has just one.
    pub fn only_part(&mut self, mode: Mode) -> Option<Arc<Part>> {
        match &self.outlines.get_mut(&mode)?.result()?.outline.parts[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }

    /// The value under the cursor of a view, or else all of it.
    pub fn text_to_copy(&mut self, mode: Mode) -> String {
        let outline = self.outlines.get_mut(&mode).and_then(Task::result);
        let part = outline.and_then(|outline| outline.part_at_cursor());
        match part.as_deref().and_then(Part::as_text) {
            Some(text) => text.to_owned(),
            None => String::from_utf8_lossy(&self.whole().bytes).into_owned(),
        }
    }

    /// How often the patterns hit in a view, or `None` while it is being searched.
    pub fn count_hits(&mut self, ctx: &Context, mode: Mode, patterns: &[Regex]) -> Option<usize> {
        if patterns.is_empty() {
            return Some(0);
        }
        let outline = match self.outline(ctx, mode) {
            Some(task) => Some(task.result()?.outline.clone()),
            None => None,
        };
        let payload = self.payload.clone();
        let key = searched(mode, patterns);
        self.hits.update(ctx, &key, || {
            let patterns = patterns.to_vec();
            move || match outline {
                Some(outline) => hits::find(outline.text.as_bytes(), &patterns),
                None => hits::find(&payload.bytes, &patterns),
            }
        });
        self.hits.value_of(&key).map(Vec::len)
    }

    /// Fills `ui`.
    pub fn show(&mut self, ui: &mut Ui, view: &View, actions: &mut Vec<Action>) {
        self.outline(ui.ctx(), view.mode);
        let count = self
            .count_hits(ui.ctx(), view.mode, view.patterns)
            .unwrap_or(0);
        let hits = Hits {
            all: self.hits.value().map_or(&[], |all| &all[..count]),
            current: view.hit.filter(|&index| index < count),
        };
        let visit = hits
            .current
            .map(|index| (searched(view.mode, view.patterns), index));
        let wanted = match hits.current {
            Some(index) if visit != self.visited => Some(hits.all[index].start),
            _ => None,
        };
        self.visited = visit;

        let Some(task) = self.outlines.get_mut(&view.mode) else {
            let options = RawOptions {
                notation: if view.mode == Mode::Hex {
                    Notation::Hex
                } else {
                    Notation::Text
                },
                fault: view.fault.clone(),
                hits,
                wanted,
                has_keys: view.has_keys,
            };
            return self.raw.show(ui, &self.payload, &options);
        };
        let Some(outline) = task.result() else {
            return widgets::working(ui, "  Laying out");
        };
        if let Some(offset) = wanted {
            outline.go_to(offset);
        } else if let Some(words) = view.starts_at {
            outline.start_at(words);
        }
        outline.show(ui, hits, view.has_keys, actions);
    }

    /// The outline of a mode, which is started if need be. `None` if the mode shows bytes.
    fn outline(&mut self, ctx: &Context, mode: Mode) -> Option<&mut Task<OutlineView>> {
        let is_tree = mode == Mode::Tree && self.payload.json.is_some();
        if !is_tree && !matches!(mode, Mode::Rendered | Mode::Headers) {
            return None;
        }
        let payload = self.payload.clone();
        let make = move || match (mode, &payload.json) {
            (Mode::Tree, Some(json)) => Outline::tree(json),
            (Mode::Headers, _) => Outline::head(&payload),
            _ => Outline::rendered(&payload),
        };
        let start =
            move || Task::spawn(ctx, move || OutlineView::new(make().into())).wait_briefly();
        Some(self.outlines.entry(mode).or_insert_with(start))
    }
}

fn searched(mode: Mode, patterns: &[Regex]) -> Searched {
    (mode, patterns.iter().map(Regex::to_string).collect())
}
