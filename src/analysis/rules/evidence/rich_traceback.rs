//! Reads the boxes in which the Python package `rich` draws a traceback. The Python SDK logs through
//! it wherever it is installed, in a column so narrow that a path takes several lines.

use lazy_regex::regex;

/// A frame's heading that is longer than this is taken for something else.
const LONGEST_HEADING: usize = 2000;

/// The lines, with each such box written as Python itself writes a traceback.
pub fn as_plain(lines: &[&str]) -> Vec<String> {
    let mut plain = Vec::new();
    // The start of the frame's heading that is being read, while inside a box.
    let mut heading: Option<String> = None;
    // The indentation of the last box, which its exception has too.
    let mut margin = "";
    let mut lines = lines.iter().copied().peekable();
    while let Some(line) = lines.next() {
        if let Some(top) = regex!(r"^(\s*)[╭┌+][─-]+ Traceback \(most").captures(line) {
            plain.push("Traceback (most recent call last):".to_owned());
            heading = Some(String::new());
            margin = &line[..top[1].len()];
        } else if let Some(so_far) = &mut heading {
            if let Some(row) = regex!(r"^\s*[│|] (.*) [│|]\s*$").captures(line) {
                plain.extend(add_row(so_far, &row[1]));
                continue;
            }
            // Under the bottom of the box, the exception is broken over rows as well.
            heading = None;
            let is_of_it = |row: &&str| {
                !margin.is_empty() && row.starts_with(margin) && !row.trim().is_empty()
            };
            let rows: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_of_it))
                .map(str::trim)
                .collect();
            plain.push(rows.join(" "));
        } else {
            plain.push(line.to_owned());
        }
    }
    plain
}

/// Takes in a row of a box, and returns the frame whose heading it completes.
fn add_row(heading: &mut String, row: &str) -> Option<String> {
    let is_source = row.starts_with([' ', '❱', '>', '╭', '│', '╰']);
    if row.is_empty() || is_source || heading.len() > LONGEST_HEADING {
        heading.clear();
        return None;
    }
    heading.push_str(row.trim_end());
    // A row that is not full was broken at a space.
    if row.ends_with(' ') {
        heading.push(' ');
    }
    let found = regex!(r"^(.+):(\d+) ?in ?(\S+) ?$").captures(heading)?;
    let frame = format!(
        "  File \"{}\", line {}, in {}",
        &found[1], &found[2], &found[3]
    );
    heading.clear();
    Some(frame)
}

#[cfg(test)]
mod tests {
    use crate::analysis::rules::exception_in;

    #[test]
    fn a_path_that_is_broken_over_rows_is_joined() {
        let log = "\
   ERROR    no luck                    shop.py:20
            ╭─ Traceback (most re─╮
            │ /srv/shop.py:18 in  │
            │ weigh               │
            │                     │
            │ ❱ 18 │   tare()     │
            │                     │
            │ /srv/a/very/long/fo │
            │ lder/scales.py:123  │
            │ in tare             │
            ╰─────────────────────╯
            KeyError: 'unit'
   INFO     next";
        let exception = exception_in(log.lines()).unwrap();
        let expected = "KeyError: 'unit', at /srv/a/very/long/folder/scales.py:123";
        assert_eq!(exception.describe(), expected);
    }
}
