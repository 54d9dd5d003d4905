//! The diagnoses, and the verdict that picks one cause among them. Rules see a session, never a file.

mod evidence;
mod finding;

pub use evidence::advice::own_frame;
pub use evidence::excerpt::Excerpt;
pub use finding::{Finding, Findings, Party, Severity};

use crate::analysis::session::{EventId, Exchange, LineEnd, Message, Observer, Session, Stray};
pub use crate::analysis::verdict::{Reached, Report};

/// A kind of fault, in the words that `explain` and docs/rules.md show.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    /// The highest that its findings have.
    pub severity: Severity,
    pub summary: &'static str,
    pub explanation: &'static str,
    pub fix: &'static str,
    /// A page of the specification, such as `2026-07-28/basic/transports/stdio`, or nothing.
    pub spec: &'static str,
}

impl Rule {
    pub fn all() -> impl Iterator<Item = &'static Rule> {
        GROUPS.iter().flat_map(|(_, rules)| rules.iter().copied())
    }

    pub fn named(id: &str) -> anyhow::Result<&'static Rule> {
        Self::all().find(|rule| rule.id == id).ok_or_else(|| {
            let nearest =
                crate::base::text::nearest(id, Self::all().map(|rule| rule.id)).unwrap_or_default();
            anyhow::anyhow!(
                "there is no rule {}: did you mean {nearest}?",
                crate::base::text::quote(id)
            )
        })
    }

    pub fn spec_url(&self) -> Option<String> {
        (!self.spec.is_empty()).then(|| {
            format!(
                "https://modelcontextprotocol.io/specification/{}",
                self.spec
            )
        })
    }
}

/// A rule's check. The hooks run as the capture is read, and what they find stays found.
/// `conclude` runs for every report, on a copy of the findings, and so suits what later records could change.
trait Detect: Default {
    fn message(&mut self, _session: &Session, _message: &Message, _out: &mut Findings) {}
    fn stray(&mut self, _session: &Session, _stray: &Stray, _out: &mut Findings) {}
    fn line_end(&mut self, _session: &Session, _line: &LineEnd, _out: &mut Findings) {}
    fn stderr(&mut self, _session: &Session, _event: EventId, _line: &[u8], _out: &mut Findings) {}
    fn exchange(&mut self, _session: &Session, _exchange: &Exchange, _out: &mut Findings) {}
    fn conclude(&self, _session: &Session, _out: &mut Findings) {}
}

/// What every rule's file imports.
mod prelude {
    pub use lazy_regex::{bytes_regex, regex};

    pub(super) use super::evidence::*;
    pub(super) use super::{Detect, Excerpt, Findings, Party, Rule, Severity};
    pub use crate::analysis::session::*;
    pub(crate) use crate::base::text::{self, SECOND, quote};
    pub use crate::protocol::framing::{Damage, StrayKind};
    pub use crate::protocol::json::{Node, Type};
    pub use crate::protocol::mcp::{self, Revision};
    pub use crate::protocol::{Side, jsonrpc};
}

macro_rules! registry {
    ($($title:literal in $group:ident { $($rule:ident,)* })*) => {
        $(mod $group { $(pub mod $rule;)* })*

        pub static GROUPS: &[(&str, &[&Rule])] = &[$(($title, &[$(&$group::$rule::RULE),*])),*];

        #[derive(Default)]
        pub struct Rules {
            found: Findings,
            $($($rule: $group::$rule::Detector,)*)*
        }

        impl Rules {
            pub fn report(&self, session: &Session) -> Report {
                let mut found = self.found.clone();
                $($(self.$rule.conclude(session, &mut found);)*)*
                Report::new(session, found)
            }
        }

        impl Observer for Rules {
            fn message(&mut self, session: &Session, message: &Message) {
                $($(self.$rule.message(session, message, &mut self.found);)*)*
            }
            fn stray(&mut self, session: &Session, stray: &Stray) {
                $($(self.$rule.stray(session, stray, &mut self.found);)*)*
            }
            fn line_end(&mut self, session: &Session, line: &LineEnd) {
                $($(self.$rule.line_end(session, line, &mut self.found);)*)*
            }
            fn stderr(&mut self, session: &Session, event: EventId, line: &[u8]) {
                $($(self.$rule.stderr(session, event, line, &mut self.found);)*)*
            }
            fn exchange(&mut self, session: &Session, exchange: &Exchange) {
                $($(self.$rule.exchange(session, exchange, &mut self.found);)*)*
            }
        }
    };
}

// Rules conclude in this order, so a general rule stands after the specific ones that could explain it.
registry! {
    "Stream" in stream {
        stray_text,
        stray_json,
        glued_text,
        split_message,
        missing_newline,
        truncated_message,
        invalid_json,
        content_length_framing,
        bad_encoding,
        echoed_input,
        reply_on_stderr,
        unflushed_output,
        pipe_stalled,
        oversize_message,
        crlf,
    }
    "HTTP" in http {
        target_unreachable,
        tls_failure,
        foreign_origin,
        unauthorized,
        forbidden,
        legacy_sse,
        wrong_path,
        html_response,
        missing_accept,
        header_mismatch,
        bad_header_annotation,
        session_lost,
        stream_cut,
        bad_http_response,
        http_error,
    }
    "JSON-RPC" in jsonrpc {
        invalid_envelope,
        id_mismatch,
        unsafe_id,
        duplicate_id,
        duplicate_response,
        reply_to_notification,
        orphan_response,
        late_response,
        call_failed,
    }
    "Versions" in versions {
        missing_meta,
        probe_failure,
        era_mismatch,
        version_mismatch,
        unknown_version,
        version_downgrade,
        probe_fallback,
        handshake_order,
        no_capabilities,
        capability_mismatch,
    }
    "Content" in content {
        invalid_shape,
        unknown_result_type,
        invalid_schema,
        output_mismatch,
        argument_mismatch,
        tool_portability,
        pagination_loop,
        bad_progress,
        bad_input_round,
        bad_task,
        bad_subscription,
        unrequested_log,
        hidden_text,
        duplicate_name,
        tool_changed,
    }
    "Process and silence" in process {
        spawn_failed,
        wrong_transport,
        startup_crash,
        silent_exit,
        server_crash,
        server_silent,
        unanswered_request,
        handshake_refused,
        ignores_eof,
    }
    "The capture" in capture {
        analysis_limit,
        damaged_capture,
        unfinished_capture,
    }
}
