//! The words that `attach` puts in front of a server's command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Server;
use super::program::{Program, is_from_package};
use crate::capture::{Mode, store};

const WATCH: &str = "--watch";
const BUILD: &str = "--build";
const BUILD_IN: &str = "--build-in";

/// This program, and the options that it is to be started with.
pub struct Shim {
    /// What the host starts.
    pub file: Program,
    /// The path of that.
    pub(super) program: String,
    /// Such as `--repair`.
    mode_flags: Vec<String>,
    /// `$TAPLINE_HOME`, which has to become a flag because hosts strip the variable.
    home: Option<String>,
    /// `--watch` and `--build` with their values, which take the place of any that are there.
    watch_words: Vec<String>,
    /// Whether modes and watching that it does not have are taken out of a shim that is there.
    is_exact: bool,
}

/// The options of an attached server that can be edited.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShimOptions {
    /// Those of [`Self::MODES`] that are on.
    pub modes: Vec<Mode>,
    /// The files and folders whose changes restart the server.
    pub watched: Vec<String>,
    /// The command that is run before a restart, or nothing.
    pub build: String,
    /// Where it is run.
    build_in: Option<String>,
}

impl ShimOptions {
    /// The modes that are a flag alone.
    pub const MODES: [Mode; 3] = [Mode::Blame, Mode::Repair, Mode::Redact];

    /// What a server's entry has now.
    pub fn of(server: &Server) -> Self {
        let (watch_words, others) = split_watch(server.shim_options());
        let mut options = Self::default();
        let modes = Self::MODES.into_iter();
        options
            .modes
            .extend(modes.filter(|&mode| others.contains(&flag_of(mode))));
        let mut words = watch_words.into_iter();
        while let Some(word) = words.next() {
            let (flag, value) = match word.split_once('=') {
                Some((flag, value)) => (flag, value.to_owned()),
                None => (&*word, words.next().unwrap_or_default()),
            };
            match flag {
                WATCH => options.watched.push(value),
                BUILD => options.build = value,
                _ => options.build_in = Some(value),
            }
        }
        options
    }

    /// The shim that has these options and none other of their kind. A new build runs in the first
    /// watched folder.
    pub fn shim(&self) -> Result<Shim> {
        let mut shim = Shim::with_modes(&self.modes)?;
        shim.is_exact = true;
        for path in &self.watched {
            shim.watch_words.extend([WATCH.to_owned(), path.clone()]);
        }
        if self.build.is_empty() {
            return Ok(shim);
        }
        let first = self
            .watched
            .first()
            .context("a build needs something to watch")?;
        let folder = Path::new(first).ancestors().find(|path| path.is_dir());
        let folder = folder.map(|folder| folder.display().to_string());
        add_unless_given(&mut shim.watch_words, BUILD, &self.build);
        if let Some(folder) = self.build_in.clone().or(folder) {
            shim.watch_words.extend([BUILD_IN.to_owned(), folder]);
        }
        Ok(shim)
    }
}

fn flag_of(mode: Mode) -> String {
    format!("--{}", mode.as_ref())
}

impl Shim {
    /// This program, with the flags of these modes in this order.
    pub fn with_modes(modes: &[Mode]) -> Result<Self> {
        let file = Program::this()?;
        Ok(Self {
            program: absolute_text(file.path.clone())?,
            file,
            mode_flags: modes.iter().copied().map(flag_of).collect(),
            home: store::chosen_home().map(absolute_text).transpose()?,
            watch_words: Vec::new(),
            is_exact: false,
        })
    }

    /// The same, restarting the server when these change. A host may start it in any folder, so
    /// the paths are made absolute, and the build is to run in the present one.
    pub fn watching(mut self, paths: &[PathBuf], build: Option<&str>) -> Result<Self> {
        for path in paths {
            ensure!(
                path.exists(),
                "cannot watch {}: it does not exist",
                path.display()
            );
            let path = absolute_text(path.clone())?;
            self.watch_words.extend([WATCH.to_owned(), path]);
        }
        if let Some(build) = build {
            let folder = absolute_text(std::env::current_dir()?)?;
            add_unless_given(&mut self.watch_words, BUILD, build);
            self.watch_words.extend([BUILD_IN.to_owned(), folder]);
        }
        Ok(self)
    }

    /// Whether the server has a shim already that can be started and has all of these modes.
    pub(super) fn is_already_in(&self, server: &Server) -> bool {
        if self.is_exact {
            return false;
        }
        let options = server.shim_options();
        let has_modes = self.mode_flags.iter().all(|flag| options.contains(flag));
        let watches_same =
            self.watch_words.is_empty() || split_watch(options).0 == self.watch_words;
        let will_start = |program: PathBuf| program == self.file.path || !is_from_package(&program);
        server.is_attached()
            && has_modes
            && watches_same
            && which::which(&server.words[0]).is_ok_and(will_start)
    }

    /// The arguments that go before the server's own command, from `wrap` to `--`.
    ///
    /// The options of a shim that is there already are kept, since they may keep secrets out of
    /// its captures.
    pub(super) fn arguments_for(&self, server: &Server) -> Vec<String> {
        let mut arguments = vec!["wrap".to_owned()];
        if self.watch_words.is_empty() && !self.is_exact {
            arguments.extend_from_slice(server.shim_options());
        } else {
            arguments.extend(split_watch(server.shim_options()).1);
        }
        if self.is_exact {
            let mut unwanted = ShimOptions::MODES.map(flag_of).to_vec();
            unwanted.retain(|flag| !self.mode_flags.contains(flag));
            arguments.retain(|word| !unwanted.contains(word));
        }
        add_unless_given(&mut arguments, "--name", &server.name);
        if let Some(home) = &self.home {
            add_unless_given(&mut arguments, "--home", home);
        }
        for flag in &self.mode_flags {
            if !arguments.contains(flag) {
                arguments.push(flag.clone());
            }
        }
        arguments.extend_from_slice(&self.watch_words);
        arguments.push("--".to_owned());
        arguments
    }
}

/// The options that are about watching, and the others.
fn split_watch(options: &[String]) -> (Vec<String>, Vec<String>) {
    let mut is_value = false;
    options.iter().cloned().partition(|word| {
        let flag = word.split('=').next().unwrap_or_default();
        let is_flag = !is_value && [WATCH, BUILD, BUILD_IN].contains(&flag);
        let belongs = is_flag || is_value;
        is_value = is_flag && !word.contains('=');
        belongs
    })
}

/// Adds the flag and its value, unless it is there already as `--flag value` or `--flag=value`.
fn add_unless_given(arguments: &mut Vec<String>, flag: &str, value: &str) {
    if arguments.iter().any(|argument| argument.starts_with(flag)) {
        return;
    }
    if value.starts_with('-') {
        // As a word of its own, it would be read as another flag.
        arguments.push(format!("{flag}={value}"));
    } else {
        arguments.push(flag.to_owned());
        arguments.push(value.to_owned());
    }
}

fn absolute_text(path: PathBuf) -> Result<String> {
    let path = std::path::absolute(path)?;
    let text = path
        .to_str()
        .context("a config cannot hold a path that is not UTF-8")?;
    Ok(text.to_owned())
}
