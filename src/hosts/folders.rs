//! Turns the paths in the table of hosts into paths on this machine.

use std::env;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::habits::Habits;
use super::known::{HOSTS, Host, UserPath};

/// Gives the path in a variable of the environment.
type ReadPath<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;

/// The folders that the paths of configs start at.
pub struct Folders<'a> {
    os: &'a str,
    variable: ReadPath<'a>,
    home: Option<PathBuf>,
    settings: Option<PathBuf>,
    local_settings: Option<PathBuf>,
    xdg: Option<PathBuf>,
    /// The search for a project's config starts here, and goes up.
    pub current: PathBuf,
}

/// A path at which a host would look for a config.
pub struct Candidate {
    /// The host that would read it.
    pub host: &'static Host,
    /// There may be no file here.
    pub path: PathBuf,
    /// The project's folder, unless it is the user's own config.
    pub project: Option<PathBuf>,
}

impl Candidate {
    /// `path` as this host's config of some project, if it ends as those do.
    pub fn in_project(host: &'static Host, path: &Path) -> Option<Self> {
        let endings = host.project_paths.iter();
        // The project's folder is what is left without the longest ending that fits.
        let depth = endings
            .filter(|ending| path.ends_with(ending))
            .map(|ending| ending.split('/').count())
            .max()?;
        Some(Self {
            host,
            path: path.to_owned(),
            project: path.ancestors().nth(depth).map(Path::to_owned),
        })
    }
}

impl<'a> Folders<'a> {
    /// The folders of this user and this process.
    pub fn here() -> Self {
        let current = env::current_dir().unwrap_or_default();
        Self::on(env::consts::OS, env::home_dir(), &path_in_variable, current)
    }

    /// The folders on the system `os`, where `variable` reads the environment.
    fn on(os: &'a str, home: Option<PathBuf>, variable: ReadPath<'a>, current: PathBuf) -> Self {
        let under_home = |folder: &str| home.as_ref().map(|home| home.join(folder));
        let xdg = variable("XDG_CONFIG_HOME").or(under_home(".config"));
        let settings = match os {
            "windows" => variable("APPDATA"),
            "macos" => under_home("Library/Application Support"),
            _ => xdg.clone(),
        };
        let local_settings = match os {
            "windows" => variable("LOCALAPPDATA"),
            _ => None,
        };
        Self {
            os,
            variable,
            home,
            settings,
            local_settings,
            xdg,
            current,
        }
    }

    /// Every path that could be a config: for each host the user's own, and then the project's.
    pub fn candidates(&self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for host in &HOSTS {
            for path in host
                .user_paths
                .iter()
                .flat_map(|&path| self.resolve(host, path))
            {
                candidates.push(Candidate {
                    host,
                    path,
                    project: None,
                });
            }
            for file in host.project_paths {
                candidates.extend(self.in_nearest_project(host, file));
            }
        }
        candidates
    }

    /// The paths that a pattern stands for.
    pub(super) fn resolve(&self, host: &Host, path: UserPath) -> Vec<PathBuf> {
        let (folder, pattern) = match path {
            UserPath::Home(pattern) => self.in_home(host, pattern),
            UserPath::Settings(pattern) => (self.settings.clone(), pattern),
            UserPath::Xdg(pattern) => (self.xdg.clone(), pattern),
            UserPath::LocalSettings(pattern) => (self.local_settings.clone(), pattern),
            UserPath::InVariable(name, pattern) => ((self.variable)(name), pattern),
            UserPath::Variable(name) => return Vec::from_iter((self.variable)(name)),
            UserPath::OnlyOn(os, path) if os == self.os => return self.resolve(host, *path),
            UserPath::OnlyOn(..) => return Vec::new(),
        };
        match folder {
            Some(folder) => matching_paths(&folder, pattern),
            None => Vec::new(),
        }
    }

