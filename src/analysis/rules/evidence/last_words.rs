//! Picks the line of a dying server's output that says why, and knows the usual reasons.

use lazy_regex::regex;

use crate::analysis::rules::{Excerpt, Finding};
use crate::analysis::session::{EventId, Kind, Session};
use crate::base::text::{self, quote};
use crate::capture::{Experiment, Stream};

pub struct LastWords {
    pub event: EventId,
    pub line: String,
    /// It reads like an error, and is not merely the last line.
    pub is_error: bool,
    /// A usual reason for failing to start, and its fix.
    pub known: Option<(String, String)>,
}

/// How strongly a line looks like the reason for a crash.
fn weight(line: &str) -> u8 {
    let is_noise = regex!(
        r#"^(at |File "|raise |throw |Traceback|During handling|The above exception|note: |npm (error|ERR!) +(A complete log|code |path |errno |command|\d*$)|Node\.js v|[\^~+-]+|exit status|goroutine |For further|code: |errno: )|ExceptionGroup|Warning: "#
    );
    match line {
        _ if line.is_empty() || is_noise.is_match(line) => 0,
        _ if regex!(r"^(Uncaught |Caused by: |Unhandled exception\. |Exception in thread \S+ )?[\w.$]*(Error|Exception|Interrupt|Exit)( \[\w+\])?(:|$)|^(panic|fatal error|FATAL ERROR):|panicked at|Segmentation fault").is_match(line) => 3,
        _ if regex!(r"(?i)\b(error|fatal|critical|failed|cannot|can't|could not|unable|denied|refused|invalid|missing|required|not (found|set|defined|a TTY)|no such|no module|usage|killed)\b").is_match(line) => 2,
        _ => 1,
    }
}

/// The decisive line among those written after `since`: on stderr or, failing that, astray on stdout.
pub fn find(session: &Session, since: Option<EventId>) -> Option<LastWords> {
    let on = |kind: Kind| -> Vec<(EventId, &str)> {
        let lines = session
            .process
            .last_words
            .iter()
            .filter(|(event, _)| Some(*event) > since && session.event(*event).kind == kind);
        lines
            .map(|(event, line)| (*event, line.trim_start_matches([' ', '\t', '|']).trim_end()))
            .collect()
    };
    let heaviest = |lines: &[(EventId, &str)]| {
        lines
            .iter()
            .enumerate()
            .map(|(index, (_, line))| (weight(line), index))
            .max()
    };
    let (stderr, stdout) = (on(Kind::Stderr), on(Kind::Stray));
    let is_error =
        |lines: &[(EventId, &str)]| heaviest(lines).is_some_and(|(weight, _)| weight > 1);
    let lines = if !is_error(&stderr) && is_error(&stdout) {
        stdout
    } else {
        stderr
    };
    // A program that complains and then prints its usage has given the reason first.
    let usage = lines
        .iter()
        .position(|(_, line)| line.starts_with("Usage"))
        .filter(|&at| at > 0 && weight(lines[at - 1].1) > 1);
    let lines = &lines[..usage.unwrap_or(lines.len())];
    let (weight, index) = heaviest(lines).filter(|(weight, _)| *weight > 0)?;
    let (event, line) = lines[index];
    // These put the reason on the line after the place.
    let goes_on = line.ends_with(':') || line.contains("validation error");
    let cause = lines[index..]
        .iter()
        .take(4)
        .position(|(_, line)| *line == "Caused by:")
        .map(|at| index + at + 1);
    let line = match cause
        .or(goes_on.then_some(index + 1))
        .and_then(|next| lines.get(next))
    {
        Some((_, next)) => format!("{line} {next}"),
        None => line.to_owned(),
    };
    let known = usual_reason(session, &line).or_else(|| {
        lines
            .iter()
            .rev()
            .find_map(|(_, line)| environment_reason(line))
    });
    Some(LastWords {
        event,
        line,
        is_error: weight > 1,
        known,
    })
}

/// The last words of a server that died before any reply, if they say that it wanted `initialize` first.
pub fn wanted_handshake(session: &Session) -> Option<LastWords> {
    let says_so = regex!(
        r"(?i)(before|expect\w*|want\w*|until) \W*(an? |the )?initiali[sz]|(server|session) (is )?not initiali[sz]ed|initiali[sz]e\W* first"
    );
    let has_died = session.process.server_left_first() && session.process.last_reply.is_none();
    has_died
        .then(|| find(session, None))?
        .filter(|words| says_so.is_match(&words.line))
}

