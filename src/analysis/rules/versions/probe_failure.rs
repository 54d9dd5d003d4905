use crate::analysis::rules::prelude::*;
use crate::capture::Change;

pub static RULE: Rule = Rule {
    id: "probe-failure",
    severity: Severity::Error,
    summary: "The server/discover probe broke the session.",
    explanation: "Newer clients open with `server/discover` to learn which era a server speaks. An older server should \
        answer with an error, after which the client uses `initialize`. One that dies or stays silent never \
        gets that far. A slow start can also make the client fall back just as the server settles on the \
        newer era.",
    fix: "Make the server answer any request that it does not know with error -32601, even before initialize, \
        and keep running.",
    spec: "2026-07-28/basic/transports/stdio#backward-compatibility",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let attempts = &session.opening.attempts;
        let Some(probe) = attempts
            .iter()
            .find(|attempt| attempt.opener == Opener::Probe)
        else {
            return;
        };
        if session.opening.recovered_from(probe) || out.explanation(probe.call).is_some() {
            return;
        }
        let process = &session.process;
        let request = session.call(probe.call).request;
        let fallback = attempts
            .iter()
            .find(|attempt| attempt.opener == Opener::Initialize && attempt.call > probe.call);
        let works_without = process
            .experiment(Change::NoProbe)
            .map(|(_, experiment)| experiment.answered);
        let proof = if works_without == Some(true) {
            "Started afresh with no probe, it answered initialize."
        } else {
            ""
        };

        if let Some((fallback, answer)) = fallback
            .filter(|fallback| fallback.refused().is_some())
            .zip(probe.accepted())
        {
            if answer.event > session.call(fallback.call).request {
                out.add(&RULE, (), request, |finding| {
            let patience = text::duration(session.request(fallback.call).t.saturating_sub(session.request(probe.call).t));
            finding.by(Party::Both).says(format!("the server/discover probe raced the server's start: the client fell back to initialize after {patience}, too early"))
                .note("The server then answered the probe, settled on the newer era and refused initialize, and the client did not try again.")
                .fix("Make the server start faster, or have the client wait longer for the probe, or probe again when initialize is refused with error -32022.")
        }).with([answer.event]).breaks([probe.call, fallback.call]).blocks();
            }
        } else if works_without == Some(false)
            || probe.accepted().is_some()
            || session.header.is_http()
        {
            // The probe is not what stands in the way.
        } else if let Some((_, exit)) = process.exit.filter(|_| process.server_left_first()) {
            let words = last_words::find(session, None);
            if works_without.is_some()
                || points_at_probe(probe, request, words.as_ref(), exit.code != Some(0))
            {
                out.add(&RULE, (), request, |finding| {
                    finding
                        .says(format!(
                            "the server {} on the server/discover probe, before it could be asked to initialize",
                            session.describe_exit(exit)
                        ))
                        .quote_last_words(session, words.as_ref())
                        .note(proof)
                        .fix(format!("{} Upgrading its SDK usually does that.", RULE.fix))
                })
                .blocks();
            }
        } else if works_without.is_some()
            || (probe.answer.is_none()
                && fallback.is_none()
                && session.is_overdue_at_start(probe.call)
                && super::super::process::wrong_transport::announcement(session).is_none())
        {
            out.add(&RULE, (), request, |finding| {
        finding.by(Party::Both).says("the server never got past the server/discover probe")
            .note(session.describe_wait(probe.call))
            .note(if proof.is_empty() { "The client did not fall back to initialize. The server may ignore what it does not know, or be silent for another reason: tapline doctor tells which." } else { proof })
            .fix(format!("{} A client should fall back to initialize when the probe times out.", RULE.fix))
    }).breaks([probe.call]).blocks();
        }
    }
}

/// Whether a death was the probe's doing, and not something that would have happened at any start.
fn points_at_probe(
    probe: &Attempt,
    request: EventId,
    words: Option<&last_words::LastWords>,
    failed: bool,
) -> bool {
    let about_protocol = regex!(
        r"(?i)initiali[sz]e(d| ?req|\b[^ ]| first|$)|(before|expect\w*|want\w*|until|not) \W*(an? |the )?initiali|discover|handshake|\bmethod\b|request|message|validation ?error|json-?rpc|protocol"
    );
    match words.filter(|words| words.is_error) {
        Some(words) if words.known.is_some() || words.event < request => false,
        Some(words) => probe.answer.is_some() || about_protocol.is_match(&words.line),
        None => failed || words.is_some_and(|words| about_protocol.is_match(&words.line)),
    }
}
