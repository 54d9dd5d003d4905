//! The demo's server: a small order desk with two classic bugs. It greets on stdout, and it prints
//! with no newline just before one of its replies.

use std::io;
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Endpoint, Incoming};
use crate::capture::Recorder;
use crate::protocol::jsonrpc;
use crate::protocol::mcp::{self, Revision};

/// Serves until the input ends.
pub fn serve() -> io::Result<()> {
    let mut endpoint = Endpoint::open(&Arc::new(Recorder::off()))?;
    // The first bug: a greeting on stdout.
    endpoint.write(b"Order desk 1.4.0 is ready\n")?;
    loop {
        match endpoint.receive(Duration::MAX) {
            Incoming::Request(request) => {
                answer(&request.root().to_value().unwrap_or_default(), &endpoint)?
            }
            Incoming::Closed => return Ok(()),
            _ => {}
        }
    }
}

fn answer(request: &Value, endpoint: &Endpoint) -> io::Result<()> {
    let id = &request["id"];
    let params = &request["params"];
    let order = params["arguments"]["order"].as_str().unwrap_or("");
    let result = match (request["method"].as_str(), params["name"].as_str()) {
        (Some(mcp::INITIALIZE), _) => json!({
            "protocolVersion": Revision::Jun2025.name(),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "order-desk", "version": "1.4.0"},
        }),
        (Some(mcp::LIST_TOOLS), _) => json!({"tools": [
            tool("get_order", "Look up one order.", "order"),
            tool("export_orders", "Export a month of orders.", "month"),
            tool("refund_order", "Refund an order in full.", "order"),
        ]}),
        (Some(mcp::CALL_TOOL), Some("get_order")) => get_order(order, endpoint)?,
        (Some(mcp::CALL_TOOL), Some("export_orders")) => {
            export_orders(&params["_meta"]["progressToken"], endpoint)?
        }
        (Some(mcp::CALL_TOOL), Some("refund_order")) => refund_order(order, endpoint)?,
        _ => {
            let refusal = jsonrpc::error_response(
                &id.to_string(),
                jsonrpc::METHOD_NOT_FOUND,
                "Method not found",
            );
            return endpoint.send(refusal);
        }
    };
    let response = json!({"jsonrpc": "2.0", "id": id, "result": result});
    endpoint.send(response.to_string().into_bytes())
}

fn tool(name: &str, description: &str, argument: &str) -> Value {
    let schema = json!({
        "type": "object",
        "properties": {argument: {"type": "string"}},
        "required": [argument],
    });
    json!({"name": name, "description": description, "inputSchema": schema})
}

fn text_result(text: String) -> Value {
    json!({"content": [{"type": "text", "text": text}], "isError": false})
}

fn get_order(order: &str, endpoint: &Endpoint) -> io::Result<Value> {
    endpoint.log(format!("INFO looking up {order}\n").as_bytes())?;
    sleep(Duration::from_millis(25));
    if !order.starts_with("A-") {
        let mut result = text_result(format!("There is no order {order}."));
        result["isError"] = true.into();
        return Ok(result);
    }
    Ok(text_result(
        json!({"order": order, "status": "shipped", "total": 42.5}).to_string(),
    ))
}

fn export_orders(progress_token: &Value, endpoint: &Endpoint) -> io::Result<Value> {
    for step in 1..=3 {
        sleep(Duration::from_millis(90));
        let params = json!({"progressToken": progress_token, "progress": step, "total": 3});
        let notification = json!({"jsonrpc": "2.0", "method": mcp::PROGRESS, "params": params});
        endpoint.send(notification.to_string().into_bytes())?;
    }
    Ok(text_result("Exported 118 orders.".to_owned()))
}

fn refund_order(order: &str, endpoint: &Endpoint) -> io::Result<Value> {
    // The second bug: with no newline, this is glued to the reply.
    endpoint.write(b"refunding...")?;
    sleep(Duration::from_millis(120));
    Ok(text_result(format!("Refunded {order}.")))
}
