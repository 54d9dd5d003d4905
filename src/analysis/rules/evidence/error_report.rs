//! Reads the one error out of a program's output: a traceback, a chain of causes, a launcher's
//! block of lines, or a complaint beside a usage text.

use std::ops::Range;

use lazy_regex::regex;

use crate::analysis::rules::knowledge::causes::{self, Failure};
use crate::analysis::rules::knowledge::{Known, Weight};
use crate::base::text;

/// How many lines one block of complaints may have.
const BLOCK_LINES: usize = 40;
/// How many lines after the decisive one are read as part of its message.
const MESSAGE_LINES: usize = 20;
/// How many of those are quoted.
const QUOTED_LINES: usize = 6;
/// How many other errors in the same output are looked up.
const OTHER_ERRORS: usize = 8;
/// In bytes: how much of an error is quoted.
const QUOTED_BYTES: usize = 700;
/// What tracebacks and error boxes draw around their text.
const FRAMING: [char; 6] = [' ', '\t', '\r', '|', '│', '┃'];

/// The error that a piece of output is about.
pub struct ErrorReport {
    /// Which of the lines is the decisive one.
    pub index: usize,
    /// How strongly that line reads like an error.
    pub weight: Weight,
    /// That line, and those that go on with its message.
    message: Vec<String>,
    /// The first exception of a Python chain, which prints its root first.
    pub root: Option<String>,
    /// The file and line at which it was raised.
    pub place: Option<String>,
    /// The messages of the output's other errors, the nearest first.
    others: Vec<Vec<String>>,
}

impl ErrorReport {
    /// The report in these lines. With no error among them, it is of the last that says anything.
    pub fn read<'a>(lines: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let lines = weigh(lines);
        let index = decisive_line(&lines)?;
        let message = message_at(&lines, index);
        let is_other = |&at: &usize| lines[at].is_error() && !message.contains(&at);
        let mut others: Vec<usize> = (0..lines.len()).filter(is_other).collect();
        others.sort_by_key(|at| at.abs_diff(index));
        others.truncate(OTHER_ERRORS);
        let text_of = |at: usize| lines[at].text.to_owned();
        let is_said = |&at: &usize| lines[at].weight > Weight::Frame;
        let said_at = |at: usize| {
            message_at(&lines, at)
                .filter(is_said)
                .map(text_of)
                .collect()
        };
        let root = root_of_chain(&lines, index);
        let root_place = root.and_then(|root| place_of(&lines, root));
        let places = [place_of(&lines, index), root_place].into_iter().flatten();
        Some(Self {
            index,
            weight: lines[index].weight,
            message: said_at(index),
            root: root.map(text_of),
            // A wrapper is often raised inside a framework.
            place: places.min_by_key(|place| is_in_package(place)),
            others: others.into_iter().map(said_at).collect(),
        })
    }

    /// Whether it is an error, and not merely the last line or a usage text.
    pub fn is_error(&self) -> bool {
        self.weight >= Weight::Complaint
    }

    /// The start of its message, on one line.
    pub fn line(&self) -> String {
        start_of(&self.message)
    }

    /// The same, but only its first line unless that announces more. Nothing tells the later lines
    /// of a message from the records of a plain log that follow it.
    pub fn headline(&self) -> String {
        match self.message.first() {
            Some(first) if !regex!(r"[:{\[(,]$|\d validation error").is_match(first) => {
                first.clone()
            }
            _ => self.line(),
        }
    }

    /// The start of another error's message, given its first line.
    pub fn other(&self, first_line: &str) -> Option<String> {
        let other = self.others.iter().find(|other| other[0] == first_line)?;
        Some(start_of(other))
    }

    /// What the table of errors says of it. `failure` gives the setting for one error's text.
    ///
    /// The error that is printed last is often only a wrapper, so a cause that another error of the
    /// same output names comes before a broad kind.
    pub fn look_up<'a>(&self, failure: impl Fn(&str) -> Failure<'a>) -> Option<Known> {
        let message = self.message.join("\n");
        let mut general = None;
        let others = self.others.iter().map(|other| other.join("\n"));
        for error in [message].into_iter().chain(self.root.clone()).chain(others) {
            match failure(&error).look_up(causes::ERRORS) {
                Some(known) if !known.is_general => return Some(known),
                known => general = general.or(known),
            }
        }
        general
    }
}

fn start_of(message: &[String]) -> String {
    message[..message.len().min(1 + QUOTED_LINES)].join(" ")
}

/// An error's text in quotes. A long one loses its middle, since the reason is often at its end.
pub fn quote_error(error: &str) -> String {
    let error = regex!(r" *\r?\n\s*| {2,}").replace_all(error.trim(), " ");
    if error.len() <= QUOTED_BYTES {
        return format!("\"{}\"", text::printable(&*error));
    }
    let head = text::clip(&*error, QUOTED_BYTES / 2);
    let tail_start = text::char_start(error.as_bytes(), error.len() - QUOTED_BYTES / 2);
    format!("\"{head} {}\"", text::printable(&error[tail_start..]))
}

