//! The proxy between sockets that the test holds.

use std::io::Write;
use std::net::{Shutdown, TcpListener, TcpStream};

use crate::sketch::expand;
use crate::support::{Compression, Proxy, eventually, read_to_close, read_until, stream};

const REQUEST: &str = r#"{~"id":1,"method":"tools/list","params":{$META}}"#;
const REPLY: &str = r#"{~"id":1,"result":{"tools":[],$DONE}}"#;
const USUAL_HEADERS: &str = "Accept: application/json, text/event-stream\r\n\
    MCP-Protocol-Version: 2026-07-28\r\n\
    Mcp-Method: tools/list\r\n\
    Connection: close\r\n";

/// Sends `REQUEST` with these further header lines, and returns the client's socket.
fn post(proxy: &Proxy, headers: &str) -> TcpStream {
    let mut head = format!("POST /mcp HTTP/1.1\r\n{headers}{USUAL_HEADERS}");
    if !headers.contains("Host:") {
        head += &format!("Host: {}\r\n", proxy.address);
    }
    let mut client = proxy.connect();
    send(&mut client, &head, expand(REQUEST).as_bytes());
    client
}

/// Writes a head of whole lines, the body's length, and the body.
fn send(socket: &mut TcpStream, head: &str, body: &[u8]) {
    let head = format!("{head}Content-Length: {}\r\n\r\n", body.len());
    socket.write_all(&[head.as_bytes(), body].concat()).unwrap();
}

/// The server's socket for the next request, and that request.
fn receive(proxy: &Proxy) -> (TcpStream, String) {
    let mut server = proxy.accept();
    let request = read_until(&mut server, expand(REQUEST));
    (server, request)
}

fn json_head(headers: &str) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n{headers}")
}

#[test]
fn a_compressed_body_passes_unchanged_and_is_readable() {
    let reply = expand(REPLY);
    for compression in Compression::ALL {
        let proxy = Proxy::start(&[]);
        let client = post(&proxy, "");
        let (mut server, _) = receive(&proxy);
        let body = compression.compress(&reply);
        send(&mut server, &json_head(compression.header()), &body);
        assert!(read_to_close(client).ends_with(&body), "{compression:?}");

        let home = &proxy.home;
        let recorded = stream(&home.read("c.jsonl"), "server");
        assert_eq!(recorded, reply.as_bytes(), "{compression:?}");
        let shown = home.tapline("show c.jsonl --format json --filter kind:response");
        assert_eq!(shown.json()["status"], "ok", "{compression:?}");
        home.tapline("check c.jsonl --fail-on warning").exits(0);
    }
}

#[test]
fn the_server_is_offered_only_compressions_that_the_capture_can_show() {
    let proxy = Proxy::start(&[]);
    let _client = post(&proxy, "Accept-Encoding: zstd, br, deflate\r\n");
    let (_, request) = receive(&proxy);
    assert!(request.contains(": br, deflate\r\n"), "{request}");
}

#[test]
fn secret_headers_reach_the_server_and_not_the_capture() {
    let proxy = Proxy::start(&[]);
    let secrets = "Authorization: Bearer hunter-22\r\n\
        X-Api-Key: hunter-33\r\n\
        Cookie: a=hunter-44\r\n";
    let client = post(&proxy, secrets);
    let (mut server, request) = receive(&proxy);
    assert!(request.contains("Authorization: Bearer hunter-22"));
    assert!(request.contains(&proxy.target.local_addr().unwrap().to_string()));

    let head = json_head("Set-Cookie: b=hunter-55\r\n");
    send(&mut server, &head, expand(REPLY).as_bytes());
    assert!(read_to_close(client).ends_with(expand(REPLY).as_bytes()));
    assert!(!proxy.home.read_text("c.jsonl").contains("hunter"));
}

#[test]
fn an_event_arrives_as_it_is_sent_and_a_disconnect_reaches_the_server() {
    let proxy = Proxy::start(&[]);
    let mut client = post(&proxy, "");
    let (mut server, _) = receive(&proxy);
    let start = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: working\n\n";
    server.write_all(start).unwrap();
    read_until(&mut client, ": working\n\n");

    drop(client);
    assert_eq!(read_to_close(server), b"");
    let cancelled = || proxy.home.tapline("show c.jsonl --filter status:cancelled");
    eventually(|| cancelled().out.contains("tools/list"));
}

#[test]
fn a_client_that_has_finished_sending_gets_its_reply() {
    let proxy = Proxy::start(&[]);
    let mut client = post(&proxy, "");
    client.shutdown(Shutdown::Write).unwrap();
    let (mut server, _) = receive(&proxy);
    // The proxy sends the first byte early, to learn whether the client is still there.
    let mut reply = read_until(&mut client, "H");
    send(&mut server, "HTTP/1.1 200 OK\r\n", b"{}");
    reply += &String::from_utf8(read_to_close(client)).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200 OK\r\n"), "{reply}");
    assert!(reply.ends_with("\r\n\r\n{}"), "{reply}");
}

#[test]
fn a_client_that_hangs_up_before_any_response_reaches_the_server() {
    let proxy = Proxy::start(&[]);
    let client = post(&proxy, "");
    let (server, _) = receive(&proxy);
    drop(client);
    assert_eq!(read_to_close(server), b"");
}

#[test]
fn a_redirect_is_passed_on_and_not_followed() {
    let proxy = Proxy::start(&[]);
    let client = post(&proxy, "");
    let (mut server, _) = receive(&proxy);
    let head = "HTTP/1.1 307 Temporary Redirect\r\nLocation: /other\r\n";
    send(&mut server, head, b"");
    assert!(read_to_close(client).starts_with(b"HTTP/1.1 307"));
}

#[test]
fn a_foreign_origin_or_host_is_refused_unless_allowed() {
    let proxy = Proxy::start(&["--allow-origin", "https://app.invalid"]);
    for headers in [
        "Origin: https://other.invalid\r\n",
        "Origin: null\r\n",
        "Origin: http://localhost.other.invalid\r\n",
        "Host: other.invalid\r\n",
    ] {
        let response = read_to_close(post(&proxy, headers));
        assert!(response.starts_with(b"HTTP/1.1 403"), "{headers}");
    }
    let _client = post(&proxy, "Origin: https://app.invalid\r\n");
    let (_, request) = receive(&proxy);
    assert!(request.contains("app.invalid"));
}

#[test]
fn a_target_that_is_down_gives_502_and_a_finding() {
    let mut proxy = Proxy::start(&[]);
    // This closes the socket that the proxy forwards to.
    proxy.target = TcpListener::bind("127.0.0.1:0").unwrap();
    // Another test's child may hold the old socket for a moment, between its fork and its exec.
    eventually(|| {
        let response = read_to_close(post(&proxy, ""));
        let report = proxy.home.tapline("check c.jsonl").out;
        response.starts_with(b"HTTP/1.1 502") && report.contains("target-unreachable")
    });
}
