//! One part of the inspector: a title, and the content in the chosen mode.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use egui::{Context, Role, Sense, Ui, WidgetInfo, vec2};
use regex::bytes::Regex;

use crate::analysis::Story;
use crate::analysis::query::events;
use crate::analysis::rules::Exception;
use crate::analysis::session::{Event, EventId, Kind};
use crate::base::{limits, text};
use crate::gui::model::action::Action;
use crate::gui::model::captures::{Capture, EventRef};
use crate::gui::model::payload::Payload;
use crate::gui::model::task::Task;
use crate::gui::panels::reading::{Content, Mode, View};
use crate::gui::widgets::table::{self, Cells};
use crate::gui::widgets::{self, palette};

const TITLE_HEIGHT: f32 = 22.0;
/// A longer message gets most of the inspector's width.
const LONG_MESSAGE_BYTES: u32 = 4096;

/// What a pane shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    /// One event.
    Event(EventRef),
    /// A line of stderr, and this many after it.
    Run(EventRef, u32),
    /// What the server wrote during the call with this request, which is this many lines.
    Story(EventRef, usize),
}

impl Subject {
    /// The event that it starts at.
    pub fn event(self) -> EventRef {
        let (Self::Event(event) | Self::Run(event, _) | Self::Story(event, _)) = self;
        event
    }

    /// Whether it only goes with what is selected.
    pub fn is_story(self) -> bool {
        matches!(self, Self::Story(..))
    }
}

/// A subject, and its content once that has been read.
pub struct Pane {
    /// What it shows.
    pub subject: Subject,
    title: String,
    content: Task<Result<Content>>,
}

/// How a pane is to be drawn in this frame.
pub struct PaneOptions<'a> {
    /// Which view of the content is shown.
    pub mode: Mode,
    /// What is being searched for.
    pub patterns: &'a [Regex],
    /// The index of its hit that is to be in sight.
    pub hit: Option<usize>,
    /// Whether its event is the selected one, and not the other half.
    pub is_selected: bool,
    /// Whether the arrow keys are this pane's.
    pub has_keys: bool,
    /// The exception in the lines of the selection, if they hold one.
    pub exception: Option<&'a Exception>,
}

impl Pane {
    /// Starts to read a subject of `capture`. `story` is that of the selected call.
    pub fn load(ctx: &Context, capture: &Capture, subject: Subject, story: Option<&Story>) -> Self {
        let session = capture.session;
        let source = capture.source.clone();
        let id = subject.event().event;
        let event = *session.event(id);
        let head = events::http_head(session, id).map(|head| head.place);
        let (title, lines): (String, Vec<Event>) = match (subject, story) {
            (Subject::Run(_, folded), _) => {
                let title = format!("stderr · events {} to {}", id + 1, id + 1 + folded);
                (title, capture.folded_run(id, folded))
            }
            (Subject::Story(..), Some(story)) => (
                title_of_story(story),
                story.written.iter().map(|&(_, event)| event).collect(),
            ),
            _ => (title_of_event(&event, id), Vec::new()),
        };
        let content = Task::spawn(ctx, move || {
            let payload = match subject {
                Subject::Event(_) => Payload::read(&source, &event, head),
                Subject::Run(..) | Subject::Story(..) => Payload::read_lines(&source, &lines),
            };
            payload.map(Content::new)
        });
        Self {
            subject,
            title,
            content: content.wait_briefly(),
        }
    }

    /// Its content, once that has been read.
    pub fn content(&mut self) -> Option<&mut Content> {
        self.content.result()?.as_mut().ok()
    }

    /// How often the patterns hit in it, or `None` while that is not known.
    pub fn count_hits(&mut self, ctx: &Context, mode: Mode, patterns: &[Regex]) -> Option<usize> {
        let mode = self.own_mode(mode);
        match self.content.result()? {
            Ok(content) => content.count_hits(ctx, mode, patterns),
            Err(_) => Some(0),
        }
    }

    /// A story is put together from several events, so it has no bytes or headers of its own.
    fn own_mode(&self, mode: Mode) -> Mode {
        if self.subject.is_story() {
            Mode::Rendered
        } else {
            mode
        }
    }

