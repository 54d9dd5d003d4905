//! What the window knows and does, apart from drawing: the open captures, the store, the rows of
//! each table, and the threads that work for them.
//!
//! Nothing here may know of egui, of the widgets or of the panels. All that it can ask of the
//! window is a new frame, through [`Repaint`].

pub mod action;
pub mod call_rows;
pub mod calling;
pub mod capture_list;
pub mod captures;
pub mod derived;
pub mod differences;
pub mod doctor;
pub mod document;
pub mod export;
pub mod filter;
pub mod gist;
pub mod gists;
pub mod hits;
pub mod hosts;
pub mod latest;
pub mod library;
pub mod navigation;
pub mod outline;
pub mod payload;
pub mod playback;
mod reader;
pub mod recorded_server;
pub mod replay;
pub mod rows;
pub mod runs;
mod search;
pub mod settings;
pub mod stat_rows;
mod store_watcher;
pub mod target;
pub mod task;
pub mod timeline_rows;
pub mod typed_path;
pub mod watched;
pub mod wrapping;

use std::time::Duration;

/// A handle on the window, with which any thread can say that there is something new to show.
/// The window draws no frame unless it is asked to.
pub trait Repaint: Clone + Send + Sync + 'static {
    /// Asks for a frame as soon as possible.
    fn repaint(&self);

    /// Asks for a frame once `delay` has passed.
    fn repaint_after(&self, delay: Duration);
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use lazy_regex::regex;

    /// The first line of code that names the toolkit, or a part of the window that draws.
    fn line_that_draws(source: &str) -> Option<&str> {
        let drawing = regex!(r"\b(egui\w*|eframe|epaint|emath|rfd|widgets|panels)\b");
        let code = source.split("#[cfg(test)]\nmod tests").next().unwrap();
        code.lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .find(|line| drawing.is_match(line))
    }

    #[test]
    fn the_model_knows_nothing_of_egui() {
        let mut paths = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("src/gui/model")];
        while let Some(path) = paths.pop() {
            if let Ok(entries) = fs::read_dir(&path) {
                paths.extend(entries.map(|entry| entry.unwrap().path()));
                continue;
            }
            let source = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
            assert_eq!(line_that_draws(&source), None, "in {}", path.display());
        }
    }

    #[test]
    fn egui_is_noticed_in_code_and_not_in_comments() {
        assert!(line_that_draws("use egui::Ui;").is_some());
        assert!(line_that_draws("use crate::gui::widgets::mono;").is_some());
        assert!(line_that_draws("// No egui here.").is_none());
    }
}