fn usual_reason(session: &Session, line: &str) -> Option<(String, String)> {
    let says = |reason: &str, fix: &str| Some((reason.to_owned(), fix.to_owned()));
    let program = text::clip(
        session
            .header
            .command
            .first()
            .map_or("the command", String::as_str),
        200,
    );
    if let Some(found) = regex!(r#"No module named '?([\w.]+)"#).captures(line) {
        let fix = format!(
            "Install {} for the Python that the host starts ({program}), or give the host the full path of your virtual environment's python.",
            &found[1]
        );
        return says(
            "A module is missing: hosts do not activate your virtual environment.",
            &fix,
        );
    }
    if let Some(found) = regex!(r#"Cannot find (?:module|package) '([^']+)'"#).captures(line) {
        let fix = format!(
            "Install or build {}, and give the host an absolute path to the server's script.",
            &found[1]
        );
        return says("A module is missing.", &fix);
    }
    let is_file_error =
        regex!(r"(?i)read-only file system|EROFS|ENOENT|EACCES|no such file|permission denied|can't open file")
            .is_match(line);
    let cwd = session.header.cwd.as_deref().unwrap_or("");
    if is_file_error && (cwd == "/" || cwd.to_ascii_lowercase().ends_with("system32")) {
        let reason = format!(
            "The host started it with {cwd} as its working directory, where relative paths lead astray."
        );
        return says(
            &reason,
            "Use absolute paths, or paths built from the script's own location: a server cannot count on its working directory.",
        );
    }
    if is_file_error && regex!(r"(?i)can't open file|No such file|ENOENT").is_match(line) {
        return says(
            &format!(
                "A file is missing. Relative paths start from the host's working directory, {}.",
                quote(cwd)
            ),
            "Check the path, and make it absolute.",
        );
    }
    environment_reason(line)
}

fn environment_reason(line: &str) -> Option<(String, String)> {
    let reasons = [
        (
            regex!(r"(?i)input device is not a TTY|stdin is not a terminal"),
            "docker was asked for a terminal, and a host gives it pipes.",
            "Use docker run -i, without -t.",
        ),
        (
            regex!(r"(?i)Cannot connect to the Docker daemon|docker daemon is not running"),
            "Docker is not running.",
            "Start Docker, then restart the host.",
        ),
        (
            regex!(
                r"SyntaxError: Unexpected token '?(\?\??=?|\.|\|\|=)'?$|ReferenceError: (fetch|ReadableStream|TransformStream|structuredClone|crypto|File) is not defined|EBADENGINE|Unsupported engine|ERR_UNKNOWN_BUILTIN_MODULE|(?i)requires node(\.js)? "
            ),
            "That is what an old Node says of newer code. A host does not load your shell profile, so it may find another Node than you do.",
            "Give the host the full path of a current node or npx.",
        ),
        (
            regex!(
                r"(?i)env(ironment)? var|KeyError: '(?-i:[A-Z][A-Z0-9_]+)'|\b(?-i:[A-Z][A-Z0-9]*_[A-Z0-9_]+)\b.{0,20}(not set|missing|required|must be set|undefined)|missing (?-i:[A-Z]+_[A-Z0-9_]+)"
            ),
            "It needs an environment variable, and hosts pass on only a few.",
            "Add the variable to the server's env in the host's config.",
        ),
        (
            regex!(
                r"(?i)command not found|: not found$|is not recognized as|^(/usr/bin/)?env: .*No such file"
            ),
            "A program that it needs is not on the host's PATH.",
            "Use the program's full path, or set PATH in the server's env in the host's config.",
        ),
        (
            regex!(r"(?i)EADDRINUSE|address already in use"),
            "A port that it wants is taken, perhaps by another copy: some hosts start a server twice.",
            "Do not listen on a fixed port in a stdio server, or carry on when it is taken.",
        ),
        (
            regex!(
                r"ImportError|ClassNotFoundException|NoClassDefFoundError|cannot load such file|error while loading shared libraries"
            ),
            "A dependency is missing or of the wrong version.",
            "Install the server's dependencies where the host's command will find them.",
        ),
    ];
    reasons
        .into_iter()
        .find(|(pattern, ..)| pattern.is_match(line))
        .map(|(_, reason, fix)| (reason.to_owned(), fix.to_owned()))
}

impl Finding {
    /// Adds the doctor's discovery that the server works with the user's own environment.
    pub(in crate::analysis::rules) fn note_environment(
        &mut self,
        cure: Option<&(EventId, Experiment)>,
    ) -> &mut Self {
        let Some((_, experiment)) = cure else {
            return self;
        };
        let needed = if experiment.with.is_empty() {
            "the variables that it needs".to_owned()
        } else {
            experiment.with.join(" and ")
        };
        self.note(
            "It starts with your full environment, and not with the short one that hosts give.",
        )
        .fix(format!(
            "Add {needed} to the server's env in the host's config."
        ))
    }

    pub(in crate::analysis::rules) fn quote_last_words(
        &mut self,
        session: &Session,
        words: Option<&LastWords>,
    ) -> &mut Self {
        let Some(words) = words else {
            return self.note("It left nothing on stderr that says why.");
        };
        let stream = if session.event(words.event).from == Some(Stream::Stderr) {
            "stderr"
        } else {
            "stdout"
        };
        let which = if words.is_error {
            "The decisive line"
        } else {
            "The last line"
        };
        self.note(format!("{which} of {stream}: {}.", quote(&words.line)));
        self.shows(Excerpt {
            span: 0..0,
            ..Excerpt::line(words.event, words.line.as_bytes(), "")
        });
        match &words.known {
            Some((reason, fix)) => self.note(reason).fix(fix),
            None => self,
        }
    }
}
