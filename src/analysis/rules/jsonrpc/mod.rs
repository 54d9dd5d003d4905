//! Rules on JSON-RPC 2.0: the envelope of a message, and the ids that pair it with another.
//!
//! They do not judge params or results.

pub mod call_failed;
pub mod duplicate_id;
pub mod duplicate_response;
pub mod id_mismatch;
pub mod invalid_envelope;
pub mod late_response;
pub mod orphan_response;
pub mod reply_to_notification;
pub mod unsafe_id;
