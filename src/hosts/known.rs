//! Where each host keeps its servers.

use std::path::{Path, PathBuf};

#[derive(Debug, PartialEq)]
pub struct Host {
    pub id: &'static str,
    pub title: &'static str,
    /// It replaces `${…}` in a server's entry.
    pub expands: bool,
    /// A path starts at `~`, at `@` for the system's folder of settings, or at `%` for Windows' local one.
    user: &'static [&'static str],
    project: Option<&'static str>,
}

pub static HOSTS: [Host; 9] = [
    Host {
        id: "claude-desktop",
        title: "Claude Desktop",
        expands: false,
        user: &[
            "%/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
            "@/Claude/claude_desktop_config.json",
        ],
        project: None,
    },
    Host {
        id: "claude-code",
        title: "Claude Code",
        expands: true,
        user: &["~/.claude.json"],
        project: Some(".mcp.json"),
    },
    Host {
        id: "cursor",
        title: "Cursor",
        expands: true,
        user: &["~/.cursor/mcp.json"],
        project: Some(".cursor/mcp.json"),
    },
    Host {
        id: "vscode",
        title: "VS Code",
        expands: true,
        user: &[
            "@/Code/User/mcp.json",
            "@/Code/User/profiles/*/mcp.json",
            "@/Code - Insiders/User/mcp.json",
        ],
        project: Some(".vscode/mcp.json"),
    },
    Host {
        id: "codex",
        title: "Codex",
        expands: false,
        user: &["~/.codex/config.toml"],
        project: Some(".codex/config.toml"),
    },
    Host {
        id: "gemini",
        title: "Gemini CLI",
        expands: true,
        user: &["~/.gemini/settings.json"],
        project: Some(".gemini/settings.json"),
    },
    Host {
        id: "windsurf",
        title: "Windsurf",
        expands: true,
        user: &[
            "~/.codeium/windsurf/mcp_config.json",
            "~/.config/devin/mcp_config.json",
        ],
        project: None,
    },
    Host {
        id: "zed",
        title: "Zed",
        expands: false,
        user: &["~/.config/zed/settings.json", "@/Zed/settings.json"],
        project: Some(".zed/settings.json"),
    },
    Host {
        id: "cline",
        title: "Cline",
        expands: true,
        user: &[
            "~/.cline/data/settings/cline_mcp_settings.json",
            "@/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ],
        project: None,
    },
];

/// The folders that paths start at.
pub struct Places {
    home: Option<PathBuf>,
    settings: Option<PathBuf>,
    local: Option<PathBuf>,
    current: PathBuf,
}

impl Places {
    pub fn here() -> Self {
        let variable = |name: &str| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        Self::on(
            std::env::consts::OS,
            std::env::home_dir(),
            variable,
            std::env::current_dir().unwrap_or_default(),
        )
    }

    fn on(
        os: &str,
        home: Option<PathBuf>,
        variable: impl Fn(&str) -> Option<PathBuf>,
        current: PathBuf,
    ) -> Self {
        let under_home = |folder: &str| home.as_ref().map(|home| home.join(folder));
        let (settings, local) = match os {
            "windows" => (variable("APPDATA"), variable("LOCALAPPDATA")),
            "macos" => (under_home("Library/Application Support"), None),
            _ => (variable("XDG_CONFIG_HOME").or(under_home(".config")), None),
        };
        Self {
            home,
            settings,
            local,
            current,
        }
    }

    fn expand(&self, pattern: &str) -> Vec<PathBuf> {
        let start = match &pattern[..1] {
            "~" => &self.home,
            "@" => &self.settings,
            _ => &self.local,
        };
        pattern
            .split('/')
            .skip(1)
            .fold(Vec::from_iter(start.clone()), |paths, part| {
                match part.strip_suffix('*') {
                    None => paths.iter().map(|path| path.join(part)).collect(),
                    Some(prefix) => {
                        let entries = paths
                            .iter()
                            .filter_map(|path| path.read_dir().ok())
                            .flatten()
                            .flatten();
                        entries
                            .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
                            .map(|entry| entry.path())
                            .collect()
                    }
                }
            })
    }
}

/// Every path that could be a config, with the project's folder where it is a project's.
pub fn candidates(places: &Places) -> Vec<(&'static Host, PathBuf, Option<PathBuf>)> {
    let mut all = Vec::new();
    for host in &HOSTS {
        all.extend(
            host.user
                .iter()
                .flat_map(|pattern| places.expand(pattern))
                .map(|path| (host, path, None)),
        );
        let nearest = host.project.and_then(|file| {
            let project = places
                .current
                .ancestors()
                .find(|folder| folder.join(file).is_file())?;
            Some((host, project.join(file), Some(project.to_owned())))
        });
        all.extend(nearest);
    }
    all
}

/// The host and the project that a file belongs to, by its name.
pub fn owner_of(path: &Path) -> (Option<&'static Host>, Option<PathBuf>) {
    if let Some((host, _, project)) = candidates(&Places::here())
        .into_iter()
        .find(|(_, known, _)| known == path)
    {
        return (Some(host), project);
    }
    let host = HOSTS
        .iter()
        .find(|host| host.project.is_some_and(|file| path.ends_with(file)));
    let depth = host
        .and_then(|host| host.project)
        .map(|file| file.split('/').count());
    (
        host,
        depth
            .and_then(|depth| path.ancestors().nth(depth))
            .map(Path::to_owned),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_folders() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        std::fs::create_dir_all(root.join("LOCALAPPDATA/Packages/Claude_x1y2")).unwrap();
        for (os, expected) in [
            (
                "macos",
                "Library/Application Support/Claude/claude_desktop_config.json",
            ),
            ("macos", "Library/Application Support/Code/User/mcp.json"),
            ("windows", "APPDATA/Zed/settings.json"),
            (
                "windows",
                "LOCALAPPDATA/Packages/Claude_x1y2/LocalCache/Roaming/Claude/claude_desktop_config.json",
            ),
            ("linux", ".config/Claude/claude_desktop_config.json"),
        ] {
            let places = Places::on(
                os,
                Some(root.into()),
                |name| name.ends_with("DATA").then(|| root.join(name)),
                root.into(),
            );
            assert!(
                candidates(&places)
                    .iter()
                    .any(|(_, path, _)| *path == root.join(expected)),
                "{os}: {expected}"
            );
        }
    }
}
