//! Groups the differences of many calls by where in the answer they are, so that one field which
//! changes in every run does not hide the few that matter.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lazy_regex::regex;
use regex::Captures;

use super::Delta;
use super::stamps::differ_only_in_stamps;

/// The calls of one tool whose answers differ at one place.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// What was called, such as `tools/call lookup`.
    pub title: String,
    /// The place as `--ignore` takes it. A result that has a value both in its text and in its
    /// structured content has two paths to it.
    pub paths: Vec<String>,
    /// Whether these calls differ there only in the ids and times inside a text. Those that differ
    /// in more are another place.
    pub only_stamps: bool,
    /// The numbers that the calls were added under.
    pub calls: Vec<usize>,
}

/// Collects the places, call by call.
#[derive(Default)]
pub struct Places {
    calls_by_place: BTreeMap<(String, String, bool), Vec<usize>>,
}

impl Places {
    /// Takes in how the call with this number and title differs.
    pub fn add(&mut self, number: usize, title: &str, delta: &Delta) {
        for (path, only_stamps) in delta.paths() {
            let calls = self
                .calls_by_place
                .entry((title.to_owned(), path, only_stamps));
            calls.or_default().push(number);
        }
    }

    /// The places with the most calls first.
    pub fn list(&self) -> Vec<Place> {
        let mut places: Vec<Place> = Vec::new();
        let mut index_by_value = BTreeMap::new();
        for ((title, path, only_stamps), calls) in &self.calls_by_place {
            let value = (title, inside_result(path), only_stamps, calls);
            let index = *index_by_value.entry(value).or_insert(places.len());
            match places.get_mut(index) {
                Some(twin) => twin.paths.push(path.clone()),
                None => places.push(Place {
                    title: title.clone(),
                    paths: vec![path.clone()],
                    only_stamps: *only_stamps,
                    calls: calls.clone(),
                }),
            }
        }
        places.sort_by_key(|place| Reverse(place.calls.len()));
        places
    }
}

impl Delta {
    /// The paths of its changes, with `[*]` in place of an index, and for each whether only ids and
    /// times differ there.
    pub fn paths(&self) -> BTreeMap<String, bool> {
        let key_or_index = regex!(r#"\["(?:[^"\\]|\\.)*"\]|(\[\d+\])"#);
        let general = |found: &Captures| match found.get(1) {
            Some(_index) => "[*]".to_owned(),
            None => found[0].to_owned(),
        };
        let mut paths = BTreeMap::new();
        for change in &self.changes {
            let path = key_or_index.replace_all(&change.path, general).into_owned();
            let values = change.old.as_ref().zip(change.new.as_ref());
            let only_stamps = values.is_some_and(|(old, new)| differ_only_in_stamps(old, new));
            *paths.entry(path).or_insert(true) &= only_stamps;
        }
        paths
    }
}

/// A path without the start that says in which of a tool's two outputs it is.
pub fn inside_result(path: &str) -> &str {
    let output = regex!(r"^\$\.result\.(content\[\*\]\.text|structuredContent(\.result\b)?)");
    &path[output.find(path).map_or(0, |found| found.end())..]
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn answer(at: u32, price: u32) -> Value {
        let value = json!({"rows": [{"at": at}, {"at": at}], "a[1]": price});
        json!({"result": {"content": [{"text": value}], "structuredContent": value}})
    }

    #[test]
    fn a_field_is_one_place_in_all_rows_and_in_both_outputs() {
        let mut places = Places::default();
        for (number, price) in [5, 6, 5].into_iter().enumerate() {
            let delta = Delta::between(&answer(0, 5), &answer(1, price)).unwrap();
            places.add(number, "weigh", &delta);
        }
        let places = places.list();
        let noise = [
            "$.result.content[*].text.rows[*].at",
            "$.result.structuredContent.rows[*].at",
        ];
        assert_eq!(places.len(), 2);
        assert_eq!(places[0].paths, noise);
        assert_eq!(places[0].calls, [0, 1, 2]);
        assert_eq!(places[1].paths[1], r#"$.result.structuredContent["a[1]"]"#);
        assert_eq!(places[1].calls, [1]);
    }
}
