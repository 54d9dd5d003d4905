//! The usual reasons why a server fails to start, known by what it says as it dies.

use std::sync::LazyLock;

use lazy_regex::regex;
use regex::{Captures, Regex};

use super::patterns;
use crate::analysis::session::Session;
use crate::base::text;

/// How much is shown of the server's program.
const SHOWN_PROGRAM: usize = 200;

/// A usual reason for failing to start, worded for one session.
pub struct KnownReason {
    /// Why the server died, as a note.
    pub reason: String,
    /// What to change.
    pub fix: String,
}

/// The reason that the decisive line gives: the one that best says why the server died. Failing
/// that, the reason in the last of `lines` that matches a row of [`When::Anywhere`].
pub(super) fn find<'a>(
    session: &Session,
    decisive: &str,
    lines: impl DoubleEndedIterator<Item = &'a str>,
) -> Option<KnownReason> {
    let is_in_system_directory = is_system_directory(working_directory(session));
    let fits_session = |when| when != When::DecisiveInSystemDirectory || is_in_system_directory;
    if let Some(known) = first_match(session, decisive, fits_session) {
        return Some(known);
    }
    lines
        .rev()
        .find_map(|line| first_match(session, line, |when| when == When::Anywhere))
}

/// Words the first row that applies and matches the line.
fn first_match(
    session: &Session,
    line: &str,
    applies: impl Fn(When) -> bool,
) -> Option<KnownReason> {
    static COMPILED: LazyLock<Vec<(Regex, &Row)>> =
        LazyLock::new(|| patterns::compile(REASONS, |row| row.patterns));
    for (pattern, row) in COMPILED.iter() {
        if applies(row.when)
            && let Some(found) = pattern.captures(line)
        {
            return Some(KnownReason {
                reason: fill_in(row.reason, session, &found),
                fix: fill_in(row.fix, session, &found),
            });
        }
    }
    None
}

/// Replaces each `{placeholder}` in a row's text.
fn fill_in(template: &str, session: &Session, found: &Captures) -> String {
    let value_of = |placeholder: &Captures| match &placeholder[1] {
        "program" => text::clip(program(session), SHOWN_PROGRAM),
        "cwd" => working_directory(session).to_owned(),
        "quoted_cwd" => text::quote(working_directory(session)),
        // Any other name is that of a group in the row's pattern, such as `module`.
        group => found[group].to_owned(),
    };
    regex!(r"\{([a-z_]+)\}")
        .replace_all(template, value_of)
        .into_owned()
}

fn program(session: &Session) -> &str {
    match session.header.command.first() {
        Some(program) => program,
        None => "the command",
    }
}

fn working_directory(session: &Session) -> &str {
    session.header.cwd.as_deref().unwrap_or("")
}

/// Whether this is where a desktop host starts its servers when nobody has chosen a directory.
fn is_system_directory(directory: &str) -> bool {
    directory == "/" || directory.to_ascii_lowercase().ends_with("system32")
}

/// One usual reason. Its texts may hold `{program}`, `{cwd}`, `{quoted_cwd}`, and the name of a
/// group that its pattern captures.
struct Row {
    /// A line that matches any of these gives the reason away.
    patterns: &'static [&'static str],
    when: When,
    reason: &'static str,
    fix: &'static str,
}

/// Which line has to match for a row to apply.
#[derive(Clone, Copy, PartialEq)]
enum When {
    /// The decisive line.
    Decisive,
    /// The decisive line, of a server that was started in a system directory.
    DecisiveInSystemDirectory,
    /// Any line of the last words.
    Anywhere,
}

