//! Reports a command that the system refused to start.

use crate::analysis::rules::prelude::*;

/// The rule's entry in the manual, and its role.
pub static RULE: Rule = Rule {
    id: "spawn-failed",
    severity: Severity::Error,
    role: Role::specific(Concern::Process),
    summary: "The server's command could not be started.",
    explanation: "Hosts do not start servers from your shell. They have a shorter PATH, with \
        nothing from nvm, Homebrew, pyenv or `~/.local/bin`, and another working directory.",
    fix: "Give the command's full path in the host's config.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// Reads the system's error from the capture.
#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let Some((event, error)) = &session.process.spawn_failure else {
            return;
        };
        let command = &session.header.command;
        let program = command.first().map_or("the command", String::as_str);
        // Nothing ran, so as the blocker this explains whatever else is missing.
        out.add(&RULE, (), *event, |finding| {
            let quoted = quote(program);
            finding
                .says(format!(
                    "the command {quoted} could not be started: {error}"
                ))
                .at_stage(Stage::Start);
            match fix_for_file(error) {
                Some(fix) => finding.fix(fix),
                None => advise_on_missing(session, program, finding),
            }
        })
        .blocks();
    }
}

/// The fix, if the error says that the file is there and cannot be run.
fn fix_for_file(error: &str) -> Option<&'static str> {
    if regex!(r"(?i)denied|not permitted").is_match(error) {
        Some("Make the file executable (chmod +x), or put its interpreter in front of it.")
    } else if regex!(r"(?i)exec format|bad cpu|not a valid").is_match(error) {
        Some(
            "Give the script a #! line or put its interpreter in front of it; a binary must be \
             built for this machine.",
        )
    } else {
        None
    }
}

/// Says where a program that was not found was looked for, and what to change.
fn advise_on_missing<'a>(
    session: &Session,
    program: &str,
    finding: &'a mut Finding,
) -> &'a mut Finding {
    let header = &session.header;
    let path = header.path.as_deref().unwrap_or("not recorded");
    let holds_its_arguments = program.contains(' ') && header.command.len() == 1;
    if holds_its_arguments {
        finding.note(format!("The host's PATH was {path}."));
        finding.fix(
            "Put the program alone in \"command\", and each argument in \"args\": no shell splits \
             them.",
        )
    } else if program.contains(['/', '\\']) {
        let cwd = header.cwd.as_deref().unwrap_or("unknown");
        finding.note(format!(
            "The working directory was {cwd}, and the host's PATH {path}."
        ));
        finding.fix(
            "Check that the file exists, and its #! interpreter too. Use an absolute path, \
             without ~.",
        )
    } else {
        finding.note(format!("It was looked for on the host's PATH: {path}."));
        finding.fix(format!(
            "Give the full path of {program} in the host's config (`which {program}` or \
             `where {program}` prints it), or add its folder to PATH in the server's env."
        ))
    }
}
