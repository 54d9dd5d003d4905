use crate::analysis::rules::prelude::*;
use crate::protocol::json::Json;

pub static RULE: Rule = Rule {
    id: "stray-json",
    severity: Severity::Error,
    summary: "A line is JSON, but not a JSON-RPC message.",
    explanation: "Structured loggers write one JSON object a line, and most write it to stdout unless told otherwise. \
        The line parses, so the peer gets further before it rejects it, and the error that it reports is \
        about missing fields.",
    fix: "Send the logger's output to stderr.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        if stray.kind != StrayKind::Json || miscased_key(stray).is_some() {
            return;
        }
        let (side, origin) = (
            stray.side,
            stray.origins.first().map_or(&[][..], |(_, origin)| origin),
        );
        out.add(&RULE, (side, advice::own_place(origin)), stray.event, |finding| {
            let json = Json::parse(String::from_utf8_lossy(stray.bytes));
            let has = |key| json.as_ref().and_then(|json| json.root().get(key));
            let said = ["msg", "message", "event", "Message", "@m"].into_iter().find_map(|key| has(key)?.as_str());
            let is_pino = has("level").is_some_and(|level| level.kind() == Type::Number) && has("time").is_some();
            let what = said.map_or_else(
                || format!("JSON that is no message, {},", text::clip(stray.bytes.trim_ascii(), 160)),
                |said| format!("a JSON log line, {},", quote(&*said)),
            );
            finding
                .says(format!("the {side} wrote {what} to {}", output_of(side)))
                .shows(Excerpt::line(stray.event, stray.bytes, "JSON, but not JSON-RPC"))
                .advise_on_stray(
                    session,
                    side,
                    origin,
                    is_pino.then_some("This looks like pino. Send its output to stderr: pino(pino.destination(2))."),
                )
                .note_noise(session, side)
        });
    }
}