/// The first row that matches wins.
static REASONS: &[Row] = &[
    Row {
        patterns: &[r"No module named '?(?<module>[\w.]+)"],
        when: When::Decisive,
        reason: "A module is missing: hosts do not activate your virtual environment.",
        fix: "Install {module} for the Python that the host starts ({program}), or give the host \
            the full path of your virtual environment's python.",
    },
    Row {
        patterns: &[r"Cannot find (?:module|package) '(?<module>[^']+)'"],
        when: When::Decisive,
        reason: "A module is missing.",
        fix: "Install or build {module}, and give the host an absolute path to the server's \
            script.",
    },
    Row {
        patterns: &[
            r"(?i)read-only file system|EROFS",
            r"(?i)permission denied|EACCES",
            r"(?i)can't open file|no such file|ENOENT",
        ],
        when: When::DecisiveInSystemDirectory,
        reason: "The host started it with {cwd} as its working directory, where relative paths \
            lead astray.",
        fix: "Use absolute paths, or paths built from the script's own location: a server cannot \
            count on its working directory.",
    },
    Row {
        patterns: &[r"(?i)can't open file|no such file|ENOENT"],
        when: When::Decisive,
        reason: "A file is missing. Relative paths start from the host's working directory, \
            {quoted_cwd}.",
        fix: "Check the path, and make it absolute.",
    },
    Row {
        patterns: &[
            r"(?i)input device is not a TTY",
            r"(?i)stdin is not a terminal",
        ],
        when: When::Anywhere,
        reason: "docker was asked for a terminal, and a host gives it pipes.",
        fix: "Use docker run -i, without -t.",
    },
    Row {
        patterns: &[
            r"(?i)Cannot connect to the Docker daemon",
            r"(?i)docker daemon is not running",
        ],
        when: When::Anywhere,
        reason: "Docker is not running.",
        fix: "Start Docker, then restart the host.",
    },
    Row {
        patterns: &[
            // The operators ?., ??, ??= and ||=.
            r"SyntaxError: Unexpected token '?(\?\??=?|\.|\|\|=)'?$",
            // Globals that newer versions have.
            r"ReferenceError: (fetch|ReadableStream|TransformStream) is not defined",
            r"ReferenceError: (structuredClone|crypto|File) is not defined",
            r"EBADENGINE",
            r"Unsupported engine",
            r"ERR_UNKNOWN_BUILTIN_MODULE",
            r"(?i)requires node(\.js)? ",
        ],
        when: When::Anywhere,
        reason: "That is what an old Node says of newer code. A host does not load your shell \
            profile, so it may find another Node than you do.",
        fix: "Give the host the full path of a current node or npx.",
    },
    Row {
        patterns: &[
            r"(?i)env(ironment)? var",
            // Python's os.environ["TOKEN"].
            r"(?i:KeyError): '[A-Z][A-Z0-9_]+'",
            // A name such as API_KEY, with a complaint soon after it or just before it.
            r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b.{0,20}(?i:not set|must be set|undefined)",
            r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b.{0,20}(?i:missing|required)",
            r"(?i:missing) [A-Z]+_[A-Z0-9_]+",
        ],
        when: When::Anywhere,
        reason: "It needs an environment variable, and hosts pass on only a few.",
        fix: "Add the variable to the server's env in the host's config.",
    },
    Row {
        patterns: &[
            r"(?i)command not found",
            r"(?i): not found$",
            r"(?i)is not recognized as",
            r"(?i)^(/usr/bin/)?env: .*No such file",
        ],
        when: When::Anywhere,
        reason: "A program that it needs is not on the host's PATH.",
        fix: "Use the program's full path, or set PATH in the server's env in the host's config.",
    },
    Row {
        patterns: &[r"(?i)EADDRINUSE", r"(?i)address already in use"],
        when: When::Anywhere,
        reason: "A port that it wants is taken, perhaps by another copy: some hosts start a \
            server twice.",
        fix: "Do not listen on a fixed port in a stdio server, or carry on when it is taken.",
    },
    Row {
        patterns: &[
            r"ImportError",
            r"ClassNotFoundException",
            r"NoClassDefFoundError",
            r"cannot load such file",
            r"error while loading shared libraries",
        ],
        when: When::Anywhere,
        reason: "A dependency is missing or of the wrong version.",
        fix: "Install the server's dependencies where the host's command will find them.",
    },
];
