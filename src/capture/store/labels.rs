//! The names that the user has given to captures, in labels.json in Tapline's home. They stand
//! apart from the captures, whose bytes never change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::base::{files, text};

const LONGEST: usize = 80;

/// Each label, by the name of its capture's file without the extension.
pub type Labels = BTreeMap<String, String>;

/// The file of the labels. It may not exist.
pub fn file(home: &Path) -> PathBuf {
    home.join("labels.json")
}

/// All labels in a home.
pub fn read(home: &Path) -> Result<Labels> {
    let file = file(home);
    if !file.exists() {
        return Ok(Labels::new());
    }
    files::read_json(&file)
}

/// Gives the capture of this name a label. A blank one takes its label away.
pub fn set(home: &Path, capture: &str, label: &str) -> Result<()> {
    let label = label.trim();
    ensure!(
        label.chars().count() <= LONGEST,
        "a name may have at most {LONGEST} characters"
    );
    let file = file(home);
    if label.is_empty() && !file.exists() {
        return Ok(());
    }
    files::update_json(&file, "", |labels: &mut Labels| {
        // The label of a capture that was deleted by hand is free again.
        labels.retain(|name, _| name != capture && super::has_capture(home, name));
        let is_taken = labels.values().any(|other| other == label);
        ensure!(!is_taken, "another capture is named {}", text::quote(label));
        if !label.is_empty() {
            labels.insert(capture.to_owned(), label.to_owned());
        }
        Ok(())
    })
}
