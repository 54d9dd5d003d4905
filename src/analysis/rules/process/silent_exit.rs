//! Finds a server that exited with success before it had replied to anything.

use crate::analysis::rules::prelude::*;
use crate::capture::Change;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "silent-exit",
    severity: Severity::Error,
    role: Role::general(Concern::Process),
    summary: "The server exited cleanly without a reply.",
    explanation: "It did not fail: it never began to serve. Docker without `-i` gives it no input, \
        a main guard that compares paths fails under npx, and a script may never call its run \
        function.",
    fix: "Make sure that the server is run, and that it reads its standard input until that \
        closes.",
    spec: "2026-07-28/basic/transports/stdio#shutdown",
};

/// Looks at the exit of a server that left before the client did.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let Some((exited, _)) = process.exit else {
            return;
        };
        if process.last_reply.is_some() || process.failed() || !process.server_left_first() {
            return;
        }
        // The exit is a symptom of whatever an earlier rule holds to have prevented a reply. With
        // no such finding, it is the blocker itself.
        let cause = match unanswered_first_request(session) {
            Some(call) => out.explanation(call),
            None => out.blocker(),
        };
        out.add(&RULE, (), exited.event, |finding| {
            describe(session, finding).caused_by(cause)
        })
        .blocks();
    }
}

fn describe<'a>(session: &Session, finding: &'a mut Finding) -> &'a mut Finding {
    finding
        .says("the server exited with code 0 without a reply, while the client was still waiting")
        .at_stage(Stage::Start);
    if let Some(words) = last_words::find(session, None) {
        finding.quote_last_words(session, Some(&words));
    }
    advise(session, finding);
    let process = &session.process;
    finding.note_environment(process.successful_experiment(Change::FullEnvironment))
}

/// Gives the fix that suits the server's command.
fn advise(session: &Session, finding: &mut Finding) {
    if is_container_without_input(&session.header.command) {
        finding.note(
            "A container gets no input unless it is asked for, so the server saw the end of its \
             input at once.",
        );
        finding.fix("Add -i to the docker command: docker run -i --rm IMAGE.");
        return;
    }
    let fix = match advice::Language::of(session, Side::Server) {
        advice::Language::JavaScript => {
            "Check that the script connects its transport. A guard that compares import.meta.url \
             with process.argv[1] fails under npx, which starts it through a link."
        }
        advice::Language::Python => {
            "Check that the script calls its run function, such as mcp.run(), when it is started \
             this way."
        }
        _ => return,
    };
    finding.fix(fix);
}

/// Whether a command runs a container without `-i`.
fn is_container_without_input(command: &[String]) -> bool {
    let container_program = regex!(r"(docker|podman|nerdctl)(\.exe)?$");
    let input_flag = regex!(r"^(-[a-z]*i[a-z]*|--interactive(=true)?)$");
    let runs_container = command.iter().any(|word| container_program.is_match(word));
    runs_container && !command.iter().any(|word| input_flag.is_match(word))
}
