//! The band over the inspector's panes that says what became of a call: its exception with the
//! file and line, how long it has been running, and what it waited for.

use std::sync::Arc;

use egui::{Context, Frame, Label, Margin, Panel, RichText, Ui};

use super::Selected;
use crate::analysis::rules::Exception;
use crate::analysis::session::{CallId, Queued, Status};
use crate::analysis::{Story, exception_among};
use crate::base::text;
use crate::gui::model::action::Action;
use crate::gui::model::captures::Capture;
use crate::gui::model::derived::Derived;
use crate::gui::model::latest::Latest;
use crate::gui::widgets::theme::FINDING_SIZE;
use crate::gui::widgets::{palette, right_to_left};
use crate::protocol::mcp;

const NO_TRACEBACK: &str = "No traceback goes with this failure, so its line is not known. If the \
    tool did not mean to fail, catch the exception in it, and call logging.exception or console.error: \
    some SDKs log none.";

/// What is known of the selection beyond its own bytes.
#[derive(Default)]
pub struct StoryBand {
    selected: Option<Selected>,
    call: Option<CallId>,
    story: Derived<Option<Selected>, Option<Arc<Story>>>,
    /// By the selection and the length of its story. The selection is in the value too, since the
    /// last value stays while the next is made.
    exception: Latest<(Selected, usize), (Selected, Option<Exception>)>,
}

impl StoryBand {
    /// Follows the selection, and its capture as that grows.
    pub fn update(&mut self, ctx: &Context, capture: &Capture, selected: Selected) {
        let session = capture.session;
        let first = selected.event.event as usize;
        self.selected = Some(selected);
        self.call = session.own_call(&session.events[first]);
        self.story
            .refresh(ctx, self.selected, capture.state.version, |story| {
                *story = self
                    .call
                    .and_then(|call| Story::of(session, call))
                    .map(Arc::new);
            });

        let story = self.story.value.clone();
        let key = (selected, story.as_ref().map_or(0, |story| story.length()));
        self.exception.update(ctx, &key, || {
            let source = capture.source.clone();
            let lines = capture.folded_run(selected.event.event, selected.folded);
            move || match story {
                Some(story) => (selected, story.exception(&source)),
                None => (selected, exception_among(&source, &lines)),
            }
        });
    }

    /// That of the selected call, if it is one of the client's.
    pub fn story(&self) -> Option<&Story> {
        self.story.value.as_deref()
    }

    /// The exception of the selected call, or of the selected run of stderr.
    pub fn exception(&self) -> Option<&Exception> {
        match self.exception.value()? {
            (of, exception) if Some(*of) == self.selected => exception.as_ref(),
            _ => None,
        }
    }

    /// Whether the selected call has failed on a server whose stderr is recorded, and the search for
    /// its exception has ended with none.
    fn lacks_traceback(&self, capture: &Capture) -> bool {
        let session = capture.session;
        let has_failed = self
            .call
            .is_some_and(|call| session.method(call) == mcp::CALL_TOOL && capture.has_failed(call));
        let has_none =
            matches!(self.exception.value(), Some((of, None)) if Some(*of) == self.selected);
        has_failed && has_none && !session.header.is_http()
    }

    /// Draws the band at the top of `ui`, if there is anything to say.
    pub fn show(&self, ui: &mut Ui, capture: &Capture, actions: &mut Vec<Action>) {
        let session = capture.session;
        let status = self.call.map(|call| session.status(call));
        let running = self
            .call
            .filter(|&call| session.status(call) == Status::Pending);
        let queued = self.call.and_then(|call| Queued::of(session, call));
        let exception = self.exception();
        let lacks_traceback = self.lacks_traceback(capture);
        if exception.is_none() && running.is_none() && queued.is_none() && !lacks_traceback {
            return;
        }

        let palette = palette(ui);
        let has_failed = exception.is_some() && status != Some(Status::Ok);
        let colour = if has_failed {
            palette.error
        } else {
            palette.warning
        };
        let frame = Frame::new()
            .fill(palette.tint(colour))
            .inner_margin(Margin::symmetric(10, 4));
        Panel::top("story").frame(frame).show(ui, |ui| {
            ui.spacing_mut().item_spacing.y = 0.0;
            if let Some(exception) = exception {
                ui.horizontal(|ui| show_exception(ui, exception, has_failed));
            }
            if lacks_traceback {
                ui.label(NO_TRACEBACK);
            }
            if let Some(call) = running {
                let state = if capture.state.is_live {
                    "Running"
                } else {
                    "No answer"
                };
                ui.colored_label(
                    colour,
                    format!("{state} for {}.", text::duration(session.waited(call))),
                );
            }
            if let Some(queued) = queued {
                ui.horizontal(|ui| {
                    ui.colored_label(colour, format!("It {}.", queued.describe(session)));
                    if ui.link("Go to that call").clicked() {
                        let request = session.call(queued.behind).request;
                        actions.push(Action::Reveal(capture.event_ref(request)));
                    }
                });
            }
        });
    }
}

fn show_exception(ui: &mut Ui, exception: &Exception, has_failed: bool) {
    let palette = palette(ui);
    let (words, colour) = match has_failed {
        true => (format!("✖ {}", exception.describe()), palette.error),
        false => (
            format!("⚠ Logged while it ran: {}", exception.describe()),
            palette.warning,
        ),
    };
    right_to_left(ui, |ui| {
        if ui.button("Copy the place").clicked() {
            ui.copy_text(exception.place.clone());
        }
        let label = Label::new(RichText::new(words).size(FINDING_SIZE).color(colour)).wrap();
        ui.with_layout(egui::Layout::top_down(egui::Align::LEFT), |ui| {
            ui.add(label)
        });
    });
}
