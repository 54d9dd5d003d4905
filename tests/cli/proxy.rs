//! The proxy between sockets that the test holds.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::sketch::expand;
use crate::support::{Home, Running, eventually};

const REQUEST: &str = r#"{~"id":1,"method":"tools/list","params":{$META}}"#;
const REPLY: &str = r#"{~"id":1,"result":{"tools":[],$DONE}}"#;

struct Bench {
    home: Home,
    target: TcpListener,
    address: String,
    _proxy: Running,
}

impl Bench {
    fn new(options: &[&str]) -> Self {
        let (home, target) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("http://{}/mcp", target.local_addr().unwrap());
        let mut proxy = Running(
            home.command(&[&["proxy", &url, "-o", "c.jsonl"], options].concat())
                .spawn()
                .unwrap(),
        );
        let printed = BufReader::new(proxy.0.stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let address = printed
            .strip_prefix("http://")
            .unwrap()
            .strip_suffix("/mcp")
            .unwrap()
            .to_owned();
        Self {
            home,
            target,
            address,
            _proxy: proxy,
        }
    }

    fn post(&self, headers: &str) -> TcpStream {
        let (mut client, body) = (TcpStream::connect(&self.address).unwrap(), expand(REQUEST));
        let host = if headers.contains("Host:") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.address)
        };
        let usual = "Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/list\r\nConnection: close";
        write!(
            client,
            "POST /mcp HTTP/1.1\r\n{host}{headers}{usual}\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        client
    }

    /// The target's end of the next request, and that request.
    fn accept(&self) -> (TcpStream, String) {
        let mut server = self.target.accept().unwrap().0;
        let request = read_until(&mut server, &expand(REQUEST));
        (server, request)
    }
}

fn read_until(socket: &mut TcpStream, end: &str) -> String {
    let (mut seen, mut byte) = (Vec::new(), [0]);
    while !seen.ends_with(end.as_bytes()) {
        socket.read_exact(&mut byte).unwrap();
        seen.extend(byte);
    }
    String::from_utf8_lossy(&seen).into_owned()
}

fn read_all(mut socket: TcpStream) -> Vec<u8> {
    let mut all = Vec::new();
    _ = socket.read_to_end(&mut all);
    all
}

#[test]
fn a_compressed_body_passes_unchanged_and_is_readable_and_secrets_are_masked() {
    let bench = Bench::new(&[]);
    let client = bench
        .post("Authorization: Bearer hunter-22\r\nX-Api-Key: hunter-33\r\nCookie: a=hunter-44\r\n");
    let (mut server, request) = bench.accept();
    assert!(
        request.contains("Authorization: Bearer hunter-22")
            && request.contains(&bench.target.local_addr().unwrap().to_string())
    );
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(expand(REPLY).as_bytes()).unwrap();
    let body = packer.finish().unwrap();
    let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Encoding: gzip\r\nSet-Cookie: b=hunter-55";
    server
        .write_all(
            &[
                format!("{head}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(),
                &body,
            ]
            .concat(),
        )
        .unwrap();
    assert!(read_all(client).ends_with(&body));
    assert_eq!(
        bench
            .home
            .run(&[
                "show",
                "c.jsonl",
                "--format",
                "json",
                "--filter",
                "kind:response"
            ])
            .json()["status"],
        "ok"
    );
    assert!(
        !String::from_utf8(bench.home.read("c.jsonl"))
            .unwrap()
            .contains("hunter")
    );
    bench
        .home
        .run(&["check", "c.jsonl", "--fail-on", "warning"])
        .exits(0);
}

#[test]
fn an_event_arrives_as_it_is_sent_and_a_disconnect_reaches_the_server() {
    let bench = Bench::new(&[]);
    let mut client = bench.post("");
    let (mut server, _) = bench.accept();
    server
        .write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: working\n\n")
        .unwrap();
    read_until(&mut client, ": working\n\n");
    drop(client);
    assert_eq!(read_all(server), b"");
    eventually(|| {
        bench
            .home
            .run(&["show", "c.jsonl", "--filter", "status:cancelled"])
            .out
            .contains("tools/list")
    });
}

#[test]
fn a_client_that_has_finished_sending_gets_its_reply() {
    let bench = Bench::new(&[]);
    let mut client = bench.post("");
    client.shutdown(std::net::Shutdown::Write).unwrap();
    let (mut server, _) = bench.accept();
    let start = read_until(&mut client, "H");
    server
        .write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}")
        .unwrap();
    let reply = start + &String::from_utf8(read_all(client)).unwrap();
    assert!(
        reply.starts_with("HTTP/1.1 200 OK\r\n") && reply.ends_with("\r\n\r\n{}"),
        "{reply}"
    );
}

#[test]
fn a_client_that_hangs_up_before_any_response_reaches_the_server() {
    let bench = Bench::new(&[]);
    let client = bench.post("");
    let (server, _) = bench.accept();
    drop(client);
    assert_eq!(read_all(server), b"");
}

#[test]
fn a_redirect_is_passed_on_and_not_followed() {
    let bench = Bench::new(&[]);
    let client = bench.post("");
    bench
        .accept()
        .0
        .write_all(
            b"HTTP/1.1 307 Temporary Redirect\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n",
        )
        .unwrap();
    assert!(read_all(client).starts_with(b"HTTP/1.1 307"));
}

#[test]
fn a_foreign_origin_or_host_is_refused_unless_allowed() {
    let bench = Bench::new(&["--allow-origin", "https://app.invalid"]);
    for headers in [
        "Origin: https://other.invalid\r\n",
        "Origin: null\r\n",
        "Origin: http://localhost.other.invalid\r\n",
        "Host: other.invalid\r\n",
    ] {
        assert!(
            read_all(bench.post(headers)).starts_with(b"HTTP/1.1 403"),
            "{headers}"
        );
    }
    let _client = bench.post("Origin: https://app.invalid\r\n");
    assert!(bench.accept().1.contains("app.invalid"));
}

#[test]
fn a_target_that_is_down_gives_502_and_a_finding() {
    let mut bench = Bench::new(&[]);
    bench.target = TcpListener::bind("127.0.0.1:0").unwrap();
    // Another test's child may hold the old socket for a moment, between its fork and its exec.
    eventually(|| {
        read_all(bench.post("")).starts_with(b"HTTP/1.1 502")
            && bench
                .home
                .run(&["check", "c.jsonl"])
                .out
                .contains("target-unreachable")
    });
}
