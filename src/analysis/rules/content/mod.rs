//! Rules on what messages say: their shapes, tools and schemas, and how they follow each other.
//!
//! They take a message as it was parsed, and know nothing of framing.

pub mod argument_mismatch;
pub mod bad_input_round;
pub mod bad_progress;
pub mod bad_subscription;
pub mod bad_task;
pub mod duplicate_name;
pub mod hidden_text;
pub mod invalid_schema;
pub mod invalid_shape;
pub mod output_mismatch;
pub mod pagination_loop;
pub mod tool_changed;
pub mod tool_portability;
pub mod unknown_result_type;
pub mod unrequested_log;
