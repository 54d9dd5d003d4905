//! Finds a program as Windows hosts do. It uses nothing of Windows, so that it is tested
//! everywhere.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// Hosts do not pass `PATHEXT` on, and find `npx.cmd` through a list of their own.
const DEFAULT_EXTENSIONS: &str = ".com;.exe;.bat;.cmd";

/// The file that `program` means, given the server's `PATH`, `PATHEXT` and working directory.
pub fn find(
    program: &OsStr,
    path: Option<&OsStr>,
    extensions: Option<&OsStr>,
    cwd: &Path,
) -> Option<PathBuf> {
    let extensions = match extensions.and_then(OsStr::to_str) {
        None | Some("") => DEFAULT_EXTENSIONS,
        Some(list) => list,
    };
    let extensions: Vec<&str> = extensions.split(';').collect();
    let has_folder = Path::new(program).components().count() > 1;
    let folders = match path {
        Some(path) if !has_folder => std::env::split_paths(path)
            .map(|folder| cwd.join(folder))
            .collect(),
        _ => vec![cwd.to_owned()],
    };
    folders
        .iter()
        .find_map(|folder| with_extension(&folder.join(program), &extensions))
}

/// The file itself if it has one of `extensions`, or else the first that exists with one added. A
/// file with none is never taken: beside `npx.cmd` lies `npx`, a script for another system's shell.
fn with_extension(file: &Path, extensions: &[&str]) -> Option<PathBuf> {
    let is_runnable = |extension: &OsStr| {
        extensions
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known.trim_start_matches('.')))
    };
    if file.extension().is_some_and(is_runnable) && file.is_file() {
        return Some(file.to_owned());
    }
    for extension in extensions.iter().filter(|extension| !extension.is_empty()) {
        let mut candidate = file.to_owned();
        candidate.as_mut_os_string().push(extension);
        if candidate.is_file() {
            return Some(candidate);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_found_with_no_list_of_extensions() {
        let folder = tempfile::tempdir().unwrap();
        let cwd = folder.path();
        std::fs::create_dir(cwd.join("bin")).unwrap();
        for name in ["npx", "npx.cmd", "python3.12.exe", "tool.ps1"] {
            std::fs::write(cwd.join("bin").join(name), "").unwrap();
        }
        let bin = cwd.join("bin");
        let found = |program: &str, extensions: Option<&str>| {
            find(
                program.as_ref(),
                Some(bin.as_os_str()),
                extensions.map(OsStr::new),
                cwd,
            )
        };
        assert_eq!(found("npx", None), Some(bin.join("npx.cmd")));
        assert_eq!(found("npx", Some("")), Some(bin.join("npx.cmd")));
        assert_eq!(found("npx.cmd", None), Some(bin.join("npx.cmd")));
        assert_eq!(found("bin/npx", None), Some(bin.join("npx.cmd")));
        assert_eq!(found("python3.12", None), Some(bin.join("python3.12.exe")));
        assert_eq!(found("tool", None), None);
        assert_eq!(found("tool", Some(".exe;.ps1")), Some(bin.join("tool.ps1")));
    }
}
