use crate::analysis::rules::evidence::stray_writer::Writer;
use crate::analysis::rules::prelude::*;
use crate::base::limits;
use crate::capture::SourceFrame;
use crate::protocol::framing::{decode, meant_as_message};

pub static RULE: Rule = Rule {
    id: "stray-text",
    severity: Severity::Error,
    summary: "A line that is not a message is on the protocol stream.",
    explanation: "On stdio, every line of the server's stdout must be one JSON-RPC message. A print, a banner, a log \
        line, a prompt or even a blank line breaks that. Some hosts skip such a line; others close the \
        connection and say nothing more.",
    fix: "Write it to stderr. For Python and Node, `wrap --blame` names the line that wrote it, and `wrap \
        --repair` keeps the session working meanwhile.",
    spec: "2026-07-28/basic/transports/stdio",
};

/// Lines are grouped before they are reported: a banner is one fault, and its telling line may come last.
#[derive(Default)]
pub struct Detector {
    groups: Vec<Group>,
    /// The last stray line, and its group.
    previous: Option<(EventId, usize)>,
}

#[derive(Clone)]
struct Group {
    side: Side,
    events: Vec<EventId>,
    /// Its first few distinct lines that are not blank.
    lines: Vec<(EventId, Vec<u8>)>,
    writer: Option<&'static Writer>,
    origin: Vec<SourceFrame>,
    /// Its last line never got a newline.
    is_open: bool,
}

impl Detect for Detector {
    fn stray(&mut self, session: &Session, stray: &Stray, _: &mut Findings) {
        if stray.kind != StrayKind::Text {
            return;
        }
        if stray.origins.is_empty() {
            self.add(session, stray.side, stray.event, stray.bytes, &[]);
        }
        for (part, origin) in stray.origins {
            self.add(
                session,
                stray.side,
                stray.event,
                &stray.bytes[part.clone()],
                origin,
            );
        }
    }

    fn conclude(&self, session: &Session, out: &mut Findings) {
        let waiting = session
            .unfinished
            .iter()
            .filter(|line| line.messages.is_empty() && !line.bytes.trim_ascii().is_empty());
        let waiting: Vec<Group> = waiting
            .filter(|line| !meant_as_message(&line.bytes))
            .map(|line| Group {
                lines: vec![(0, line.bytes.clone())],
                writer: stray_writer::guess(&line.bytes),
                is_open: true,
                ..Group::new(line.side, &[])
            })
            .collect();
        for (index, group) in self.groups.iter().chain(&waiting).enumerate() {
            let added = out.add(&RULE, index, None, |finding| {
                group.describe(session, finding)
            });
            added
                .with(group.events.iter().copied())
                .times(group.events.len())
                .blocks_if(ignored_opening(session).is_some());
        }
    }
}

/// Lines that differ only in their numbers come from one statement.
fn same_but_for_numbers(a: &[u8], b: &[u8]) -> bool {
    let is_word = |byte: &&u8| !byte.is_ascii_digit();
    a.iter().filter(is_word).eq(b.iter().filter(is_word))
}

impl Detector {
    fn add(
        &mut self,
        session: &Session,
        side: Side,
        event: EventId,
        bytes: &[u8],
        origin: &[SourceFrame],
    ) {
        let head = &bytes[..bytes.len().min(400)];
        let text = if head.contains(&0) {
            decode(head).into_owned().into_bytes()
        } else {
            head.to_vec()
        };
        let (line, is_full) = (
            text.trim_ascii_end(),
            self.groups.len() >= limits::FINDINGS_PER_RULE,
        );
        let writer = if is_full {
            None
        } else {
            stray_writer::guess(line)
        };
        let fits =
            |group: &Group| group.side == side && advice::is_same_writer(&group.origin, origin);
        let repeats = |group: &Group| {
            !origin.is_empty()
                || (writer.is_some() && group.writer == writer)
                || group.lines.first().map_or(line.is_empty(), |(_, first)| {
                    same_but_for_numbers(first, line)
                })
        };
        let continues = |&(previous, group): &(EventId, usize)| {
            let group: &Group = &self.groups[group];
            let is_same_run = session.events[previous as usize..event as usize]
                .iter()
                .all(|between| between.side() != Some(side) || !between.is_message());
            fits(group)
                && is_same_run
                && (writer.is_none() || group.writer.is_none_or(|known| Some(known) == writer))
        };
        let known = self
            .previous
            .filter(continues)
            .map(|(_, group)| group)
            .or_else(|| {
                self.groups
                    .iter()
                    .position(|group| fits(group) && repeats(group))
            });
        let index = known
            .or(is_full.then(|| self.groups.len() - 1))
            .unwrap_or_else(|| {
                self.groups.push(Group::new(side, origin));
                self.groups.len() - 1
            });
        let group = &mut self.groups[index];
        group.events.push(event);
        group.is_open = !bytes.contains(&b'\n')
            && origin.is_empty()
            && session.event(event).place.len as usize == bytes.len();
        let is_news = (group.lines.len() < 3 || (group.writer.is_none() && writer.is_some()))
            && !group
                .lines
                .iter()
                .any(|(_, seen)| same_but_for_numbers(seen, line));
        if is_news && !line.is_empty() {
            group.lines.push((event, line.to_vec()));
        }
        group.writer = group.writer.or(writer);
        self.previous = Some((event, index));
    }
}

impl Group {
    fn new(side: Side, origin: &[SourceFrame]) -> Self {
        Self {
            side,
            events: Vec::new(),
            lines: Vec::new(),
            writer: None,
            origin: origin.to_vec(),
            is_open: false,
        }
    }

    fn describe<'a>(
        &self,
        session: &Session,
        finding: &'a mut crate::analysis::rules::Finding,
    ) -> &'a mut crate::analysis::rules::Finding {
        let (side, output) = (
            self.side,
            if session.header.is_http() {
                "an HTTP body"
            } else {
                output_of(self.side)
            },
        );
        let mut quotes = self.lines.iter().map(|(_, line)| {
            quote(text::uncoloured(
                &String::from_utf8_lossy(line).replace('\r', " "),
            ))
        });
        finding.says(format!(
            "the {side} wrote {} to {output}, where only messages may go",
            quotes.next().unwrap_or("a blank line".to_owned())
        ));
        if let Some(more) = quotes.reduce(|list, quote| format!("{list}, {quote}")) {
            finding.note(format!("It also wrote {more}."));
        }
        if let Some(&first) = self.events.first() {
            let (event, line) = self
                .lines
                .first()
                .map_or((first, &b"\n"[..]), |(event, line)| (*event, line));
            finding.shows(Excerpt::line(event, line, "not a JSON-RPC message"));
            if session
                .process
                .closed(Side::Client)
                .is_some_and(|closed| closed.t < session.event(first).t)
                && session.process.last_reply.is_some()
            {
                finding.note("It came out as the server shut down, so it had probably sat in a buffer; one that fills in mid-session can cut into a message.");
            }
        }
        if let Some(writer) = self.writer.filter(|_| self.origin.is_empty()) {
            finding.note(format!("That looks like {}.", writer.name));
        }
        finding.advise_on_stray(
            session,
            side,
            &self.origin,
            self.writer.and_then(|writer| writer.remedy),
        );
        match ignored_opening(session).filter(|&call| session.is_overdue_at_start(call)) {
            Some(_) if self.is_open => finding
                .note("The last line has no newline and no reply ever came: the program may be waiting for an answer."),
            Some(_) => finding.note("No reply ever came."),
            None => finding.note_noise(session, side),
        }
    }
}
