//! Arranges the stored captures for the sidebar: by the host that started them, live ones first,
//! and with each probe folded under the launch that followed it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::TimeDelta;

use super::action::Direction;
use super::library::Library;
use super::rows::Fold;
use crate::base::text;
use crate::capture::store::Entry;

/// A probe is a run in which the client only asked what the server speaks, and left. It belongs to
/// a launch that starts within this time after it.
const PROBE_LEAD: TimeDelta = TimeDelta::seconds(60);
const MOST_HOST_CHARACTERS: usize = 40;

/// A line of the list.
pub enum Line {
    /// The heading over a host's captures.
    Host(HostLine),
    /// One capture.
    Capture(CaptureLine),
}

/// The heading over a host's live captures, or over its saved ones.
pub struct HostLine {
    /// The host's name, and whether these are live.
    pub title: String,
    /// The latest capture of each server that its latest run started.
    pub servers: Vec<PathBuf>,
}

/// The line of one capture.
pub struct CaptureLine {
    /// The capture.
    pub entry: Arc<Entry>,
    /// Whether probes are folded under it.
    pub fold: Fold,
    /// Whether it is a probe that is shown under its launch.
    pub is_probe: bool,
}

/// The captures under one heading, newest first.
struct Group<'a> {
    title: String,
    members: Vec<&'a Arc<Entry>>,
}

/// The lines of the list. `unfolded` are the captures whose probes are shown.
pub fn arrange(library: &Library, unfolded: &BTreeSet<PathBuf>) -> Vec<Line> {
    let mut probes_by_launch: HashMap<&PathBuf, Vec<&Arc<Entry>>> = HashMap::new();
    let mut groups: Vec<Group> = Vec::new();
    for (index, entry) in library.entries().iter().enumerate() {
        match launch_after_probe(library, index) {
            Some(launch) => probes_by_launch
                .entry(&launch.file.path)
                .or_default()
                .push(entry),
            None => add_to_group(&mut groups, entry),
        }
    }
    // Live groups first. A group's captures are either all live or all saved.
    groups.sort_by_key(|group| !group.members[0].live);

    let mut lines = Vec::new();
    for group in groups {
        let siblings = library.siblings(group.members[0]);
        lines.push(Line::Host(HostLine {
            title: group.title,
            servers: siblings
                .iter()
                .map(|entry| entry.file.path.clone())
                .collect(),
        }));
        for entry in group.members {
            let probes = probes_by_launch
                .remove(&entry.file.path)
                .unwrap_or_default();
            add_capture(
                &mut lines,
                entry,
                &probes,
                unfolded.contains(&entry.file.path),
            );
        }
    }
    lines
}

/// The capture before or after the open one, with its line's number. If none of the listed
/// captures is open, the first.
pub fn neighbour(
    lines: &[Line],
    open: Option<&PathBuf>,
    direction: Direction,
) -> Option<(usize, PathBuf)> {
    let mut captures: Vec<(usize, &Path)> = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        if let Line::Capture(line) = line {
            captures.push((number, &line.entry.file.path));
        }
    }
    let open = open.map(PathBuf::as_path);
    let current = captures.iter().position(|&(_, path)| Some(path) == open);
    let wanted = match (current, direction) {
        (None, _) => 0,
        (Some(current), Direction::Previous) => current.checked_sub(1)?,
        (Some(current), Direction::Next) => current + 1,
    };
    let &(number, path) = captures.get(wanted)?;
    Some((number, path.to_owned()))
}

/// If the entry at `index` is a probe, the launch of the same command that soon followed it.
fn launch_after_probe(library: &Library, index: usize) -> Option<&Arc<Entry>> {
    let is_probe = |entry: &Entry| library.summary(entry).is_some_and(|known| known.is_probe);
    let entries = library.entries();
    if !is_probe(&entries[index]) {
        return None;
    }
    let probe = &entries[index].header;
    // Entries are newest first, so this goes forward in time from the probe.
    entries[..index]
        .iter()
        .rev()
        .take_while(|later| later.header.started - probe.started < PROBE_LEAD)
        .filter(|later| later.header.parent == probe.parent)
        .find(|later| later.header.command == probe.command && !is_probe(later))
}

fn add_to_group<'a>(groups: &mut Vec<Group<'a>>, entry: &'a Arc<Entry>) {
    let title = group_title(entry);
    match groups.iter_mut().find(|group| group.title == title) {
        Some(group) => group.members.push(entry),
        None => groups.push(Group {
            title,
            members: vec![entry],
        }),
    }
}

fn group_title(entry: &Entry) -> String {
    let parent = entry.header.parent.as_ref();
    let host = match parent.and_then(|parent| parent.name.as_deref()) {
        Some(name) => name,
        None if entry.header.is_http() => "HTTP",
        None => "Others",
    };
    let mut title = text::clip(host, MOST_HOST_CHARACTERS);
    if entry.live {
        title.push_str(" · live");
    }
    title
}

/// Adds a capture's line, and those of its probes if it is unfolded.
fn add_capture(lines: &mut Vec<Line>, entry: &Arc<Entry>, probes: &[&Arc<Entry>], is_open: bool) {
    let fold = if probes.is_empty() {
        Fold::Leaf
    } else {
        Fold::open_if(is_open)
    };
    lines.push(Line::Capture(CaptureLine {
        entry: entry.clone(),
        fold,
        is_probe: false,
    }));
    if fold != Fold::Open {
        return;
    }
    for &probe in probes {
        lines.push(Line::Capture(CaptureLine {
            entry: probe.clone(),
            fold: Fold::Leaf,
            is_probe: true,
        }));
    }
}
