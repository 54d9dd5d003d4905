//! Fixes in the server's own language.

use lazy_regex::regex;

use crate::analysis::rules::Finding;
use crate::analysis::session::Session;
use crate::capture::SourceFrame;
use crate::protocol::Side;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Python,
    JavaScript,
    Go,
    Rust,
    Java,
    CSharp,
    Php,
    Ruby,
    Shell,
    Unknown,
}

impl Language {
    /// The language that a command's program or file names give away.
    pub fn of_command(words: &[impl AsRef<str>]) -> Self {
        let mut named = words
            .iter()
            .map(|word| Self::of_word(word.as_ref()))
            .filter(|&found| found != Self::Unknown);
        named
            .clone()
            .find(|&found| found != Self::Shell)
            .or(named.next())
            .unwrap_or(Self::Unknown)
    }

    fn of_word(word: &str) -> Self {
        let name = word
            .rsplit(['/', '\\'])
            .next()
            .unwrap_or(word)
            .to_ascii_lowercase();
        let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
        match name
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
            .rsplit('.')
            .next()
            .unwrap_or("")
        {
            "py" | "python" | "pythonw" | "uv" | "uvx" | "pipx" | "poetry" | "fastmcp" => {
                Self::Python
            }
            "js" | "mjs" | "cjs" | "ts" | "mts" | "node" | "npx" | "npm" | "pnpm" | "yarn"
            | "bun" | "bunx" | "deno" | "tsx" => Self::JavaScript,
            "go" => Self::Go,
            "cargo" | "rs" => Self::Rust,
            "java" | "jar" | "mvn" | "mvnw" | "gradle" | "gradlew" | "kt" => Self::Java,
            "dotnet" | "dll" | "csproj" => Self::CSharp,
            "php" => Self::Php,
            "ruby" | "rb" | "bundle" => Self::Ruby,
            "sh" | "bash" | "zsh" => Self::Shell,
            _ => Self::Unknown,
        }
    }

    pub fn of(session: &Session, side: Side) -> Self {
        if side == Side::Server {
            Self::of_command(&session.header.command)
        } else {
            Self::Unknown
        }
    }

    fn log_to_stderr(self) -> &'static str {
        match self {
            Self::Python => {
                "Write it to stderr: print(..., file=sys.stderr), or give the logging handler sys.stderr."
            }
            Self::JavaScript => {
                "Write it to stderr: console.error(...) in place of console.log or process.stdout.write."
            }
            Self::Go => {
                "Write it to stderr: fmt.Fprintln(os.Stderr, ...) or the log package in place of fmt.Print."
            }
            Self::Rust => {
                "Write it to stderr: eprintln! in place of println!, and .with_writer(std::io::stderr) for tracing."
            }
            Self::Java => {
                "Write it to stderr: System.err in place of System.out, in the logger's console appender too."
            }
            Self::CSharp => {
                "Write it to stderr: Console.Error.WriteLine, and LogToStandardErrorThreshold for the console logger."
            }
            Self::Php => "Write it to stderr: fwrite(STDERR, ...) in place of echo.",
            Self::Ruby => "Write it to stderr: warn in place of puts.",
            Self::Shell => "Write it to stderr: end the command that prints it with >&2.",
            Self::Unknown => "Write it to stderr: stdout is for protocol messages alone.",
        }
    }

    /// How to write one message correctly.
    pub fn write_message(self) -> &'static str {
        match self {
            Self::Python => {
                "Write each message with print(json.dumps(message), flush=True): no indent, one newline, then a flush."
            }
            Self::JavaScript => {
                "Write each message with process.stdout.write(JSON.stringify(message) + \"\\n\"), with no indent argument."
            }
            Self::Go => {
                "Write each message with json.NewEncoder(os.Stdout).Encode, with no SetIndent, and flush any bufio.Writer."
            }
            _ => "Write each message as compact JSON followed by one newline, and flush after it.",
        }
    }
}

