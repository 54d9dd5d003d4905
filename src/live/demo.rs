//! The demo: a small order desk with a classic bug, and a session with it through the real shim.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::capture::store;
use crate::hosts::Target;
use crate::live::client::{Caller, Client, Setup};
use crate::protocol::jsonrpc;
use crate::protocol::mcp::{self, Revision};

/// The server. It greets on stdout, and prints with no newline just before one of its replies.
pub fn serve() -> io::Result<()> {
    let mut out = io::stdout();
    writeln!(out, "Order desk 1.4.0 is ready")?;
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?).unwrap_or_default();
        if let Some(id) = request.get("id") {
            let reply = match answer(
                request["method"].as_str().unwrap_or(""),
                &request["params"],
                &mut out,
            )? {
                Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result})
                    .to_string()
                    .into_bytes(),
                None => jsonrpc::error_response(
                    &id.to_string(),
                    jsonrpc::METHOD_NOT_FOUND,
                    "Method not found",
                ),
            };
            out.write_all(&[reply, b"\n".to_vec()].concat())?;
        }
    }
    Ok(())
}

fn answer(method: &str, params: &Value, out: &mut impl Write) -> io::Result<Option<Value>> {
    let tool = |name: &str, description: &str, argument: &str| {
        let schema = json!({"type": "object", "properties": {argument: {"type": "string"}}, "required": [argument]});
        json!({"name": name, "description": description, "inputSchema": schema})
    };
    let says = |text: String, failed: bool| json!({"content": [{"type": "text", "text": text}], "isError": failed});
    let order = params["arguments"]["order"].as_str().unwrap_or("");
    Ok(Some(match (method, params["name"].as_str()) {
        (mcp::INITIALIZE, _) => json!({
            "protocolVersion": Revision::Jun2025.name(),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "order-desk", "version": "1.4.0"},
        }),
        (mcp::LIST_TOOLS, _) => json!({"tools": [
            tool("get_order", "Look up one order.", "order"),
            tool("export_orders", "Export a month of orders.", "month"),
            tool("refund_order", "Refund an order in full.", "order"),
        ]}),
        (mcp::CALL_TOOL, Some("get_order")) => {
            writeln!(io::stderr(), "INFO looking up {order}")?;
            sleep(Duration::from_millis(25));
            match order.starts_with("A-") {
                true => says(
                    json!({"order": order, "status": "shipped", "total": 42.5}).to_string(),
                    false,
                ),
                false => says(format!("There is no order {order}."), true),
            }
        }
        (mcp::CALL_TOOL, Some("export_orders")) => {
            for step in 1..=3 {
                sleep(Duration::from_millis(90));
                let progress = json!({"progressToken": params["_meta"]["progressToken"], "progress": step, "total": 3});
                writeln!(
                    out,
                    "{}",
                    json!({"jsonrpc": "2.0", "method": mcp::PROGRESS, "params": progress})
                )?;
            }
            says("Exported 118 orders.".to_owned(), false)
        }
        (mcp::CALL_TOOL, Some("refund_order")) => {
            write!(out, "refunding...")?;
            out.flush()?;
            sleep(Duration::from_millis(120));
            says(format!("Refunded {order}."), false)
        }
        _ => return Ok(None),
    }))
}

pub struct Demo {
    caller: Caller,
    pub capture: PathBuf,
}

impl Demo {
    /// Starts the shim and its server, and opens the session.
    pub fn start() -> Result<Self> {
        let program = std::env::current_exe()?.into_os_string();
        let capture = store::folder(&store::home()?).join(format!(
            "demo-{}.jsonl",
            chrono::Utc::now().format("%Y%m%d-%H%M%S%3f")
        ));
        let shim = [
            program.clone(),
            "wrap".into(),
            "--name=demo".into(),
            "-o".into(),
            capture.clone().into(),
            "--".into(),
        ];
        let target = Target::from_words(
            shim.into_iter()
                .chain([program, "demo-server".into()])
                .collect(),
        )?;
        let client = Client::connect(
            &target,
            Setup {
                environment: std::env::vars_os().collect(),
                ..Setup::default()
            },
        )?;
        let mut caller = Caller::new(client, Duration::from_secs(10));
        caller
            .open()
            .ok()
            .context("the demo's server did not start")?;
        Ok(Self { caller, capture })
    }

    /// Plays the host, with a pause before each call.
    pub fn play(mut self, pause: Duration) {
        self.caller.call(mcp::LIST_TOOLS, json!({}));
        for (name, arguments) in [
            ("get_order", json!({"order": "A-1001"})),
            ("export_orders", json!({"month": "2026-11"})),
            ("get_order", json!({"order": "Z-9"})),
            ("refund_order", json!({"order": "A-1001"})),
        ] {
            sleep(pause);
            self.caller.call(
                mcp::CALL_TOOL,
                json!({"name": name, "arguments": arguments, "_meta": {"progressToken": name}}),
            );
        }
        sleep(pause);
        self.caller.client.leave();
    }
}
