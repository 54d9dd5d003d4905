//! The file that a host is told to start.
//!
//! A Tapline from a package lies in a folder that its package manager may clear or replace, and on
//! Windows could not be upgraded while a host runs it. So hosts get a copy in Tapline's home.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::{files, platform};
use crate::capture::store;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Beside the copy. It says which version that is.
const VERSION_FILE: &str = "version";
/// The start of the name of a copy that was still running when it was replaced.
const RETIRED: &str = "retired-";

/// This program, at a path that lasts.
pub struct Program {
    /// Absolute, since a host may not have the user's `PATH`.
    pub path: PathBuf,
    /// The file that it is to be a copy of, if it is not this program's own.
    original: Option<PathBuf>,
}

impl Program {
    /// Says where it is to be, and writes nothing.
    pub fn this() -> Result<Self> {
        let own = std::path::absolute(std::env::current_exe()?)?;
        if !is_from_package(&own) {
            return Ok(Self {
                path: own,
                original: None,
            });
        }
        let folder = std::path::absolute(store::home()?)?.join("bin");
        Ok(Self {
            path: folder.join(format!("tapline{EXE_SUFFIX}")),
            original: Some(own),
        })
    }

    /// Makes the copy, if it needs one. A later version's stays: entries may have flags of that one.
    pub fn provide(&self) -> Result<()> {
        let Some(original) = &self.original else {
            return Ok(());
        };
        let is_kept = match self.kept_version() {
            Some(kept) if kept == numbers(VERSION) => {
                fs::read(&self.path).ok() == fs::read(original).ok()
            }
            Some(kept) => kept > numbers(VERSION),
            None => false,
        };
        if is_kept {
            return Ok(());
        }
        self.copy(original)
            .with_context(|| format!("cannot keep a copy of Tapline at {}", self.path.display()))
    }

    /// Replaces the copy of an earlier version, so that an upgrade reaches the hosts too.
    pub fn upgrade(&self) -> Result<()> {
        match self.kept_version() {
            Some(kept) if kept < numbers(VERSION) => self.provide(),
            _ => Ok(()),
        }
    }

    fn kept_version(&self) -> Option<Vec<u64>> {
        let file = self.path.with_file_name(VERSION_FILE);
        let is_there = self.original.is_some() && self.path.is_file();
        is_there.then(|| fs::read_to_string(file).ok().map(|it| numbers(&it)))?
    }

    /// A host may start it at any moment, so it appears whole.
    fn copy(&self, original: &Path) -> Result<()> {
        let folder = self.path.parent().context("it has no folder")?;
        platform::create_private_folder(folder)?;
        remove_retired(folder);
        let new = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
        fs::copy(original, &new)?;
        if let Err(refused) = new.persist(&self.path) {
            // Windows lets a running program be renamed, but not replaced.
            fs::rename(
                &self.path,
                folder.join(format!("{RETIRED}{}", std::process::id())),
            )?;
            refused.path.persist(&self.path)?;
        }
        files::replace(&folder.join(VERSION_FILE), |out| {
            Ok(out.write_all(VERSION.as_bytes())?)
        })
    }
}

/// Whether a program belongs to npm or its kin, or to a Python environment such as `uvx` makes.
pub(super) fn is_from_package(program: &Path) -> bool {
    let real = program
        .canonicalize()
        .unwrap_or_else(|_| program.to_owned());
    let environment = real.ancestors().nth(2);
    real.iter().any(|name| name == "node_modules")
        || environment.is_some_and(|it| it.join("pyvenv.cfg").is_file())
}

/// One that is running still cannot be deleted, and goes another time.
fn remove_retired(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(RETIRED) {
            _ = fs::remove_file(entry.path());
        }
    }
}

fn numbers(version: &str) -> Vec<u64> {
    version
        .trim()
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect()
}
