//! Looks for invisible characters in what a server lists, and in its instructions.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "hidden-text",
    severity: Severity::Warning,
    role: Role::specific(Concern::Content),
    summary: "A description holds characters that a person cannot see and a model reads.",
    explanation: "Unicode tag characters spell out text that no interface shows, and direction \
        overrides change what a reader sees. In a tool's description they can carry instructions \
        that the user never approved.",
    fix: "Remove the characters. If the server is not yours, do not use it until you know why they \
        are there.",
    spec: "2026-07-28/server/tools#security-considerations",
};

/// Unicode has a tag character for each one of ASCII, at this distance from it.
const TAG_OFFSET: u32 = 0xe0000;
/// The left-to-right and the right-to-left override.
const DIRECTION_OVERRIDES: [char; 2] = ['\u{202d}', '\u{202e}'];

/// Checks the results of the handshake and of listings.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(result) = message.envelope.result else {
            return;
        };
        // The stages up to `Listing` cover the handshake and the listings.
        if message.is_opaque || session.event(message.event).stage > Stage::Listing {
            return;
        }
        for mcp::Listing { method, key, .. } in mcp::LISTINGS {
            if method == message.method
                && let Some(list) = result.get(key)
            {
                for item in list.items() {
                    check(message, item, Place::Listing, out);
                }
            }
        }
        if let Some(instructions) = result.get("instructions") {
            check(message, instructions, Place::Instructions, out);
        }
    }
}

/// Where in a result a text is.
#[derive(Clone, Copy)]
enum Place {
    Listing,
    Instructions,
}

impl Place {
    /// What a finding calls `item`, which is in this place of `message`.
    fn describe(self, message: &Message, item: Node) -> String {
        if let Self::Instructions = self {
            return "the server's instructions".to_owned();
        }
        match item.text_at("name").or_else(|| mcp::listed_name(item)) {
            Some(name) => format!("the definition of {}", quote(&*name)),
            None => format!("an item of {} that has no name", message.method),
        }
    }
}

/// Reports the first text in `item` that hides something.
fn check(message: &Message, item: Node, place: Place, out: &mut Findings) {
    for node in item.descendants() {
        if may_hide_text(node)
            && let Some(text) = node.as_str()
            && let Some(hidden) = Hidden::find(&text)
        {
            report(message, &place.describe(message, item), node, &hidden, out);
            return;
        }
    }
}

/// A quick test that spares decoding plain ASCII.
fn may_hide_text(node: Node) -> bool {
    let is_leaf = node.extent() == 1;
    is_leaf && (!node.raw().is_ascii() || node.raw().contains("\\u"))
}

fn report(message: &Message, owner: &str, at: Node, hidden: &Hidden, out: &mut Findings) {
    out.add(&RULE, owner, message.event, |finding| {
        let effect = hidden.describe();
        finding
            .says(format!("invisible characters in {owner} {effect}"))
            .note("A person who reviews it cannot see them, and a model reads them.")
            .shows(Excerpt::node(message.event, at, "in this text"))
    });
}

/// The invisible characters of a text.
enum Hidden {
    /// Tag characters, which spell this.
    Tags(String),
    DirectionOverride,
    /// Several characters with no width in a row.
    Run,
}

impl Hidden {
    fn find(text: &str) -> Option<Self> {
        // A black flag followed by a short region code is an emoji, such as Scotland's.
        let flag_emoji = regex!(r"\x{1f3f4}[\x{e0030}-\x{e007a}]{2,7}\x{e007f}");
        let text = flag_emoji.replace_all(text, "");
        let spelled: String = text.chars().filter_map(ascii_of_tag).collect();
        if !spelled.is_empty() {
            Some(Self::Tags(spelled))
        } else if text.contains(DIRECTION_OVERRIDES) {
            Some(Self::DirectionOverride)
        } else if has_invisible_run(&text) {
            Some(Self::Run)
        } else {
            None
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Tags(spelled) => format!("spell {}", quote(spelled)),
            Self::DirectionOverride => "override the direction of its text".to_owned(),
            Self::Run => "form a run that can encode a message".to_owned(),
        }
    }
}

/// The ASCII character that `tag` stands for, if it is a tag character.
fn ascii_of_tag(tag: char) -> Option<char> {
    let code = u32::from(tag).checked_sub(TAG_OFFSET)?;
    char::from_u32(code).filter(char::is_ascii)
}

fn has_invisible_run(text: &str) -> bool {
    let run = regex!(
        r"(?x)
          (?: [\x{200b}-\x{200d}]    # zero-width space, non-joiner and joiner
            | [\x{2060}-\x{2064}]    # word joiner and invisible operators
            | \x{feff}               # zero-width no-break space
            | [\x{fe00}-\x{fe0f}]    # variation selectors
            | [\x{e0100}-\x{e01ef}]  # further variation selectors
          ){4}
        "
    );
    run.is_match(text)
}
