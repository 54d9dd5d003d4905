//! Rules on the bytes of stdio: how messages are framed, encoded and delivered.
//!
//! They do not judge what a message says.

pub mod bad_encoding;
pub mod content_length_framing;
pub mod crlf;
pub mod echoed_input;
pub mod glued_text;
pub mod invalid_json;
pub mod missing_newline;
pub mod oversize_message;
pub mod pipe_stalled;
pub mod reply_on_stderr;
pub mod split_message;
pub mod stray_json;
pub mod stray_text;
pub mod truncated_message;
pub mod unflushed_output;
