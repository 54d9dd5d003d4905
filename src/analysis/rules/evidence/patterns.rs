//! Compiles the patterns of a table's row. A row applies to a line that matches any one of them.

use regex::Regex;

/// One pattern that matches wherever one of these does. A flag such as `(?i)` holds only for the
/// pattern that sets it.
pub(super) fn any_of(patterns: &[&str]) -> String {
    let groups: Vec<String> = patterns
        .iter()
        .map(|pattern| format!("(?:{pattern})"))
        .collect();
    groups.join("|")
}

/// Pairs each row of a table with the expression that its patterns make.
pub(super) fn compile<Row>(
    rows: &'static [Row],
    patterns_of: fn(&Row) -> &'static [&'static str],
) -> Vec<(Regex, &'static Row)> {
    let regex_of = |row| Regex::new(&any_of(patterns_of(row))).expect("valid patterns");
    rows.iter().map(|row| (regex_of(row), row)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_holds_only_for_its_own_pattern() {
        let regex = Regex::new(&any_of(&["(?i)first", "second"])).unwrap();
        assert!(regex.is_match("FIRST"));
        assert!(regex.is_match("second"));
        assert!(!regex.is_match("SECOND"));
    }
}
