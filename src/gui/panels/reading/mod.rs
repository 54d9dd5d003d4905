//! The views in which one message is read, wherever it is shown, and the bar that finds text in it.
//!
//! They are handed a payload, and may not know of captures.

mod content;
mod find_bar;
mod outline;
mod outline_row;
mod picture;
mod raw;

pub use self::content::{Content, View};
pub use self::find_bar::FindBar;
pub use self::outline::OutlineView;
pub use self::picture::Picture;

/// How a message is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display)]
pub enum Mode {
    /// Its text and images, as their reader would meet them.
    #[default]
    Rendered,
    /// Its JSON as a folding tree. What is no JSON is shown raw.
    Tree,
    /// Its exact bytes as text.
    Raw,
    /// Its exact bytes in hexadecimal.
    Hex,
    /// The head of its HTTP request or response.
    Headers,
}