struct Line<'a> {
    /// Without what is drawn around it.
    text: &'a str,
    /// How many bytes were before it.
    indent: usize,
    weight: Weight,
}

impl Line<'_> {
    fn is_error(&self) -> bool {
        self.weight >= Weight::Complaint
    }
}

/// Weighs each line. Source code that a traceback quotes may hold any word, and is noise.
fn weigh<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Line<'a>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut frame_indent = None;
    for whole in texts {
        let unindented = whole.trim_start_matches(FRAMING);
        let indent = whole.len() - unindented.len();
        let text = unindented.trim_end().trim_end_matches(FRAMING);
        let is_source = frame_indent.is_some_and(|frame| indent > frame);
        if !is_source {
            frame_indent = text.starts_with("File \"").then_some(indent);
        }
        let is_underline = !text.is_empty() && text.trim_matches(['^', '~']).is_empty();
        if is_underline && let Some(source) = lines.last_mut() {
            source.weight = source.weight.min(Weight::Noise);
        }
        let weight = if is_source {
            Weight::Noise
        } else {
            Weight::of(text)
        };
        lines.push(Line {
            text,
            indent,
            weight,
        });
    }
    lines
}

fn decisive_line(lines: &[Line]) -> Option<usize> {
    let Some(usage) = lines.iter().position(|line| line.weight == Weight::Usage) else {
        return weightiest(lines);
    };
    // A usage text is full of words such as "required". The complaint is before it, or ends it.
    let last_said = lines.iter().rposition(|line| line.weight > Weight::Frame);
    let is_complaint = |&at: &usize| {
        let line = &lines[at];
        let names_itself = regex!(r"(?i)^(\S+: )?error\b").is_match(line.text);
        let is_boxed = line.indent > 0 && lines[at - 1].text.starts_with("╭─ Error");
        let ends_text = line.indent == 0 && line.is_error() && Some(at) == last_said;
        is_boxed || ends_text || (line.indent == 0 && names_itself)
    };
    let after = (usage + 1..lines.len()).rfind(is_complaint);
    let before = weightiest(&lines[..usage]).filter(|&at| lines[at].is_error());
    after.or(before).or(Some(usage))
}

/// The last exception, or else the start of the last block of complaints, or else the last line.
fn weightiest(lines: &[Line]) -> Option<usize> {
    // Of lines that weigh the same, this takes the last.
    let (last, line) = lines.iter().enumerate().max_by_key(|(_, it)| it.weight)?;
    match line.weight {
        Weight::Noise | Weight::Frame => None,
        Weight::Complaint => Some(start_of_block(lines, last)),
        _ => Some(last),
    }
}

/// The first complaint of the block that ends at `last`. What follows it is detail or consequence.
fn start_of_block(lines: &[Line], last: usize) -> usize {
    let mut first = last;
    for at in (last.saturating_sub(BLOCK_LINES)..last).rev() {
        let line = &lines[at];
        if line.is_error() {
            first = at;
        } else if line.weight > Weight::Frame && line.indent == 0 {
            break;
        }
    }
    first
}

/// The lines of the message that begins at `index`.
fn message_at(lines: &[Line], index: usize) -> Range<usize> {
    let begins_other_output = regex!(
        r"(?xi)
          ^(Traceback|During\ handling|The\ above\ exception|goroutine\ )
        | ^\W*(\d{4}[-/]\d|\d\d[:/]\d\d|(info|debug|warn|warning)\b)   # a record of a log
        "
    );
    let ends_message = |line: &Line| match line.weight {
        Weight::Frame | Weight::Usage => true,
        Weight::Noise | Weight::Ordinary => begins_other_output.is_match(line.text),
        Weight::Complaint | Weight::Crash => false,
    };
    let following = lines[index + 1..].iter().take(MESSAGE_LINES);
    let length = following.take_while(|line| !ends_message(line)).count();
    index..index + 1 + length
}

/// The exception with which the chain that ends at `index` began.
fn root_of_chain(lines: &[Line], index: usize) -> Option<usize> {
    let is_link =
        |line: &Line| regex!("^(During handling|The above exception)").is_match(line.text);
    let link = lines[..index].iter().position(is_link)?;
    let is_exception = |line: &Line| line.weight == Weight::Crash;
    let root = lines[..link].iter().rposition(is_exception)?;
    // A wrapper often repeats the root's message.
    let root_message = lines[root].text.split_once(": ").unwrap_or_default().1;
    (!lines[index].text.contains(root_message)).then_some(root)
}

