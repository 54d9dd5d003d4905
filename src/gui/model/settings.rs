//! What the window remembers, in window.json in Tapline's home.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::action::Zoom;
use crate::base::files;

const FILE: &str = "window.json";
const MOST_RECENT_FILES: usize = 8;
const ZOOM_STEP: f32 = 0.1;
const LEAST_ZOOM: f32 = 0.5;
const MOST_ZOOM: f32 = 3.0;

/// Which colours the window has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    /// Light or dark, as the desktop is.
    #[default]
    System,
    /// Dark text on white.
    Light,
    /// Light text on black.
    Dark,
}

/// The contents of window.json. Sizes are in points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// Light or dark.
    pub theme: Theme,
    zoom: f32,
    /// Width and height, as they would be with no zoom.
    pub window_size: [f32; 2],
    /// How wide the list of captures has been dragged.
    pub sidebar_width: f32,
    /// How high the inspector has been dragged.
    pub inspector_height: f32,
    /// Whether the list of captures is in sight.
    pub shows_sidebar: bool,
    /// Whether tables give the time of day, and not the time since the start.
    pub shows_clock: bool,
    /// The further keys that the last export masked, as they were typed.
    pub masked_keys: String,
    /// The files from outside the store that were opened, the latest first.
    recent: Vec<String>,
    /// The bookmarked lines of each capture. Lines, unlike events' numbers, never shift.
    bookmarks: BTreeMap<String, BTreeSet<u32>>,
    /// Fields that only a later version of Tapline knows. They are written back as they were.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            theme: Theme::System,
            zoom: 1.0,
            window_size: [1280.0, 820.0],
            sidebar_width: 230.0,
            inspector_height: 300.0,
            shows_sidebar: true,
            shows_clock: false,
            masked_keys: String::new(),
            recent: Vec::new(),
            bookmarks: BTreeMap::new(),
            unknown: serde_json::Map::new(),
        }
    }
}

impl Settings {
    /// The settings in `home`, or the defaults if it has none.
    pub fn load(home: &Path) -> Result<Self> {
        let path = home.join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        files::read_json(&path)
    }

    /// Writes what differs from `earlier`, and keeps what another window or a person has changed
    /// in the file.
    pub fn save_changes(&self, earlier: &Self, home: &Path) -> Result<()> {
        let path = home.join(FILE);
        files::update_json(&path, "Settings were not saved: ", |saved: &mut Self| {
            saved.take_changes(earlier, self);
            Ok(())
        })
    }

    /// Makes the same changes as those that led from `old` to `new`.
    fn take_changes(&mut self, old: &Self, new: &Self) {
        take_change(&mut self.theme, old.theme, new.theme);
        take_change(&mut self.zoom, old.zoom, new.zoom);
        take_change(&mut self.window_size, old.window_size, new.window_size);
        take_change(
            &mut self.sidebar_width,
            old.sidebar_width,
            new.sidebar_width,
        );
        take_change(
            &mut self.inspector_height,
            old.inspector_height,
            new.inspector_height,
        );
        take_change(
            &mut self.shows_sidebar,
            old.shows_sidebar,
            new.shows_sidebar,
        );
        take_change(&mut self.shows_clock, old.shows_clock, new.shows_clock);
        take_change(
            &mut self.masked_keys,
            old.masked_keys.clone(),
            new.masked_keys.clone(),
        );
        for path in new.opened_since(old).iter().rev() {
            self.add_recent(Path::new(path));
        }
        self.recent
            .retain(|path| new.recent.contains(path) || !old.recent.contains(path));
        self.take_bookmark_changes(old, new);
    }

    fn take_bookmark_changes(&mut self, old: &Self, new: &Self) {
        let old_marks = old.all_bookmarks();
        let new_marks = new.all_bookmarks();
        for &(capture, line) in new_marks.difference(&old_marks) {
            let lines = self.bookmarks.entry(capture.to_owned()).or_default();
            lines.insert(line);
        }
        for &(capture, line) in old_marks.difference(&new_marks) {
            if let Some(lines) = self.bookmarks.get_mut(capture) {
                lines.remove(&line);
            }
        }
        self.bookmarks.retain(|_, lines| !lines.is_empty());
    }

