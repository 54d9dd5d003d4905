use crate::analysis::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "era-mismatch",
    severity: Severity::Error,
    summary: "One side needs initialize, and the other speaks only 2026-07-28 or later.",
    explanation: "Up to 2025-11-25 a session opens with `initialize`. From 2026-07-28 on there is no handshake, and \
        each request carries its version. Two sides that each speak only one of these eras cannot talk.",
    fix: "Upgrade the older side, or let the newer side speak both eras.",
    spec: "2026-07-28/basic/versioning#compatibility-matrix",
};

const OLD_SERVER_FIX: &str = "Upgrade the server's SDK to one that speaks 2026-07-28, or let the client probe with \
                              server/discover and fall back to initialize.";

#[derive(Default)]
pub struct Detector;

impl Detect for Detector {
    fn conclude(&self, session: &Session, out: &mut Findings) {
        if let Some(attempt) = session
            .opening
            .attempts
            .first()
            .filter(|attempt| attempt.opener == Opener::Request)
            && let Some(words) = last_words::wanted_handshake(session)
        {
            out.add(&RULE, (), words.event, |finding| {
                finding
                    .by(Party::Both)
                    .at_stage(Stage::Handshake)
                    .quote_last_words(session, Some(&words))
                    .fix(OLD_SERVER_FIX)
                    .says(format!(
                        "the client speaks {}, which has no handshake, and the server died for lack of initialize",
                        attempt.asked
                    ))
            })
            .blocks();
        }
        let Some((attempt, (answer, code, said))) = session
            .opening
            .attempts
            .iter()
            .rev()
            .find_map(|attempt| Some((attempt, attempt.refused()?)))
        else {
            return;
        };
        if session.opening.recovered_from(attempt)
            || out.explanation(attempt.call).is_some()
            || !is_across_eras(session, attempt)
        {
            return;
        }
        out.add(&RULE, (), answer.event, |finding| {
    let (asked, theirs) = (&attempt.asked, answer.versions.join(", "));
    finding.by(Party::Both).at_stage(Stage::Handshake);
    if attempt.opener == Opener::Initialize {
        let theirs = if theirs.is_empty() { "2026-07-28 or later, it seems" } else { &theirs };
        finding.says(format!("the client opens with initialize ({asked}), and the server speaks only {theirs}, with no such handshake"))
            .fix("Let the server accept initialize too, as the official SDKs can, or upgrade the host to one that speaks 2026-07-28.")
    } else {
        finding.says(format!("the client speaks {asked}, which has no handshake, and the server needs initialize first{}", if theirs.is_empty() { String::new() } else { format!(" ({theirs})") }))
            .fix(OLD_SERVER_FIX)
    }.note(format!("The server refused {} with error {code}, {}, and the session never recovered.", session.describe_call(attempt.call), quote(said)))
}).breaks([attempt.call]).blocks();
    }
}

/// Whether a refusal shows that the server is of the other era.
fn is_across_eras(session: &Session, attempt: &Attempt) -> bool {
    let Some((answer, code, said)) = attempt.refused() else {
        return false;
    };
    let is_modern = attempt.opener != Opener::Initialize;
    if !answer.versions.is_empty() {
        return attempt.opener != Opener::Probe
            && answer
                .versions
                .iter()
                .all(|version| mcp::is_modern(version) != is_modern);
    }
    match attempt.opener {
        Opener::Probe => false,
        Opener::Initialize => {
            let names_modern = regex!(r"\d{4}-\d\d-\d\d")
                .find_iter(said)
                .any(|date| date.as_str() != attempt.asked && mcp::is_modern(date.as_str()));
            code == jsonrpc::METHOD_NOT_FOUND
                || names_modern
                || regex!(r"_meta|server/discover|io\.modelcontextprotocol/").is_match(said)
        }
        Opener::Request => {
            let refused_probe = session
                .opening
                .attempts
                .iter()
                .any(|other| other.opener == Opener::Probe && other.refused().is_some());
            let cannot_list = session.request(attempt.call).stage == Stage::Listing
                && !matches!(code, jsonrpc::METHOD_NOT_FOUND | jsonrpc::INTERNAL_ERROR);
            !session.opening.server_is_modern
                && code != jsonrpc::UNSUPPORTED_VERSION
                && (refused_probe
                    || cannot_list
                    || asks_for_handshake(said)
                    || asks_for_session(session, code, said))
        }
    }
}

/// Whether an error is about MCP's own handshake. A first call may also fail over a database that is not
/// initialized, or over a TLS handshake.
fn asks_for_handshake(said: &str) -> bool {
    let about_handshake = regex!(
        r"(?xi)
          (^|[:.]\s) (the\s)? (mcp\s)? ((server|session|connection|client)\s)?     # Server not initialized
              ((is|was|has)\s)? (not\s(yet\s|been\s)*|un) initiali[sz]ed
        | \b(before|until|during|without|expect\w*|send|requires?|needs?|missing|no) # before initialization
              \W+ ((an?|the|mcp|session|server|client)\s)* (initiali[sz]|handshake)
        | \binitiali[sz]e \W+ (request|(\w+\s){0,3}first)                          # call initialize first
        | notifications/initialized
        | (^|[:.]\s) (mcp\s)? (initiali[sz]ation|handshake) \s                     # Handshake required
              (is\s)? (required|not\s|incomplete)
        | (^|[:.]\s) ((unsupported|invalid|unknown|incompatible|missing)\s)?       # Unsupported protocol version
              (mcp.)? protocol.?version
        "
    );
    about_handshake.is_match(said)
}

/// Whether an error is about the session id that older servers want over HTTP. Tools have sessions of their own,
/// but their errors about those come as bad params or as internal errors.
fn asks_for_session(session: &Session, code: i64, said: &str) -> bool {
    let about_session = regex!(
        r"(?xi)
          session.?id                                             # Missing session ID
        | \b(no|missing|invalid|unknown) \s (valid\s|active\s)? (mcp\s)? session
        | (^|[:.]\s) session \s (is\s)? (not\sfound|required)
        "
    );
    let is_from_tool = matches!(code, jsonrpc::INVALID_PARAMS | jsonrpc::INTERNAL_ERROR);
    let names_header = said.to_ascii_lowercase().contains(mcp::SESSION_HEADER);
    session.header.is_http() && (names_header || (!is_from_tool && about_session.is_match(said)))
}
