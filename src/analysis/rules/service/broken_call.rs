//! Finds failed calls that no choice of arguments would have saved.

use rustc_hash::FxHashSet;

use super::arguments::RecentArguments;
use super::failure_group::{Group, Successes};
use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "broken-call",
    severity: Severity::Error,
    role: Role::general(Concern::Service),
    summary: "Calls fail because the server cannot do its work.",
    explanation: "The error is one of the server's surroundings, such as a certificate, a native \
        module, a credential or a proxy, or every call fails in the same way. It is a warning \
        where the arguments may be to blame, and so at least is any failure of the call that \
        `doctor --call` asks for. An ordinary error, or one that a later call got past, is left \
        out.",
    fix: "Correct what the error reports. If the same server works from a terminal, give the host \
        what your shell has: the variables, the PATH and the working directory.",
    spec: "2026-07-28/server/tools#error-handling",
};

/// How many different errors are kept.
const MOST_GROUPS: usize = 32;
/// How many characters of two errors must agree for them to be the same.
const COMPARED: usize = 160;
/// In bytes: a longer result is not taken for an error that lacks its flag.
const LONGEST_UNFLAGGED: usize = 3000;

/// Groups the failures by their words, and judges each group once it is known what else worked.
#[derive(Default)]
pub struct Detector {
    arguments: RecentArguments,
    groups: Vec<Group>,
    last_success: Successes,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        let Some(call) = message.call else { return };
        let is_use = session.request(call).stage == Stage::Call && is_work(message.method);
        let is_unknown = message.is_opaque && !message.is_bare_success(session);
        if !is_use || is_unknown || session.call(call).side != Side::Client {
            return;
        }
        match message.kind {
            Kind::Request => self.arguments.keep(session, call, message),
            Kind::Response => self.answer(session, message, call),
            _ => {}
        }
    }

    fn stderr(&mut self, session: &Session, event: EventId, _: &[u8], _: &mut Findings) {
        if let Some(group) = self.groups.last_mut() {
            group.first.hear(session, event);
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        // Groups with one known cause are one fault, whatever else their words hold.
        for (index, group) in self.groups.iter().enumerate() {
            let is_explained = out.culprit(group.first.call).is_some();
            let (Some(severity), false) =
                (group.severity(session, &self.last_success), is_explained)
            else {
                continue;
            };
            let known = group.first.known(session).filter(|it| !it.is_general);
            let key = known.map(|known| known.name).ok_or(index);
            let cause = out.blocker();
            let lead = out
                .first_warning()
                .map(|warning| format!("{}. {}", warning.headline, warning.fix));
            let responses = group.calls.iter().map(|&call| session.call(call).response);
            out.add(&RULE, (key, severity), group.first.event, |finding| {
                self.describe(session, group, lead.as_deref(), finding)
                    .rated(severity)
                    .caused_by(cause)
            })
            .with(responses.flatten())
            .times(group.calls.len())
            .breaks(group.calls.iter().copied())
            .fatal();
        }
    }
}

fn is_work(method: &str) -> bool {
    matches!(method, mcp::CALL_TOOL | "resources/read" | "prompts/get")
}

impl Detector {
    fn answer(&mut self, session: &Session, response: &Message, call: CallId) {
        let subject = session.call(call).subject;
        let is_flagged = session.event(response.event).failed;
        if !is_flagged && !reads_like_error(&session.names[subject], response) {
            self.last_success.insert(subject, call);
            return;
        }
        if session.call(call).abandoned.is_some() {
            return;
        }
        let text = FailedAnswer::text_of(&response.envelope);
        let signature = signature(&text, &session.names[subject]);
        let arguments = self.arguments.of(call);
        let is_full = self.groups.len() == MOST_GROUPS;
        match self.groups.iter_mut().find(|it| it.signature == signature) {
            Some(group) => {
                group.calls.push(call);
                group.subjects.insert(subject);
                group.has_varied_arguments |= group.first_arguments != arguments;
            }
            None if is_full => {}
            None => self.groups.push(Group {
                signature,
                first: FailedAnswer::new(session, response, call, text),
                first_arguments: arguments.to_owned(),
                calls: vec![call],
                subjects: FxHashSet::from_iter([subject]),
                has_varied_arguments: false,
                is_unflagged: !is_flagged,
                is_asked_for: self.arguments.is_of_doctor(call),
            }),
        }
    }

