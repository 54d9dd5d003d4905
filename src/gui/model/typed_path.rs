//! A path as a person types or pastes it, and the ways in which it could go on.

use std::path::{MAIN_SEPARATOR, Path, PathBuf, is_separator};

/// How many names of a folder are looked at.
const MOST_NAMES: usize = 20_000;

/// Without the quotes that a file manager copies, and with `~` for the home folder.
pub fn expand(typed: &str) -> PathBuf {
    let path = Path::new(typed.trim().trim_matches('"'));
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// The files and folders whose paths begin as `typed` does, in alphabetical order.
pub fn completions(typed: &str) -> Vec<String> {
    let Some(separator) = typed.rfind(is_separator) else {
        return Vec::new();
    };
    let (folder, start) = typed.split_at(separator + 1);
    let entries = expand(folder).read_dir().into_iter().flatten().flatten();
    let mut offers = Vec::new();
    for entry in entries.take(MOST_NAMES) {
        let Ok(mut name) = entry.file_name().into_string() else {
            continue;
        };
        let is_hidden = name.starts_with('.') && start.is_empty();
        if is_hidden || !name.starts_with(start) {
            continue;
        }
        if entry.path().is_dir() {
            name.push(MAIN_SEPARATOR);
        }
        offers.push(format!("{folder}{name}"));
    }
    offers.retain(|offer| offer != typed);
    offers.sort();
    offers
}

/// The start that all offers have in common.
pub fn common_start(offers: &[String]) -> Option<&str> {
    let first = offers.first()?;
    let last = offers.last()?;
    let same = first.bytes().zip(last.bytes()).take_while(|(a, b)| a == b);
    Some(&first[..first.floor_char_boundary(same.count())])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tilde_is_the_home_folder_only_when_it_stands_alone() {
        let home = std::env::home_dir().unwrap();
        assert_eq!(
            expand(" \"~/bug report.jsonl\" "),
            home.join("bug report.jsonl")
        );
        assert_eq!(expand("~backup.jsonl"), Path::new("~backup.jsonl"));
    }
}
