use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "hidden-text",
    severity: Severity::Warning,
    summary: "A description holds characters that a person cannot see and a model reads.",
    explanation: "Unicode tag characters spell out text that no interface shows, and direction overrides change what a \
        reader sees. In a tool's description they can carry instructions that the user never approved.",
    fix: "Remove the characters. If the server is not yours, do not use it until you know why they are there.",
    spec: "2026-07-28/server/tools#security-considerations",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let Some(result) = message
            .envelope
            .result
            .filter(|_| session.event(message.event).stage <= Stage::Listing && !message.is_opaque)
        else {
            return;
        };
        let items = mcp::LISTINGS
            .iter()
            .filter(|(method, ..)| *method == message.method)
            .filter_map(|(.., key)| result.get(key))
            .flat_map(Node::items);
        for item in items.chain(result.get("instructions")) {
            let suspect = item
                .descendants()
                .filter(|node| !node.raw().is_ascii() || node.raw().contains("\\u"));
            let Some((at, hidden)) = suspect
                .filter(|node| node.extent() == 1)
                .find_map(|node| Some((node, hidden_in(&node.as_str()?)?)))
            else {
                continue;
            };
            let name = item.text_at("name");
            out.add(&RULE, &name, message.event, |finding| {
                let owner = name
                    .as_ref()
                    .map_or("the server's instructions".to_owned(), |name| {
                        format!("the definition of {}", quote(&**name))
                    });
                finding
                    .says(format!("invisible characters in {owner} {hidden}"))
                    .note("A person who reviews it cannot see them, and a model reads them.")
                    .shows(Excerpt::node(message.event, at, "in this text"))
            });
        }
    }
}

/// What the invisible characters of a text do, if it has any.
fn hidden_in(text: &str) -> Option<String> {
    // A black flag followed by a short region code is an emoji, such as Scotland's.
    let text = regex!(r"\x{1f3f4}[\x{e0030}-\x{e007a}]{2,7}\x{e007f}").replace_all(text, "");
    let spelled: String = text
        .chars()
        .filter_map(|c| {
            u8::try_from(u32::from(c).checked_sub(0xe0000)?)
                .ok()
                .filter(u8::is_ascii)
        })
        .map(char::from)
        .collect();
    if !spelled.is_empty() {
        return Some(format!("spell {}", quote(spelled)));
    }
    if text.contains(['\u{202d}', '\u{202e}']) {
        return Some("override the direction of its text".to_owned());
    }
    regex!(r"[\x{200b}-\x{200d}\x{2060}-\x{2064}\x{feff}\x{fe00}-\x{fe0f}\x{e0100}-\x{e01ef}]{4}")
        .is_match(&text)
        .then(|| "form a run that can encode a message".to_owned())
}
