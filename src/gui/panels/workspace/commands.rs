//! Carries out what the person asks of the open captures, or says why that cannot be done.

use anyhow::Result;
use egui::Context;

use super::{Shared, Workspace};
use crate::analysis::query::{events, failures};
use crate::analysis::session::EventId;
use crate::gui::model::action::{Action, Command, Page, Tab};
use crate::gui::model::calling::recorded::Recorded;
use crate::gui::model::captures::{Capture, Captures, EventRef};
use crate::gui::model::export::Offer;
use crate::gui::model::navigation;
use crate::gui::model::payload::Payload;
use crate::gui::model::playback::Playback;
use crate::gui::model::recorded_server::RecordedServer;
use crate::gui::panels::dialogs::Dialog;
use crate::gui::panels::inspector::Selected;
use crate::gui::panels::reading::Mode;

/// A command's failure is the hint that says why it does nothing.
type Done = Result<(), &'static str>;

impl Workspace {
    pub(super) fn perform(
        &mut self,
        ctx: &Context,
        captures: &Captures,
        action: Action,
        shared: &mut Shared,
    ) {
        match action {
            Action::Select(event) if captures.has(event) => self.select(event),
            Action::Deselect => self.selection = None,
            Action::Reveal(event) if captures.has(event) => self.reveal(captures, event),
            Action::RevealBytes(event) if captures.has(event) => {
                self.reveal(captures, event);
                self.inspector.mode = Mode::Raw;
            }
            Action::AddFilter(term) => {
                self.filter.add(&term);
                self.go_to_a_table();
            }
            Action::CompareWith(other) => {
                let current = self.current_capture(captures);
                self.compare.start(ctx, current, &other);
                self.tab = Tab::Compare;
            }
            Action::CallServerOf(capture, item) => {
                start_call(ctx, Recorded::server_of(captures.at(capture), item), shared);
            }
            Action::SignInTo(capture) => {
                let mut recorded = Recorded::server_of(captures.at(capture), None);
                recorded.signs_in = true;
                start_call(ctx, recorded, shared);
            }
            Action::Do(command) => {
                let done = self.run_command(ctx, captures, command, shared);
                shared.actions.extend(done.err().map(Action::Hint));
            }
            // The app's own actions, and those about an event that is gone.
            _ => {}
        }
    }

    fn run_command(
        &mut self,
        ctx: &Context,
        captures: &Captures,
        command: Command,
        shared: &mut Shared,
    ) -> Done {
        match command {
            Command::ShowTab(tab) => self.tab = tab,
            Command::Find if self.selection.is_some() && self.tab.is_table() => {
                self.inspector.find.open()
            }
            Command::Find | Command::FocusFilter => {
                self.inspector.is_full = false;
                self.inspector.start_over();
                self.filter_bar.focus();
                if !self.tab.has_filter() {
                    self.tab = Tab::Timeline;
                }
            }
            Command::ShowFailedCalls => return self.show_failed_calls(captures),
            Command::AskToExport => {
                let selected = self.selected(captures).map(|it| (it.event, it.folded));
                let offer = Offer::new(captures, &self.filter, selected);
                *shared.dialog = Some(Dialog::export(
                    offer,
                    shared.home,
                    &shared.settings.masked_keys,
                ));
            }
            Command::ToggleFollow => self.set_following(!self.is_following()),
            Command::Dismiss => self.dismiss(),
            Command::GoToFinding(direction) => {
                let found = navigation::to_finding(captures, self.selection, direction);
                self.reveal(
                    captures,
                    found.ok_or("No rule has found an error or a warning here.")?,
                );
            }
            Command::GoToBookmark(direction) => {
                let found =
                    navigation::to_bookmark(captures, shared.settings, self.selection, direction);
                self.reveal(
                    captures,
                    found.ok_or("There is no bookmark. M sets one on the selected row.")?,
                );
            }
            Command::PlayPause => self.playback(captures)?.toggle(),
            Command::Step(direction) => self.playback(captures)?.step(direction),
            _ => return self.run_on_selection(ctx, captures, command, shared),
        }
        Ok(())
    }

