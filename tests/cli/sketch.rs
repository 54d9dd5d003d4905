//! A short notation for captures, one step a line.
//!
//! | Step | Means |
//! |---|---|
//! | `c`, `s`, `e` TEXT | a line from the client, the server or stderr; `C` and `S` add no newline |
//! | `+N` | N seconds pass |
//! | `!` JSON, `raw` TEXT | a record without its time; a line of the file as it stands |
//! | `open` [VERSION], `tools` TOOL, `call` ID, `end` | a handshake, a listing, a request, a clean shutdown |
//! | `>` N METHOD PATH HEADERS `\|` BODY, `<` N STATUS HEADERS `\|` BODY | the halves of HTTP exchange N |
//! | `>>`, `<<` | the same, but that half stays open |
//! | `more` N TEXT, `close` N, `hangup` N | more of an open response, its end, and the client's disconnect |
//! | `hello` N VERSION HEADERS | a handshake in exchange N, whose response has these headers |
//! | `post` N HEADERS, `served` N | a sound request for the tools, and its answer |
//!
//! An exchange that is written `N@M` is in the HTTP session that exchange M began.
//! In any text, `{~` opens a JSON-RPC message, `\xNN` is a byte, and the names in `SHORTHAND` stand for their values.

use base64::prelude::*;
use serde_json::{Value, json};

const SHORTHAND: [(&str, &str); 10] = [
    ("{~", r#"{"jsonrpc":"2.0","#),
    (
        "$META",
        r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"roots":{}}}"#,
    ),
    (
        "$DONE",
        r#""resultType":"complete","ttlMs":0,"cacheScope":"private""#,
    ),
    (
        "$CLIENT",
        r#""capabilities":{},"clientInfo":{"name":"desk","version":"1"}"#,
    ),
    (
        "$SERVER",
        r#""capabilities":{"tools":{}},"serverInfo":{"name":"scale","version":"1"}"#,
    ),
    ("$BOTH", "application/json,text/event-stream"),
    ("$SSE", "text/event-stream"),
    ("⏎", "\n"),
    ("␍", "\r"),
    ("␣", " "),
];

pub fn expand(text: &str) -> String {
    let text = SHORTHAND
        .iter()
        .fold(text.to_owned(), |text, (short, long)| {
            text.replace(short, long)
        });
    if text.contains("$MIB") {
        text.replace("$MIB", &"m".repeat(1 << 20))
    } else {
        text
    }
}

#[derive(Default)]
struct Sketch {
    t: u64,
    lines: String,
    is_http: bool,
}

pub fn capture(steps: &str) -> String {
    let mut sketch = Sketch::default();
    sketch.steps(steps);
    let mut header = json!({"tapline": 1, "started": "2026-12-01T09:30:00Z", "name": "scale", "os": "linux", "command": ["scale"]});
    if sketch.is_http {
        (header["transport"], header["url"]) = ("http".into(), "http://localhost:9/mcp".into());
    }
    format!("{header}\n{}", sketch.lines)
}

impl Sketch {
    fn record(&mut self, fields: Value) {
        self.t += 1000;
        let mut record = json!({"t": self.t});
        record
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        self.lines += &format!("{record}\n");
    }

    fn data(&mut self, mut fields: Value, text: &str) {
        let text = expand(text);
        let mut parts = text.split("\\x");
        let mut bytes = parts.next().unwrap().as_bytes().to_vec();
        parts.for_each(|part| {
            bytes.extend(
                [u8::from_str_radix(&part[..2], 16).unwrap()]
                    .iter()
                    .chain(&part.as_bytes()[2..]),
            )
        });
        match String::from_utf8(bytes) {
            Ok(text) => fields["text"] = text.into(),
            Err(error) => fields["base64"] = BASE64_STANDARD.encode(error.as_bytes()).into(),
        }
        self.record(fields);
    }

