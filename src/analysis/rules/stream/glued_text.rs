use crate::analysis::rules::prelude::*;
use crate::capture::SourceFrame;

pub static RULE: Rule = Rule {
    id: "glued-text",
    severity: Severity::Error,
    summary: "A message shares its line with text or with another message.",
    explanation: "Text written with no newline joins whatever comes next on the same line. The reader parses whole \
        lines, so it drops the message along with the text, and the call hangs until it times out.",
    fix: "Write the text to stderr, and end every message with a newline. `wrap --repair` rescues such \
        messages meanwhile.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector {
    /// For each side, text whose message is about to follow.
    before: [Option<Glue>; 2],
    last_message: [Option<(EventId, Vec<u8>)>; 2],
    /// The rest of the line has been reported already.
    reported: [bool; 2],
}

struct Glue {
    event: EventId,
    text: Vec<u8>,
    origin: Vec<SourceFrame>,
}

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        if !matches!(stray.kind, StrayKind::GluedBefore | StrayKind::GluedAfter) {
            self.before[stray.side as usize] = None;
            return;
        }
        let origin = stray
            .origins
            .last()
            .map(|(_, origin)| origin.clone())
            .unwrap_or_default();
        let glue = Glue {
            event: stray.event,
            text: stray.bytes[..stray.bytes.len().min(400)].to_vec(),
            origin,
        };
        match (stray.kind, &self.last_message[stray.side as usize]) {
            (StrayKind::GluedAfter, Some((message, end))) => {
                let excerpt = Excerpt::new(
                    glue.event,
                    &[end, &glue.text[..]].concat(),
                    end.len()..end.len() + glue.text.trim_ascii_end().len(),
                    "written before the message's newline",
                );
                glue.report(session, stray.side, *message, "end", excerpt, out);
            }
            _ => self.before[stray.side as usize] = Some(glue),
        }
    }

    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let (side, bytes) = (message.side as usize, message.frame.piece.bytes);
        if let Some(glue) = self.before[side].take() {
            let line = [&glue.text, &bytes[..bytes.len().min(80)]].concat();
            let excerpt = Excerpt::new(
                glue.event,
                &line,
                0..glue.text.len(),
                "written with no newline, just before the message",
            );
            glue.report(session, message.side, message.event, "front", excerpt, out);
            self.reported[side] = true;
        }
        let (event, end) = self.last_message[side].get_or_insert_default();
        *event = message.event;
        end.clear();
        end.extend_from_slice(&bytes[bytes.len().saturating_sub(40)..]);
    }

    fn line_end(&mut self, session: &Session, line: &LineEnd, out: &mut Findings) {
        let reported = std::mem::take(&mut self.reported[line.side as usize]);
        let [first, second, ..] = *line.messages else {
            return;
        };
        if reported || line.ending == crate::protocol::framing::Ending::Missing {
            return;
        }
        let added = out.add(&RULE, line.side, None, |finding| {
            finding
                .by(line.side)
                .says(format!(
                    "{} and {} are on one line, with no newline between them",
                    session.describe(first),
                    session.describe(second)
                ))
                .fix(format!(
                    "{} If several tasks write, let each write a message and its newline in one call, under a lock.",
                    advice::Language::of(session, line.side).write_message()
                ))
        });
        line.messages
            .iter()
            .fold(added, |added, &message| added.spoils(session, message));
    }
}

impl Glue {
    fn report(
        &self,
        session: &Session,
        side: Side,
        message: EventId,
        end: &str,
        excerpt: Excerpt,
        out: &mut Findings,
    ) {
        let wording: Vec<&u8> = self
            .text
            .iter()
            .filter(|byte| self.origin.is_empty() && !byte.is_ascii_digit())
            .collect();
        out.add(
            &RULE,
            (side, advice::own_place(&self.origin), wording),
            self.event,
            |finding| {
                let writer = stray_writer::guess(&self.text);
                let fate = if session.is_repaired(side) {
                    "would have been lost"
                } else {
                    "is unreadable"
                };
                finding
                    .says(format!(
                        "{} {fate}: {} is glued to its {end}",
                        session.describe(message),
                        quote(&self.text)
                    ))
                    .shows(Excerpt {
                        span: 0..self.text.len(),
                        ..excerpt
                    })
                    .note(
                        writer
                            .filter(|_| self.origin.is_empty())
                            .map(|writer| format!("That looks like {}.", writer.name))
                            .unwrap_or_default(),
                    )
                    .advise_on_stray(
                        session,
                        side,
                        &self.origin,
                        writer.and_then(|writer| writer.remedy),
                    );
                // A quote, a prefix of server-sent events or a spelled-out newline is no log, but bad framing.
                if bytes_regex!(r#"^(b?['"]|data:|(\\r)?\\n['"]?)\s*$"#).is_match(&self.text) {
                    finding.fix(format!(
                        "Write the message alone, with a real newline after it. {}",
                        advice::Language::of(session, side).write_message()
                    ));
                }
                finding
            },
        )
        .spoils(session, message);
    }
}