    fn run_on_selection(
        &mut self,
        ctx: &Context,
        captures: &Captures,
        command: Command,
        shared: &mut Shared,
    ) -> Done {
        let selected = self
            .selected(captures)
            .ok_or("Select a row in Timeline or Calls first.")?;
        let selection = selected.event;
        let capture = captures.of(selection);
        let event = captures.event(selection);
        let pair = captures
            .pair(selection)
            .ok_or("This event has no other half.");
        let mut failure = None;
        match command {
            Command::FocusNextPane => self.inspector.focus_next_pane(),
            Command::NextInspectorMode => self.inspector.next_mode(capture),
            Command::ToggleFullInspector => {
                self.go_to_a_table();
                self.inspector.toggle_full();
            }
            Command::GoToPair => self.reveal(captures, pair?),
            Command::ToggleBookmark => shared.settings.toggle_bookmark(capture.path, event.line),
            Command::Copy => {
                let text = self
                    .inspector
                    .text_at_focus()
                    .map_or_else(|| text_of(capture, selected), Ok);
                failure = text.map(|text| ctx.copy_text(text)).err();
            }
            Command::CopyCall => {
                let text = text_of_call(capture, [selection.event, pair?.event]);
                shared.actions.push(Action::Hint(
                    "Copied as it was sent. Ctrl+E exports it with its secrets masked.",
                ));
                failure = text.map(|text| ctx.copy_text(text)).err();
            }
            Command::CopyForTerminal => {
                let server =
                    RecordedServer::new(ctx, &capture.session.header, capture.path, shared.home);
                failure = Recorded::call(capture, event.call)
                    .map(|it| self.to_copy = Some((it, server)))
                    .err();
            }
            Command::FilterBySelection => {
                let terms = events::filter_terms(capture.session, capture.report, selection.event);
                self.filter.add(
                    terms
                        .first()
                        .ok_or("No filter finds events like this one.")?,
                );
            }
            Command::ReplaySelection => {
                event.call.ok_or("Only a call can be replayed.")?;
                self.replay.choose_call(selection);
                self.tab = Tab::Replay;
            }
            Command::CallSelection => {
                failure = Recorded::call(capture, event.call)
                    .map(|it| start_call(ctx, it, shared))
                    .err();
            }
            // The app's own commands.
            _ => {}
        }
        shared
            .actions
            .extend(failure.map(|error| Action::Notify(format!("{error:#}"))));
        Ok(())
    }

    pub(super) fn copy_command_if_ready(&mut self, ctx: &Context, actions: &mut Vec<Action>) {
        let Some((recorded, mut server)) = self.to_copy.take_if(|(_, server)| !server.is_looking())
        else {
            return;
        };
        match recorded.command(&mut server) {
            Ok(line) => ctx.copy_text(line),
            Err(error) => actions.push(Action::Notify(format!("Nothing was copied: {error:#}"))),
        }
    }

    fn show_failed_calls(&mut self, captures: &Captures) -> Done {
        if captures.failed_calls() == 0 {
            return Err("No call has failed.");
        }
        self.filter.clear();
        self.filter.text = failures::filter(captures.iter().map(|capture| capture.session));
        self.inspector.is_full = false;
        self.tab = Tab::Calls;
        if captures.failed_calls() == 1
            && let Some(capture) = captures.iter().find(|it| !it.state.failed.is_empty())
        {
            self.select(capture.event_ref(capture.state.failed[0]));
        }
        Ok(())
    }

    /// Selects an event and stops following. Unlike `reveal`, it leaves the tab and the filter
    /// alone.
    pub(super) fn select(&mut self, event: EventRef) {
        self.selection = Some(event);
        self.inspector.start_over();
        self.timeline.scroll_to(event);
        self.set_following(false);
        self.calls.scroll_to_selection();
    }

    /// Selects an event in the timeline, and clears the filter if that hides it.
    fn reveal(&mut self, captures: &Captures, event: EventRef) {
        let passes = self
            .filter
            .matcher()
            .passes(captures.of(event), event.event);
        if !passes {
            self.filter.clear();
        }
        self.tab = Tab::Timeline;
        self.selection = Some(event);
        self.timeline.scroll_to(event);
    }

    /// Takes one step back, from the innermost thing that is open to the selection.
    fn dismiss(&mut self) {
        if self.inspector.find.is_open && self.selection.is_some() {
            self.inspector.find.is_open = false;
        } else if self.inspector.is_full {
            self.inspector.toggle_full();
        } else if self.filter.range.is_some() {
            self.filter.range = None;
        } else {
            self.selection = None;
        }
    }

    fn go_to_a_table(&mut self) {
        if !self.tab.is_table() {
            self.tab = Tab::Timeline;
        }
    }

    /// The playback, which is started if need be.
    fn playback(&mut self, captures: &Captures) -> Result<&mut Playback, &'static str> {
        if captures.is_live() {
            return Err("A capture can be played back once its recording has ended.");
        }
        // Once playback has begun, going back reads the captures again, which is no obstacle.
        if self.playback.is_none() && captures.loading().is_some() {
            return Err("A capture can be played back once it has been read.");
        }
        self.set_following(true);
        Ok(self.playback.get_or_insert_with(|| Playback::new(captures)))
    }
}

fn start_call(ctx: &Context, recorded: Recorded, shared: &mut Shared) {
    shared.calling.start_from(ctx, recorded);
    shared
        .actions
        .push(Action::Do(Command::ShowPage(Page::Call)));
}

/// The selected message, or all lines of the selected run.
fn text_of(capture: &Capture, selected: Selected) -> Result<String> {
    let first = selected.event.event as usize;
    let events = &capture.session.events[first..=first + selected.folded as usize];
    let payload = match events {
        [event] => Payload::read(capture.source, event, None)?,
        lines => Payload::read_lines(capture.source, lines)?,
    };
    Ok(events[0].text(&payload.bytes))
}

/// The request, and on the next line the response.
fn text_of_call(capture: &Capture, mut halves: [EventId; 2]) -> Result<String> {
    halves.sort();
    let mut text = String::new();
    for half in halves {
        let half = Selected {
            event: capture.event_ref(half),
            folded: 0,
        };
        text += text_of(capture, half)?.trim_end();
        text.push('\n');
    }
    Ok(text)
}
