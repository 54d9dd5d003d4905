//! The calls that the person has saved, in calls.json in Tapline's home.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Item;
use crate::base::files;
use crate::protocol::draft::Draft;

const FILE: &str = "calls.json";

/// The contents of the file. What only a later version knows is written back as it was.
#[derive(Default, Serialize, Deserialize)]
struct Contents {
    #[serde(default)]
    calls: Vec<SavedCall>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// Arguments under a title.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedCall {
    /// What the server calls itself.
    server: String,
    /// The key of the list that the item is in, such as `tools`.
    list: String,
    /// The item's name, URI or template.
    name: String,
    /// What the person calls it.
    pub title: String,
    /// JSON inside a string, where no program that rewrites the file can round a number.
    pub arguments: String,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl SavedCall {
    fn is_of(&self, server: &str, item: &Item) -> bool {
        self.server == server && self.list == item.category.listing().key && self.name == item.name
    }
}

/// The file, as it was last read or written.
pub struct SavedCalls {
    home: PathBuf,
    calls: Vec<SavedCall>,
    /// Why the file could not be read. It is then left alone.
    pub problem: Option<anyhow::Error>,
}

impl SavedCalls {
    /// Those in `home`, which need not have any.
    pub fn load(home: &Path) -> Self {
        let path = home.join(FILE);
        let mut saved = Self {
            home: home.to_owned(),
            calls: Vec::new(),
            problem: None,
        };
        if path.exists() {
            match files::read_json::<Contents>(&path) {
                Ok(contents) => saved.calls = contents.calls,
                Err(error) => saved.problem = Some(error),
            }
        }
        saved
    }

    /// Those of one server's item, in the order in which they were saved.
    pub fn of(&self, server: &str, item: &Item) -> Vec<SavedCall> {
        let calls = self.calls.iter().filter(|call| call.is_of(server, item));
        calls.cloned().collect()
    }

    /// Saves a call, in place of the item's one with the same title.
    pub fn save(
        &mut self,
        server: &str,
        item: &Item,
        title: &str,
        arguments: &Draft,
    ) -> Result<()> {
        self.change(|calls| {
            let mut all = calls.iter_mut();
            match all.find(|call| call.is_of(server, item) && call.title == title) {
                Some(known) => known.arguments = arguments.to_string(),
                None => calls.push(SavedCall {
                    server: server.to_owned(),
                    list: item.category.listing().key.to_owned(),
                    name: item.name.clone(),
                    title: title.to_owned(),
                    arguments: arguments.to_string(),
                    unknown: Map::new(),
                }),
            }
        })
    }

    /// Deletes the item's call with this title.
    pub fn delete(&mut self, server: &str, item: &Item, title: &str) -> Result<()> {
        self.change(|calls| calls.retain(|call| !call.is_of(server, item) || call.title != title))
    }

    /// Changes the file as it is now, so that what another window has saved stays.
    fn change(&mut self, change: impl Fn(&mut Vec<SavedCall>)) -> Result<()> {
        let path = self.home.join(FILE);
        files::update_json(&path, "nothing was changed: ", |contents: &mut Contents| {
            change(&mut contents.calls);
            Ok(())
        })?;
        *self = Self::load(&self.home);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::analysis::query::catalog::Category;

    /// A file as the first release with saved calls wrote it, with fields of a later one.
    const STORED: &str = r#"{"later": 1, "calls": [{"server": "shop", "list": "tools",
        "name": "order", "title": "big", "arguments": "{\"n\":12345678901234567890123}",
        "colour": "red"}]}"#;

    fn order() -> Item {
        Item {
            category: Category::Tools,
            name: "order".to_owned(),
        }
    }

    #[test]
    fn a_stored_file_opens_whole_and_keeps_what_others_wrote() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join(FILE);
        let mut saved = SavedCalls::load(home.path());
        fs::write(&path, format!("\u{feff}{STORED}")).unwrap();
        let empty = Draft::default();
        saved.save("shop", &order(), "small", &empty).unwrap();

        let calls = SavedCalls::load(home.path()).of("shop", &order());
        assert_eq!(calls[0].arguments, r#"{"n":12345678901234567890123}"#);
        assert_eq!(calls[1].title, "small");
        assert!(saved.of("other", &order()).is_empty());
        let written: Value = files::read_json(&path).unwrap();
        assert_eq!(written["later"], 1);
        assert_eq!(written["calls"][0]["colour"], "red");
    }

    #[test]
    fn a_file_that_cannot_be_read_is_left_alone() {
        let home = tempfile::tempdir().unwrap();
        let path = home.path().join(FILE);
        fs::write(&path, &STORED[..40]).unwrap();
        let mut saved = SavedCalls::load(home.path());
        assert!(saved.problem.is_some());
        assert!(saved.delete("shop", &order(), "big").is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), STORED[..40]);
    }
}
