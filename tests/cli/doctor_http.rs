//! The doctor and replay against HTTP servers.

mod web;

use std::io::Write;
use std::net::TcpStream;
use std::sync::Mutex;

use serde_json::{Value, json};

use self::web::{EVENTS, JSON, Web, respond, respond_soundly};
use crate::support::{Home, Ran};

fn doctor(url: &str, options: &[&str]) -> Ran {
    Home::new().run(&[&["doctor", url], options].concat())
}

fn redirect(socket: &TcpStream, status: u16, to: &str) {
    respond(socket, status, &format!("Location: {to}\r\n"), "");
}

#[test]
fn a_redirect_within_the_origin_is_followed_with_the_users_headers() {
    let web = Web::serve(|request, socket| match &*request.path {
        "/mcp" => redirect(&socket, 307, "/mcp/"),
        _ => respond_soundly(request, socket),
    });
    let home = Home::new();
    home.run(&[
        "doctor",
        &web.url("/mcp"),
        "--header",
        "X-Team: blue",
        "--fail-on",
        "warning",
        "-o",
        "c.jsonl",
    ])
    .exits(0);
    assert!(web.was_asked("tools/list"));
    assert!(
        web.seen()
            .iter()
            .all(|request| request.header("x-team") == Some("blue"))
    );
    assert!(web.seen().iter().all(|request| {
        request
            .header("user-agent")
            .unwrap()
            .starts_with("tapline/")
    }));
    home.run(&["replay", "c.jsonl", "--yes"]).exits(0);
}

#[test]
fn another_origin_never_gets_the_users_headers() {
    let other = Web::serve(respond_soundly);
    let elsewhere = other.url("/mcp");
    let web = Web::serve(move |_, socket| redirect(&socket, 308, &elsewhere));
    doctor(
        &web.url("/mcp"),
        &[
            "--header",
            "Authorization: Bearer made-up",
            "--header",
            "X-Team: blue",
        ],
    )
    .exits(0);
    assert!(other.was_asked("tools/list"));
    assert!(other.seen().iter().all(|request| {
        request
            .header("authorization")
            .or(request.header("x-team"))
            .is_none()
    }));
}

#[test]
fn a_loop_of_redirects_is_a_fault() {
    let web = Web::serve(|_, socket| redirect(&socket, 307, "/mcp"));
    doctor(&web.url("/mcp"), &[]).exits(1).says("redirect");
}

#[test]
fn a_server_of_the_old_transport_is_examined_at_any_path() {
    let stream: Mutex<Option<TcpStream>> = Mutex::default();
    let web = Web::serve(
        move |request, socket| match (&*request.method, &*request.path) {
            ("GET", "/events") => {
                let mut stream = stream.lock().unwrap();
                respond(&socket, 200, EVENTS, "event: endpoint\ndata: /inbox/7\n\n");
                *stream = Some(socket);
            }
            ("POST", "/inbox/7") => {
                respond(&socket, 202, "", "Accepted");
                if let Some(reply) = request.sound_reply() {
                    write!(
                        stream.lock().unwrap().as_ref().unwrap(),
                        "event: message\ndata: {reply}\n\n"
                    )
                    .unwrap();
                }
            }
            _ => respond(&socket, 405, "", ""),
        },
    );
    let home = Home::new();
    home.run(&["doctor", &web.url("/events"), "-o", "c.jsonl"])
        .exits(0)
        .says("2024-11-05");
    assert!(web.was_asked("tools/list"));
    home.run(&["replay", "c.jsonl", "--yes"]).exits(0);
}

#[test]
fn a_stream_that_the_server_closes_is_resumed() {
    let owed: Mutex<Value> = Mutex::default();
    let web = Web::serve(
        move |request, socket| match request.header("last-event-id") {
            Some("1") => respond(&socket, 200, EVENTS, "id: 2\ndata:\n\n"),
            Some(_) => respond(
                &socket,
                200,
                EVENTS,
                format!("id: 3\ndata: {}\n\n", owed.lock().unwrap()),
            ),
            None if request.message["method"] == "tools/list" => {
                *owed.lock().unwrap() = request.sound_reply().unwrap();
                respond(&socket, 200, EVENTS, "id: 1\nretry: 10\ndata:\n\n");
            }
            None => respond_soundly(request, socket),
        },
    );
    doctor(&web.url("/mcp"), &["--fail-on", "warning"]).exits(0);
    assert!(
        web.seen()
            .iter()
            .any(|request| request.header("last-event-id") == Some("2"))
    );
}

