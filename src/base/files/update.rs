//! Changes a file that other programs write too, without losing what they wrote.
//!
//! Taplines take turns through a lock on the file itself, so the lock needs no file of its own and
//! holds for every name of the file. Other programs know nothing of that lock, so the content is
//! compared again at the last moment.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::{NamedTempFile, TempPath};

use crate::base::platform;

/// How long another program may hold the lock.
const PATIENCE: Duration = Duration::from_secs(15);
/// How often a change is made again because another program wrote first.
const ATTEMPTS: usize = 10;
/// How long to wait between two tries for the lock.
const PAUSE: Duration = Duration::from_millis(2);

/// Reads a file, but not while [`update`] is halfway through writing it. If the lock is still held
/// after `PATIENCE`, the file is read all the same.
pub fn read_whole(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let deadline = Instant::now() + PATIENCE;
    while !platform::try_lock_shared(&file) && Instant::now() < deadline {
        thread::sleep(PAUSE);
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Gives `change` what the file holds now, and writes what it returns, if anything. If another
/// program writes in between, `change` is called again. The file keeps its owner, group, mode and
/// links.
pub fn update(path: &Path, mut change: impl FnMut(&[u8]) -> Result<Option<Vec<u8>>>) -> Result<()> {
    let cannot_write = || format!("cannot write {}", path.display());
    for _ in 0..ATTEMPTS {
        let locked = Locked::open(path).with_context(cannot_write)?;
        let Some(new) = change(&locked.content)? else {
            return Ok(());
        };
        if locked.write(&new).with_context(cannot_write)? == Attempt::Written {
            return Ok(());
        }
    }
    bail!(
        "another program keeps writing {}, so nothing was changed: close it and try again",
        path.display()
    )
}

/// How one try to write the file ended.
#[derive(PartialEq)]
enum Attempt {
    Written,
    /// Another program wrote first, and the file holds what it wrote.
    Outdated,
}

/// A file that no other Tapline may change, and what it held when it was locked.
struct Locked {
    /// With no symbolic link in it.
    path: PathBuf,
    file: File,
    content: Vec<u8>,
}

impl Locked {
    /// Waits for the lock, and reads the file.
    fn open(path: &Path) -> Result<Self> {
        let path = fs::canonicalize(path)?;
        ensure!(path.is_file(), "it is not a regular file");
        let deadline = Instant::now() + PATIENCE;
        loop {
            // NFS locks only a file that is open for writing.
            let writable = File::options().read(true).write(true).open(&path);
            let mut file = writable.or_else(|_| File::open(&path))?;
            // The lock's last holder may have put a new file at the path.
            if platform::try_lock(&file) && platform::is_at(&file, &path) {
                let mut content = Vec::new();
                file.read_to_end(&mut content)?;
                return Ok(Self {
                    path,
                    file,
                    content,
                });
            }
            ensure!(Instant::now() < deadline, "another program has locked it");
            thread::sleep(PAUSE);
        }
    }

    fn is_unchanged(&self) -> io::Result<bool> {
        Ok(fs::read(&self.path)? == self.content && platform::is_at(&self.file, &self.path))
    }

    /// Puts `new` in the file, unless another program has written since it was read.
    fn write(&self, new: &[u8]) -> io::Result<Attempt> {
        // The slow part comes first, so that little time passes between the check and the swap.
        let replacement = self.prepare_replacement(new)?;
        if !self.is_unchanged()? {
            return Ok(Attempt::Outdated);
        }
        let Some(replacement) = replacement else {
            return self.write_in_place(new);
        };
        match self.swap_in(replacement, new) {
            Err(error) if cannot_be_replaced(&error) => self.write_in_place(new),
            attempt => attempt,
        }
    }

    /// A new file that can take this one's place. There is none if it would part this file from its
    /// other names, or cannot have its owner.
    fn prepare_replacement(&self, new: &[u8]) -> io::Result<Option<NamedTempFile>> {
        if platform::link_count(&self.file)? > 1 {
            return Ok(None);
        }
        let mut replacement = super::temporary_beside(&self.path)?;
        let metadata = self.file.metadata()?;
        if platform::copy_owner(&self.file, replacement.as_file()).is_err() {
            return Ok(None);
        }
        replacement.write_all(new)?;
        replacement
            .as_file()
            .set_permissions(metadata.permissions())?;
        replacement.as_file().sync_all()?;
        Ok(Some(replacement))
    }

    /// Puts the replacement, which holds `new`, at the path. Where two files can trade places, even
    /// a write that came after the last check is seen, and put back.
    fn swap_in(&self, replacement: NamedTempFile, new: &[u8]) -> io::Result<Attempt> {
        let (file, spare): (File, TempPath) = replacement.into_parts();
        // No other Tapline may build on the new file while it can still be taken back.
        platform::lock(&file);
        // Not every system can swap. A plain rename cannot show what it has replaced.
        if platform::swap(&spare, &self.path).is_err() {
            rename_over(spare, &self.path)?;
            return Ok(Attempt::Written);
        }
        // Since the swap, `spare` names the file that was at the path.
        if fs::read(&spare).is_ok_and(|displaced| displaced == self.content) {
            return Ok(Attempt::Written);
        }
        // Another program wrote after the last check, so its file goes back. It may even have
        // written to ours meanwhile, and then that is the newest.
        platform::swap(&spare, &self.path)?;
        let has_newer_write = fs::read(&spare)? != new;
        if has_newer_write {
            fs::rename(&spare, &self.path)?;
        }
        Ok(Attempt::Outdated)
    }

    /// Writes into the file itself, for one that cannot be replaced.
    fn write_in_place(&self, new: &[u8]) -> io::Result<Attempt> {
        let mut file = File::options().write(true).open(&self.path)?;
        if let Err(error) = overwrite(&mut file, new) {
            // The old content still has its room on a full disk.
            _ = overwrite(&mut file, &self.content);
            return Err(error);
        }
        Ok(Attempt::Written)
    }
}

/// Whether the file is mounted on its own, as in a container, or is on a file system of Windows that
/// replaces no open file.
fn cannot_be_replaced(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::ResourceBusy | io::ErrorKind::PermissionDenied
    )
}

/// Moves a temporary file to `path`, or else removes it.
pub(super) fn rename_over(temporary: TempPath, path: &Path) -> io::Result<()> {
    // `keep` clears the mark of a temporary file on Windows.
    let kept = temporary.keep()?;
    let renamed = fs::rename(&kept, path);
    if renamed.is_err() {
        _ = fs::remove_file(&kept);
    }
    renamed
}

fn overwrite(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.rewind()?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_made_again_on_top_of_another_programs_write() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        fs::write(&path, "old").unwrap();
        let append = |content: &[u8]| {
            if content == b"old" {
                fs::write(&path, "theirs")?;
            }
            Ok(Some([content, b", ours"].concat()))
        };
        update(&path, append).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"theirs, ours");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_write_after_the_last_check_is_put_back() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config");
        fs::write(&path, "old").unwrap();
        let locked = Locked::open(&path).unwrap();
        let replacement = locked.prepare_replacement(b"ours").unwrap().unwrap();
        fs::write(&path, "theirs").unwrap();
        assert!(locked.swap_in(replacement, b"ours").unwrap() == Attempt::Outdated);
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
    }
}
