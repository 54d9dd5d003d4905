//! Finds the exceptions in a server's log, and says which of them is behind a failed call.

use lazy_regex::regex;

use super::error_report::{ErrorReport, is_in_package};
use super::rich_traceback;
use crate::base::text;

/// How much of a message or of a place is kept, in bytes.
const LONGEST_PART: usize = 400;
/// How many lines of a failed answer are searched.
const ANSWER_LINES: usize = 200;
/// A shorter message is found in an answer by chance.
const SHORTEST_TELLING_MESSAGE: usize = 3;

/// An exception that a program printed with its stack. Its text is safe to print.
#[derive(Clone, Debug, PartialEq)]
pub struct Exception {
    /// Its type and message, on one line.
    pub message: String,
    /// The file and line at which it was raised, in the program's own code if any of that is.
    pub place: String,
}

impl Exception {
    /// Such as `KeyError: 'titel', at /srv/shop.py:17`.
    pub fn describe(&self) -> String {
        format!("{}, at {}", self.message, self.place)
    }

    /// The same, with the file's name in place of its path.
    pub fn describe_briefly(&self) -> String {
        let file = self.place.rsplit(['/', '\\']).next().unwrap_or_default();
        format!("{}, at {file}", self.message)
    }
}

/// What a server said of one failed call.
#[derive(Default)]
pub struct Testimony<'a> {
    /// The text of its answer.
    pub answer: &'a str,
    /// The tool, prompt or resource that was called.
    pub subject: &'a str,
    /// The lines of stderr from its request until the next call.
    pub logged: Vec<&'a str>,
    /// The lines that came just after those, and may have been on their way with the answer.
    pub logged_late: Vec<&'a str>,
    /// Whether other calls ran at the same time, and may have written those lines.
    pub has_company: bool,
}

impl Testimony<'_> {
    /// The exception behind the failure. One that may be another call's has to fit this one.
    pub fn exception(&self) -> Option<Exception> {
        self.logged_in_time()
            .or_else(|| self.logged_with_the_answer())
            .or_else(|| exception_in(self.answer.lines().take(ANSWER_LINES)))
    }

    fn logged_in_time(&self) -> Option<Exception> {
        let newest_first = tracebacks(&self.logged).into_iter().rev();
        newest_first
            .filter(|lines| !self.has_company || self.is_told_by(lines))
            .find_map(|lines| exception_of(&lines))
    }

    fn logged_with_the_answer(&self) -> Option<Exception> {
        if self.logged_late.is_empty() {
            return None;
        }
        let all = tracebacks(&[&self.logged[..], &self.logged_late].concat());
        exception_of(all.iter().find(|lines| self.repeats_message_of(lines))?)
    }

    fn repeats_message_of(&self, traceback: &[String]) -> bool {
        let Some(exception) = exception_of(traceback) else {
            return false;
        };
        let (_type, message) = exception.message.split_once(": ").unwrap_or_default();
        message.len() >= SHORTEST_TELLING_MESSAGE && self.answer.contains(message)
    }

    /// Whether the answer repeats a traceback's message, or the traceback names what was called.
    fn is_told_by(&self, traceback: &[String]) -> bool {
        if self.repeats_message_of(traceback) {
            return true;
        }
        let frame = regex!(r#"^\s*(?:File ".*, in |at (?:async )?(?:\w+\.)?)([\w-]+)"#);
        let mut frames = traceback.iter().filter_map(|line| frame.captures(line));
        frames.any(|frame| frame[1] == *self.subject)
    }
}

/// The last exception in these lines, if they show one and where it came from.
pub fn exception_in<'a>(lines: impl IntoIterator<Item = &'a str>) -> Option<Exception> {
    let lines: Vec<&str> = lines.into_iter().collect();
    let mut newest_first = tracebacks(&lines).into_iter().rev();
    newest_first.find_map(|lines| exception_of(&lines))
}

/// Cuts a log so that no part holds more than one exception with its chain.
fn tracebacks(lines: &[&str]) -> Vec<Vec<String>> {
    let python_start = regex!(r"^[\s+]*(Exception Group )?Traceback \(most recent");
    let inner_cause = regex!(r"^\s*(Caused by|\[cause\]|\.\.\. \d|at |[}\]])|^\s|^$");
    let mut parts: Vec<Vec<String>> = Vec::new();
    let mut previous = String::new();
    for line in rich_traceback::as_plain(lines) {
        let starts_python = python_start.is_match(&line) && link_in(&previous).is_none();
        // All but Python print the stack last, so it ends their report.
        let follows_stack = regex!(r"^\s+at ").is_match(&previous) && !inner_cause.is_match(&line);
        if !line.trim().is_empty() {
            previous.clone_from(&line);
        }
        match parts.last_mut() {
            Some(part) if !starts_python && !follows_stack => part.push(line),
            _ => parts.push(vec![line]),
        }
    }
    parts
}

