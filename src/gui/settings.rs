//! What the window remembers, in window.json in Tapline's home.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::base::{files, platform};

const FILE: &str = "window.json";
const MOST_RECENT: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    System,
    Light,
    Dark,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub theme: Theme,
    pub zoom: f32,
    pub window_size: [f32; 2],
    pub sidebar_width: f32,
    pub inspector_height: f32,
    pub shows_sidebar: bool,
    pub shows_clock: bool,
    pub recent: Vec<String>,
    /// The bookmarked lines of each capture. Lines, unlike events' numbers, never shift.
    pub bookmarks: BTreeMap<String, BTreeSet<u32>>,
    /// What a later Tapline has saved.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            theme: Theme::System,
            zoom: 1.0,
            window_size: [1280.0, 820.0],
            sidebar_width: 210.0,
            inspector_height: 250.0,
            shows_sidebar: true,
            shows_clock: false,
            recent: Vec::new(),
            bookmarks: BTreeMap::new(),
            unknown: serde_json::Map::new(),
        }
    }
}

impl Settings {
    pub fn load(home: &Path) -> Result<Self> {
        if home.join(FILE).exists() {
            files::read_json(&home.join(FILE))
        } else {
            Ok(Self::default())
        }
    }

    /// Writes what differs from `earlier`, and keeps what another window or a person has changed in the file.
    pub fn save_changes(&self, earlier: &Self, home: &Path) -> Result<()> {
        let path = home.join(FILE);
        platform::create_private_folder(home)?;
        files::create_if_missing(&path, b"{}")?;
        files::update(&path, |bytes| {
            let mut saved: Self = files::parse_json(bytes).with_context(|| {
                format!("Settings were not saved: cannot read {}", path.display())
            })?;
            saved.take_changes(earlier, self);
            Ok(Some(serde_json::to_vec_pretty(&saved)?))
        })
    }

    fn take_changes(&mut self, earlier: &Self, later: &Self) {
        take_change(&mut self.theme, earlier.theme, later.theme);
        take_change(&mut self.zoom, earlier.zoom, later.zoom);
        take_change(
            &mut self.window_size,
            earlier.window_size,
            later.window_size,
        );
        take_change(
            &mut self.sidebar_width,
            earlier.sidebar_width,
            later.sidebar_width,
        );
        take_change(
            &mut self.inspector_height,
            earlier.inspector_height,
            later.inspector_height,
        );
        take_change(
            &mut self.shows_sidebar,
            earlier.shows_sidebar,
            later.shows_sidebar,
        );
        take_change(
            &mut self.shows_clock,
            earlier.shows_clock,
            later.shows_clock,
        );
        for path in later.opened_since(earlier).iter().rev() {
            self.note_opened(Path::new(path));
        }
        let earlier_marks = earlier.all_bookmarks();
        let later_marks = later.all_bookmarks();
        for &(capture, line) in later_marks.difference(&earlier_marks) {
            self.bookmarks
                .entry(capture.to_owned())
                .or_default()
                .insert(line);
        }
        for &(capture, line) in earlier_marks.difference(&later_marks) {
            self.bookmarks
                .entry(capture.to_owned())
                .or_default()
                .remove(&line);
        }
        self.bookmarks.retain(|_, lines| !lines.is_empty());
    }

    /// The shortest start of the recent files that explains how they differ from those of `earlier`.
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

    fn all_bookmarks(&self) -> BTreeSet<(&str, u32)> {
        let all = self
            .bookmarks
            .iter()
            .flat_map(|(capture, lines)| lines.iter().map(|&line| (capture.as_str(), line)));
        all.collect()
    }

    pub fn note_opened(&mut self, path: &Path) {
        self.recent.retain(|recent| Path::new(recent) != path);
        self.recent.insert(0, path.display().to_string());
        self.recent.truncate(MOST_RECENT);
    }

    pub fn recent(&self) -> impl Iterator<Item = PathBuf> {
        self.recent.iter().map(PathBuf::from)
    }

    pub fn bookmarks_of(&self, capture: &Path) -> Option<&BTreeSet<u32>> {
        self.bookmarks.get(&*capture.to_string_lossy())
    }

    pub fn toggle_bookmark(&mut self, capture: &Path, line: u32) {
        let lines = self
            .bookmarks
            .entry(capture.to_string_lossy().into_owned())
            .or_default();
        if !lines.remove(&line) {
            lines.insert(line);
        }
        self.bookmarks.retain(|_, lines| !lines.is_empty());
    }
}

fn take_change<T: PartialEq>(saved: &mut T, earlier: T, later: T) {
    if earlier != later {
        *saved = later;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_windows_keep_each_others_changes() {
        let home = tempfile::tempdir().unwrap();
        let capture = Path::new("shop.jsonl");
        let mut start = Settings::default();
        start.toggle_bookmark(capture, 1);
        start
            .save_changes(&Settings::default(), home.path())
            .unwrap();

        let mut first = Settings {
            theme: Theme::Dark,
            ..start.clone()
        };
        first.toggle_bookmark(capture, 1);
        first.toggle_bookmark(capture, 2);
        first.note_opened(Path::new("first"));
        first.save_changes(&start, home.path()).unwrap();
        let mut second = Settings {
            zoom: 2.0,
            ..start.clone()
        };
        second.toggle_bookmark(capture, 3);
        second.note_opened(Path::new("second"));
        second.save_changes(&start, home.path()).unwrap();

        let saved = Settings::load(home.path()).unwrap();
        assert_eq!((saved.theme, saved.zoom), (Theme::Dark, 2.0));
        assert_eq!(saved.bookmarks_of(capture), Some(&BTreeSet::from([2, 3])));
        assert_eq!(saved.recent, ["second", "first"]);
    }

    #[test]
    fn a_file_that_has_become_unreadable_is_left_alone() {
        let home = tempfile::tempdir().unwrap();
        std::fs::write(home.path().join(FILE), "{ half an edit").unwrap();
        let changed = Settings {
            zoom: 2.0,
            ..Settings::default()
        };
        assert!(
            changed
                .save_changes(&Settings::default(), home.path())
                .is_err()
        );
        assert_eq!(
            std::fs::read(home.path().join(FILE)).unwrap(),
            b"{ half an edit"
        );
    }
}