    fn steps(&mut self, steps: &str) {
        for line in steps
            .lines()
            .map(str::trim_start)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
            match word {
                "c" | "s" | "e" | "C" | "S" => {
                    let from =
                        ["client", "server", "stderr"]["cse".find(&word.to_lowercase()).unwrap()];
                    self.data(
                        json!({"from": from}),
                        &format!(
                            "{rest}{}",
                            if matches!(word, "C" | "S") { "" } else { "\n" }
                        ),
                    );
                }
                "!" => self.record(serde_json::from_str(rest).unwrap()),
                "raw" => self.lines += &format!("{rest}\n"),
                ">" | "<" => {
                    let channel = self.http(word == ">", rest);
                    self.event(channel, json!({"event": "close"}));
                }
                ">>" | "<<" => _ = self.http(word == ">>", rest),
                "more" => {
                    let (exchange, text) = rest.split_once(' ').unwrap();
                    self.data(channel(exchange, "server"), text);
                }
                "close" => self.event(channel(rest, "server"), json!({"event": "close"})),
                "hangup" => {
                    let failure = json!({"event": "http-failure", "during": "transfer", "error": "disconnected"});
                    self.event(channel(rest, "client"), failure);
                }
                _ if word.starts_with('+') => {
                    self.t += word[1..].parse::<u64>().unwrap() * 1_000_000;
                    self.record(json!({"event": "time-passes"}));
                }
                _ => self.steps(&usual(word, rest)),
            }
        }
    }

    fn event(&mut self, mut channel: Value, fields: Value) {
        channel
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().unwrap().clone());
        self.record(channel);
    }

    /// Writes the head and the body of one half of an exchange, and returns its channel.
    fn http(&mut self, is_request: bool, text: &str) -> Value {
        self.is_http = true;
        let (head, body) = text.split_once(" |").unwrap_or((text, ""));
        let words: Vec<&str> = head.split_whitespace().collect();
        let (from, header_words) = if is_request {
            ("client", &words[3..])
        } else {
            ("server", &words[2..])
        };
        let headers: Vec<_> = header_words
            .iter()
            .filter_map(|word| word.split_once('='))
            .map(|(name, value)| (name, expand(value)))
            .collect();
        let head = if is_request {
            json!({"event": "http-request", "method": words[1], "path": words[2], "headers": headers})
        } else {
            json!({"event": "http-response", "status": words[1].parse::<u16>().unwrap(), "headers": headers})
        };
        let channel = channel(words[0], from);
        self.event(channel.clone(), head);
        self.data(channel.clone(), body.trim_start());
        channel
    }
}

/// The fields that put a record into exchange `N` or `N@M`.
fn channel(exchange: &str, from: &str) -> Value {
    let numbers: Vec<u32> = exchange
        .split('@')
        .map(|number| number.parse().unwrap())
        .collect();
    let mut channel = json!({"from": from, "conn": numbers[0]});
    if let Some(&session) = numbers.get(1) {
        channel["session"] = session.into();
    }
    channel
}

pub fn usual(word: &str, rest: &str) -> String {
    let (conn, headers) = rest.split_once(' ').unwrap_or((rest, ""));
    let accept = if headers.contains("accept=") {
        ""
    } else {
        "accept=application/json,text/event-stream"
    };
    let steps = match word {
        "open" => {
            r#"c {~"id":0,"method":"initialize","params":{"protocolVersion":"$1",$CLIENT}}
            s {~"id":0,"result":{"protocolVersion":"$1",$SERVER}}
            c {~"method":"notifications/initialized"}"#
        }
        "tools" => {
            r#"c {~"id":"t","method":"tools/list"}
            s {~"id":"t","result":{"tools":[$1]}}"#
        }
        "call" => {
            r#"c {~"id":$1,"method":"tools/call","params":{"name":"weigh","arguments":{},"_meta":{"progressToken":$1}}}"#
        }
        "end" => {
            r#"! {"from":"client","event":"close"}
            ! {"from":"server","event":"close"}
            ! {"event":"exit","code":0}"#
        }
        "post" => {
            let body = r#"{~"id":1,"method":"tools/list","params":{$META}}"#;
            return format!(
                "> {conn} POST /mcp {headers} {accept} mcp-protocol-version=2026-07-28 mcp-method=tools/list | {body}"
            );
        }
        "hello" => {
            let (version, headers) = headers.split_once(' ').unwrap_or((headers, ""));
            let steps = r#"> $N POST /mcp accept=$BOTH | {~"id":0,"method":"initialize","params":{"protocolVersion":"$V",$CLIENT}}
            < $N 200 content-type=application/json $H | {~"id":0,"result":{"protocolVersion":"$V",$SERVER}}"#;
            return steps
                .replace("$N", conn)
                .replace("$V", version)
                .replace("$H", headers);
        }
        "served" => {
            r#"< $1 200 content-type=application/json | {~"id":1,"result":{"tools":[],$DONE}}"#
        }
        _ => panic!("there is no step {word}"),
    };
    steps.replace("$1", if rest.is_empty() { "2025-11-25" } else { rest })
}