/// How Python joins one exception of a chain to the next.
#[derive(PartialEq)]
enum Link {
    /// The next one only wraps it.
    Cause,
    /// The next one is a fault of its handler.
    Handling,
}

fn link_in(line: &str) -> Option<Link> {
    let words = line.trim_start_matches([' ', '|']);
    if words.starts_with("The above exception") {
        Some(Link::Cause)
    } else if words.starts_with("During handling") {
        Some(Link::Handling)
    } else {
        None
    }
}

/// Of a chain, the exception that the author has to look at: not its wrappers, and not a library's.
fn exception_of(traceback: &[String]) -> Option<Exception> {
    let is_own = |exception: &Exception| !is_in_package(&exception.place);
    let mut chosen: Option<Exception> = None;
    let mut last_link = None;
    for part in traceback.split_inclusive(|line| link_in(line).is_some()) {
        let is_wrapper = last_link == Some(Link::Cause);
        last_link = part.last().and_then(|line| link_in(line));
        let Some(next) = read(part.iter().filter(|line| link_in(line).is_none())) else {
            continue;
        };
        let replaces = |earlier: &Exception| match (is_own(earlier), is_own(&next)) {
            (true, false) => false,
            (false, true) => true,
            _ => !is_wrapper,
        };
        if chosen.as_ref().is_none_or(replaces) {
            chosen = Some(next);
        }
    }
    chosen
}

fn read<'a>(lines: impl Iterator<Item = &'a String>) -> Option<Exception> {
    let report = ErrorReport::read(lines.map(String::as_str))?;
    Some(Exception {
        message: text::clip(report.headline(), LONGEST_PART),
        place: text::clip(report.place?, LONGEST_PART),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn python(file: &str, function: &str, exception: &str) -> String {
        format!(
            "Traceback (most recent call last):\n  File \"{file}\", line 3, in {function}\n    \
             work()\n{exception}\n"
        )
    }

    fn found(log: &str) -> String {
        exception_in(log.lines()).unwrap().describe()
    }

    #[test]
    fn a_chain_gives_the_exception_in_the_authors_own_code() {
        let own = python("/srv/shop.py", "weigh", "KeyError: 'unit'");
        let second = python("/srv/till.py", "undo", "OSError: jammed");
        let wrapper = python(
            "/v/site-packages/sdk.py",
            "run",
            "ToolError: in weigh: 'unit'",
        );
        let cause = "\nThe above exception was the direct cause of the following exception:\n\n";
        let handling = "\nDuring handling of the above exception, another exception occurred:\n\n";
        let key_error = "KeyError: 'unit', at /srv/shop.py:3";

        assert_eq!(found(&format!("{own}{cause}{wrapper}")), key_error);
        assert_eq!(found(&format!("{own}{handling}{wrapper}")), key_error);
        assert_eq!(found(&format!("{own}{cause}{second}")), key_error);
        let handlers = found(&format!("{own}{handling}{second}"));
        assert_eq!(handlers, "OSError: jammed, at /srv/till.py:3");
    }

    #[test]
    fn the_records_that_follow_an_exception_are_no_part_of_it() {
        let log = python("/srv/a.py", "weigh", "KeyError: 'unit'\nHandled a request");
        assert_eq!(found(&log), "KeyError: 'unit', at /srv/a.py:3");
    }

    #[test]
    fn two_stacks_of_javascript_are_kept_apart() {
        let log = "TypeError: no scale\n    at weigh (file:///srv/a.js:3:9)\n\
                   RangeError: too heavy\n    at ship (file:///srv/b.js:8:1)\nready";
        assert_eq!(found(log), "RangeError: too heavy, at /srv/b.js:8");
    }

    #[test]
    fn beside_other_calls_only_a_traceback_that_fits_counts() {
        let log = python("/srv/a.py", "weigh", "KeyError: 'unit'")
            + &python("/srv/b.py", "ship", "OSError: no van");
        let place = |answer, subject, has_company| {
            let testimony = Testimony {
                answer,
                subject,
                logged: log.lines().collect(),
                has_company,
                ..Testimony::default()
            };
            testimony.exception().map(|exception| exception.place)
        };
        assert_eq!(place("failed: 'unit'", "x", true).unwrap(), "/srv/a.py:3");
        assert_eq!(place("failed", "weigh", true).unwrap(), "/srv/a.py:3");
        assert_eq!(place("failed", "pack", true), None);
        assert_eq!(place("failed", "pack", false).unwrap(), "/srv/b.py:3");
    }

    #[test]
    fn a_late_traceback_counts_only_if_it_fits() {
        let log = python("/srv/a.py", "weigh", "KeyError: 'unit'");
        let is_found = |answer| {
            let testimony = Testimony {
                answer,
                logged_late: log.lines().collect(),
                ..Testimony::default()
            };
            testimony.exception().is_some()
        };
        assert!(is_found("failed: 'unit'"));
        assert!(!is_found("out of stock"));
    }
}
