//! `check` with every rule beside `jq empty`, which only parses.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::measure::{TAPLINE, in_turn, peak_memory, seconds};

/// A healthy session of tool calls, whose arguments and output are held against their schemas.
pub fn capture(folder: &Path, messages: u64) -> PathBuf {
    let path = folder.join(format!("{messages}.jsonl"));
    let (mut out, mut t) = (BufWriter::new(std::fs::File::create(&path).unwrap()), 0);
    writeln!(
        out,
        "{}",
        json!({"tapline": 1, "started": "2026-12-01T09:30:00Z", "name": "orders"})
    )
    .unwrap();
    let mut exchange = |id: u64, method: &str, params: Value, result: Value| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let confirmation = (id == 0).then(|| {
            (
                "client",
                json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
            )
        });
        for (from, message) in [
            ("client", request),
            (
                "server",
                json!({"jsonrpc": "2.0", "id": id, "result": result}),
            ),
        ]
        .into_iter()
        .chain(confirmation)
        {
            t += 100 + id % 977;
            writeln!(
                out,
                "{}",
                json!({"t": t, "from": from, "text": format!("{message}\n")})
            )
            .unwrap();
        }
    };
    let (version, peer) = ("2025-11-25", json!({"name": "orders", "version": "1"}));
    let hello = json!({"protocolVersion": version, "capabilities": {"tools": {}}, "clientInfo": peer, "serverInfo": peer});
    exchange(0, "initialize", hello.clone(), hello);
    let schema = |key: &str| json!({"type": "object", "properties": {key: {"type": "string"}}, "required": [key]});
    exchange(
        1,
        "tools/list",
        json!({}),
        json!({"tools": [{"name": "get_order", "inputSchema": schema("order"), "outputSchema": schema("status")}]}),
    );
    for id in 2..messages / 2 {
        let result = json!({"content": [{"type": "text", "text": format!("Order {id} has shipped.")}], "structuredContent": {"status": "shipped"}});
        exchange(
            id,
            "tools/call",
            json!({"name": "get_order", "arguments": {"order": format!("A-{id}")}}),
            result,
        );
    }
    path
}

pub fn run(folder: &Path) {
    let (large, small) = (capture(folder, 1_000_000), capture(folder, 100_000));
    let command = |contender: usize| {
        let mut command = Command::new(if contender == 0 { "jq" } else { TAPLINE });
        command
            .arg(if contender == 0 { "empty" } else { "check" })
            .arg(if contender == 2 { &small } else { &large })
            .stdout(Stdio::null());
        command
    };
    let [jq, check, tenth] = in_turn(5, |contender| {
        seconds(|| assert!(command(contender).status().unwrap().success()))
    });
    println!(
        "  1,000,000 messages, {} MB   jq {jq:.2} s   check {:.2}×",
        large.metadata().unwrap().len() / 1_000_000,
        check / jq
    );
    println!("  time beside 100,000          {:.1}×", check / tenth);
    println!(
        "  memory                       {:.0} MiB",
        peak_memory(command(1).spawn().unwrap())
    );
}
