//! Picks the line of a dying server's output that says why it died.

use std::sync::LazyLock;

use lazy_regex::regex;
use regex::Regex;

use super::known_reasons::{self, KnownReason};
use super::patterns;
use crate::analysis::rules::{Excerpt, Finding};
use crate::analysis::session::{EventId, Kind, Session};
use crate::base::text::quote;
use crate::capture::{Experiment, Stream};

/// In how many lines, from the decisive one on, a `Caused by:` is looked for.
const CAUSE_LINES: usize = 4;

/// The line that best says why a server died, which is called its decisive line.
pub struct LastWords {
    /// The event that holds the line.
    pub event: EventId,
    /// The line, joined with a later one if the reason goes on there.
    pub line: String,
    /// It reads like an error, and is not merely the last line.
    pub is_error: bool,
    /// A usual reason for failing to start, and its fix.
    pub known: Option<KnownReason>,
}

/// The decisive line among those written after `since`: on stderr or, failing that, on stdout.
/// With `None`, all the lines that are kept count.
pub fn find(session: &Session, since: Option<EventId>) -> Option<LastWords> {
    let lines = lines_to_search(session, since);
    let lines = without_usage(&lines);
    // Of lines that weigh the same, this takes the last.
    let (index, decisive) = lines
        .iter()
        .enumerate()
        .max_by_key(|(_, line)| line.weight)?;
    if decisive.weight == Weight::Noise {
        return None;
    }
    let line = match continuation(&lines[index..]) {
        Some(next) => format!("{} {}", decisive.text, next.text),
        None => decisive.text.to_owned(),
    };
    let known = known_reasons::find(session, &line, lines.iter().map(|line| line.text));
    Some(LastWords {
        event: decisive.event,
        line,
        is_error: decisive.is_error(),
        known,
    })
}

/// The last words of a server that died before any reply, if they say that it wanted `initialize`
/// first.
pub fn wanted_handshake(session: &Session) -> Option<LastWords> {
    if !session.process.server_left_first() || session.process.last_reply.is_some() {
        return None;
    }
    let asks_for_handshake = regex!(
        r"(?xi)
          # expected an initialize request
          (before|expect\w*|want\w*|until)\ \W*(an?\ |the\ )?initiali[sz]
          # server not initialized
        | (server|session)\ (is\ )?not\ initiali[sz]ed
          # call initialize first
        | initiali[sz]e\W*\ first"
    );
    find(session, None).filter(|words| asks_for_handshake.is_match(&words.line))
}

/// One of the last lines that the server wrote.
struct Line<'a> {
    event: EventId,
    /// Without the indentation and the bars that a traceback draws.
    text: &'a str,
    weight: Weight,
}

impl<'a> Line<'a> {
    fn new(event: EventId, text: &'a str) -> Self {
        let text = text.trim_start_matches([' ', '\t', '|']).trim_end();
        Self {
            event,
            text,
            weight: Weight::of(text),
        }
    }

    fn is_error(&self) -> bool {
        self.weight >= Weight::Complaint
    }
}

/// The last lines of stderr, or the stray ones of stdout if only those hold an error.
fn lines_to_search(session: &Session, since: Option<EventId>) -> Vec<Line<'_>> {
    let stderr = last_lines(session, Kind::Stderr, since);
    if stderr.iter().any(Line::is_error) {
        return stderr;
    }
    let stdout = last_lines(session, Kind::Stray, since);
    if stdout.iter().any(Line::is_error) {
        stdout
    } else {
        stderr
    }
}

fn last_lines(session: &Session, kind: Kind, since: Option<EventId>) -> Vec<Line<'_>> {
    let lines = session.process.last_words.iter();
    lines
        .filter(|(event, _)| Some(*event) > since && session.event(*event).kind == kind)
        .map(|(event, text)| Line::new(*event, text))
        .collect()
}

/// Cuts off a usage text that follows a complaint, since the complaint is the reason.
fn without_usage<'a>(lines: &'a [Line<'a>]) -> &'a [Line<'a>] {
    let Some(usage) = lines.iter().position(|line| line.text.starts_with("Usage")) else {
        return lines;
    };
    let before = &lines[..usage];
    if before.last().is_some_and(Line::is_error) {
        before
    } else {
        lines
    }
}

/// The later line that holds the reason, if the first of `lines` only leads up to it.
fn continuation<'a>(lines: &'a [Line<'a>]) -> Option<&'a Line<'a>> {
    let mut nearby = lines.iter().take(CAUSE_LINES);
    if let Some(heading) = nearby.position(|line| line.text == "Caused by:") {
        return lines.get(heading + 1);
    }
    // Such a line only says where. The reason follows, as after Rust's `panicked at main.rs:2:5:`.
    let first = lines.first()?.text;
    if first.ends_with(':') || first.contains("validation error") {
        return lines.get(1);
    }
    None
}

/// How strongly a line looks like the reason for a crash, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// It is blank, or is what a runtime prints around any error.
    Noise,
    Ordinary,
    /// It has a word such as "failed".
    Complaint,
    /// It is a runtime's own report of an exception or a panic.
    Crash,
}

