//! Recognises a session that never began because the sides have no version in common.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "version-mismatch",
    severity: Severity::Error,
    role: Role::fallback(Concern::Negotiation),
    summary: "The two sides agreed on no protocol version.",
    explanation: "The client names the version that it wants. A server that lacks it should offer \
        another, and a client that lacks that one leaves. Hosts report either as a closed \
        connection.",
    fix: "Upgrade the side that is behind, so that both have a version in common.",
    spec: "2025-11-25/basic/lifecycle#version-negotiation",
};

/// The most bytes of the server's list of versions that a finding repeats.
const VERSIONS_SHOWN: usize = 200;
/// A client that sends nothing for this long after the server's answer is taken to have left.
const SILENCE_OF_LEAVING: u64 = 5 * SECOND;
/// The one scope of a session on stdio.
const STDIO_SCOPE: u32 = 0;

/// Looks at the last attempt to agree on a version that the server answered.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let opening = &session.opening;
        let Some(last) = opening.attempts.iter().rev().find_map(Negotiation::of) else {
            return;
        };
        // Nothing to report if a later request was served, or another error explains the failure.
        if opening.recovered_from(last.attempt) || out.explanation(last.attempt.call).is_some() {
            return;
        }
        let has_failed = match last.attempt.refused() {
            Some((_, code, said)) => last.is_about_version(code, said) && !last.found_older_era(),
            None => last.was_rejected_by_client(session),
        };
        if has_failed {
            last.report(session, out);
        }
    }
}

/// The client's request for a version, with the server's answer.
struct Negotiation<'a> {
    attempt: &'a Attempt,
    answer: &'a Answer,
}

impl<'a> Negotiation<'a> {
    fn of(attempt: &'a Attempt) -> Option<Self> {
        let answer = attempt.answer.as_ref()?;
        Some(Self { attempt, answer })
    }

    /// Whether the server's error, with this code and message, is about the version.
    fn is_about_version(&self, code: i64, said: &str) -> bool {
        if code == jsonrpc::UNSUPPORTED_VERSION || !self.answer.versions.is_empty() {
            return true;
        }
        // Only for `initialize` are the words of the error enough to go by.
        if self.attempt.opener != Opener::Initialize {
            return false;
        }
        let about_version = regex!(
            r"(?xi)
              # Bad protocolVersion
              protocol.?(version|revision)
              # Unsupported MCP version
            | (unsupported|incompatible|invalid|unknown) \x20 (\w+\x20)? (version|protocol)
              # Version 1 is not supported
            | version .* \x20 (mismatch|not\x20supported)
            "
        );
        about_version.is_match(said) || said.contains(self.attempt.asked.as_str())
    }

    /// A probe that finds an older server has done its job: the client may start that server again.
    fn found_older_era(&self) -> bool {
        let versions = &self.answer.versions;
        self.attempt.opener == Opener::Probe
            && !versions.is_empty()
            && !versions.iter().any(|version| mcp::is_modern(version))
    }

    /// Whether the server answered `initialize` with another version, and the client then left.
    fn was_rejected_by_client(&self, session: &Session) -> bool {
        let attempt = self.attempt;
        let got_other_version = attempt.opener == Opener::Initialize
            && attempt
                .agreed()
                .is_some_and(|agreed| agreed != attempt.asked);
        // A client that gave up before the answer came did not leave over the version.
        let was_still_waiting = match session.call(attempt.call).abandoned {
            Some((_, gave_up)) => gave_up > self.answer.event,
            None => true,
        };
        got_other_version && was_still_waiting && client_left_after(session, self.answer.event)
    }

    /// Whether the server named versions, and none of them can be one of MCP.
    fn offers_only_unpublished(&self) -> bool {
        let versions = &self.answer.versions;
        let may_be_published =
            |version: &String| Revision::parse(version).is_some() || mcp::is_modern(version);
        !versions.is_empty() && !versions.iter().any(may_be_published)
    }

    fn report(&self, session: &Session, out: &mut Findings) {
        let call = self.attempt.call;
        let at_fault = if self.offers_only_unpublished() {
            Party::Server
        } else {
            Party::Both
        };
        // This finding explains the failed call, and any silence in the session.
        out.add(&RULE, (), self.answer.event, |finding| {
            finding
                .by(at_fault)
                .says(self.headline())
                .note("No version was agreed, so the session never began.")
                .fix(self.fix())
                .at_stage(Stage::Handshake)
        })
        .with([session.call(call).request])
        .breaks([call])
        .blocks();
    }

    /// The versions that the server named, for a sentence.
    fn offered(&self) -> String {
        text::clip(self.answer.versions.join(", "), VERSIONS_SHOWN)
    }

    fn headline(&self) -> String {
        let asked = &self.attempt.asked;
        let offered = self.offered();
        let Some((_, _, said)) = self.attempt.refused() else {
            return format!(
                "the client asked for version {asked}, the server answered {offered}, and the \
                 client left on seeing it"
            );
        };
        let reason = if offered.is_empty() {
            format!("saying {}", quote(said))
        } else {
            format!("since it has only {offered}")
        };
        format!("the client asked for version {asked} and the server refused, {reason}")
    }

    fn fix(&self) -> String {
        let asked = &self.attempt.asked;
        if self.offers_only_unpublished() {
            return format!(
                "{} is not a version of MCP. Answer with the client's version if the server has \
                 it, and else with a published one such as 2025-11-25.",
                self.offered()
            );
        }
        // Versions are dates, so they compare as text.
        if let Some(newest) = self.answer.versions.iter().max()
            && newest > asked
        {
            return format!(
                "Have the server answer with the client's version, {asked}, or upgrade the client \
                 to one that speaks {newest}."
            );
        }
        if self.attempt.opener == Opener::Initialize && self.answer.refusal.is_some() {
            return format!(
                "Upgrade the server's SDK to one that speaks {asked}, or have it answer \
                 initialize with a version that it has instead of refusing."
            );
        }
        format!(
            "Upgrade the server to {asked}, or have the client use a version that the server has."
        )
    }
}

/// Whether the client ended the session after `answer`, with nothing more sent.
fn client_left_after(session: &Session, answer: EventId) -> bool {
    let is_over = match session.process.client_left() {
        Some(left) => left.event > answer,
        None => {
            let silence = session.now.saturating_sub(session.event(answer).t);
            session.ended || silence >= SILENCE_OF_LEAVING
        }
    };
    let has_confirmed = session
        .opening
        .agreement(STDIO_SCOPE)
        .is_some_and(|agreement| agreement.confirmed);
    let went_on = has_confirmed || session.last_sent(Side::Client) > Some(answer);
    is_over && !went_on && !session.process.server_left_first()
}
