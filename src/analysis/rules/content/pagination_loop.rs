use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "pagination-loop",
    severity: Severity::Error,
    summary: "A listing repeats its pages and never ends.",
    explanation: "A client asks for the next page for as long as a result has a `nextCursor`, and an empty string is a \
        cursor too. A cursor may stay the same from page to page, so this is an error only if the items come again \
        with it, or if 100 pages in a row bring nothing new. A listing that is left unfinished after 200 pages, with \
        new items still coming, is only noted.",
    fix: "Leave nextCursor out of the last page, and make each cursor lead further than the one before.",
    spec: "2026-07-28/server/utilities/pagination",
};

/// After this many pages in a row with nothing new, fresh cursors are no sign of progress.
const STALE_PAGES: usize = 100;
/// A listing of this many pages is worth a note if it has no end.
const MANY_PAGES: usize = 200;

#[derive(Default)]
pub struct Detector {
    paging: Paging<Trail>,
    /// The listings that look endless, by their first request. One that ends after all is taken out again.
    suspects: BTreeMap<CallId, Suspect>,
}

/// What the pages of one listing have held.
#[derive(Default)]
struct Trail {
    cursors: FxHashSet<String>,
    contents: FxHashSet<u64>,
    pages: usize,
    /// How many of the last pages repeated an earlier one.
    stale_pages: usize,
}

struct Suspect {
    sign: Sign,
    cursor: String,
    excerpt: Excerpt,
    pages: Vec<EventId>,
}

/// Why a listing looks endless, the weakest reason first.
#[derive(Clone, Copy, PartialEq, PartialOrd, Hash)]
enum Sign {
    Long,
    NothingNew,
    Repeat,
}

impl Trail {
    /// Takes in a page that is not the last.
    fn add(&mut self, result: Node, next: &str) -> Option<Sign> {
        let is_new_cursor = self.cursors.insert(next.to_owned());
        let is_new_content = self.contents.insert(content_of(result));
        self.pages += 1;
        self.stale_pages = if is_new_content {
            0
        } else {
            self.stale_pages + 1
        };
        if !is_new_cursor && !is_new_content {
            Some(Sign::Repeat)
        } else if self.stale_pages >= STALE_PAGES {
            Some(Sign::NothingNew)
        } else if self.pages >= MANY_PAGES {
            Some(Sign::Long)
        } else {
            None
        }
    }
}

/// A hash of which items a page holds. Their other fields may carry a time, and so differ in every answer.
fn content_of(result: Node) -> u64 {
    let items = result.members().flat_map(|(_, value)| value.items());
    let names: Vec<_> = items
        .map(|item| mcp::listed_name(item).unwrap_or(item.raw().into()))
        .collect();
    FxBuildHasher.hash_one(names)
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        self.paging.follow(session, message, |listing, result| {
            let next = result
                .get("nextCursor")
                .and_then(|node| Some((node, node.as_str()?)));
            let Some((node, cursor)) = next else {
                self.suspects.remove(&listing.first);
                return;
            };
            let Some(sign) = listing.state.add(result, &cursor) else {
                return;
            };
            match self.suspects.get_mut(&listing.first) {
                Some(suspect) if suspect.sign == sign => suspect.pages.push(message.event),
                Some(suspect) if suspect.sign > sign => {}
                _ => {
                    let excerpt = Excerpt::node(message.event, node, "asks for yet another page");
                    let suspect = Suspect {
                        sign,
                        cursor: cursor.into_owned(),
                        excerpt,
                        pages: vec![message.event],
                    };
                    self.suspects.insert(listing.first, suspect);
                }
            }
        });
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (&first, suspect) in &self.suspects {
            report(session, first, suspect, out);
        }
    }
}

fn report(session: &Session, first: CallId, suspect: &Suspect, out: &mut Findings) {
    let method = session.method(first);
    let added = out.add(&RULE, (method, suspect.sign), None, |finding| {
        finding.by(session.call(first).side.other()).shows(suspect.excerpt.clone());
        match suspect.sign {
            Sign::Repeat => finding.says(format!(
                "the pages of {method} never end: nextCursor {} has been given before, and so have the page's items",
                quote(&suspect.cursor)
            )),
            Sign::NothingNew => finding.says(format!(
                "the pages of {method} never end: {STALE_PAGES} in a row had a nextCursor and nothing new"
            )),
            Sign::Long => finding
                .rated(Severity::Info)
                .says(format!("the pages of {method} still had a nextCursor after {MANY_PAGES} of them"))
                .note("New items kept coming, so the list may only be long.")
                .fix("If the list is not that long, leave nextCursor out of its last page."),
        };
        if suspect.cursor.is_empty() {
            finding.note("An empty string is a cursor like any other, not the end.");
        }
        finding
    });
    let added = added
        .with(suspect.pages.iter().copied())
        .times(suspect.pages.len());
    if suspect.sign != Sign::Long {
        added.fatal();
    }
}
