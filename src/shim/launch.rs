//! Starts a server, for the shim and for Tapline's own client, and describes it for a capture's header.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use super::blame::{self, Notes};
use crate::capture::{Channel, Header, Observation, Recorder};
use crate::platform::{self, Group, Leash};
use crate::redact::Redactor;
use crate::text;

pub type Environment = BTreeMap<OsString, OsString>;

#[derive(Clone, Debug, Default)]
pub struct Launch {
    /// Never empty.
    pub command: Vec<OsString>,
    pub name: Option<String>,
    /// `None` passes on this process's own, untouched.
    pub env: Option<Environment>,
    pub cwd: Option<PathBuf>,
    pub blame: bool,
}

pub struct Server {
    pub child: Child,
    pub leash: Leash,
    pub stdin: File,
    pub stdout: File,
    pub stderr: File,
    pub notes: Option<Notes>,
}

fn lossy(text: impl AsRef<OsStr>) -> String {
    text.as_ref().to_string_lossy().into_owned()
}

impl Launch {
    fn variable(&self, name: &str) -> Option<OsString> {
        self.env.as_ref().map_or_else(|| std::env::var_os(name), |env| env.get(OsStr::new(name)).cloned())
    }

    pub fn header(&self) -> Header {
        let mut command: Vec<String> = self.command.iter().map(lossy).collect();
        let is_lossy = self.command.iter().any(|word| word.to_str().is_none());
        let masked = Redactor::default().mask_command(&mut command) || is_lossy;
        let mut env: Vec<String> = match &self.env {
            Some(env) => env.keys().map(lossy).collect(),
            None => std::env::vars_os().map(|(name, _)| lossy(name)).collect(),
        };
        env.sort();
        let header = Header::new(self.name.clone().unwrap_or_else(|| name_of(&command)), "stdio");
        Header {
            command,
            masked,
            cwd: self.cwd.clone().or_else(|| std::env::current_dir().ok()).map(lossy),
            path: self.variable("PATH").map(lossy),
            env,
            parent: platform::parent(),
            options: self.blame.then(|| "blame".to_owned()).into_iter().collect(),
            ..header
        }
    }

    /// A failure is recorded as well as returned.
    pub fn spawn(&self, group: Group, recorder: &Recorder, home: Option<&Path>) -> io::Result<Server> {
        let mut command = platform::command(&self.command[0], self.variable("PATH").as_deref());
        command.args(&self.command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(env) = &self.env {
            command.env_clear().envs(env);
        }
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        let notes = self
            .blame
            .then(|| blame::install(&mut command, home, |name| self.variable(name)))
            .transpose()
            .unwrap_or_else(|error| {
                _ = writeln!(io::stderr(), "tapline: going on without --blame: {error:#}");
                None
            });
        let (mut child, leash) = platform::spawn(&mut command, group).inspect_err(|error| {
            recorder.event(Channel::PROCESS, &Observation::SpawnFailed { error: error.to_string() })
        })?;
        let pipes = || Some((child.stdin.take()?, child.stdout.take()?, child.stderr.take()?));
        let (stdin, stdout, stderr) = { pipes }().ok_or(io::ErrorKind::BrokenPipe)?;
        let (stdin, stdout, stderr) =
            (platform::into_file(stdin), platform::into_file(stdout), platform::into_file(stderr));
        Ok(Server { child, leash, stdin, stdout, stderr, notes })
    }
}

/// What a person would call the server that a command starts: its script or package, not its launcher.
fn name_of(command: &[String]) -> String {
    const LAUNCHERS: &str = "python py node npx npm pnpm yarn bun bunx deno tsx uv uvx pipx poetry run exec dlx start docker podman java dotnet go cargo php ruby sh bash zsh env cmd c";
    const GENERIC: &str = "server index main app cli __main__ dist build src bin lib out";
    const WITH_VALUE: &str = "-c -e -v -p --env --env-file --volume --mount --name --directory --project --with --from --python --package --prefix";
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let stem = |part: &str| {
        let part = part.split_once('@').map_or(part, |(name, _)| name);
        Path::new(part).file_stem().map_or_else(String::new, lossy)
    };
    let words = command.iter().enumerate().filter(|(index, word)| {
        !word.starts_with('-') && !word.contains('=') && (*index == 0 || !is_in(WITH_VALUE, &command[index - 1]))
    });
    let names = words.filter_map(|(_, word)| {
        let mut parts = word.rsplit(['/', '\\']).map(stem).filter(|part| !part.is_empty() && !part.starts_with('.'));
        let last =
            parts.next().filter(|last| !is_in(LAUNCHERS, last.trim_end_matches(|c: char| c.is_ascii_digit())))?;
        Some(if is_in(GENERIC, &last) { parts.find(|part| !is_in(GENERIC, part)).unwrap_or(last) } else { last })
    });
    let program = command.first().and_then(|program| program.rsplit(['/', '\\']).next()).map(stem);
    text::clip({ names }.next().or(program).unwrap_or_default(), 60)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_server_is_named_after_its_script_or_package() {
        for (command, name) in [
            ("python3.12 /home/u/orders/server.py", "orders"),
            ("npx -y @scope/server-everything@1.2", "server-everything"),
            ("uv --directory /x run weather.py", "weather"),
            ("docker run -i --rm -e TOKEN mcp/git", "git"),
            ("/bin/sh -c true", "sh"),
        ] {
            assert_eq!(super::name_of(&command.split(' ').map(String::from).collect::<Vec<_>>()), name);
        }
    }
}
