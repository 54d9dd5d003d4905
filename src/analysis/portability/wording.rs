//! Puts a breach of a host's limit into words.

use super::{Breach, Spot};
use crate::analysis::session::Session;
use crate::base::table;
use crate::base::text::{self, quote};
use crate::hosts::{Effect, Problem};

/// The most bytes of a path into a schema that are shown.
const PATH_SHOWN: usize = 300;
/// The most bytes of a value or a prefix that are shown.
const VALUE_SHOWN: usize = 80;

pub(super) static PROBLEMS: &[Entry] = table!("problems");

/// The words for one problem.
pub(super) struct Entry {
    pub problem: Problem,
    title: &'static str,
    /// What the tool or the server does, with placeholders for the facts.
    phrase: &'static str,
    fix: &'static str,
    #[cfg(test)]
    pub example: &'static str,
    #[cfg(test)]
    pub near_miss: &'static str,
}

impl Entry {
    const BLANK: Self = Self {
        problem: Problem::Keyword,
        title: "",
        phrase: "",
        fix: "",
        #[cfg(test)]
        example: "",
        #[cfg(test)]
        near_miss: "",
    };

    fn of(problem: Problem) -> &'static Self {
        let entry = PROBLEMS.iter().find(|entry| entry.problem == problem);
        entry.unwrap_or(&Self::BLANK)
    }
}

/// A few words for a problem, as a column's heading.
pub fn title_of(problem: Problem) -> &'static str {
    Entry::of(problem).title
}

/// What to change in the server.
pub fn fix_of(breach: &Breach) -> String {
    let fix = Entry::of(breach.limit.problem).fix;
    let title = breach.profile.title;
    match breach.limit.setting {
        "" => fix.to_owned(),
        setting => format!("{fix} Or raise {setting} in {title}."),
    }
}

/// One or two words for what a host does, as a cell of the matrix.
pub fn word_of(breach: &Breach) -> String {
    let word = match breach.limit.effect {
        Effect::Adapts => "adapts",
        Effect::Cuts => "cuts",
        Effect::FailsCall => "call fails",
        Effect::LosesTool => "tool lost",
        Effect::FailsRequests => "chat fails",
        Effect::LosesServer => "all lost",
    };
    let doubt = if breach.limit.is_unsure { "?" } else { "" };
    format!("{word}{doubt}")
}

impl Breach<'_> {
    /// What the host does, such as "Gemini CLI loses all 14 tools".
    pub fn outcome(&self, tool_count: usize) -> String {
        let is_of_tool = self.spots[0].tool.is_some();
        let (verb, rest) = match self.limit.effect {
            Effect::Adapts => ("adapt", " to that, and it works".to_owned()),
            Effect::Cuts => ("give", " the model only a part of it".to_owned()),
            Effect::FailsCall => ("fail", " the call".to_owned()),
            Effect::LosesTool if is_of_tool => ("leave", " that tool out".to_owned()),
            Effect::LosesTool => ("leave", " some of the tools out".to_owned()),
            Effect::FailsRequests => (
                "fail",
                " every request to the model that carries it".to_owned(),
            ),
            Effect::LosesServer if tool_count > 1 => ("lose", format!(" all {tool_count} tools")),
            Effect::LosesServer => ("lose", " the whole server".to_owned()),
        };
        let title = self.profile.title;
        if self.limit.is_unsure {
            format!("{title} may {verb}{rest}")
        } else {
            format!("{title} {verb}s{rest}")
        }
    }

    /// What is at one of its spots, such as `the tool "a" has no inputSchema`.
    pub fn describe(&self, session: &Session, spot: &Spot) -> String {
        let phrase = Entry::of(self.limit.problem).phrase;
        let placeholder = lazy_regex::regex!(r"\{([a-z]+)\}");
        let filled = placeholder.replace_all(phrase, |found: &regex::Captures| {
            self.value_of(&found[1], session, spot).unwrap_or_default()
        });
        match spot.tool {
            Some(tool) => format!("the tool {} {filled}", quote(tool)),
            None => format!("the server {filled}"),
        }
    }

    /// Both of those as sentences, with what the user sees.
    pub fn message(&self, session: &Session, tool_count: usize) -> String {
        let what = self.describe(session, &self.spots[0]);
        let message = format!(
            "T{}. {}. {}",
            &what[1..],
            self.outcome(tool_count),
            self.limit.sees
        );
        message.trim_end().to_owned()
    }

    fn value_of(&self, placeholder: &str, session: &Session, spot: &Spot) -> Option<String> {
        Some(match placeholder {
            "measure" => text::grouped(spot.measure),
            "most" => text::grouped(self.limit.most),
            "allowed" => self.limit.list.concat(),
            "value" => text::clip(spot.part?.1.raw(), VALUE_SHOWN),
            "path" => {
                let (tool, part) = spot.part?;
                let path = tool.definition.root().path_to(part.span().start);
                text::clip(path.trim_start_matches('.'), PATH_SHOWN)
            }
            "prefix" => {
                let prefix = self.profile.name_of_tool(&session.server_name(), "");
                let shown = text::clip(&prefix, VALUE_SHOWN);
                (!prefix.is_empty()).then(|| format!(" with the prefix {shown}"))?
            }
            _ => return None,
        })
    }
}
