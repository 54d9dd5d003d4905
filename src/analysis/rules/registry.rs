//! The list of all rules. Its order is that of the manual, and has no effect on the verdict.

use super::detect::{Detect, Input};
use super::{
    Findings, Rule, capture, content, http, jsonrpc, process, service, sign_in, stream, versions,
};
use crate::analysis::session::Session;

/// A set of rules' checks, which can be run one round at a time.
pub trait Registry {
    /// Shows an input to each rule of this round.
    fn show<const ROUND: usize>(
        &mut self,
        session: &Session,
        input: &impl Input,
        out: &mut Findings,
    );

    /// Lets each rule of this round conclude.
    fn conclude(&self, round: usize, session: &Session, out: &mut Findings);
}

/// Takes the modules of each group. Every one has a `RULE`, and a `Detector` with a default.
macro_rules! registry {
    ($($title:literal in $group:ident { $($rule:ident,)* })*) => {
        /// The rules under their headings in the manual.
        pub static GROUPS: &[(&str, &[&Rule])] = &[$(($title, &[$(&$group::$rule::RULE),*])),*];

        /// The check of every rule, each in a field of its own, so that calls to it are static.
        #[derive(Default)]
        pub struct Detectors {
            $($($rule: $group::$rule::Detector,)*)*
        }

        impl Registry for Detectors {
            #[inline(always)]
            fn show<const ROUND: usize>(
                &mut self,
                session: &Session,
                input: &impl Input,
                out: &mut Findings,
            ) {
                $($(if const { $group::$rule::RULE.role.round() == ROUND } {
                    out.begin_turn(&$group::$rule::RULE);
                    input.show_to(&mut self.$rule, session, out);
                })*)*
            }

            fn conclude(&self, round: usize, session: &Session, out: &mut Findings) {
                $($(if round == const { $group::$rule::RULE.role.round() } {
                    out.begin_turn(&$group::$rule::RULE);
                    self.$rule.conclude(session, out);
                })*)*
            }
        }

        /// Every rule with a fresh check, in a list that a test can reorder.
        #[cfg(test)]
        pub fn boxed_detectors() -> Vec<(&'static Rule, Box<dyn Detect>)> {
            vec![$($((&$group::$rule::RULE, Box::<$group::$rule::Detector>::default()),)*)*]
        }
    };
}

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
        cors_refused,
        unauthorized,
        forbidden,
        legacy_sse,
        sse_client,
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
    "Signing in" in sign_in {
        no_challenge,
        no_resource_metadata,
        resource_mismatch,
        no_provider_metadata,
        issuer_mismatch,
        no_pkce,
        unsafe_sign_in,
        no_client_id,
        redirect_refused,
        authorization_refused,
        callback_failed,
        token_not_issued,
        refresh_failed,
        sign_in_stopped,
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
        opening_abandoned,
        ignores_eof,
        host_error,
        build_failed,
    }
    "Service" in service {
        listing_failed,
        nothing_offered,
        never_listed,
        broken_call,
        ping_refused,
        queued_call,
    }
    "The capture" in capture {
        analysis_limit,
        damaged_capture,
        unfinished_capture,
    }
}
