//! `--blame`: loads a hook into Python and Node that says which line writes what to stdout.
//!
//! A hook appends its note to a file before it lets the write go on. So whenever bytes have been read from the
//! server, their notes are already there, and go into the capture ahead of them.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::capture::{Observation, Recorder, Stream, store};
use crate::platform;

const HOOKS: [(&str, &str); 2] = [
    ("sitecustomize.py", include_str!("../../assets/hooks/sitecustomize.py")),
    ("blame.cjs", include_str!("../../assets/hooks/blame.cjs")),
];

pub struct Notes {
    file: NamedTempFile,
    unread: Vec<u8>,
}

/// Sets the variables that load the hooks. `inherited` gives the values that the server would otherwise get.
pub fn install(
    command: &mut Command,
    home: Option<&Path>,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> Result<Notes> {
    // The hooks stay: a missing one would stop any Node that the server starts later.
    let home = std::path::absolute(home.map_or_else(store::home, |home| Ok(home.to_owned()))?)?;
    let folder = home.join("hooks").join(format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(HOOKS)));
    platform::create_private_folder(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for (name, source) in HOOKS.into_iter().filter(|(name, _)| !folder.join(name).exists()) {
        let mut file = NamedTempFile::new_in(&folder)?;
        file.write_all(source.as_bytes())?;
        file.persist(folder.join(name))?;
    }
    let notes = tempfile::Builder::new().prefix("notes-").tempfile_in(home.join("hooks"))?;

    let theirs = inherited("PYTHONPATH").filter(|path| !path.is_empty());
    let python_path =
        std::env::join_paths([folder.clone()].into_iter().chain(theirs.iter().flat_map(std::env::split_paths)))?;
    let script = folder.join(HOOKS[1].0);
    let script = script.to_str().context("Node cannot load a hook from a path that is not UTF-8")?;
    let mut node_options =
        OsString::from(format!("--require \"{}\" ", script.replace('\\', "\\\\").replace('"', "\\\"")));
    node_options.push(inherited("NODE_OPTIONS").unwrap_or_default());
    command.env("PYTHONPATH", python_path).env("NODE_OPTIONS", node_options).env("TAPLINE_BLAME", notes.path());
    Ok(Notes { file: notes, unread: Vec::new() })
}

impl Notes {
    /// Moves the notes that have come since the last call into the capture.
    pub fn record(&mut self, recorder: &Recorder) {
        _ = self.file.read_to_end(&mut self.unread);
        let whole = memchr::memrchr(b'\n', &self.unread).map_or(0, |newline| newline + 1);
        for line in self.unread[..whole].split(|&byte| byte == b'\n') {
            if let Ok(note @ Observation::Write { .. }) = serde_json::from_slice(line) {
                recorder.event(Stream::Server, &note);
            }
        }
        self.unread.drain(..whole);
    }
}
