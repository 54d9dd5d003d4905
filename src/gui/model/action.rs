//! All that a person can ask of the window.

use std::path::PathBuf;
use std::sync::Arc;

use strum::{Display, VariantArray};

use super::calling::Item;
use super::captures::EventRef;
use super::outline::Part;
use super::settings::Theme;

/// What a panel or a key asks for. The app carries it out at the start of the next frame.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Does what a menu item does.
    Do(Command),
    /// Opens these captures in place of those that are open.
    Open(Vec<PathBuf>),
    /// Opens a capture beside those that are open, or closes it if it is one of them.
    Toggle(PathBuf),
    /// Opens the capture of the server that is being called by hand.
    OpenCallCapture,
    /// Offers to connect to the server of the capture with this index, and to call one of its items.
    CallServerOf(u16, Option<Item>),
    /// Offers to connect to the server of the capture with this index, and to sign in.
    SignInTo(u16),
    /// Restarts the watched server that is recorded in this file.
    RestartWatched(PathBuf),
    /// Compares the open capture with this one.
    CompareWith(PathBuf),
    /// Shows an event in the inspector.
    Select(EventRef),
    /// Closes the inspector.
    Deselect,
    /// Selects an event and shows it in the timeline, whatever hides it.
    Reveal(EventRef),
    /// Reveals an event, with the inspector on its raw bytes.
    RevealBytes(EventRef),
    /// Adds a term to the filter.
    AddFilter(String),
    /// Shows a notice at the foot of the window, until the person does something else.
    Notify(String),
    /// Says there why something cannot be done.
    Hint(&'static str),
    /// Has later exports mask these keys too.
    RememberMaskedKeys(String),
    /// Asks where to save a piece of a message.
    AskToSave(Arc<Part>),
    /// Shows an image over the whole window.
    ViewPicture(Arc<Part>),
    /// Asks for a name for this stored capture.
    AskToName(PathBuf),
    /// Asks whether to delete these stored captures.
    AskToDelete(Vec<PathBuf>),
    /// Takes a capture out of the view and off the list. Its file is left as it is.
    Forget(PathBuf),
}

/// An action that needs nothing but the window's state, and so can have a menu item and a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    /// Asks which capture to open.
    AskToOpen,
    /// Asks how to export the open capture.
    AskToExport,
    /// Asks how large the store may grow.
    AskForStoreLimit,
    /// Shows the sheet of keyboard shortcuts.
    ShowShortcuts,
    /// Goes to a page.
    ShowPage(Page),
    /// Goes to a tab of the open captures.
    ShowTab(Tab),
    /// Closes the window.
    Quit,
    /// Switches between the time of day and the time since the start.
    ToggleClock,
    /// Starts or stops scrolling to each new event.
    ToggleFollow,
    /// Shows or hides the list of captures.
    ToggleSidebar,
    /// Chooses light or dark colours.
    SetTheme(Theme),
    /// Changes the size of everything.
    Zoom(Zoom),
    /// Gives the keyboard to the filter's field.
    FocusFilter,
    /// Finds text inside the message that is shown or, if none is, among the rows.
    Find,
    /// Lists the calls that failed.
    ShowFailedCalls,
    /// Lets the inspector fill the window, or gives the rest its room back.
    ToggleFullInspector,
    /// Reveals the nearest event that is evidence of an error or a warning.
    GoToFinding(Direction),
    /// Reveals the nearest bookmarked event.
    GoToBookmark(Direction),
    /// Opens a neighbour in the list of captures.
    GoToCapture(Direction),
    /// Reveals the other half of the selected request or response.
    GoToPair,
    /// Sets or clears the selected event's bookmark.
    ToggleBookmark,
    /// Passes the arrow keys from the table to each of the inspector's panes, and back.
    FocusNextPane,
    /// Shows the selected event in the inspector's next mode.
    NextInspectorMode,
    /// Copies the selected message, or the value under the inspector's cursor.
    Copy,
    /// Copies the selected call's request and its response.
    CopyCall,
    /// Copies the `tapline call` that makes the selected call again.
    CopyForTerminal,
    /// Filters by the narrowest term that finds the selected event.
    FilterBySelection,
    /// Offers to replay the selected call, and to compare its answers.
    ReplaySelection,
    /// Puts the selected call into a form, to be sent to a server that stays up.
    CallSelection,
    /// Sends the form.
    SendCall,
    /// Starts the server that is being called anew.
    RestartServer,
    /// Does that, and then sends the form.
    RestartAndSend,
    /// Starts or pauses playback.
    PlayPause,
    /// Moves playback by one event.
    Step(Direction),
    /// Undoes the last of these that holds: a selection, a range of time, a full inspector, a find.
    Dismiss,
}

/// What fills the window beside the list of captures.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
pub enum Page {
    /// The open captures, or a welcome if there are none.
    Captures,
    /// The forms that call a server by hand.
    Call,
    /// The hosts' configs.
    Hosts,
    /// The form that runs the doctor.
    Doctor,
}

/// A view of the open captures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Display, VariantArray)]
pub enum Tab {
    /// Every event in order.
    #[default]
    Timeline,
    /// A row for each operation.
    Calls,
    /// What the rules found.
    Findings,
    /// What the server is and offers.
    Server,
    /// Counts and latencies.
    Stats,
    /// Sends the recorded calls again.
    Replay,
    /// The differences from another capture.
    Compare,
}

impl Tab {
    /// Whether it is a table of events, which has an inspector.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Timeline | Self::Calls)
    }

    /// Whether it follows the filter.
    pub fn has_filter(self) -> bool {
        self.is_table() || matches!(self, Self::Stats | Self::Replay)
    }

    /// Whether it is a form, whose contents are lost when other captures are opened.
    pub fn is_form(self) -> bool {
        matches!(self, Self::Replay | Self::Compare)
    }
}

/// Which way to move, in time or in a list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// Earlier, or up.
    Previous,
    /// Later, or down.
    Next,
}

/// A change to the size of everything in the window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zoom {
    /// One step larger.
    In,
    /// One step smaller.
    Out,
    /// Back to the actual size.
    Reset,
}
