//! A small HTTP server on loopback, whose answers a test gives as a function.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::PATIENCE;

pub const JSON: &str = "Content-Type: application/json\r\n";
pub const EVENTS: &str = "Content-Type: text/event-stream\r\n";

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
        self.message.get("id")?;
        let reply = match self.message["method"].as_str()? {
            "initialize" => self.result(json!({
                "protocolVersion": self.message["params"]["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "scale", "version": "1"},
            })),
            "tools/list" => self.result(json!({"tools": [tool(json!({}))]})),
            _ => self.error(json!({"code": -32601, "message": "no such method"})),
        };
        Some(reply)
    }

    pub fn result(&self, result: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.message["id"], "result": result})
    }

    pub fn error(&self, error: Value) -> Value {
        json!({"jsonrpc": "2.0", "id": self.message["id"], "error": error})
    }
}

/// The tool `weigh`, with these properties as its arguments.
pub fn tool(properties: Value) -> Value {
    let schema = json!({"type": "object", "properties": properties});
    json!({"name": "weigh", "description": "d", "inputSchema": schema})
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
                _ = socket.set_read_timeout(Some(PATIENCE));
                _ = socket.set_write_timeout(Some(PATIENCE));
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

    /// The first request that carried a message of this method.
    pub fn request_for(&self, method: &str) -> Option<Request> {
        let mut seen = self.seen().into_iter();
        seen.find(|request| request.message["method"] == method)
    }

    pub fn was_asked(&self, method: &str) -> bool {
        self.request_for(method).is_some()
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
    let length = request.header("content-length").unwrap_or("0");
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body).ok()?;
    request.message = serde_json::from_slice(&body).unwrap_or_default();
    Some(request)
}

/// Writes a response whose body ends with the connection. `headers` are whole lines.
pub fn respond(mut socket: &TcpStream, status: u16, headers: &str, body: impl AsRef<[u8]>) {
    let head = format!("HTTP/1.1 {status} Status\r\nConnection: close\r\n{headers}\r\n");
    _ = socket.write_all(&[head.as_bytes(), body.as_ref()].concat());
}

/// Answers as a sound Streamable HTTP server does.
pub fn respond_soundly(request: &Request, socket: TcpStream) {
    if let Some(reply) = request.sound_reply() {
        respond(&socket, 200, JSON, reply.to_string());
    } else if request.method == "POST" {
        respond(&socket, 202, "", "");
    } else {
        respond(&socket, 405, "", "");
    }
}
