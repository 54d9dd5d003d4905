//! Reports a listing whose pages never come to an end.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "pagination-loop",
    severity: Severity::Error,
    role: Role::specific(Concern::Sequence),
    summary: "A listing repeats its pages and never ends.",
    explanation: "A client asks for the next page for as long as a result has a `nextCursor`, and \
        an empty string is a cursor too. A cursor may stay the same from page to page, so this is \
        an error only if the items come again with it, or if 100 pages in a row bring nothing new. \
        A listing that is left unfinished after 200 pages, with new items still coming, is only \
        noted.",
    fix: "Leave nextCursor out of the last page, and make each cursor lead further than the one \
        before.",
    spec: "2026-07-28/server/utilities/pagination",
};

/// After this many pages in a row with nothing new, fresh cursors are no sign of progress.
const STALE_PAGES: usize = 100;
/// A listing of this many pages is worth a note if it has no end.
const MANY_PAGES: usize = 200;

/// The listings that look endless, by their first request.
type Suspects = BTreeMap<CallId, Suspect>;

/// Follows each listing, and judges it at the end, since it may yet have a last page.
#[derive(Default)]
pub struct Detector {
    paging: Paging<History>,
    suspects: Suspects,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        self.paging.follow(session, message, |listing, page| {
            if let Some(node) = page.get("nextCursor")
                && let Some(cursor) = node.as_str()
            {
                if let Some(sign) = listing.state.add(page, &cursor) {
                    note_sign(&mut self.suspects, listing.first, sign, message.event, node);
                }
            } else {
                // The listing has ended after all.
                self.suspects.remove(&listing.first);
            }
        });
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for (&first, suspect) in &self.suspects {
            suspect.report(session, first, out);
        }
    }
}

/// Notes that the page `event` of a listing shows `sign`. Only its strongest sign is kept.
fn note_sign(suspects: &mut Suspects, first: CallId, sign: Sign, event: EventId, cursor: Node) {
    match suspects.get_mut(&first) {
        Some(suspect) if suspect.sign == sign => suspect.pages.push(event),
        Some(suspect) if suspect.sign > sign => {}
        _ => {
            suspects.insert(first, Suspect::new(sign, event, cursor));
        }
    }
}

/// Why a listing looks endless, the weakest reason first.
#[derive(Clone, Copy, PartialEq, PartialOrd, Hash)]
enum Sign {
    /// It has many pages.
    Long,
    /// Many pages in a row had new cursors and old items.
    NothingNew,
    /// A page had an old cursor and old items.
    Repeat,
}

/// What the pages of one listing have held.
#[derive(Default)]
struct History {
    cursors: FxHashSet<String>,
    /// The hash of each page's items.
    contents: FxHashSet<u64>,
    pages: usize,
    /// How many of the last pages repeated an earlier one.
    stale_pages: usize,
}

impl History {
    /// Takes in a page that is not the last, and says whether the listing now looks endless.
    fn add(&mut self, page: Node, next_cursor: &str) -> Option<Sign> {
        let is_new_cursor = self.cursors.insert(next_cursor.to_owned());
        let is_new_content = self.contents.insert(hash_items(page));
        self.pages += 1;
        if is_new_content {
            self.stale_pages = 0;
        } else {
            self.stale_pages += 1;
        }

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

/// A hash of the names of a page's items. Their other fields may carry a time, and so differ in
/// every answer.
fn hash_items(page: Node) -> u64 {
    // Each listing has its own key for its items, so every array in the result is taken.
    let items = page.members().flat_map(|(_, value)| value.items());
    let names: Vec<_> = items
        .map(|item| mcp::listed_name(item).unwrap_or(item.raw().into()))
        .collect();
    FxBuildHasher.hash_one(names)
}

/// A listing that looks endless.
struct Suspect {
    sign: Sign,
    /// The `nextCursor` of the first page that showed the sign.
    cursor: String,
    excerpt: Excerpt,
    /// Every page that showed it.
    pages: Vec<EventId>,
}

impl Suspect {
    fn new(sign: Sign, page: EventId, cursor: Node) -> Self {
        Self {
            sign,
            cursor: cursor.as_str().unwrap_or_default().into_owned(),
            excerpt: Excerpt::node(page, cursor, "asks for yet another page"),
            pages: vec![page],
        }
    }

    /// `first` is the request for the listing's first page.
    fn report(&self, session: &Session, first: CallId, out: &mut Findings) {
        let method = session.method(first);
        let lister = session.call(first).side.other();
        let added = out
            .add(&RULE, (method, self.sign), None, |finding| {
                self.describe(method, finding).by(lister)
            })
            .with(self.pages.iter().copied())
            .times(self.pages.len());
        // A real loop keeps the listing from ever ending, so it ranks above mere noise.
        if self.sign != Sign::Long {
            added.fatal();
        }
    }

    fn describe<'f>(&self, method: &str, finding: &'f mut Finding) -> &'f mut Finding {
        if self.sign == Sign::Long {
            finding
                .rated(Severity::Info)
                .note("New items kept coming, so the list may only be long.")
                .fix("If the list is not that long, leave nextCursor out of its last page.");
        }
        if self.cursor.is_empty() {
            finding.note("An empty string is a cursor like any other, not the end.");
        }
        finding
            .says(self.headline(method))
            .shows(self.excerpt.clone())
    }

    fn headline(&self, method: &str) -> String {
        match self.sign {
            Sign::Repeat => format!(
                "the pages of {method} never end: nextCursor {} has been given before, and so \
                 have the page's items",
                quote(&self.cursor)
            ),
            Sign::NothingNew => format!(
                "the pages of {method} never end: {STALE_PAGES} in a row had a nextCursor and \
                 nothing new"
            ),
            Sign::Long => {
                format!("the pages of {method} still had a nextCursor after {MANY_PAGES} of them")
            }
        }
    }
}
