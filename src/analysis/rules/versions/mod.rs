//! Rules on how the two sides agree on a revision and on capabilities, and keep to them.
//!
//! They read the session's account of the opening, and know nothing of framing.

pub mod capability_mismatch;
pub mod era_mismatch;
pub mod handshake_order;
pub mod missing_meta;
pub mod no_capabilities;
pub mod probe_failure;
pub mod probe_fallback;
pub mod unknown_version;
pub mod version_downgrade;
pub mod version_mismatch;