    /// The files that were opened since `earlier`, the latest first. Opening moves a file to the
    /// front, so these are the fewest at the front that leave the rest in their old order: from
    /// `[a, b, c]` to `[c, a, b]`, only `c`.
    fn opened_since(&self, earlier: &Self) -> &[String] {
        for count in 0..self.recent.len() {
            let (opened, rest) = self.recent.split_at(count);
            let untouched = earlier.recent.iter().filter(|path| !opened.contains(path));
            if untouched.take(rest.len()).eq(rest) {
                return opened;
            }
        }
        &self.recent
    }

    /// Every bookmark, as a capture and a line.
    fn all_bookmarks(&self) -> BTreeSet<(&str, u32)> {
        let mut all = BTreeSet::new();
        for (capture, lines) in &self.bookmarks {
            all.extend(lines.iter().map(|&line| (capture.as_str(), line)));
        }
        all
    }

    /// How much larger than its actual size everything is drawn. It is kept within bounds, since a
    /// person may have edited the file.
    pub fn zoom(&self) -> f32 {
        self.zoom.clamp(LEAST_ZOOM, MOST_ZOOM)
    }

    /// Zooms by one step, or back to the actual size.
    pub fn change_zoom(&mut self, change: Zoom) {
        let zoom = match change {
            Zoom::In => self.zoom + ZOOM_STEP,
            Zoom::Out => self.zoom - ZOOM_STEP,
            Zoom::Reset => 1.0,
        };
        self.zoom = zoom.clamp(LEAST_ZOOM, MOST_ZOOM);
    }

    /// Puts a file first among the recent ones.
    pub fn add_recent(&mut self, path: &Path) {
        self.remove_recent(path);
        self.recent.insert(0, path.display().to_string());
        self.recent.truncate(MOST_RECENT_FILES);
    }

    /// Takes a file from the recent ones.
    pub fn remove_recent(&mut self, path: &Path) {
        self.recent.retain(|recent| Path::new(recent) != path);
    }

    /// The recently opened files, the latest first.
    pub fn recent(&self) -> Vec<PathBuf> {
        self.recent.iter().map(PathBuf::from).collect()
    }

    /// The bookmarked lines of a capture, in order.
    pub fn bookmarks_of(&self, capture: &Path) -> impl Iterator<Item = u32> {
        let lines = self.bookmarks.get(&*capture.to_string_lossy());
        lines.into_iter().flatten().copied()
    }

    /// Whether this line of a capture has a bookmark.
    pub fn is_bookmarked(&self, capture: &Path, line: u32) -> bool {
        let lines = self.bookmarks.get(&*capture.to_string_lossy());
        lines.is_some_and(|lines| lines.contains(&line))
    }

    /// Sets a bookmark on this line of a capture, or clears the one that is there.
    pub fn toggle_bookmark(&mut self, capture: &Path, line: u32) {
        let capture = capture.to_string_lossy().into_owned();
        let lines = self.bookmarks.entry(capture).or_default();
        if !lines.remove(&line) {
            lines.insert(line);
        }
        self.bookmarks.retain(|_, lines| !lines.is_empty());
    }
}

/// Overwrites `saved` only if this window has changed the value, so that other edits survive.
fn take_change<T: PartialEq>(saved: &mut T, old: T, new: T) {
    if old != new {
        *saved = new;
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn two_windows_keep_each_others_changes() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        let capture = Path::new("shop.jsonl");
        let mut start = Settings::default();
        start.toggle_bookmark(capture, 1);
        start.save_changes(&Settings::default(), home).unwrap();

        let mut first = start.clone();
        first.theme = Theme::Dark;
        first.toggle_bookmark(capture, 1);
        first.toggle_bookmark(capture, 2);
        first.add_recent(Path::new("first"));
        first.save_changes(&start, home).unwrap();

        let mut second = start.clone();
        second.zoom = 2.0;
        second.toggle_bookmark(capture, 3);
        second.add_recent(Path::new("second"));
        second.save_changes(&start, home).unwrap();

        let saved = Settings::load(home).unwrap();
        assert_eq!(saved.theme, Theme::Dark);
        assert_eq!(saved.zoom, 2.0);
        assert_eq!(Vec::from_iter(saved.bookmarks_of(capture)), [2, 3]);
        assert_eq!(saved.recent, ["second", "first"]);
    }

    #[test]
    fn a_file_that_has_become_unreadable_is_left_alone() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join(FILE);
        fs::write(&path, "{ half an edit").unwrap();
        let changed = Settings {
            zoom: 2.0,
            ..Settings::default()
        };

        let outcome = changed.save_changes(&Settings::default(), home.path());

        assert!(outcome.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"{ half an edit");
    }
}
