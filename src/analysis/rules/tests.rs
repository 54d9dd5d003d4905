//! Checks that the rules stand on their own: none knows another, and their order is no matter.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use lazy_regex::regex;
use serde_json::{Value, json};

use super::detect::{Detect, Input};
use super::registry::{Detectors, Registry, boxed_detectors};
use super::{Findings, Rule, Rules};
use crate::analysis::session::{Intake, Session};
use crate::analysis::verdict::Report;
use crate::base::text::SECOND;
use crate::capture::{Reader, Source};

const SHUFFLES: u64 = 4;

/// The rules in an order of the test's choosing.
struct Reordered(Vec<(&'static Rule, Box<dyn Detect>)>);

impl Reordered {
    fn reversed() -> Self {
        let mut rules = boxed_detectors();
        rules.reverse();
        Self(rules)
    }

    fn shuffled(seed: u64) -> Self {
        let mut rules = boxed_detectors();
        fastrand::Rng::with_seed(seed).shuffle(&mut rules);
        Self(rules)
    }
}

impl Registry for Reordered {
    fn show<const ROUND: usize>(
        &mut self,
        session: &Session,
        input: &impl Input,
        out: &mut Findings,
    ) {
        for (rule, detector) in &mut self.0 {
            if rule.role.round() == ROUND {
                out.begin_turn(rule);
                input.show_to(&mut **detector, session, out);
            }
        }
    }

    fn conclude(&self, round: usize, session: &Session, out: &mut Findings) {
        for (rule, detector) in &self.0 {
            if rule.role.round() == round {
                out.begin_turn(rule);
                detector.conclude(session, out);
            }
        }
    }
}

fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// Every field of two reports: one while the capture could still grow, and one after its end.
fn reports(capture: &Path, registry: impl Registry) -> String {
    let source = Source::open(capture).unwrap();
    let (mut reader, header) = Reader::open(&source).unwrap();
    let mut session = Session::new(header);
    let mut intake = Intake::default();
    let mut rules = Rules::of(registry);
    while let Some(located) = reader.next().unwrap() {
        intake.record(located, None, &mut session, &mut rules);
    }
    session.damaged_lines = reader.take_damaged();
    session.unfinished = intake.unfinished(session.now);
    let live = Report::new(&session, rules.findings(&session));

    intake.finish(&mut session, &mut rules);
    session.unfinished.clear();
    let ended = Report::new(&session, rules.findings(&session));
    format!("{live:?}\n{ended:?}")
}

/// Returns the reports, once they have come out the same in several orders.
fn reports_in_any_order(capture: &Path) -> String {
    let expected = reports(capture, Detectors::default());
    let reversed = reports(capture, Reordered::reversed());
    assert_eq!(reversed, expected, "{capture:?}, reversed");
    for seed in 0..SHUFFLES {
        let shuffled = reports(capture, Reordered::shuffled(seed));
        assert_eq!(shuffled, expected, "{capture:?}, seed {seed}");
    }
    expected
}

#[test]
fn the_order_of_the_registry_changes_no_report() {
    for folder in ["tests/data/cases", "tests/data/content", "tests/data/http"] {
        let mut captures = entries_of(Path::new(folder));
        captures.retain(|file| file.extension() == Some("jsonl".as_ref()));
        assert!(!captures.is_empty(), "no captures in {folder}");
        for capture in captures {
            reports_in_any_order(&capture);
        }
    }
}

/// The captures in `tests/data` seldom have several faults, so no two rules of a round tie there.
#[test]
fn the_order_of_the_registry_does_not_decide_between_rules_of_one_round() {
    let list = |id: u32| json!({"jsonrpc": "2.0", "id": id, "method": "tools/list"});
    let reply =
        |id: u32, tools: Value| json!({"jsonrpc": "2.0", "id": id, "result": {"tools": tools}});
    let first = reply(1, json!([{"name": "a", "title": "A"}]));
    // Two warnings at one event.
    let second = reply(2, json!([{"name": "a"}, {"name": "b"}, {"name": "b"}]));
    // Two errors that break one call.
    let third = format!("hello {:#}\n", reply(3, json!([])));
    let records = [
        json!({"tapline": 1, "started": "2026-12-01T09:30:00Z"}),
        json!({"t": 1, "from": "client", "text": format!("{}\n", list(1))}),
        json!({"t": 2, "from": "server", "text": format!("{first}\n")}),
        json!({"t": 3, "from": "client", "text": format!("{}\n", list(2))}),
        json!({"t": 4, "from": "server", "text": format!("{second}\n")}),
        json!({"t": 5, "from": "client", "text": format!("{}\n", list(3))}),
        json!({"t": 6, "from": "server", "text": third}),
        json!({"t": 60 * SECOND, "from": "client", "event": "close"}),
    ];
    let mut capture = tempfile::NamedTempFile::new().unwrap();
    for record in records {
        writeln!(capture, "{record}").unwrap();
    }
    let found = rules_named(&reports_in_any_order(capture.path()));
    for id in [
        "tool-changed",
        "duplicate-name",
        "glued-text",
        "split-message",
        "unanswered-request",
    ] {
        assert!(found.contains(&id), "{id} is not among {found:?}");
    }
}

/// The ids of the rules that a source file names: as a string, or as a module in a path or an
/// import. A variable or a function that merely has a rule's name does not count.
fn rules_named(source: &str) -> Vec<&'static str> {
    let paths = regex!(r"\buse [^;]*;|\b\w+::");
    let modules: Vec<String> = paths
        .find_iter(source)
        .flat_map(|path| regex!(r"\w+").find_iter(path.as_str()))
        .map(|word| word.as_str().replace('_', "-"))
        .collect();
    let is_named = |id: &&str| {
        modules.iter().any(|module| module == id) || source.contains(&format!("\"{id}\""))
    };
    Rule::all().map(|rule| rule.id).filter(is_named).collect()
}

#[test]
fn no_rule_names_another() {
    let mut folders = entries_of(Path::new("src/analysis/rules"));
    folders.retain(|entry| entry.is_dir());
    folders.push("src/analysis/verdict".into());
    let mut files: Vec<PathBuf> = folders
        .iter()
        .flat_map(|folder| entries_of(folder))
        .collect();
    let mut rules_seen = 0;
    while let Some(file) = files.pop() {
        if file.is_dir() {
            files.extend(entries_of(&file));
            continue;
        }
        let own_id = file
            .file_stem()
            .unwrap()
            .to_string_lossy()
            .replace('_', "-");
        for id in rules_named(&fs::read_to_string(&file).unwrap()) {
            assert_eq!(id, own_id, "{file:?} names another rule");
            rules_seen += 1;
        }
    }
    assert_eq!(rules_seen, Rule::all().count());
}

#[test]
fn a_rules_name_is_found_however_it_is_spelled() {
    assert_eq!(rules_named("super::legacy_sse::RULE"), ["legacy-sse"]);
    assert_eq!(rules_named("use super::{\n crlf as other,\n};"), ["crlf"]);
    assert_eq!(rules_named(r#"rule.id == "crlf""#), ["crlf"]);
    assert!(rules_named("let forbidden = status == 403;").is_empty());
}
