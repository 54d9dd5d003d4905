//! Starts a server, for the shim and for Tapline's own client, and describes it for a capture's header.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use super::blame::{self, Notes};
use super::name::name_of;
use crate::base::platform::{self, ChildHandle, Environment, Group};
use crate::capture::{Channel, Header, Observation, Recorder};
use crate::redact::Redactor;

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
    pub leash: ChildHandle,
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
        let Some(env) = &self.env else {
            return std::env::var_os(name);
        };
        // Windows ignores letter case, and there the later spelling is the one that the server gets.
        let is_named =
            |key: &OsString| key == name || (cfg!(windows) && key.eq_ignore_ascii_case(name));
        env.iter()
            .rfind(|(key, _)| is_named(key))
            .map(|(_, value)| value.clone())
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
        let cwd = self
            .cwd
            .clone()
            .or_else(|| std::env::current_dir().ok())
            .map(lossy);
        let name = self
            .name
            .clone()
            .unwrap_or_else(|| name_of(&command, cwd.as_deref()));
        let header = Header::new(name, "stdio");
        Header {
            command,
            masked,
            cwd,
            path: self.variable("PATH").map(lossy),
            env,
            parent: platform::parent(),
            options: self.blame.then(|| "blame".to_owned()).into_iter().collect(),
            ..header
        }
    }

    /// A failure is recorded as well as returned.
    pub fn spawn(
        &self,
        group: Group,
        recorder: &Recorder,
        home: Option<&Path>,
    ) -> io::Result<Server> {
        let mut command = platform::command(&self.command[0], self.cwd.as_deref(), |name| {
            self.variable(name)
        });
        command
            .args(&self.command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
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
            recorder.event(
                Channel::PROCESS,
                &Observation::SpawnFailed {
                    error: error.to_string(),
                },
            )
        })?;
        let pipes = || {
            Some((
                child.stdin.take()?,
                child.stdout.take()?,
                child.stderr.take()?,
            ))
        };
        let (stdin, stdout, stderr) = { pipes }().ok_or(io::ErrorKind::BrokenPipe)?;
        let (stdin, stdout, stderr) = (
            platform::into_file(stdin),
            platform::into_file(stdout),
            platform::into_file(stderr),
        );
        Ok(Server {
            child,
            leash,
            stdin,
            stdout,
            stderr,
            notes,
        })
    }
}
