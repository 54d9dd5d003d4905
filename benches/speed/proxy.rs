//! `proxy` beside a direct connection, and beside a relay that only copies bytes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

use crate::measure::{TAPLINE, in_turn, median, seconds};

const CALLS: usize = 2000;
const CALL: &str =
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"a":1}}}"#;

/// The least that a server in Node can do. It answers a POST at once. To a GET it streams an event
/// for each POST that comes later, so that an event which was held back would never be followed.
const SERVER: &str = r#"
let stream;
const server = require("node:http").createServer((request, response) => {
  if (request.method === "GET") {
    stream = response.writeHead(200, { "content-type": "text/event-stream" });
    return stream.flushHeaders();
  }
  let body = "";
  request.on("data", (part) => (body += part)).on("end", () => {
    if (request.url === "/push") stream.write('data: {"jsonrpc":"2.0","method":"tick"}\n\n');
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(body).id, result: { content: [] } }));
  });
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
"#;

/// A program that listens on a port, until it is dropped.
struct Listener {
    child: Child,
    port: u16,
}

impl Listener {
    /// It has to print its address first.
    fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let (_, after_host) = line.rsplit_once(':').unwrap();
        let port = after_host
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .unwrap();
        Self {
            child,
            port: port.parse().unwrap(),
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// One connection, which is kept open.
struct Client {
    socket: BufReader<TcpStream>,
    port: u16,
}

fn connect(port: u16) -> TcpStream {
    let socket = TcpStream::connect(("127.0.0.1", port)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket
}

impl Client {
    fn new(port: u16) -> Self {
        Self {
            socket: BufReader::new(connect(port)),
            port,
        }
    }

    fn send(&mut self, first_line: &str, body: &str) {
        let request = format!(
            "{first_line} HTTP/1.1\r\nhost: 127.0.0.1:{}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\ncontent-length: {}\r\n\r\n{body}",
            self.port,
            body.len()
        );
        self.socket.get_mut().write_all(request.as_bytes()).unwrap();
    }

    /// Reads a response's head, and returns the length of its body.
    fn read_head(&mut self) -> usize {
        let lines = self
            .socket
            .by_ref()
            .lines()
            .map(|line| line.unwrap().to_lowercase());
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        assert!(head[0].contains(" 200 "), "{head:?}");
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "));
        length.map_or(0, |length| length.parse().unwrap())
    }

    fn read_response(&mut self) {
        let mut body = vec![0; self.read_head()];
        self.socket.read_exact(&mut body).unwrap();
    }
}

/// Starts a relay that copies bytes on a thread for each direction, and returns its port.
fn bare_relay(upstream: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            near.set_nodelay(true).unwrap();
            let far = connect(upstream);
            for (from, to) in [(&near, &far), (&far, &near)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    port
}

/// Prints the time of a small call, and of a streamed event on its way.
pub fn run(folder: &Path) {
    let server = Listener::start(Command::new("node").args(["-e", SERVER]));
    let address = format!("http://127.0.0.1:{}/mcp", server.port);
    let mut command = Command::new(TAPLINE);
    let proxy = Listener::start(command.args(["proxy", &address]).env("HOME", folder));
    let ports = [server.port, bare_relay(server.port), proxy.port];

    let print = |work: &str, [direct, bare, proxied]: [f64; 3]| {
        println!(
            "  {work:<18} direct {:>4.0} µs   a bare relay {:.2}×   tapline {:.2}×",
            direct * 1e6,
            bare / direct,
            proxied / direct
        );
    };
    print("a small call", in_turn(9, |way| small_call(ports[way])));
    print(
        "a streamed event",
        in_turn(9, |way| streamed_event(ports[way], server.port)),
    );
}

fn small_call(port: u16) -> f64 {
    let mut client = Client::new(port);
    let mut call = || {
        client.send("POST /mcp", CALL);
        client.read_response();
    };
    median((0..CALLS).map(|_| seconds(&mut call)).collect())
}

/// From the request that makes the server write an event, until that has come through `port`.
fn streamed_event(port: u16, server: u16) -> f64 {
    let mut stream = Client::new(port);
    stream.send("GET /mcp", "");
    stream.read_head();
    let mut trigger = Client::new(server);
    let mut one_event = || {
        let took = seconds(|| {
            trigger.send("POST /push", CALL);
            stream.socket.skip_until(b'}').unwrap();
        });
        trigger.read_response();
        took
    };
    median((0..CALLS).map(|_| one_event()).collect())
}
