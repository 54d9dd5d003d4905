//! Ways to break a valid script. Where one takes `reply`, that picks the last reply of a tool call.

use proptest::sample::Index;
use serde_json::Value;

use super::script::{Role, Script, Step};

/// Where among the steps the reply is that `reply` picks.
fn position_of(script: &Script, reply: Index) -> usize {
    let replies: Vec<usize> = (0..script.steps.len())
        .filter(|&position| script.steps[position].role == Role::LastReply)
        .collect();
    *reply.get(&replies)
}

fn bytes_of(script: &mut Script, reply: Index) -> &mut Vec<u8> {
    let position = position_of(script, reply);
    &mut script.steps[position].bytes
}

/// Has the server write a line of text between any two messages. For stdio only.
pub fn print_line(script: &mut Script, place: Index, text: &str) {
    // On stdio, the role only says that the server writes it, and `request` is not used.
    let line = Step {
        role: Role::Interim,
        request: 0,
        bytes: text.into(),
    };
    let position = place.index(script.steps.len() + 1);
    script.steps.insert(position, line);
}

/// Puts text at the start of a reply's line.
pub fn glue_before(script: &mut Script, reply: Index, text: &str) {
    bytes_of(script, reply).splice(..0, text.bytes());
}

/// Puts text between a reply and its newline.
pub fn glue_after(script: &mut Script, reply: Index, text: &str) {
    bytes_of(script, reply).extend(text.bytes());
}

/// Leaves a reply out. Over HTTP, its response stays open.
pub fn drop_reply(script: &mut Script, reply: Index) {
    script.steps.remove(position_of(script, reply));
}

/// Sends a reply twice. Over HTTP, both are events of one stream.
pub fn double_reply(script: &mut Script, reply: Index) {
    let position = position_of(script, reply);
    // As a reply, the first of the two would close the HTTP response.
    let copy = Step {
        role: Role::Interim,
        ..script.steps[position].clone()
    };
    script.steps.insert(position, copy);
}

/// Answers the id `7` with `"7"`, or the other way round.
pub fn retype_id(script: &mut Script, reply: Index) {
    let bytes = bytes_of(script, reply);
    let mut message: Value = serde_json::from_slice(bytes).unwrap();
    message["id"] = match &message["id"] {
        Value::String(digits) => digits.parse::<u32>().unwrap().into(),
        number => number.to_string().into(),
    };
    *bytes = message.to_string().into_bytes();
}

/// Ends the script while a reply is still owed.
pub fn stop_before(script: &mut Script, reply: Index) {
    script.steps.truncate(position_of(script, reply));
}

/// Takes at least one byte off the end of a reply, and leaves at least one.
pub fn cut_short(script: &mut Script, reply: Index, place: Index) {
    let bytes = bytes_of(script, reply);
    bytes.truncate(1 + place.index(bytes.len() - 1));
}

/// Flips one bit of a reply, and returns what the reply has become.
pub fn flip_bit(script: &mut Script, reply: Index, place: Index, bit: u32) -> Vec<u8> {
    let bytes = bytes_of(script, reply);
    *place.get_mut(bytes) ^= 1 << bit;
    bytes.clone()
}
