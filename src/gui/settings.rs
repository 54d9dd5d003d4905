//! What the window remembers, in window.json in Tapline's home.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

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
        if home.join(FILE).exists() { crate::files::read_json(&home.join(FILE)) } else { Ok(Self::default()) }
    }

    pub fn save(&self, home: &Path) -> Result<()> {
        crate::platform::create_private_folder(home)?;
        crate::files::replace(&home.join(FILE), |out| Ok(serde_json::to_writer_pretty(out, self)?))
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
        let lines = self.bookmarks.entry(capture.to_string_lossy().into_owned()).or_default();
        if !lines.remove(&line) {
            lines.insert(line);
        }
        self.bookmarks.retain(|_, lines| !lines.is_empty());
    }
}
