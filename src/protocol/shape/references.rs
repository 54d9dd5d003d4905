//! Finds what a `$ref` points to within its own JSON Schema. Nothing is fetched.

use std::cell::OnceCell;

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use url::Url;

use super::Strings;
use crate::protocol::json::Node;

/// The references of a schema with more keys and values than this are not followed, since each is a
/// search.
const LARGEST_SEARCHED: usize = 50_000;
/// Stands in for the address of a schema, which a relative `$id` is relative to.
const UNKNOWN_BASE: &str = "https://schema.invalid/unknown/folder/";
/// The keywords that give a schema an address. The second is that of draft 4.
const ID_KEYWORDS: [&str; 2] = ["$id", "id"];

/// Where a reference leads.
pub enum Target<'a> {
    /// To this part of the schema.
    Found(Node<'a>),
    /// Into the schema, but to no part of it.
    Missing,
    /// To another document, or to a part whose name may be masked.
    Unknown,
}

/// The places in one schema that its references can name.
pub struct References<'a> {
    root: Node<'a>,
    id_keyword: &'static str,
    strings: Strings,
    /// Made at the first need, since few schemas have any.
    anchors: OnceCell<Anchors<'a>>,
    /// The address that the root's `$id` gives it, also made at the first need.
    address: OnceCell<Option<Url>>,
}

impl<'a> References<'a> {
    /// `None` if the references of `root` cannot be followed. `id_keyword` is what its dialect
    /// calls `$id`.
    pub fn of(root: Node<'a>, id_keyword: &'static str, strings: Strings) -> Option<Self> {
        if root.extent() > LARGEST_SEARCHED || root.descendants().skip(1).any(changes_base) {
            return None;
        }
        Some(Self {
            root,
            id_keyword,
            strings,
            anchors: OnceCell::new(),
            address: OnceCell::new(),
        })
    }

    /// Where the text of a `$ref` leads.
    pub fn target(&self, reference: &str) -> Target<'a> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        if !document.is_empty() && !self.is_own_address(document) {
            return Target::Unknown;
        }
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        // Some writers do not encode a name that has a percent sign.
        if let Some(part) = self.part(&decoded).or_else(|| self.part(fragment)) {
            return Target::Found(part);
        }
        if self.anchors().has_masked_name && !fragment.starts_with('/') {
            return Target::Unknown;
        }
        Target::Missing
    }

    fn is_own_address(&self, document: &str) -> bool {
        let Some(own) = self.address.get_or_init(|| self.read_address()) else {
            return false;
        };
        own.join(document).is_ok_and(|named| named == *own)
    }

    fn read_address(&self) -> Option<Url> {
        let id = self.root.text_at(self.id_keyword)?;
        let mut address = Url::parse(UNKNOWN_BASE).ok()?.join(&id).ok()?;
        address.set_fragment(None);
        Some(address)
    }

    /// The part that a fragment names, as a JSON pointer or as an anchor.
    fn part(&self, fragment: &str) -> Option<Node<'a>> {
        if fragment.is_empty() {
            return Some(self.root);
        }
        if let Some(pointer) = fragment.strip_prefix('/')
            && let Some(part) = pointer.split('/').try_fold(self.root, Node::pointer_step)
        {
            return Some(part);
        }
        self.anchors().by_name.get(fragment).copied()
    }

    fn anchors(&self) -> &Anchors<'a> {
        self.anchors
            .get_or_init(|| Anchors::of(self.root, self.strings))
    }
}

/// Whether this has an `$id` that changes what the references under it are relative to. One that is
/// only a fragment does not.
fn changes_base(node: Node) -> bool {
    let mut ids = ID_KEYWORDS.iter().filter_map(|key| node.text_at(key));
    ids.any(|id| !id.starts_with('#'))
}

/// The parts of a schema that have a name of their own.
#[derive(Default)]
struct Anchors<'a> {
    by_name: FxHashMap<String, Node<'a>>,
    has_masked_name: bool,
}

impl<'a> Anchors<'a> {
    /// Takes the forms of all drafts, since validators are often lenient in this.
    fn of(root: Node<'a>, strings: Strings) -> Self {
        let mut anchors = Self::default();
        for node in root.descendants() {
            for keyword in ["$anchor", "$dynamicAnchor"] {
                if let Some(name) = node.text_at(keyword) {
                    anchors.add(&name, node, strings);
                }
            }
            // Up to draft 7, an anchor is the fragment of an `$id`.
            for keyword in ID_KEYWORDS {
                if let Some(id) = node.text_at(keyword)
                    && let Some((_, name)) = id.split_once('#')
                {
                    anchors.add(name, node, strings);
                }
            }
        }
        anchors
    }

    fn add(&mut self, name: &str, part: Node<'a>, strings: Strings) {
        self.has_masked_name |= strings.is_masked(name);
        self.by_name.entry(name.to_owned()).or_insert(part);
    }
}
