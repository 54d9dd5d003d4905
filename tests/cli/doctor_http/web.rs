//! A small HTTP server on loopback, whose answers a test gives as a function.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    headers: Vec<(String, String)>,
    /// Null if there is none.
    pub message: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    /// What a sound server of 2025-11-25 answers, if this is a request.
    pub fn sound_reply(&self) -> Option<Value> {
        let id = self.message.get("id")?;
        let result = match self.message["method"].as_str()? {
            "initialize" => json!({
                "protocolVersion": self.message["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "scale", "version": "1"},
            }),
            "tools/list" => {
                json!({"tools": [{"name": "weigh", "description": "d", "inputSchema": {"type": "object"}}]})
            }
            _ => {
                return Some(
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no such method"}}),
                );
            }
        };
        Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }
}

pub struct Web {
    pub address: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Web {
    /// Each connection carries one request, and closes when `answer` drops it.
    pub fn serve(answer: impl Fn(&Request, TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Self {
            address: listener.local_addr().unwrap().to_string(),
            seen: Arc::default(),
        };
        let seen = web.seen.clone();
        let answer = Arc::new(answer);
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let seen = seen.clone();
                let answer = answer.clone();
                std::thread::spawn(move || {
                    if let Some(request) = read_request(&socket) {
                        seen.lock().unwrap().push(request.clone());
                        answer(&request, socket);
                    }
                });
            }
        });
        web
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn seen(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    pub fn was_asked(&self, method: &str) -> bool {
        self.seen()
            .iter()
            .any(|request| request.message["method"] == method)
    }
}

fn read_request(socket: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(socket);
    let head: Vec<String> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let mut words = head.first()?.split(' ').map(String::from);
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let mut request = Request {
        method: words.next()?,
        path: words.next()?,
        headers: headers
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect(),
        message: Value::Null,
    };
    let mut body = vec![
        0;
        request
            .header("content-length")
            .map_or(0, |length| length.parse().unwrap())
    ];
    reader.read_exact(&mut body).ok()?;
    request.message = serde_json::from_slice(&body).unwrap_or_default();
    Some(request)
}

/// Writes a response whose body ends with the connection. `headers` are whole lines.
pub fn respond(mut socket: &TcpStream, status: u16, headers: &str, body: impl AsRef<[u8]>) {
    let head = format!("HTTP/1.1 {status} Status\r\nConnection: close\r\n{headers}\r\n");
    _ = socket.write_all(&[head.as_bytes(), body.as_ref()].concat());
}

pub const JSON: &str = "Content-Type: application/json\r\n";
pub const EVENTS: &str = "Content-Type: text/event-stream\r\n";

/// Answers as a sound Streamable HTTP server does.
pub fn respond_soundly(request: &Request, socket: TcpStream) {
    match request.sound_reply() {
        Some(reply) => respond(&socket, 200, JSON, reply.to_string()),
        None => respond(
            &socket,
            if request.method == "POST" { 202 } else { 405 },
            "",
            "",
        ),
    }
}
