//! Tells a server's language from its command, and knows the usual fixes in each.

use crate::analysis::session::Session;
use crate::protocol::Side;

/// What a program is written in, so that a fix can name the call to make.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    /// Python, with any of its launchers.
    Python,
    /// JavaScript or TypeScript, on any runtime.
    JavaScript,
    /// Go, run from its source.
    Go,
    /// Rust, run from its source.
    Rust,
    /// Java or Kotlin.
    Java,
    /// C#, or anything else on .NET.
    CSharp,
    /// PHP.
    Php,
    /// Ruby.
    Ruby,
    /// A shell script that names no program in another language.
    Shell,
    /// Nothing gives it away, as with a compiled program.
    Unknown,
}

/// What is known of one language. A fix is `None` where there is only general advice.
struct Row {
    language: Language,
    /// The programs and file extensions that give it away, in lower case.
    names: &'static [&'static str],
    log_to_stderr: Option<&'static str>,
    write_message: Option<&'static str>,
    write_utf8: Option<&'static str>,
}

static LANGUAGES: &[Row] = &[
    Row {
        language: Language::Python,
        names: &[
            "py", "python", "pythonw", "uv", "uvx", "pipx", "poetry", "fastmcp",
        ],
        log_to_stderr: Some(
            "Write it to stderr: print(..., file=sys.stderr), or give the logging handler \
             sys.stderr.",
        ),
        write_message: Some(
            "Write each message with print(json.dumps(message), flush=True): no indent, one \
             newline, then a flush.",
        ),
        write_utf8: Some(
            "Set PYTHONUTF8=1 in the server's env, or call \
             sys.stdout.reconfigure(encoding=\"utf-8\").",
        ),
    },
    Row {
        language: Language::JavaScript,
        names: &[
            "js", "mjs", "cjs", "ts", "mts", "node", "npx", "npm", "pnpm", "yarn", "bun", "bunx",
            "deno", "tsx",
        ],
        log_to_stderr: Some(
            "Write it to stderr: console.error(...) in place of console.log or \
             process.stdout.write.",
        ),
        write_message: Some(
            "Write each message with process.stdout.write(JSON.stringify(message) + \"\\n\"), \
             with no indent argument.",
        ),
        write_utf8: None,
    },
    Row {
        language: Language::Go,
        names: &["go"],
        log_to_stderr: Some(
            "Write it to stderr: fmt.Fprintln(os.Stderr, ...) or the log package in place of \
             fmt.Print.",
        ),
        write_message: Some(
            "Write each message with json.NewEncoder(os.Stdout).Encode, with no SetIndent, and \
             flush any bufio.Writer.",
        ),
        write_utf8: None,
    },
    Row {
        language: Language::Rust,
        names: &["cargo", "rs"],
        log_to_stderr: Some(
            "Write it to stderr: eprintln! in place of println!, and \
             .with_writer(std::io::stderr) for tracing.",
        ),
        write_message: None,
        write_utf8: None,
    },
    Row {
        language: Language::Java,
        names: &["java", "jar", "mvn", "mvnw", "gradle", "gradlew", "kt"],
        log_to_stderr: Some(
            "Write it to stderr: System.err in place of System.out, in the logger's console \
             appender too.",
        ),
        write_message: None,
        write_utf8: Some("Start Java with -Dstdout.encoding=UTF-8 -Dfile.encoding=UTF-8."),
    },
    Row {
        language: Language::CSharp,
        names: &["dotnet", "dll", "csproj"],
        log_to_stderr: Some(
            "Write it to stderr: Console.Error.WriteLine, and LogToStandardErrorThreshold for the \
             console logger.",
        ),
        write_message: None,
        write_utf8: Some("Set Console.OutputEncoding = new UTF8Encoding(false)."),
    },
    Row {
        language: Language::Php,
        names: &["php"],
        log_to_stderr: Some("Write it to stderr: fwrite(STDERR, ...) in place of echo."),
        write_message: None,
        write_utf8: None,
    },
    Row {
        language: Language::Ruby,
        names: &["ruby", "rb", "bundle"],
        log_to_stderr: Some("Write it to stderr: warn in place of puts."),
        write_message: None,
        write_utf8: None,
    },
    Row {
        language: Language::Shell,
        names: &["sh", "bash", "zsh"],
        log_to_stderr: Some("Write it to stderr: end the command that prints it with >&2."),
        write_message: None,
        write_utf8: None,
    },
];

impl Language {
    /// The language of one side. A capture has only the server's command to tell it by.
    pub fn of(session: &Session, side: Side) -> Self {
        match side {
            Side::Server => Self::of_command(&session.header.command),
            Side::Client => Self::Unknown,
        }
    }

    /// The first language that a command's words give away. A shell often only starts the real
    /// server, so any other language comes before it.
    fn of_command(words: &[String]) -> Self {
        let mut fallback = Self::Unknown;
        for word in words {
            match Self::of_path(word) {
                Self::Unknown => {}
                Self::Shell => fallback = Self::Shell,
                language => return language,
            }
        }
        fallback
    }

    /// The language that the name of a program or a source file gives away.
    pub(super) fn of_path(path: &str) -> Self {
        let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let file = file.to_ascii_lowercase();
        let name = program_or_extension(&file);
        match LANGUAGES.iter().find(|row| row.names.contains(&name)) {
            Some(row) => row.language,
            None => Self::Unknown,
        }
    }

    fn row(self) -> Option<&'static Row> {
        LANGUAGES.iter().find(|row| row.language == self)
    }

    /// How to write a log line to stderr.
    pub(super) fn log_to_stderr(self) -> &'static str {
        let general = "Write it to stderr: stdout is for protocol messages alone.";
        let own = self.row().and_then(|row| row.log_to_stderr);
        own.unwrap_or(general)
    }

    /// How to write one message correctly.
    pub fn write_message(self) -> &'static str {
        let general = "Write each message as compact JSON followed by one newline, and flush \
            after it.";
        let own = self.row().and_then(|row| row.write_message);
        own.unwrap_or(general)
    }

    /// How to make stdout UTF-8, in a language that otherwise writes the Windows code page.
    pub fn write_utf8(self) -> Option<&'static str> {
        self.row()?.write_utf8
    }
}

/// The part of a file's name that tells its language: `python` of `python3.12.exe`, and `js` of
/// `server.js`.
fn program_or_extension(file: &str) -> &str {
    let program = file.trim_end_matches(".exe").trim_end_matches(".cmd");
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match unversioned.rsplit_once('.') {
        Some((_, extension)) => extension,
        None => unversioned,
    }
}
