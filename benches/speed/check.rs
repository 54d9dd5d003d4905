//! `check` with every rule beside `jq empty`, which only parses.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::measure::{TAPLINE, in_turn, peak_memory, seconds};

/// Writes a session as the shim would have recorded it.
struct CaptureWriter {
    out: BufWriter<File>,
    /// In microseconds.
    now: u64,
}

impl CaptureWriter {
    fn create(path: &Path) -> Self {
        let mut out = BufWriter::new(File::create(path).unwrap());
        let header = json!({"tapline": 1, "started": "2026-12-01T09:30:00Z", "name": "orders"});
        writeln!(out, "{header}").unwrap();
        Self { out, now: 0 }
    }

    /// The time before a message varies with the id of its call, so that latencies differ.
    fn message(&mut self, from: &str, id: u64, message: Value) {
        self.now += 100 + id % 977;
        let record = json!({"t": self.now, "from": from, "text": format!("{message}\n")});
        writeln!(self.out, "{record}").unwrap();
    }

    fn call(&mut self, id: u64, method: &str, params: Value, result: Value) {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.message("client", id, request);
        let response = json!({"jsonrpc": "2.0", "id": id, "result": result});
        self.message("server", id, response);
    }

    fn handshake(&mut self) {
        let peer = json!({"name": "orders", "version": "1"});
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "clientInfo": peer,
            "serverInfo": peer,
        });
        self.call(0, "initialize", hello.clone(), hello);
        let initialized = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        self.message("client", 0, initialized);
    }

    fn listing(&mut self) {
        let tool = json!({
            "name": "get_order",
            "inputSchema": schema_requiring("order"),
            "outputSchema": schema_requiring("status"),
        });
        self.call(1, "tools/list", json!({}), json!({"tools": [tool]}));
    }

    fn tool_call(&mut self, id: u64) {
        let params = json!({"name": "get_order", "arguments": {"order": format!("A-{id}")}});
        let result = json!({
            "content": [{"type": "text", "text": format!("Order {id} has shipped.")}],
            "structuredContent": {"status": "shipped"},
        });
        self.call(id, "tools/call", params, result);
    }
}

fn schema_requiring(key: &str) -> Value {
    json!({"type": "object", "properties": {key: {"type": "string"}}, "required": [key]})
}

/// A healthy session of tool calls, whose arguments and output are held against their schemas.
pub fn capture(folder: &Path, messages: u64) -> PathBuf {
    let path = folder.join(format!("{messages}.jsonl"));
    let mut writer = CaptureWriter::create(&path);
    writer.handshake();
    writer.listing();
    for id in 2..messages / 2 {
        writer.tool_call(id);
    }
    path
}

/// A session whose last message is a result of 60 MB.
pub fn capture_with_large_result(folder: &Path) -> PathBuf {
    let path = folder.join("large-result.jsonl");
    let mut writer = CaptureWriter::create(&path);
    writer.handshake();
    let text = "the customer wrote \"that it came late\" and wants it back\n".repeat(1_000_000);
    let result = json!({"content": [{"type": "text", "text": text}]});
    writer.call(1, "tools/call", json!({"name": "get_notes"}), result);
    path
}

fn quiet_command(program: &str, verb: &str, capture: &Path) -> Command {
    let mut command = Command::new(program);
    command.arg(verb).arg(capture).stdout(Stdio::null());
    command
}

/// Prints the time of `check` beside jq's, how that time grows, and its memory.
pub fn run(folder: &Path) {
    let large = capture(folder, 1_000_000);
    let small = capture(folder, 100_000);
    let mut contenders = [
        quiet_command("jq", "empty", &large),
        quiet_command(TAPLINE, "check", &large),
        quiet_command(TAPLINE, "check", &small),
    ];
    let [jq, check_large, check_small] = in_turn(5, |contender| {
        seconds(|| assert!(contenders[contender].status().unwrap().success()))
    });

    let megabytes = large.metadata().unwrap().len() / 1_000_000;
    let beside_jq = check_large / jq;
    println!("  1,000,000 messages, {megabytes} MB   jq {jq:.2} s   check {beside_jq:.2}×");
    let growth = check_large / check_small;
    println!("  time beside 100,000          {growth:.1}×");
    let memory = peak_memory(quiet_command(TAPLINE, "check", &large).spawn().unwrap());
    println!("  memory                       {memory:.0} MiB");
}