#[test]
fn a_compressed_reply_is_read_whatever_the_case_of_its_type() {
    let web = Web::serve(|request, socket| {
        let Some(reply) = request.sound_reply() else {
            return respond_soundly(request, socket);
        };
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
        write!(packer, "data: {reply}\n\n").unwrap();
        respond(
            &socket,
            200,
            "Content-Type: Text/Event-Stream\r\nContent-Encoding: gzip\r\n",
            packer.finish().unwrap(),
        );
    });
    doctor(&web.url("/mcp"), &["--fail-on", "warning"]).exits(0);
    assert!(web.was_asked("tools/list"));
}

#[test]
fn the_environments_proxy_is_used_for_all_but_this_machine() {
    let proxy = Web::serve(|request, socket| match &*request.method {
        "CONNECT" => respond(&socket, 403, "", ""),
        _ => respond_soundly(request, socket),
    });
    let through_proxy = |url: &str| {
        let home = Home::new();
        let mut command = home.command(&["doctor", url]);
        command.envs(
            ["HTTP_PROXY", "HTTPS_PROXY"]
                .map(|name| (name, format!("http://ann:made-up@{}", proxy.address))),
        );
        Ran::from(
            command
                .env_remove("NO_PROXY")
                .env_remove("no_proxy")
                .output()
                .unwrap(),
        )
    };
    through_proxy(&Web::serve(respond_soundly).url("/mcp")).exits(0);
    assert!(proxy.seen().is_empty());
    through_proxy("http://shop.invalid/mcp").exits(0);
    assert_eq!(proxy.seen()[0].path, "http://shop.invalid/mcp");
    if cfg!(feature = "tls") {
        assert!(
            !through_proxy("https://shop.invalid/mcp")
                .exits(1)
                .says(&proxy.address)
                .out
                .contains("made-up")
        );
        assert_eq!(proxy.seen().pop().unwrap().path, "shop.invalid:443");
    }
    assert!(
        proxy
            .seen()
            .iter()
            .all(|request| request.header("proxy-authorization").is_some())
    );
}

fn refusing_all_but(supported: &'static str) -> Web {
    Web::serve(move |request, socket| {
        if request.message["method"] != "server/discover" {
            return respond_soundly(request, socket);
        }
        let data = json!({"supported": [supported], "requested": "2026-07-28"});
        let error = json!({"code": -32022, "message": "unsupported version", "data": data});
        respond(
            &socket,
            400,
            JSON,
            json!({"jsonrpc": "2.0", "id": request.message["id"], "error": error}).to_string(),
        );
    })
}

#[test]
fn a_refused_version_is_followed_by_one_that_the_server_lists() {
    let older = refusing_all_but("2025-06-18");
    doctor(&older.url("/mcp"), &[]).exits(0);
    assert_eq!(
        older.seen()[1].message["params"]["protocolVersion"],
        "2025-06-18"
    );
    let later = refusing_all_but("2031-01-01");
    doctor(&later.url("/mcp"), &[]).exits(1).says("2031-01-01");
    assert!(!later.was_asked("initialize"));
}

/// A server of 2026-07-28 whose answer to a call is `on_call` of its params.
fn modern(on_call: fn(&Value) -> Value) -> Web {
    Web::serve(move |request, socket| {
        let mut result = json!({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"});
        match request.message["method"].as_str() {
            Some("server/discover") => {
                result["supportedVersions"] = json!(["2026-07-28"]);
                result["capabilities"] = json!({"tools": {}});
            }
            Some("tools/list") => {
                result["tools"] = request.sound_reply().unwrap()["result"]["tools"].take()
            }
            Some("tools/call") => result = on_call(&request.message["params"]),
            _ => return respond_soundly(request, socket),
        }
        respond(
            &socket,
            200,
            JSON,
            json!({"jsonrpc": "2.0", "id": request.message["id"], "result": result}).to_string(),
        );
    })
}

#[test]
fn a_call_that_asks_for_more_is_not_finished() {
    let once = modern(|params| match params["requestState"].as_str() {
        None => json!({"resultType": "input_required", "requestState": "half"}),
        Some(state) => {
            json!({"resultType": "complete", "content": [{"type": "text", "text": format!("{state} done")}]})
        }
    });
    doctor(&once.url("/mcp"), &["--call", "weigh"])
        .exits(0)
        .says("half done");
    let for_ever = modern(|_| json!({"resultType": "input_required", "requestState": "again"}));
    assert_ne!(
        doctor(&for_ever.url("/mcp"), &["--call", "weigh"])
            .says("did not finish")
            .status,
        0
    );
}