/// The package that a source file belongs to, if it is an installed one.
fn package(file: &str) -> Option<&str> {
    let found = regex!(
        r"^.*[/\\](?:node_modules|site-packages|dist-packages)[/\\]((?:@[^/\\]+[/\\])?[^/\\]+)"
    )
    .captures(file)?;
    Some(found.get(1)?.as_str().trim_end_matches(".py"))
}

/// The innermost frame in the user's own code, or else the innermost of all.
pub fn own_frame(origin: &[SourceFrame]) -> Option<&SourceFrame> {
    origin
        .iter()
        .find(|frame| frame.own)
        .or_else(|| origin.iter().find(|frame| package(&frame.file).is_none()))
        .or(origin.first())
}

/// The file and line of [`own_frame`], which tell one writer from another. The line's text does not: it is missing
/// once the file has been edited.
pub fn own_place(origin: &[SourceFrame]) -> Option<(&str, u32)> {
    own_frame(origin).map(place_of)
}

/// Whether two writes were made by the same line, on behalf of the same line of the user's.
pub fn is_same_writer(first: &[SourceFrame], second: &[SourceFrame]) -> bool {
    first.first().map(place_of) == second.first().map(place_of)
        && own_place(first) == own_place(second)
}

fn place_of(frame: &SourceFrame) -> (&str, u32) {
    (&frame.file, frame.line)
}

impl Finding {
    /// Says who wrote stray bytes and what to change. `remedy` is for a writer that the text gave away.
    pub(in crate::analysis::rules) fn advise_on_stray(
        &mut self,
        session: &Session,
        side: Side,
        origin: &[SourceFrame],
        remedy: Option<&str>,
    ) -> &mut Self {
        self.by(side);
        if side == Side::Client {
            return self.fix(
                "Write nothing but messages to the server's input, each on a line of its own.",
            );
        }
        if session.header.is_http() {
            return self.fix(
                "Send nothing but JSON-RPC messages in a response's body or an event's data.",
            );
        }
        let Some(own) = own_frame(origin) else {
            let language = Language::of(session, side);
            let finding_it = match (
                language,
                session.header.has_mode(crate::capture::Mode::Blame),
            ) {
                (
                    Language::Python | Language::JavaScript | Language::Shell | Language::Unknown,
                    false,
                ) => "For Python and Node, tapline wrap --blame names the line that wrote it.",
                (Language::Python | Language::JavaScript, true) => {
                    "--blame did not see this write: it came from a launcher, a subprocess or native code, or Python ran with -I, -E or -S."
                }
                _ => {
                    "--blame finds the line in Python and Node only, so here only the guess from the text is available."
                }
            };
            return self.fix(format!(
                "{} {finding_it}",
                remedy.unwrap_or(language.log_to_stderr())
            ));
        };
        let place = format!("{}:{}", own.file, own.line);
        let generic = Language::of_command(&[&own.file]).log_to_stderr();
        let dependency = package(&origin[0].file).filter(|_| !origin[0].own);
        match dependency {
            Some(name) if own == &origin[0] => {
                self.note(format!("The package {name} wrote it, at {place}."))
            }
            Some(name) => self.note(format!("The package {name} wrote it, called from {place}.")),
            None => self.note(format!("It was written at {place}.")),
        };
        self.origin = origin.to_vec();
        match (remedy, dependency) {
            (Some(remedy), _) => self.fix(remedy),
            (None, Some(name)) => {
                self.fix(format!("Tell {name} to be quiet, or to write to stderr."))
            }
            (None, None) => self.fix(generic),
        }
    }

    /// Says what a stray line of its own costs.
    pub(in crate::analysis::rules) fn note_noise(
        &mut self,
        session: &Session,
        side: Side,
    ) -> &mut Self {
        self.note(if session.is_repaired(side) {
            "It was repaired: --repair sent it to stderr, so the client never saw it."
        } else {
            "No message shared its line. Some peers skip such a line, and others close the connection."
        })
    }
}
