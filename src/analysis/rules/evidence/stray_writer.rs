//! Guesses from stray text which tool wrote it.

use std::sync::LazyLock;

use regex::RegexSet;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Writer {
    pattern: &'static str,
    pub name: &'static str,
    /// `None` where the language's own advice is best.
    pub remedy: Option<&'static str>,
}

const fn writer(pattern: &'static str, name: &'static str, remedy: &'static str) -> Writer {
    Writer {
        pattern,
        name,
        remedy: if remedy.is_empty() {
            None
        } else {
            Some(remedy)
        },
    }
}

static WRITERS: &[Writer] = &[
    writer(
        r"(?i)\[dotenvx?[@\]]|inject(ing|ed) env",
        "dotenv",
        "Load dotenv with { quiet: true }, or set DOTENV_CONFIG_QUIET=true in the server's env.",
    ),
    writer(
        r"(?i)[\[(]y(es)?(/no?)?[\])]\W*$|(ok to|do you want to) \w+|needs? to install|pass(word|phrase)[^:]*:\s*$|press (enter|any key)",
        "a prompt that waits for a person",
        "Nobody can answer a prompt here. Give the program the flag that answers it, such as npx -y.",
    ),
    writer(
        r"^yarn (run|node|workspace) v?\d|^Done in [\d.]+m?s\.|^\$ \w",
        "yarn",
        "Start the server with yarn --silent, or with node itself.",
    ),
    writer(
        r"^> \S+@\S* \S+ ([A-Z]:)?[/\\]|^Progress: resolved|^Packages: \+|^Lockfile is up to date",
        "pnpm",
        "Start the server with pnpm --silent, or with node itself.",
    ),
    writer(
        r"^> (\S+@\S* \S+|[a-z][\w:-]*)\s*$|^(added|removed|changed) \d+ packages?|^up to date|^npm (warn|notice|WARN)|^found \d+ vulnerab",
        "npm",
        "Start the server with npm run --silent, or with node itself, and install its packages beforehand.",
    ),
    writer(
        r"^\[INFO\] (Scanning for projects|-{3,}|Building |BUILD )|^Download(ing|ed) from \w+:",
        "Maven",
        "Build a jar and start it with java -jar, or run mvn with -q.",
    ),
    writer(
        r"^> (Task|Configure project) :|Gradle [Dd]aemon|^BUILD (SUCCESSFUL|FAILED)|Welcome to Gradle",
        "Gradle",
        "Start the built program itself, or run gradle with -q --console=plain.",
    ),
    writer(
        r"^Building\.\.\.|Using launch settings|Determining projects to restore|^MSBuild version|warning [A-Z]{2,4}\d{4}:",
        "dotnet run",
        "Build first, then start the dll with dotnet, or use dotnet run --no-build --no-launch-profile.",
    ),
    writer(
        r"^(info|warn|fail|dbug|crit): [\w.]+\[\d+\]",
        "the .NET console logger",
        "Set LogToStandardErrorThreshold = LogLevel.Trace in AddConsole.",
    ),
    writer(
        r":: Spring Boot ::|^\s+\.\s+____\s+_|\s\d+ --- \[",
        "Spring",
        "Set spring.main.banner-mode=off, and send Spring's log to a file or to stderr.",
    ),
    writer(
        r"^\[\d\d:\d\d:\d\d\.\d+\] [A-Z]+ \(.*\d+\):",
        "pino-pretty",
        "Send pino's output to stderr: pino(pino.destination(2)), or destination: 2 in the transport's options.",
    ),
    writer(
        r"^(PHP )?(<b>)?(Warning|Notice|Deprecated|Fatal error)(</b>)?: .* on line ",
        "PHP's own warnings",
        "Start PHP with -d display_errors=stderr, and mend what it warns of.",
    ),
    writer(
        r"^\x1b\](0|1|2|7|133|633|1337);|^Now using node v|^Last login:|^Agent pid \d|^Welcome to (Ubuntu|Debian|fish)",
        "a shell profile",
        "Start the server without a login or interactive shell, or make the profile print only when it is interactive.",
    ),
    writer(
        r"\d+%\s*[|\[]|[\]|]\s*\d+%|[█━▓]{3}|\[[=#]{2,}|\r[^\n]",
        "a progress bar",
        "Turn the progress bar off, or send it to stderr.",
    ),
    writer(
        r"^(Collecting |Requirement already satisfied|Successfully installed )",
        "pip",
        "Install packages before the server starts, or run pip with -q and >&2.",
    ),
    writer(
        r"\b(TRACE|DEBUG|INFO|WARN|WARNING|ERROR)\b|^\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:",
        "a logger",
        "",
    ),
];

pub fn guess(line: &[u8]) -> Option<&'static Writer> {
    static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(WRITERS.iter().map(|writer| writer.pattern)).expect("valid patterns")
    });
    let line = String::from_utf8_lossy(&line[..line.len().min(400)]);
    let first = |line: &str| PATTERNS.matches(line.trim_end()).into_iter().next();
    let plain = line
        .contains("\x1b[")
        .then(|| first(&crate::base::text::uncoloured(&line)))
        .flatten();
    Some(&WRITERS[plain.or_else(|| first(&line))?])
}
