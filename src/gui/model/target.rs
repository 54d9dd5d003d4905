//! Reads the server that a person has typed into a field.

use anyhow::{Context, Result, ensure};
use lazy_regex::regex;

use super::typed_path;
use crate::base::text;
use crate::hosts::Target;

/// A URL, or a command as a shell would split it, with any `NAME=VALUE` in front.
pub fn parse(line: &str) -> Result<Target> {
    let words = text::split_command(line).context("a quote is never closed")?;
    let assignment_count = words.iter().take_while(|word| is_assignment(word)).count();
    let (assignments, command) = words.split_at(assignment_count);
    ensure!(!command.is_empty(), "type the server's command or URL");

    let mut target = Target::from_words(command.iter().map(Into::into).collect())?;
    if let Target::Command { variables, .. } = &mut target {
        let pairs = assignments.iter().filter_map(|word| word.split_once('='));
        variables.extend(pairs.map(|(name, value)| (name.into(), value.into())));
    }
    Ok(target)
}

/// The same, for a command that runs in `folder` unless that is blank.
pub fn parse_in_folder(line: &str, folder: &str) -> Result<Target> {
    let mut target = parse(line)?;
    let folder = folder.trim();
    if let Target::Command { cwd, .. } = &mut target
        && !folder.is_empty()
    {
        let path = typed_path::expand(folder);
        let exists = path.is_dir();
        ensure!(exists, "there is no folder {}", text::quote(folder));
        *cwd = Some(path);
    }
    Ok(target)
}

fn is_assignment(word: &str) -> bool {
    regex!(r"^[A-Za-z_][A-Za-z0-9_]*=").is_match(word)
}
