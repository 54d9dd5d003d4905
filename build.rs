//! Turns the tables in `assets/knowledge` into Rust, so that a run has nothing to parse.
//!
//! A table is a TOML file or a folder of them. It becomes a slice of `Entry`, which the module that
//! includes it defines. A key that is no field of that struct is thus a compile error.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use regex_syntax::hir::{Hir, HirKind};
use toml_edit::{DocumentMut, Table, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TABLES: &str = "assets/knowledge";
/// The keys whose values are lists of regular expressions.
const PATTERN_KEYS: &[&str] = &[
    "says",
    "also",
    "unless",
    "command",
    "cwd",
    "env",
    "withholds",
];
/// The keys whose values are variants of an enum that has the key's name.
const ENUM_KEYS: &[&str] = &[
    "effect",
    "fix_in",
    "in_a_call",
    "language",
    "on_null",
    "passes",
    "problem",
    "reach",
    "variable_forms",
    "weight",
];
/// The keys that only tests read.
const TEST_KEYS: &[&str] = &["source", "read_on", "example", "near_miss"];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={TABLES}");
    link_at_a_fixed_address()?;
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    for table in files_of(Path::new(TABLES))? {
        let mut entries = String::new();
        for file in files_of(&table)? {
            entries += &entries_of(&file).map_err(|why| format!("{}: {why}", file.display()))?;
        }
        let name = table.file_name().ok_or("a table has no name")?;
        let rust = format!("&[\n{entries}]\n");
        fs::write(out.join(name).with_extension("rs"), rust)?;
    }
    Ok(())
}

/// On Linux, a program that can be loaded anywhere has its 70,000 pointers corrected at each start,
/// which was a third of the shim's. Its libraries, heap and stacks are still placed at random.
fn link_at_a_fixed_address() -> Result<()> {
    if std::env::var("TARGET")?.ends_with("-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    Ok(())
}

/// A folder's tables in the order of their names, or else the file itself.
fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let file = entry?.path();
        if file.is_dir() || file.extension() == Some("toml".as_ref()) {
            files.push(file);
        }
    }
    files.sort();
    Ok(files)
}

fn entries_of(file: &Path) -> Result<String> {
    let document: DocumentMut = fs::read_to_string(file)?.parse()?;
    let entries = document.get("entry").and_then(|it| it.as_array_of_tables());
    let entries = entries.ok_or("there is no [[entry]]")?;
    entries.iter().map(struct_of).collect()
}

fn struct_of(entry: &Table) -> Result<String> {
    let mut rust = String::from("#[allow(clippy::needless_update)]\nEntry {\n");
    for (key, item) in entry {
        let value = item.as_value().ok_or(format!("{key} is no plain value"))?;
        if TEST_KEYS.contains(&key) {
            rust += "    #[cfg(test)]\n";
        }
        rust += &format!("    {key}: {},\n", expression_of(key, value)?);
    }
    Ok(rust + "    ..Entry::BLANK\n},\n")
}

fn expression_of(key: &str, value: &Value) -> Result<String> {
    Ok(match value {
        Value::Array(items) => {
            let items = items.iter().map(|item| expression_of(key, item));
            format!("&[{}]", items.collect::<Result<Vec<_>>>()?.join(", "))
        }
        Value::String(text) if PATTERN_KEYS.contains(&key) => pattern_of(text.value())?,
        Value::String(text) if ENUM_KEYS.contains(&key) => {
            format!("{}::{}", camel_case(key), camel_case(text.value()))
        }
        Value::String(text) => format!("{:?}", text.value()),
        Value::Integer(number) => number.value().to_string(),
        Value::Boolean(flag) => flag.value().to_string(),
        other => return Err(format!("{key} cannot be a {}", other.type_name()).into()),
    })
}

fn camel_case(words: &str) -> String {
    let capitalised = |word: &str| {
        let (first, rest) = word.split_at_checked(1).unwrap_or_default();
        first.to_ascii_uppercase() + rest
    };
    words.split(['_', '-']).map(capitalised).collect()
}

fn pattern_of(regex: &str) -> Result<String> {
    let mut parser = regex_syntax::ParserBuilder::new();
    let parsed = parser.unicode(false).utf8(false).build().parse(regex)?;
    let clues = clues_of(&parsed).unwrap_or_default();
    Ok(format!("Pattern {{ regex: {regex:?}, clues: &{clues:?} }}"))
}

/// Pieces of text in lower case, one of which is in every match. With them, a run compiles only the
/// few patterns that stand a chance.
fn clues_of(pattern: &Hir) -> Option<Vec<String>> {
    match pattern.kind() {
        HirKind::Literal(literal) => {
            let text = std::str::from_utf8(&literal.0).ok()?;
            Some(vec![text.to_ascii_lowercase()])
        }
        HirKind::Capture(group) => clues_of(&group.sub),
        HirKind::Repetition(repeated) if repeated.min > 0 => clues_of(&repeated.sub),
        // Any one part will do, and longer clues are rarer.
        HirKind::Concat(parts) => {
            let shortest = |clues: &Vec<String>| clues.iter().map(String::len).min();
            parts.iter().filter_map(clues_of).max_by_key(shortest)
        }
        HirKind::Alternation(branches) => {
            let clues: Option<Vec<_>> = branches.iter().map(clues_of).collect();
            Some(clues?.concat())
        }
        _ => None,
    }
}
