//! The pieces that several panels draw with, and the theme.
//!
//! A widget is handed plain values. It may not know of the panels, nor of which captures are open.

pub mod commands;
pub mod layout;
pub mod list;
pub mod still;
pub mod table;
pub mod text;
pub mod theme;

pub use layout::{button_unless, card, field, is_entered, page, right_to_left};
pub use text::{code, diff, mono, problem, readable, working};
pub use theme::palette;
