//! The parts of the window that a person sees, one to a file.
//!
//! A panel is handed what it shows, keeps no copy of the traffic, and answers with actions. It may
//! not know of the app, and works out no sums of its own: those are in `analysis::query`.

pub mod dialogs;
mod filter_bar;
mod inspector;
pub mod menu_bar;
pub mod pages;
mod playback_bar;
mod reading;
mod server_form;
pub mod sidebar;
mod tab_bar;
mod tabs;
mod traffic_strip;
mod verdict;
pub mod workspace;
