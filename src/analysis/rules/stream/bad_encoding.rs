use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "bad-encoding",
    severity: Severity::Error,
    summary: "A message is not plain UTF-8.",
    explanation: "Messages must be UTF-8 with no byte-order mark. Windows programs often write their code page or \
        UTF-16, and .NET writers add a mark. A string that is cut in the middle of an emoji leaves half a \
        surrogate pair, which strict parsers refuse.",
    fix: "Set the stream's encoding to UTF-8 without a byte-order mark.",
    spec: "2026-07-28/basic/transports/stdio",
};

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn message(&mut self, session: &Session, message: &Message, out: &mut Findings) {
        let (damage, bytes, event) = (
            message.frame.damage,
            message.frame.piece.bytes,
            message.event,
        );
        let (problem, fix, span) = if damage.has(Damage::UTF16) {
            (
                "is written in UTF-16, not UTF-8",
                "Write UTF-8. In PowerShell, set [Console]::OutputEncoding to UTF-8 and do not pipe the server's output.",
                0..bytes.len().min(4),
            )
        } else if damage.has(Damage::BYTE_ORDER_MARK) {
            (
                "starts with a byte-order mark (BOM), which JSON parsers refuse",
                "Write UTF-8 with no byte-order mark: new UTF8Encoding(false) in .NET, and utf-8 in place of utf-8-sig in Python.",
                0..3,
            )
        } else if damage.has(Damage::NOT_UTF8) {
            (
                CODE_PAGE,
                code_page_fix(session, message.side),
                first_bad_bytes(bytes),
            )
        } else if let Some(at) = message.frame.lone_surrogate {
            (
                "holds a lone surrogate escape, half of a character such as an emoji",
                "Cut strings between characters, not between UTF-16 units, or clean them first: toWellFormed() in JavaScript, errors=\"replace\" in Python.",
                at..at + 6,
            )
        } else {
            return;
        };
        out.add(&RULE, (message.side, problem), None, |finding| {
            finding
                .by(message.side)
                .says(format!("{} {problem}", session.describe(event)))
                .shows(Excerpt::new(event, bytes, span, "here"))
                .fix(fix)
        })
        .spoils(session, event);
    }

    fn stray(&mut self, session: &Session, stray: &Stray, out: &mut Findings) {
        if matches!(stray.kind, StrayKind::Broken(_)) && std::str::from_utf8(stray.bytes).is_err() {
            out.add(&RULE, (stray.side, CODE_PAGE), stray.event, |finding| {
                finding
                    .by(stray.side)
                    .says(format!("a message from the {} {CODE_PAGE}", stray.side))
                    .shows(Excerpt::new(
                        stray.event,
                        stray.bytes,
                        first_bad_bytes(stray.bytes),
                        "here",
                    ))
                    .fix(code_page_fix(session, stray.side))
            })
            .breaks(intended_call(session, stray));
        }
    }
}

const CODE_PAGE: &str = "holds bytes that are not UTF-8, probably text in a Windows code page";

fn first_bad_bytes(bytes: &[u8]) -> std::ops::Range<usize> {
    std::str::from_utf8(bytes).err().map_or(0..0, |error| {
        error.valid_up_to()..error.valid_up_to() + error.error_len().unwrap_or(1)
    })
}

fn code_page_fix(session: &Session, side: Side) -> &'static str {
    match advice::Language::of(session, side) {
        advice::Language::Python => {
            "Set PYTHONUTF8=1 in the server's env, or call sys.stdout.reconfigure(encoding=\"utf-8\")."
        }
        advice::Language::Java => "Start Java with -Dstdout.encoding=UTF-8 -Dfile.encoding=UTF-8.",
        advice::Language::CSharp => "Set Console.OutputEncoding = new UTF8Encoding(false).",
        _ => RULE.fix,
    }
}
