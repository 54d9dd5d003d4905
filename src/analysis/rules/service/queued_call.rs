//! Points out the calls that waited because another kept the server from working on them.

use std::collections::VecDeque;

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "queued-call",
    severity: Severity::Info,
    role: Role::fallback(Concern::Service),
    summary: "A call was slow because the server was busy with another.",
    explanation: "The server answered nothing while one call ran, and answered a later one just \
        after it, far slower than that tool is alone. So the slow call is not the one to tune. \
        This is a reading of the times: a lock or a slow service that both calls share looks the \
        same.",
    fix: "Keep the tool that held the server from blocking. In Python, use async calls or move \
        the work into asyncio.to_thread. In Node, use the asynchronous functions or a worker.",
    spec: "",
};

/// A quicker call is not looked into.
const SLOW: u64 = SECOND;
/// How many of the newest slow calls are.
const MOST_CALLS: usize = 64;

/// Remembers the slow calls. They are judged later, since the holder's answer may follow theirs.
#[derive(Default)]
pub struct Detector {
    slow_calls: VecDeque<CallId>,
}

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, _: &mut Findings) {
        if message.kind != Kind::Response {
            return;
        }
        let Some(call) = message.call else { return };
        if session.latency(call) < Some(SLOW) {
            return;
        }
        if self.slow_calls.len() == MOST_CALLS {
            self.slow_calls.pop_front();
        }
        self.slow_calls.push_back(call);
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        for &call in &self.slow_calls {
            let Some(queued) = Queued::of(session, call) else {
                continue;
            };
            let holder = session.call(queued.behind).subject;
            out.add(&RULE, holder, session.call(call).request, |finding| {
                let call = session.describe_call(call);
                finding.says(format!("{call} seems to have {}", queued.describe(session)))
            });
        }
    }
}
