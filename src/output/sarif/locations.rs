//! Chooses the file and the line that an alert points at.
//!
//! Paths may come from a capture, so only their text is looked at, and never the disk.

use std::path::{Component, Path, PathBuf};

use lazy_regex::regex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::analysis::rules::{Finding, own_frame};
use crate::analysis::session::Session;
use crate::capture::store;

/// The characters that are percent-encoded in a file's URI.
const NOT_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// SARIF counts lines from 1. An alert that has no line of its own points here.
const FIRST_LINE: u32 = 1;

/// Where a finding is, as SARIF's `location` objects.
pub struct Locations {
    /// Where the alert is shown. It is the same in every run.
    pub main: Value,
    /// Other places of interest, which may change from run to run.
    pub related: Vec<Value>,
}

/// Finds the locations of one capture's findings.
pub struct Locator<'a> {
    capture: &'a Path,
    session: &'a Session,
    /// The current folder, which stands for the repository.
    checkout: Option<PathBuf>,
}

impl<'a> Locator<'a> {
    /// For the session that was read from `capture`.
    pub fn new(capture: &'a Path, session: &'a Session) -> Self {
        Self {
            capture,
            session,
            checkout: std::env::current_dir().ok(),
        }
    }

    /// The main location is the first of these that lies in the checkout: the line of source at
    /// fault, the line of the capture, and the server's script.
    pub fn locate(&self, finding: &Finding) -> Locations {
        let source = own_frame(&finding.origin).map(|frame| (Path::new(&frame.file), frame.line));
        self.locate_line(self.line_in_capture(finding), source)
    }

    /// The same for a line of the capture, and the file and line of the `source` at fault.
    pub fn locate_line(&self, line: u32, source: Option<(&Path, u32)>) -> Locations {
        let mut related = Vec::new();
        let mut in_source = None;
        if let Some((file, line)) = source {
            match self.in_checkout(file) {
                Some(file) => in_source = Some(location(&file, line)),
                None => related.push(location(file, line)),
            }
        }

        let stable_capture = self.stable_capture();
        let capture = stable_capture.as_deref().unwrap_or(self.capture);
        let in_capture = location(capture, line);
        let main = if let Some(in_source) = in_source {
            in_source
        } else if stable_capture.is_some() {
            in_capture.clone()
        } else {
            location(&self.server_file(), FIRST_LINE)
        };

        if main != in_capture && !self.is_standard_input() {
            related.push(in_capture);
        }
        Locations { main, related }
    }

    fn is_standard_input(&self) -> bool {
        self.capture == Path::new("-")
    }

    fn line_in_capture(&self, finding: &Finding) -> u32 {
        match finding.events.first() {
            Some(&event) => self.session.event(event).line,
            None => FIRST_LINE,
        }
    }

    /// The path from the checkout, if it lies inside.
    fn in_checkout(&self, path: &Path) -> Option<PathBuf> {
        let relative = if path.has_root() {
            path.strip_prefix(self.checkout.as_ref()?).ok()?
        } else {
            path
        };
        let mut inside = PathBuf::new();
        for component in relative.components() {
            match component {
                Component::Normal(name) => inside.push(name),
                Component::CurDir => {}
                // Such as `..`, which may lead out of the checkout.
                _ => return None,
            }
        }
        Some(inside)
    }

    /// The capture's path, if it is in the checkout and will be the same in the next run.
    fn stable_capture(&self) -> Option<PathBuf> {
        if self.is_standard_input() || store::has_generated_name(self.capture) {
            return None;
        }
        self.in_checkout(self.capture)
    }

    /// The server's script if its command names one in the checkout, and else the server's name.
    fn server_file(&self) -> PathBuf {
        let header = &self.session.header;
        let folder = Path::new(header.cwd.as_deref().unwrap_or(""));
        for word in &header.command {
            if is_script(word)
                && let Some(script) = self.in_checkout(&folder.join(word))
            {
                return script;
            }
        }
        let title = header.title();
        let name = regex!(r"[^\w-]+").replace_all(&title, "-");
        PathBuf::from(name.as_ref())
    }
}

fn is_script(word: &str) -> bool {
    let script = regex!(
        r"(?x)
        ^ [^-\s] [^=]*                                    # neither a flag nor an assignment
        \. ( py | [cm]?[jt]s | go | rb | php | sh ) $     # with the extension of a source file
        "
    );
    script.is_match(word)
}

fn location(file: &Path, line: u32) -> Value {
    json!({
        "physicalLocation": {
            "artifactLocation": {"uri": uri(file)},
            "region": {"startLine": line.max(FIRST_LINE)},
        },
    })
}

fn uri(file: &Path) -> String {
    let path = file.to_string_lossy().replace('\\', "/");
    let encoded = utf8_percent_encode(&path, NOT_IN_PATHS).to_string();
    if !file.has_root() {
        return encoded;
    }
    // A drive keeps its colon. In a relative path, one would be read as the end of a scheme.
    let from_root = encoded.trim_start_matches('/').replace("%3A", ":");
    format!("file:///{from_root}")
}