    /// How wide it is, against the other panes.
    pub fn share(&self, capture: &Capture, options: &PaneOptions) -> f32 {
        let event = capture.session.event(self.subject.event().event);
        match self.subject {
            Subject::Story(..) if options.exception.is_some() => 2.6,
            Subject::Story(..) => 1.0,
            _ if event.place.len > LONG_MESSAGE_BYTES => 3.5,
            _ if event.kind == Kind::Response => 1.4,
            _ => 1.0,
        }
    }

    /// Fills `ui` with the title and the content.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        capture: &Capture,
        options: &PaneOptions,
        actions: &mut Vec<Action>,
    ) {
        self.show_title(ui, options, actions);
        let mut view = View {
            mode: self.own_mode(options.mode),
            patterns: options.patterns,
            hit: options.hit,
            has_keys: options.has_keys,
            ..View::default()
        };
        match self.subject {
            Subject::Event(at) => view.fault = faulty_bytes(capture, at.event),
            Subject::Run(..) | Subject::Story(..) => {
                view.starts_at = options.exception.map(|it| &*it.message)
            }
        }
        match self.content.result() {
            None => widgets::working(ui, "  Reading"),
            Some(Err(error)) => widgets::problem(ui, error),
            Some(Ok(content)) => content.show(ui, &view, actions),
        }
    }

    fn show_title(&mut self, ui: &mut Ui, options: &PaneOptions, actions: &mut Vec<Action>) {
        let palette = palette(ui);
        let colour = if options.has_keys {
            palette.client
        } else if options.is_selected {
            palette.strong
        } else {
            palette.faint
        };
        let size = vec2(ui.available_width(), TITLE_HEIGHT);
        let (rect, response) = ui.allocate_exact_size(size, Sense::hover());
        response.widget_info(|| WidgetInfo::labeled(Role::Label, true, &self.title));
        response.on_hover_text(&self.title);
        let mut cells = Cells::new(ui, rect);
        let mode = self.own_mode(options.mode);
        if let Some(content) = self.content() {
            // A long text's own link scrolls out of sight.
            let only_part = content.only_part(mode);
            let label = match &only_part {
                Some(part) => format!("Save {}…", part.name),
                None => "Save…".to_owned(),
            };
            if cells.link("whole", &label, "Save what this pane shows") {
                actions.push(Action::AskToSave(
                    only_part.unwrap_or_else(|| Arc::new(content.whole())),
                ));
            }
        }
        cells.words(table::REST, &self.title, colour);
        // Takes back the gap that egui leaves under the title.
        ui.add_space(-ui.spacing().item_spacing.y);
    }
}

/// Such as `response · event 5 · 1.2 KiB · line 7 of the capture`.
fn title_of_event(event: &Event, id: EventId) -> String {
    let mut title = format!("{} · event {}", event.kind.name(), id + 1);
    if event.kind != Kind::Process {
        title.push_str(&format!(" · {}", text::size(event.place.len.into())));
    }
    if event.place.len as usize > limits::MESSAGE_BYTES {
        title.push_str(", of which the start is shown: `tapline show --format json` has it all");
    }
    title.push_str(&format!(" · line {} of the capture", event.line));
    title
}

/// A line does not say which call it is about, so the title says when it may be another's.
fn title_of_story(story: &Story) -> String {
    let mut title = format!(
        "written while it ran · {}",
        text::counted(story.written.len(), "line")
    );
    if story.other_calls > 0 {
        title += &format!(
            " · {} ran too",
            text::plural(story.other_calls, "other call")
        );
    }
    title
}

/// The bytes of an event that a finding points at.
fn faulty_bytes(capture: &Capture, id: EventId) -> Option<Range<usize>> {
    // In a server-sent event, a finding's span counts within the data alone. It would mark the
    // wrong bytes here, where `data: ` and the other fields are shown too.
    if capture.session.event(id).is_sse {
        return None;
    }
    let mut excerpts = capture
        .report
        .at(id)
        .filter_map(|finding| finding.excerpt.as_ref());
    let excerpt = excerpts.find(|excerpt| excerpt.event == id)?;
    Some(excerpt.span.clone())
}
