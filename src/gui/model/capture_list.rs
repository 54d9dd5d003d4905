//! Arranges the captures for the sidebar: by the run of a host that started them, live ones first,
//! with each probe folded under the launch that followed it and each replay under its original.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::TimeDelta;

use super::action::Direction;
use super::library::Library;
use super::rows::Fold;
use super::runs::{self, Run};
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

/// The heading over one run of a host with several servers, or over all its other captures.
pub struct HostLine {
    /// The host's name, and whether these are live.
    pub title: String,
    /// The latest capture of each server of that run. Empty over other captures.
    pub servers: Vec<PathBuf>,
}

/// The line of one capture.
pub struct CaptureLine {
    /// The capture.
    pub entry: Arc<Entry>,
    /// Whether probes are folded under it.
    pub fold: Fold,
    /// Why it stands where it does.
    pub role: Role,
    /// The replays that stand under it.
    pub replays: Vec<PathBuf>,
}

/// What a capture is to the line above it.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is in the store, and stands by itself.
    Stored,
    /// It is a file from elsewhere.
    Outside,
    /// It is a probe under its launch.
    Probe,
    /// It is a replay under its original.
    Replay,
}

impl CaptureLine {
    /// What the list calls it.
    pub fn name(&self) -> String {
        match (self.role, &self.entry.label) {
            (Role::Probe, None) => "probe".to_owned(),
            (Role::Replay, None) => "replay".to_owned(),
            (role, _) => name_of(&self.entry, role == Role::Outside),
        }
    }
}

/// A capture's label, or else its server's name. A file from outside the store goes by its own.
pub fn name_of(entry: &Entry, is_outside: bool) -> String {
    if is_outside {
        return text::printable(
            entry
                .file
                .path
                .file_name()
                .unwrap_or_default()
                .as_encoded_bytes(),
        );
    }
    let name = entry
        .label
        .as_ref()
        .map_or_else(|| entry.header.title(), text::printable);
    match entry.header.replay_of {
        Some(_) => format!("{name}, replayed"),
        None => name,
    }
}

/// The captures under one heading, newest first.
struct Group<'a> {
    title: String,
    servers: Vec<PathBuf>,
    members: Run<'a>,
}

/// The captures that stand under others, by the path of the one above.
#[derive(Default)]
struct Nested<'a> {
    probes: HashMap<&'a Path, Run<'a>>,
    replays: HashMap<&'a Path, Run<'a>>,
}

/// The lines of the list. `unfolded` are the captures whose probes are shown.
pub fn arrange(library: &Library, unfolded: &BTreeSet<PathBuf>) -> Vec<Line> {
    let (mut nested, tops) = nest(library);
    let mut lines = Vec::new();
    if !library.outside().is_empty() {
        lines.push(Line::Host(HostLine {
            title: "Opened files".to_owned(),
            servers: Vec::new(),
        }));
    }
    for entry in library.outside() {
        nested.add_lines(&mut lines, entry, Role::Outside, false);
    }
    for Group {
        title,
        servers,
        members,
    } in group(&tops)
    {
        lines.push(Line::Host(HostLine { title, servers }));
        for entry in members {
            nested.add_lines(
                &mut lines,
                entry,
                Role::Stored,
                unfolded.contains(&entry.file.path),
            );
        }
    }
    lines
}

/// Sets the probes and the replays apart from the stored captures that stand by themselves.
fn nest(library: &Library) -> (Nested<'_>, Vec<Arc<Entry>>) {
    let mut nested = Nested::default();
    let mut tops = Vec::new();
    let outside = library.outside().iter();
    // The top line that each name stands under. An original is older than its replays.
    let mut top_of: HashMap<String, &Path> =
        outside.map(|it| (it.file.name(), &*it.file.path)).collect();
    for (index, entry) in library.entries().iter().enumerate().rev() {
        let original = entry
            .header
            .replay_of
            .as_ref()
            .and_then(|name| top_of.get(name))
            .copied();
        if let Some(original) = original {
            nested.replays.entry(original).or_default().push(entry);
            top_of.insert(entry.file.name(), original);
        } else if let Some(launch) = launch_after_probe(library, index) {
            nested
                .probes
                .entry(&launch.file.path)
                .or_default()
                .push(entry);
        } else {
            top_of.insert(entry.file.name(), &entry.file.path);
            tops.push(entry.clone());
        }
    }
    tops.reverse();
    (nested, tops)
}

/// Live groups first, and then the newest.
fn group(entries: &[Arc<Entry>]) -> Vec<Group<'_>> {
    let mut groups = Vec::new();
    let mut in_runs = BTreeSet::new();
    for run in runs::with_several_servers(entries) {
        in_runs.extend(run.iter().map(|entry| &entry.file.path));
        let servers = runs::latest_of_each_server(&run).into_iter();
        groups.push(Group {
            title: group_title(run[0], run.iter().any(|entry| entry.live)),
            servers: servers.map(|entry| entry.file.path.clone()).collect(),
            members: run,
        });
    }
    let mut others: HashMap<String, Run> = HashMap::new();
    for entry in entries.iter().filter(|it| !in_runs.contains(&it.file.path)) {
        others
            .entry(group_title(entry, entry.live))
            .or_default()
            .push(entry);
    }
    groups.extend(others.into_iter().map(|(title, members)| Group {
        title,
        servers: Vec::new(),
        members,
    }));
    groups.sort_by_cached_key(|Group { members, .. }| {
        let is_live = members.iter().any(|entry| entry.live);
        Reverse((
            is_live,
            members[0].header.started,
            members[0].file.path.clone(),
        ))
    });
    groups
}

impl Nested<'_> {
    /// Adds a capture's line, those of its probes if it is unfolded, and those of its replays.
    fn add_lines(&mut self, lines: &mut Vec<Line>, entry: &Arc<Entry>, role: Role, is_open: bool) {
        let probes = self.probes.remove(&*entry.file.path).unwrap_or_default();
        let replays = self.replays.remove(&*entry.file.path).unwrap_or_default();
        let fold = if probes.is_empty() {
            Fold::Leaf
        } else {
            Fold::open_if(is_open)
        };
        let paths = replays
            .iter()
            .map(|replay| replay.file.path.clone())
            .collect();
        lines.push(Line::Capture(CaptureLine {
            entry: entry.clone(),
            fold,
            role,
            replays: paths,
        }));
        let mut add = |entry: &Arc<Entry>, role| {
            lines.push(Line::Capture(CaptureLine {
                entry: entry.clone(),
                fold: Fold::Leaf,
                role,
                replays: Vec::new(),
            }));
        };
        if is_open {
            for probe in probes.into_iter().rev() {
                add(probe, Role::Probe);
            }
        }
        for replay in replays.into_iter().rev() {
            add(replay, Role::Replay);
        }
    }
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

fn group_title(entry: &Entry, is_live: bool) -> String {
    let header = &entry.header;
    let host = match header
        .parent
        .as_ref()
        .and_then(|parent| parent.name.as_deref())
    {
        _ if header.by_hand => "Called by hand",
        _ if header.replay_of.is_some() => "Replays",
        Some(name) => name,
        None if header.is_http() => "HTTP",
        None => "Others",
    };
    let mut title = text::clip(host, MOST_HOST_CHARACTERS);
    if is_live {
        title.push_str(" · live");
    }
    title
}
