//! The doctor and replay against HTTP servers.
