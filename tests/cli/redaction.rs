//! No secret survives an export or a redacted recording.
