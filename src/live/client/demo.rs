//! The demo's host: a short session with the demo's server, through the real shim.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Client, Connection, OffersNothing, opening};
use crate::capture::store;
use crate::hosts::Target;
use crate::live::transport::Setup;
use crate::protocol::mcp;

const TIMEOUT: Duration = Duration::from_secs(10);

/// A session that has been opened, and is yet to be played.
pub struct Demo {
    client: Client,
    /// Where the shim records it.
    pub capture: PathBuf,
}

impl Demo {
    /// Starts the shim and its server, and opens the session.
    pub fn start() -> Result<Self> {
        let now = chrono::Utc::now().format("%Y%m%d-%H%M%S%3f");
        let capture = store::folder(&store::home()?).join(format!("demo-{now}.jsonl"));
        let tapline = std::env::current_exe()?.into_os_string();
        let command: Vec<OsString> = vec![
            tapline.clone(),
            "wrap".into(),
            "--name=demo".into(),
            "-o".into(),
            capture.clone().into(),
            "--".into(),
            tapline,
            "demo-server".into(),
        ];
        let setup = Setup {
            environment: std::env::vars_os().collect(),
            ..Setup::default()
        };
        let connection = Connection::open(&Target::from_words(command)?, setup)?;
        let mut client = Client::new(connection, TIMEOUT, OffersNothing);
        opening::open(&mut client)
            .ok()
            .context("the demo's server did not start")?;
        Ok(Self { client, capture })
    }

    /// Plays the host, with a pause before each call.
    pub fn play(mut self, pause: Duration) {
        self.client.call(mcp::LIST_TOOLS, json!({}));
        let calls = [
            ("get_order", json!({"order": "A-1001"})),
            ("export_orders", json!({"month": "2026-11"})),
            ("get_order", json!({"order": "Z-9"})),
            ("refund_order", json!({"order": "A-1001"})),
        ];
        for (name, arguments) in calls {
            sleep(pause);
            let params =
                json!({"name": name, "arguments": arguments, "_meta": {"progressToken": name}});
            self.client.call(mcp::CALL_TOOL, params);
        }
        sleep(pause);
        self.client.connection.transport.leave();
    }
}