    fn describe<'f>(
        &self,
        session: &Session,
        group: &Group,
        lead: Option<&str>,
        finding: &'f mut Finding,
    ) -> &'f mut Finding {
        let call = session.describe_call(group.first.call);
        finding
            .says(format!("{call} failed with {}", group.first.describe()))
            .fix_in(FixIn::Unknown);
        if group.is_unflagged {
            finding.note("The result lacks isError, so the host takes it for a success.");
        }
        if group.calls.len() > 1 {
            finding.note(self.describe_spread(group));
        }
        if let Some(disagreement) = group.disagreement(session) {
            return finding.explain(&disagreement.cause);
        }
        group.first.explain(session, finding);
        if group.first.known(session).is_none() {
            explain_unknown(session, group, lead, finding);
        } else if group.may_be_due_to_arguments(session) {
            finding.note("It may be due to this call's arguments: a call with others would tell.");
        }
        finding
    }

    fn describe_spread(&self, group: &Group) -> String {
        let calls = text::plural(group.calls.len(), "call");
        let tools = text::plural(group.subjects.len(), "tool");
        let others = if self.last_success.is_empty() {
            ", and none worked"
        } else {
            ""
        };
        format!("{calls} of {tools} failed in this way{others}.")
    }
}

/// Looks for the cause in what the server said at its start, and otherwise owns up to not knowing.
/// `lead` is another fault of the session, with its fix.
fn explain_unknown(session: &Session, group: &Group, lead: Option<&str>, finding: &mut Finding) {
    if let Some(known) = last_words::earlier_warning(session) {
        finding.suggest(&known);
    } else if let Some(exception) = group.first.own_exception(session) {
        finding.fix(format!(
            "Look at {}, which raised {}. If the same call works from a terminal, compare the \
             variables and the folder that the host gives it.",
            exception.place,
            text::quote(&exception.message)
        ));
    } else if group.is_asked_for {
        finding.fix("Correct what the error reports: the call's --args, or the server's settings.");
    } else {
        finding.note("Tapline does not know this error, so those words are all there is to go by.");
        if session.header.is_http() {
            finding
                .fix("Correct what the error reports, or look for its reason in the server's log.");
        }
        if let Some(lead) = lead {
            finding.fix(format!(
                "{} One lead is another fault in this session: {lead}",
                finding.fix
            ));
        }
    }
}

/// Whether a result that is not marked as an error begins like one.
fn reads_like_error(tool: &str, response: &Message) -> bool {
    let Some(result) = response.result_of(mcp::CALL_TOOL) else {
        return false;
    };
    let begins_like_error = bytes_regex!(
        r#"(?xi-u) \A" (?:\\n|\\u\w{4}|[^\w"\\{]){0,8}
        (?: (?:an?\ )?(?:\w+\ )?\w*error (?: [:!] | \\n | \ (?:-|\(|\d|\w+ing\b|occurred|while|during) )
          | failed(?:\ to\b|:) | could\ not\b | unable\ to\b
          | \{ (?:\\n|\s)* \\" (?: error\\": \s* (?:\\"[^\\]|\{|true)
                                 | (?:success|ok)\\": \s* false
                                 | status\\": \s* (?:\\"(?:error|fail)|[45]\d\d\b) ) )"#
    );
    let reports_on_errors =
        regex!(r"(?i)log(s|_|$)|console|issue|status|valid|verif|lint|check|error");
    let first_text = || result.get("content")?.items().next()?.get("text");
    result.raw().len() <= LONGEST_UNFLAGGED
        && first_text().is_some_and(|text| begins_like_error.is_match(text.raw().as_bytes()))
        && !reports_on_errors.is_match(tool)
}

/// An error's words without what differs from call to call: numbers, ids and the tool's name.
fn signature(error: &str, subject: &str) -> String {
    let error = error.replace(subject, "");
    let words = error.split(|c: char| !c.is_alphanumeric());
    let lasting = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    lasting.flat_map(str::chars).take(COMPARED).collect()
}
