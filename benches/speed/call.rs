//! `tapline call` beside the command line of the official Inspector.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::measure::{TAPLINE, in_turn, seconds};

/// An MCP server with one tool, which does as little as it can.
pub fn serve() {
    for line in std::io::stdin().lines() {
        let request: Value = line.unwrap().parse().unwrap();
        let Some(id) = request.get("id") else {
            continue;
        };
        let (key, value) = match result_of(&request) {
            Some(result) => ("result", result),
            None => (
                "error",
                json!({"code": -32601, "message": "no such method"}),
            ),
        };
        println!("{}", json!({"jsonrpc": "2.0", "id": id, key: value}));
    }
}

fn result_of(request: &Value) -> Option<Value> {
    Some(match request["method"].as_str()? {
        "initialize" => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "echo", "version": "1"},
        }),
        "tools/list" => json!({"tools": [{"name": "greet", "inputSchema": {"type": "object"}}]}),
        "tools/call" => json!({"content": [{"type": "text", "text": "hello there"}]}),
        _ => return None,
    })
}

/// Prints how long each takes to start that server, call its tool and end.
pub fn run(folder: &Path) {
    let server = std::env::current_exe().unwrap();
    let mut inspector = Command::new("mcp-inspector");
    inspector.arg("--cli").arg(&server).arg("serve-mcp");
    inspector.args(["--method", "tools/call", "--tool-name", "greet"]);
    let mut tapline = Command::new(TAPLINE);
    tapline
        .args(["call", "greet", "--"])
        .arg(&server)
        .arg("serve-mcp");

    let mut contenders = [inspector, tapline];
    let [inspector, tapline] = in_turn(9, |contender| {
        let command = contenders[contender]
            .env("HOME", folder)
            .stdin(Stdio::null());
        seconds(|| {
            let output = command.output().unwrap();
            assert!(
                String::from_utf8_lossy(&output.stdout).contains("hello there"),
                "{output:?}"
            );
        })
    });
    println!(
        "  one call   Inspector {:.0} ms   tapline {:.1} ms, {:.0}× faster",
        inspector * 1e3,
        tapline * 1e3,
        inspector / tapline
    );
}