impl Weight {
    fn of(line: &str) -> Self {
        static COMPILED: LazyLock<Vec<(Regex, &Row)>> =
            LazyLock::new(|| patterns::compile(WEIGHTS, |row| row.patterns));
        match COMPILED.iter().find(|(pattern, _)| pattern.is_match(line)) {
            Some((_, row)) => row.weight,
            None => Self::Ordinary,
        }
    }
}

/// The lines that have one weight.
struct Row {
    /// A line that matches any of these has the weight.
    patterns: &'static [&'static str],
    weight: Weight,
}

/// The first row that matches wins.
static WEIGHTS: &[Row] = &[
    Row {
        patterns: &[
            r"^$",
            // The frames of a stack, with their source and its underlining.
            r#"^(at |File "|raise |throw |goroutine )"#,
            r"^[\^~+-]+",
            // Python's headings.
            r"^(Traceback|During handling|The above exception)",
            r"ExceptionGroup",
            // What npm and Node add to an error.
            r"^npm (error|ERR!) +(A complete log|code |path |errno |command|\d*$)",
            r"^(Node\.js v|code: |errno: )",
            // The closing lines of Rust, Go and pydantic.
            r"^(note: |exit status|For further)",
            r"Warning: ",
        ],
        weight: Weight::Noise,
    },
    Row {
        patterns: &[
            r"(?x)
            # what a runtime may put first
            ^(Uncaught\ |Caused\ by:\ |Unhandled\ exception\.\ |Exception\ in\ thread\ \S+\ )?
            # the exception's class
            [\w.$]*(Error|Exception|Interrupt|Exit)
            # Node's code for it, and then its message or nothing
            (\ \[\w+\])?(:|$)",
            r"^(panic|fatal error|FATAL ERROR):",
            r"panicked at",
            r"Segmentation fault",
        ],
        weight: Weight::Crash,
    },
    Row {
        patterns: &[
            r"(?i)\b(error|fatal|critical|failed|killed)\b",
            r"(?i)\b(cannot|can't|could not|unable|denied|refused)\b",
            r"(?i)\b(invalid|missing|required|usage)\b",
            r"(?i)\b(not (found|set|defined|a TTY)|no such|no module)\b",
        ],
        weight: Weight::Complaint,
    },
];

impl Finding {
    /// Adds the doctor's discovery, if it made it, that the server works with the user's own
    /// environment.
    pub(in crate::analysis::rules) fn note_environment(
        &mut self,
        experiment: Option<&(EventId, Experiment)>,
    ) -> &mut Self {
        let Some((_, experiment)) = experiment else {
            return self;
        };
        let needed = if experiment.with.is_empty() {
            "the variables that it needs".to_owned()
        } else {
            experiment.with.join(" and ")
        };
        self.note(
            "It starts with your full environment, and not with the short one that hosts give.",
        );
        self.fix(format!(
            "Add {needed} to the server's env in the host's config."
        ))
    }

    /// Quotes the server's last words, with their reason and fix if those are known.
    pub(in crate::analysis::rules) fn quote_last_words(
        &mut self,
        session: &Session,
        words: Option<&LastWords>,
    ) -> &mut Self {
        let Some(words) = words else {
            return self.note("It left nothing on stderr that says why.");
        };
        self.note(words.sentence(session)).shows(words.excerpt());
        match &words.known {
            Some(known) => self.note(&known.reason).fix(&known.fix),
            None => self,
        }
    }
}

impl LastWords {
    /// Quotes the line, and says where it was written.
    fn sentence(&self, session: &Session) -> String {
        let which = if self.is_error {
            "The decisive line"
        } else {
            "The last line"
        };
        let stream = match session.event(self.event).from {
            Some(Stream::Stderr) => "stderr",
            _ => "stdout",
        };
        format!("{which} of {stream}: {}.", quote(&self.line))
    }

    fn excerpt(&self) -> Excerpt {
        // The line has been trimmed and perhaps joined, so its offsets are not the event's.
        Excerpt {
            span: 0..0,
            ..Excerpt::line(self.event, self.line.as_bytes(), "")
        }
    }
}
