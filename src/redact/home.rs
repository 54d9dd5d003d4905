//! Takes the user's name out of paths. `/home/ada/shop` becomes `/home/***/shop`, which is as long
//! and still a path, so that the rules judge it as before.

use std::fmt::Write;

use regex::bytes::{Regex, RegexBuilder};

/// A slash of either kind, as it stands, in JSON of any depth, or in a URL.
const SEPARATOR: &str = r"(?:\\*/|\\+|%2F|%5C)";

/// One home folder, in all the ways in which it may be written.
pub struct Home {
    /// Its first group is the folder's own name.
    pattern: Regex,
    /// Whether it lies directly under the root, so that any other path may end as it does.
    is_short: bool,
}

impl Home {
    /// `None` for the root, which gives nothing away.
    pub fn at(path: &str) -> Option<Self> {
        // A drive's letter is written in too many ways, and is not needed to tell the folder.
        let names = path.split(['/', '\\']);
        let names = names.filter(|name| !name.is_empty() && !name.ends_with(':'));
        let mut names: Vec<String> = names.map(spellings).collect();
        let own_name = names.pop()?;
        let parents: String = names.iter().map(|it| format!("{SEPARATOR}{it}")).collect();
        let pattern = RegexBuilder::new(&format!("{parents}{SEPARATOR}({own_name})"))
            .case_insensitive(true)
            .build();
        Some(Self {
            pattern: pattern.ok()?,
            is_short: names.is_empty(),
        })
    }

    /// Masks the folder's name wherever its path stands in `text`.
    pub fn mask(&self, text: &mut [u8]) {
        let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
        let mut names = Vec::new();
        for found in self.pattern.captures_iter(text) {
            let (Some(path), Some(name)) = (found.get(0), found.get(1)) else {
                continue;
            };
            let before = &text[..path.start()];
            let is_inside_path = before.last().is_some_and(is_in_name) && !before.ends_with(b"\\n");
            let goes_on = text.get(name.end()).is_some_and(is_in_name);
            if !(goes_on || self.is_short && is_inside_path) {
                names.push(name.range());
            }
        }
        for name in names {
            text[name].fill(b'*');
        }
    }

    /// The same for a string.
    pub fn masked(&self, text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        self.mask(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// A pattern for a name as it stands, with JSON's escapes, or with those of a URL.
fn spellings(name: &str) -> String {
    let mut pattern = String::new();
    for c in name.chars() {
        _ = write!(pattern, "(?:{}|", regex::escape(&c.to_string()));
        for unit in c.encode_utf16(&mut [0; 2]) {
            _ = write!(pattern, r"\\+u{unit:04x}");
        }
        pattern.push('|');
        for byte in c.to_string().bytes() {
            _ = write!(pattern, "%{byte:02x}");
        }
        pattern.push(')');
    }
    pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(home: &str, text: &str) -> String {
        Home::at(home).unwrap().masked(text)
    }

    #[test]
    fn the_name_goes_in_every_spelling_and_the_length_stays() {
        assert_eq!(
            masked("/home/ada", r"/home/ada/a \/home\/ada /home/adam ada"),
            r"/home/***/a \/home\/*** /home/adam ada"
        );
        assert_eq!(
            masked(
                r"C:\Users\Zoë B",
                r"c:\\users\\Zo\u00eb B\\a file:///C:/Users/Zo%C3%AB%20B/a"
            ),
            r"c:\\users\\**********\\a file:///C:/Users/************/a"
        );
    }

    #[test]
    fn a_home_under_the_root_is_not_found_inside_other_paths() {
        assert_eq!(masked("/root", "/root/a /srv/root"), "/****/a /srv/root");
        assert!(Home::at("/").is_none());
    }
}