    /// Where a path from the home starts, and what is left of it, now that a variable of the
    /// host's may have moved it.
    fn in_home(&self, host: &Host, pattern: &'static str) -> (Option<PathBuf>, &'static str) {
        let habits = Habits::of(Some(host));
        if let Some(moved) = (self.variable)(habits.home_variable)
            && let Some(rest) = pattern.strip_prefix(habits.home_folder)
        {
            return (Some(moved), rest);
        }
        (self.home.clone(), pattern)
    }

    /// The host's config in the current folder, or in the nearest folder above it that has one.
    fn in_nearest_project(&self, host: &'static Host, file: &'static str) -> Option<Candidate> {
        let mut folders = self.current.ancestors();
        let folder = folders.find(|folder| folder.join(file).is_file())?;
        // The user's own config is no project's, even where a variable has put it out of use.
        let is_home = self.home.as_deref() == Some(folder);
        if is_home && host.user_paths.contains(&UserPath::Home(file)) {
            return None;
        }
        Candidate::in_project(host, &folder.join(file))
    }
}

fn path_in_variable(name: &str) -> Option<PathBuf> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    Some(value.into())
}

/// The word with the user's home in the place of a leading `~`.
pub fn expand_tilde(word: &str) -> String {
    if let Some(rest) = word.strip_prefix('~')
        && (rest.is_empty() || rest.starts_with(std::path::is_separator))
        && let Some(home) = env::home_dir()
    {
        return format!("{}{rest}", home.display());
    }
    word.to_owned()
}

/// The paths from `folder` that fit a pattern, in which a `*` matches any part of one name.
pub fn matching_paths(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![folder.to_owned()];
    for name in pattern.split('/') {
        paths = paths.iter().flat_map(|path| children(path, name)).collect();
    }
    paths
}

/// The entries of `folder` that match a name with a `*`. A name with none need not exist.
fn children(folder: &Path, name: &str) -> Vec<PathBuf> {
    if !name.contains('*') {
        return vec![folder.join(name)];
    }
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let pattern = WildMatch::new(name);
    let mut paths: Vec<PathBuf> = entries
        .flatten()
        .filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether `expected` is a candidate on `os`, when the user's folders are all under `root`.
    fn is_candidate(os: &str, root: &Path, expected: &str) -> bool {
        let variable = |name: &str| match name {
            "APPDATA" | "LOCALAPPDATA" => Some(root.join(name)),
            _ => None,
        };
        let folders = Folders::on(os, Some(root.into()), &variable, root.into());
        let expected = root.join(expected);
        let candidates = folders.candidates();
        candidates.iter().any(|found| found.path == expected)
    }

    #[test]
    fn each_system_has_its_own_folders() {
        let root = tempfile::tempdir().unwrap();
        for (os, expected) in [
            (
                "macos",
                "Library/Application Support/Claude/claude_desktop_config.json",
            ),
            ("macos", "Library/Application Support/Code/User/mcp.json"),
            ("windows", "APPDATA/Zed/settings.json"),
            ("windows", "APPDATA/devin/mcp_config.json"),
            ("windows", ".config/opencode/opencode.json"),
            ("macos", ".config/zed/settings.json"),
            ("linux", ".config/Claude/claude_desktop_config.json"),
        ] {
            assert!(is_candidate(os, root.path(), expected), "{os}: {expected}");
        }
    }

    #[test]
    fn a_wildcard_stands_for_the_folders_that_match_it() {
        let root = tempfile::tempdir().unwrap();
        for (package, matches) in [("Claude_x1y2", true), ("NotClaude_x1y2", false)] {
            let folder = format!("LOCALAPPDATA/Packages/{package}");
            std::fs::create_dir_all(root.path().join(&folder)).unwrap();
            let config = format!("{folder}/LocalCache/Roaming/Claude/claude_desktop_config.json");
            assert_eq!(is_candidate("windows", root.path(), &config), matches);
        }
    }
}