/// The innermost frame of the exception at `index`, in the program's own code if any is.
fn place_of(lines: &[Line], index: usize) -> Option<String> {
    if lines[index].weight != Weight::Crash {
        return None;
    }
    // Python prints the stack before the exception, outermost first, and all others after it.
    let before = lines[..index].iter().rev();
    let before = before.take_while(|line| line.weight <= Weight::Frame);
    let before = before.filter(|line| line.text.starts_with("File \""));
    let after = lines[index + 1..].iter();
    let after = after.take_while(|line| !line.text.starts_with("Traceback"));
    let frames = before.chain(after.filter(|line| line.weight == Weight::Frame));
    let frames = frames.filter(|line| !regex!(r"^at (java|jdk|sun)\.").is_match(line.text));
    let places: Vec<String> = frames.filter_map(|line| place_in(line.text)).collect();

    let of_runtime = regex!(
        r"(?xi) ^(<|node:|bun:|ext:|internal/) | [/\\]lib[/\\](python[\d.]+[/\\])?(asyncio|importlib|runpy)
        | /src/runtime/"
    );
    let mut candidates = places.iter().filter(|place| !of_runtime.is_match(place));
    let innermost = candidates.clone().next();
    let own = candidates.find(|place| !is_in_package(place));
    own.or(innermost).cloned()
}

/// Whether a place is in installed code, and not in the user's own.
pub(super) fn is_in_package(place: &str) -> bool {
    regex!(
        r"(?i)node_modules|(site|dist)-packages|[/\\]lib[/\\]python|/pkg/mod/|[/\\](bin|Scripts)[/\\]"
    ).is_match(place)
}

/// The `file:line` that a frame names.
fn place_in(frame: &str) -> Option<String> {
    let file_and_line = regex!(
        r#"(?x)
          ^File\ "(.+)",\ line\ (\d+)             # Python
        | \ in\ (.+):line\ (\d+)                  # .NET
        | \((.+?):(\d+)(?::\d+)?\)                # JavaScript and Java
        | ([^\s(]+?):(\d+)                          # any other"#
    );
    let found = file_and_line.captures(frame)?;
    let mut parts = found.iter().skip(1).flatten();
    let file = parts.next()?.as_str().trim_start_matches("file://");
    Some(format!("{file}:{}", parts.next()?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> ErrorReport {
        ErrorReport::read(output.lines()).unwrap()
    }

    #[test]
    fn a_python_chain_gives_its_last_exception_its_root_and_the_users_own_line() {
        let report = read(
            r#"Traceback (most recent call last):
  File "/srv/shop.py", line 3, in load
    return settings["missing"]
KeyError: 'region'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/srv/shop.py", line 9, in <module>
    connect(error="fatal")
  File "/srv/venv/lib/python3.12/site-packages/db.py", line 40, in connect
    raise RuntimeError("no shop")
RuntimeError: no shop
Set it up first."#,
        );
        assert_eq!(report.line(), "RuntimeError: no shop Set it up first.");
        assert_eq!(report.root.as_deref(), Some("KeyError: 'region'"));
        assert_eq!(report.place.as_deref(), Some("/srv/shop.py:9"));
    }

    #[test]
    fn a_java_chain_gives_its_last_cause() {
        let report = read(
            "Exception in thread \"main\" java.lang.IllegalStateException: no start
\tat shop.Main.main(Main.java:9)
Caused by: java.net.BindException: Address already in use
\tat shop.Web.bind(Web.java:21)
\t... 1 more",
        );
        let root = "Caused by: java.net.BindException: Address already in use";
        assert_eq!(report.line(), root);
        assert_eq!(report.place.as_deref(), Some("Web.java:21"));
    }

    #[test]
    fn a_block_of_complaints_is_read_from_its_start() {
        let report = read(
            "Resolving
error: Failed to fetch the index
  Caused by: dns error
2026-12-01 INFO leaving",
        );
        let block = "error: Failed to fetch the index Caused by: dns error";
        assert_eq!(report.line(), block);
    }

    #[test]
    fn a_usage_text_gives_way_to_the_complaint_beside_it() {
        let usage = "Usage: shop [options]\n  --key  required, or it failed\n";
        assert_eq!(read(&format!("Missing key\n{usage}")).line(), "Missing key");
        assert_eq!(read(&format!("{usage}Unknown flag")).line(), "Unknown flag");
        assert_eq!(read(usage).weight, Weight::Usage);
    }

    #[test]
    fn a_long_error_keeps_its_end() {
        let quoted = quote_error(&format!("Error: {} the reason", "é".repeat(2000)));
        assert!(quoted.starts_with("\"Error: é") && quoted.ends_with("é the reason\""));
        assert!(quoted.len() < 2 * QUOTED_BYTES);
    }
}
