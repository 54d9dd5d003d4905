use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "spawn-failed",
    severity: Severity::Error,
    summary: "The server's command could not be started.",
    explanation: "Hosts do not start servers from your shell. They have a shorter PATH, with nothing from nvm, \
        Homebrew, pyenv or `~/.local/bin`, and another working directory.",
    fix: "Give the command's full path in the host's config.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        let Some((event, error)) = &session.process.spawn_failure else {
            return;
        };
        out.add(&RULE, (), *event, |finding| {
    let program = session.header.command.first().map_or("the command", String::as_str);
    finding.says(format!("the command {} could not be started: {error}", quote(program))).at_stage(Stage::Start);
    let (cwd, path) = (session.header.cwd.as_deref().unwrap_or("unknown"), session.header.path.as_deref().unwrap_or("not recorded"));
    match program {
        _ if regex!(r"(?i)denied|not permitted").is_match(error) => finding.fix("Make the file executable (chmod +x), or put its interpreter in front of it."),
        _ if regex!(r"(?i)exec format|bad cpu|not a valid").is_match(error) => finding.fix("Give the script a #! line or put its interpreter in front of it; a binary must be built for this machine."),
        _ if program.contains(' ') && session.header.command.len() == 1 => finding.note(format!("The host's PATH was {path}.")).fix("Put the program alone in \"command\", and each argument in \"args\": no shell splits them."),
        _ if program.contains(['/', '\\']) => finding.note(format!("The working directory was {cwd}, and the host's PATH {path}.")).fix("Check that the file exists, and its #! interpreter too. Use an absolute path, without ~."),
        _ => finding.note(format!("It was looked for on the host's PATH: {path}.")).fix(format!("Give the full path of {program} in the host's config (`which {program}` or `where {program}` prints it), or add its folder to PATH in the server's env.")),
    }
}).blocks();
    }
}
