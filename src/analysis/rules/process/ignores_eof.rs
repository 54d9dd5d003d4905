use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "ignores-eof",
    severity: Severity::Warning,
    summary: "The server keeps running after its input has closed.",
    explanation: "Closing the input is how a host asks a server to stop. One that stays is killed a few seconds later, \
        or is left behind as a stray process when the host itself has gone.",
    fix: "Exit when standard input ends: stop the timers, threads and connections that keep the process alive.",
    spec: "2026-07-28/basic/transports/stdio#shutdown",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let Some(closed) = process
            .closed(Side::Client)
            .filter(|_| !process.server_left_first())
        else {
            return;
        };
        // Finishing the requests that it already has is not ignoring the end.
        let since = process
            .last_reply
            .map_or(closed.t, |reply| reply.t.max(closed.t));
        let is_working = process.exit.is_none()
            && session
                .open_calls(Side::Client)
                .any(|call| !mcp::is_long_lived(session.method(call)));
        let stayed = process
            .exit
            .map_or(session.now, |(exit, _)| exit.t)
            .saturating_sub(since);
        let signal = process
            .signalled
            .filter(|(at, _)| at.t.saturating_sub(since) > SECOND);
        // Tapline's own client signals a server that stays. One that left before that was only slow.
        let has_stayed = stayed >= 2 * SECOND && !is_working && !session.header.is_of_own_client();
        if has_stayed || signal.is_some() {
            let cause = out.blocker();
            out.add(&RULE, (), closed.event, |finding| {
                let until = signal
                    .map(|(_, signal)| {
                        format!(
                            ", and had to be sent {}",
                            signal_name(signal, session.header.os.as_deref())
                        )
                    })
                    .unwrap_or_default();
                finding
                    .says(format!(
                        "the server was still running {} after its input closed{until}",
                        text::duration(stayed)
                    ))
                    .at_stage(Stage::Shutdown)
                    .caused_by(cause)
            })
            .with(signal.map(|(at, _)| at.event));
        }
    }
}
