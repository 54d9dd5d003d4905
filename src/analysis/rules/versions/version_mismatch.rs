use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "version-mismatch",
    severity: Severity::Error,
    summary: "The two sides agreed on no protocol version.",
    explanation: "The client names the version that it wants. A server that lacks it should offer another, and a \
        client that lacks that one leaves. Hosts report either as a closed connection.",
    fix: "Upgrade the side that is behind, so that both have a version in common.",
    spec: "2025-11-25/basic/lifecycle#version-negotiation",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let Some((attempt, answer)) = session
            .opening
            .attempts
            .iter()
            .rev()
            .find_map(|attempt| Some((attempt, attempt.answer.as_ref()?)))
        else {
            return;
        };
        if session.opening.recovered_from(attempt) || out.explanation(attempt.call).is_some() {
            return;
        }
        let (asked, theirs) = (&attempt.asked, text::clip(answer.versions.join(", "), 200));
        let is_unpublished = !answer.versions.is_empty()
            && answer
                .versions
                .iter()
                .all(|version| Revision::parse(version).is_none() && !mcp::is_modern(version));
        let fix = match answer.versions.iter().max() {
            _ if is_unpublished => format!(
                "{theirs} is not a version of MCP. Answer with the client's version if the server has it, and else with a published one such as 2025-11-25."
            ),
            Some(newest) if newest > asked => format!(
                "Have the server answer with the client's version, {asked}, or upgrade the client to one that speaks {newest}."
            ),
            _ if attempt.opener == Opener::Initialize && answer.refusal.is_some() => format!(
                "Upgrade the server's SDK to one that speaks {asked}, or have it answer initialize with a version that it has instead of refusing."
            ),
            _ => format!(
                "Upgrade the server to {asked}, or have the client use a version that the server has."
            ),
        };
        let headline = match attempt.refused() {
            Some((_, code, said)) => {
                let is_about_version = code == jsonrpc::UNSUPPORTED_VERSION || !answer.versions.is_empty() || (attempt.opener == Opener::Initialize && (regex!(r"(?i)protocol.?(version|revision)|(unsupported|incompatible|invalid|unknown) (\w+ )?(version|protocol)|version.* (mismatch|not supported)").is_match(said) || said.contains(asked.as_str())));
                // A probe that finds an older server has done its job: the client may start that server again.
                let found_older = attempt.opener == Opener::Probe
                    && !answer.versions.is_empty()
                    && !answer
                        .versions
                        .iter()
                        .any(|version| mcp::is_modern(version));
                if !is_about_version || found_older {
                    return;
                }
                let offer = if theirs.is_empty() {
                    format!("saying {}", quote(said))
                } else {
                    format!("since it has only {theirs}")
                };
                format!("the client asked for version {asked} and the server refused, {offer}")
            }
            None if attempt.opener == Opener::Initialize
                && attempt.agreed().is_some_and(|agreed| agreed != asked)
                && session
                    .call(attempt.call)
                    .abandoned
                    .is_none_or(|(_, gave_up)| gave_up > answer.event)
                && client_left(session, answer) =>
            {
                format!(
                    "the client asked for version {asked}, the server answered {theirs}, and the client left on seeing it"
                )
            }
            None => return,
        };
        out.add(&RULE, (), answer.event, |finding| {
            finding
                .by(if is_unpublished {
                    Party::Server
                } else {
                    Party::Both
                })
                .says(headline)
                .note("No version was agreed, so the session never began.")
                .fix(fix)
                .at_stage(Stage::Handshake)
        })
        .with([session.call(attempt.call).request])
        .breaks([attempt.call])
        .blocks();
    }
}

fn client_left(session: &Session, answer: &Answer) -> bool {
    let is_over = session.process.client_left().map_or(
        session.ended || session.now.saturating_sub(session.event(answer.event).t) >= 5 * SECOND,
        |left| left.event > answer.event,
    );
    let went_on = session.last_sent(Side::Client) > Some(answer.event)
        || session
            .opening
            .agreement(0)
            .is_some_and(|agreement| agreement.confirmed);
    is_over && !went_on && !session.process.server_left_first()
}
