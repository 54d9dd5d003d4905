//! The home that an earlier Tapline had, where that was another.
//!
//! Its captures stay where they are and are listed with the others: bookmarks and scripts name their
//! paths, and a host may still be running the Tapline that writes there. Its settings are taken
//! over once.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::{files, platform};

/// Shows that the settings have been taken over, so that none which is deleted later comes back.
const MARK: &str = "carried-over";
/// Tokens are moved and not copied, since `logout` has to leave none behind.
const TOKENS: &str = "sign-ins.json";

/// The other homes whose captures belong to this one.
pub fn homes_behind(home: &Path) -> Vec<PathBuf> {
    if platform::default_home().as_deref() != Some(home) {
        return Vec::new();
    }
    let former = platform::former_home().into_iter();
    former.chain(platform::diverted_homes()).collect()
}

/// Gives `home` each file of settings that `former` has and it lacks, unless that has been done.
pub fn carry_over(former: &Path, home: &Path) -> Result<()> {
    if !former.is_dir() || home.join(MARK).exists() {
        return Ok(());
    }
    copy_settings(former, home)
        .with_context(|| format!("cannot take over the settings in {}", former.display()))?;
    files::create_if_missing(&home.join(MARK), former.as_os_str().as_encoded_bytes())
}

fn copy_settings(former: &Path, home: &Path) -> Result<()> {
    platform::create_private_folder(home)?;
    for entry in former.read_dir()? {
        let entry = entry?;
        let old = entry.path();
        let new = home.join(entry.file_name());
        if old.extension() != Some("json".as_ref()) {
            continue;
        }
        match fs::read(&old) {
            Ok(content) => files::create_if_missing(&new, &content)?,
            // Another Tapline has just moved it.
            Err(_) if new.exists() => continue,
            Err(error) => return Err(error.into()),
        }
        // Where the new home has others already, these have not been taken over.
        if entry.file_name() == TOKENS && fs::read(&old).ok() == fs::read(&new).ok() {
            super::pruning::remove_file(&old)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_taken_over_once_and_never_replace_newer_ones() {
        let folder = tempfile::tempdir().unwrap();
        let [former, home] = ["former", "home"].map(|name| folder.path().join(name));
        for (folder, name) in [
            (&former, "redact.json"),
            (&former, "window.json"),
            (&former, TOKENS),
            (&home, "window.json"),
        ] {
            fs::create_dir_all(folder).unwrap();
            fs::write(
                folder.join(name),
                folder.file_name().unwrap().as_encoded_bytes(),
            )
            .unwrap();
        }

        carry_over(&former, &home).unwrap();
        let content = |name| fs::read_to_string(home.join(name)).unwrap();
        assert_eq!(
            ["redact.json", TOKENS, "window.json"].map(content),
            ["former", "former", "home"]
        );
        assert!(former.join("redact.json").exists() && !former.join(TOKENS).exists());

        fs::remove_file(home.join("redact.json")).unwrap();
        carry_over(&former, &home).unwrap();
        assert!(!home.join("redact.json").exists());
    }
}
