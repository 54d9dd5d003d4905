use crate::analysis::rules::prelude::*;
use crate::capture::Change;

pub static RULE: Rule = Rule {
    id: "silent-exit",
    severity: Severity::Error,
    summary: "The server exited cleanly without a reply.",
    explanation: "It did not fail: it never began to serve. Docker without `-i` gives it no input, a main guard that \
        compares paths fails under npx, and a script may never call its run function.",
    fix: "Make sure that the server is run, and that it reads its standard input until that closes.",
    spec: "2026-07-28/basic/transports/stdio#shutdown",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let process = &session.process;
        let Some((moment, _)) = process.exit.filter(|_| {
            process.last_reply.is_none() && !process.failed() && process.server_left_first()
        }) else {
            return;
        };
        let cause = ignored_opening(session).map_or(out.blocker(), |call| out.explanation(call));
        out.add(&RULE, (), moment.event, |finding| {
    let command = &session.header.command;
    let has = |pattern: &regex::Regex| command.iter().any(|word| pattern.is_match(word));
    finding.says("the server exited with code 0 without a reply, while the client was still waiting").at_stage(Stage::Start).caused_by(cause);
    if let Some(words) = last_words::find(session, None) {
        finding.quote_last_words(session, Some(&words));
    }
    match advice::Language::of(session, Side::Server) {
        _ if has(regex!(r"(docker|podman|nerdctl)(\.exe)?$")) && !has(regex!(r"^(-[a-z]*i[a-z]*|--interactive(=true)?)$")) => {
            finding.note("A container gets no input unless it is asked for, so the server saw the end of its input at once.").fix("Add -i to the docker command: docker run -i --rm IMAGE.")
        }
        advice::Language::JavaScript => finding.fix("Check that the script connects its transport. A guard that compares import.meta.url with process.argv[1] fails under npx, which starts it through a link."),
        advice::Language::Python => finding.fix("Check that the script calls its run function, such as mcp.run(), when it is started this way."),
        _ => finding,
    }.note_environment(process.successful_experiment(Change::FullEnvironment))
}).fatal().blocks();
    }
}
