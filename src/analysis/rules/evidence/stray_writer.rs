//! Guesses from stray text which tool wrote it.

use std::sync::LazyLock;

use regex::RegexSet;

use super::patterns;
use crate::base::text;

/// How much of a line is looked at.
const LINE_BYTES: usize = 400;

/// A tool that is known to write to stdout.
#[derive(Debug, PartialEq)]
pub struct Writer {
    /// A line that matches any of these gives it away.
    patterns: &'static [&'static str],
    /// What to call it after "That looks like".
    pub name: &'static str,
    /// How to quieten it, or `None` where the language's own advice is best.
    pub fix: Option<&'static str>,
}

/// The tool that a line of stray text looks like.
pub fn guess(line: &[u8]) -> Option<&'static Writer> {
    let line = String::from_utf8_lossy(&line[..line.len().min(LINE_BYTES)]);
    // Colours hide words from the patterns, but some writers are known by their escapes alone.
    let is_coloured = line.contains("\x1b[");
    if is_coloured && let Some(writer) = first_match(&text::uncoloured(&line)) {
        return Some(writer);
    }
    first_match(&line)
}

fn first_match(line: &str) -> Option<&'static Writer> {
    static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
        let rows = WRITERS
            .iter()
            .map(|writer| patterns::any_of(writer.patterns));
        RegexSet::new(rows).expect("valid patterns")
    });
    let index = PATTERNS.matches(line.trim_end()).into_iter().next()?;
    Some(&WRITERS[index])
}

/// The first row that matches wins, so general ones come last.
static WRITERS: &[Writer] = &[
    Writer {
        patterns: &[r"(?i)\[dotenvx?[@\]]", r"(?i)inject(ing|ed) env"],
        name: "dotenv",
        fix: Some(
            "Load dotenv with { quiet: true }, or set DOTENV_CONFIG_QUIET=true in the server's \
             env.",
        ),
    },
    Writer {
        patterns: &[
            r"(?i)[\[(]y(es)?(/no?)?[\])]\W*$", // [y/N]
            r"(?i)(ok to|do you want to) \w+",
            r"(?i)needs? to install",
            r"(?i)pass(word|phrase)[^:]*:\s*$",
            r"(?i)press (enter|any key)",
        ],
        name: "a prompt that waits for a person",
        fix: Some(
            "Nobody can answer a prompt here. Give the program the flag that answers it, such as \
             npx -y.",
        ),
    },
    Writer {
        patterns: &[
            r"^yarn (run|node|workspace) v?\d",
            r"^Done in [\d.]+m?s\.",
            r"^\$ \w", // the script's command
        ],
        name: "yarn",
        fix: Some("Start the server with yarn --silent, or with node itself."),
    },
    Writer {
        patterns: &[
            r"^> \S+@\S* \S+ ([A-Z]:)?[/\\]", // the package, the script and its folder
            r"^Progress: resolved",
            r"^Packages: \+",
            r"^Lockfile is up to date",
        ],
        name: "pnpm",
        fix: Some("Start the server with pnpm --silent, or with node itself."),
    },
    Writer {
        patterns: &[
            r"^> (\S+@\S* \S+|[a-z][\w:-]*)\s*$", // the package and the script, or the script alone
            r"^(added|removed|changed) \d+ packages?",
            r"^up to date",
            r"^npm (warn|notice|WARN)",
            r"^found \d+ vulnerab",
        ],
        name: "npm",
        fix: Some(
            "Start the server with npm run --silent, or with node itself, and install its \
             packages beforehand.",
        ),
    },
    Writer {
        patterns: &[
            r"^\[INFO\] (Scanning for projects|-{3,}|Building |BUILD )",
            r"^Download(ing|ed) from \w+:",
        ],
        name: "Maven",
        fix: Some("Build a jar and start it with java -jar, or run mvn with -q."),
    },
    Writer {
        patterns: &[
            r"^> (Task|Configure project) :",
            r"Gradle [Dd]aemon",
            r"^BUILD (SUCCESSFUL|FAILED)",
            r"Welcome to Gradle",
        ],
        name: "Gradle",
        fix: Some("Start the built program itself, or run gradle with -q --console=plain."),
    },
    Writer {
        patterns: &[
            r"^Building\.\.\.",
            r"Using launch settings",
            r"Determining projects to restore",
            r"^MSBuild version",
            r"warning [A-Z]{2,4}\d{4}:",
        ],
        name: "dotnet run",
        fix: Some(
            "Build first, then start the dll with dotnet, or use dotnet run --no-build \
             --no-launch-profile.",
        ),
    },
    Writer {
        patterns: &[r"^(info|warn|fail|dbug|crit): [\w.]+\[\d+\]"],
        name: "the .NET console logger",
        fix: Some("Set LogToStandardErrorThreshold = LogLevel.Trace in AddConsole."),
    },
    Writer {
        patterns: &[
            r":: Spring Boot ::",
            r"^\s+\.\s+____\s+_", // the top of its banner
            r"\s\d+ --- \[",      // the process and the thread in a log line
        ],
        name: "Spring",
        fix: Some("Set spring.main.banner-mode=off, and send Spring's log to a file or to stderr."),
    },
    Writer {
        patterns: &[r"^\[\d\d:\d\d:\d\d\.\d+\] [A-Z]+ \(.*\d+\):"],
        name: "pino-pretty",
        fix: Some(
            "Send pino's output to stderr: pino(pino.destination(2)), or destination: 2 in the \
             transport's options.",
        ),
    },
    Writer {
        patterns: &[r"^(PHP )?(<b>)?(Warning|Notice|Deprecated|Fatal error)(</b>)?: .* on line "],
        name: "PHP's own warnings",
        fix: Some("Start PHP with -d display_errors=stderr, and mend what it warns of."),
    },
    Writer {
        patterns: &[
            r"^\x1b\](0|1|2|7|133|633|1337);", // escapes that set a title or mark a prompt
            r"^Now using node v",
            r"^Last login:",
            r"^Agent pid \d",
            r"^Welcome to (Ubuntu|Debian|fish)",
        ],
        name: "a shell profile",
        fix: Some(
            "Start the server without a login or interactive shell, or make the profile print \
             only when it is interactive.",
        ),
    },
    Writer {
        patterns: &[
            r"\d+%\s*[|\[]", // a percentage before a bar
            r"[\]|]\s*\d+%", // a percentage after a bar
            r"[█━▓]{3}",
            r"\[[=#]{2,}",
            r"\r[^\n]", // a line that is drawn over
        ],
        name: "a progress bar",
        fix: Some("Turn the progress bar off, or send it to stderr."),
    },
    Writer {
        patterns: &[r"^(Collecting |Requirement already satisfied|Successfully installed )"],
        name: "pip",
        fix: Some("Install packages before the server starts, or run pip with -q and >&2."),
    },
    Writer {
        patterns: &[
            r"\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\b",
            r"^\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:", // a date and a time
        ],
        name: "a logger",
        fix: None,
    },
];
