use crate::analysis::rules::prelude::*;
use crate::analysis::rules::stream::{stray_text, truncated_message};
use crate::capture::Change;

pub static RULE: Rule = Rule {
    id: "startup-crash",
    severity: Severity::Error,
    summary: "The server failed before its first reply.",
    explanation: "Its reason is on stderr, which most hosts hide. The usual ones come from the way hosts start \
        servers: no virtual environment, another Node, hardly any environment variables, and `/` as the \
        working directory.",
    fix: "Mend what its stderr reports. `tapline doctor -- COMMAND` starts it the way a host does.",
    spec: "2026-07-28/basic/transports/stdio#unexpected-termination",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let Some((moment, exit)) = process
            .exit
            .filter(|_| process.last_reply.is_none() && process.failed())
        else {
            return;
        };
        let words = last_words::find(session, None);
        // A script may close the input at once. A failure that plainly has another reason still counts.
        let has_own_reason = |words: &last_words::LastWords| {
            words.is_error
                && (words.known.is_some()
                    || process.client_left().is_some_and(|left| {
                        words.event < left.event
                            && left.t.saturating_sub(session.event(words.event).t) < SECOND
                    }))
        };
        // So does one that leaves a request unanswered, unless the client had long been waiting for it.
        let left_request = process.failed_after_input_closed()
            && ignored_opening(session).is_some_and(|call| !session.is_overdue_at_start(call));
        let has_reason = process.signalled.is_none() && words.as_ref().is_some_and(has_own_reason);
        if !process.server_left_first() && !has_reason && !left_request {
            return;
        }
        let is_noise = |cause: &usize| {
            out.rule(*cause).id == stray_text::RULE.id
                || (out.rule(*cause).id == truncated_message::RULE.id
                    && words.as_ref().is_some_and(|words| words.is_error))
        };
        let cause = ignored_opening(session).map_or(out.blocker(), |call| out.explanation(call));
        let (noise, cause) = (
            cause.filter(is_noise),
            cause.filter(|cause| !is_noise(cause)),
        );
        let index = out
            .add(&RULE, (), moment.event, |finding| {
                finding
                    .says(format!(
                        "the server {} before its first reply",
                        session.describe_exit(exit)
                    ))
                    .at_stage(Stage::Start)
                    .caused_by(cause)
                    .quote_last_words(session, words.as_ref())
                    .note_environment(
                        session
                            .process
                            .successful_experiment(Change::FullEnvironment),
                    )
            })
            .with(words.as_ref().map(|words| words.event))
            .blocks()
            .index;
        if let Some(noise) = noise {
            out.demote(noise, index);
        }
    }
}
