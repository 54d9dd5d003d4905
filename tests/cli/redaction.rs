//! No secret survives an export or a redacted recording, and masking changes no verdict.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use base64::prelude::*;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::sketch;
use crate::support::{Home, Running, project, records, recut, stream};

const FORMATS: [&str; 5] = ["capture", "markdown", "html", "har", "otlp"];

/// Steps that break a session, with ¤ for a secret.
const FAULTS: [&str; 14] = [
    "",
    "s password: ¤",
    "call 90\nS password=¤\ns {~\"id\":90,\"result\":{\"content\":[]}}",
    "call 90\ns {~\"id\":90,\"result\":{\"content\":[],\"password\":\"¤\\q\"}}",
    "call 90\ns {~\"id\":90,\"result\":{\"content\":[],\"password\":\"¤\\xff\"}}",
    "call 90\ns {~\"id\":90,\"result\":{\"content\":[],\"password\":\"¤\\ud83d\"}}",
    "call 90\ns {~\"id\":90,\"result\":{\"credentials\":{\"v\":\"¤\ncall 91\ns {~\"id\":91,\"result\":{\"content\":[]}}",
    "call 90\ns {⏎\"jsonrpc\":\"2.0\",⏎\"id\":90,⏎\"result\":{\"content\":[],\"credentials\":{⏎\"v\":\"¤\"}}}",
    "call 90\ns {'jsonrpc': '2.0', 'id': 90, 'result': {'token': '¤'}}",
    "call 90\ns {~\"id\":90,\"error\":{\"code\":-32603,\"message\":\"bad token=¤\"}}",
    "call 90\ne KeyError: api_key='¤'\n! {\"event\":\"exit\",\"code\":1}",
    "call 90\n+90\ne token=¤",
    "raw {\"t\":5,\"from\":\"stderr\",\"text\":\"¤",
    "call 90\nS {~\"id\":90,\"result\":{\"secret\":\"¤",
];

/// Makes up secrets, and remembers them.
struct Planter {
    random: Rng,
    secrets: Vec<String>,
}

impl Planter {
    fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            secrets: Vec::new(),
        }
    }

    fn secret(&mut self) -> String {
        let length = self.random.usize(8..30);
        let tail: String = (0..length).map(|_| self.random.alphanumeric()).collect();
        self.secrets.push(format!("Zq8XV{tail}"));
        format!("Zq8XV{tail}")
    }

    fn fill(&mut self, text: &str) -> String {
        let mut parts = text.split('¤');
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |text, part| text + &self.secret() + part)
    }

    /// Looks for the ends of each secret too, in the text and in the streams that its records join to.
    #[track_caller]
    fn assert_none_in(&self, output: &str) {
        let streams = ["client", "server", "stderr"]
            .map(|from| stream(output.as_bytes(), from))
            .concat();
        let all = String::from_utf8_lossy(&streams).into_owned() + output;
        for secret in &self.secrets {
            for part in [&secret[..8], &secret[secret.len() - 8..]] {
                let line = all.lines().find(|line| line.contains(part));
                assert_eq!(line, None, "{secret} survived");
            }
        }
    }
}

fn texts_with_secrets() -> Vec<String> {
    let file = std::fs::read_to_string(project("tests/data/secrets.txt")).unwrap();
    file.lines()
        .skip(1)
        .map(|line| line.replace('⏎', "\n"))
        .collect()
}

/// The status, the cause, and each finding's rule and severity.
fn verdict(home: &Home, capture: &str) -> (Value, Value, BTreeSet<String>) {
    let report = home.check(capture);
    let findings = report["findings"].as_array().unwrap().iter();
    let rules = findings
        .map(|finding| format!("{} {}", finding["rule"], finding["severity"]))
        .collect();
    (
        report["verdict"]["status"].clone(),
        report["verdict"]["cause"].clone(),
        rules,
    )
}

#[track_caller]
fn assert_export_keeps_verdict(home: &Home, capture: &str, what: &str) {
    home.run(&["export", capture, "-o", "shared.jsonl"])
        .exits(0);
    assert_eq!(
        verdict(home, "shared.jsonl"),
        verdict(home, capture),
        "{what}"
    );
}

/// Steps that carry `text` on stderr, in a tool's result, or in a log message.
fn carried(text: &str, id: usize, random: &mut Rng) -> String {
    let quoted = Value::from(text);
    match random.usize(..3) {
        0 => format!(
            "! {}",
            json!({"from": "stderr", "text": format!("{text}\n")})
        ),
        1 => format!(
            "call {id}\ns {{~\"id\":{id},\"result\":{{\"content\":[{{\"type\":\"text\",\"text\":{quoted}}}]}}}}"
        ),
        _ => format!(
            "s {{~\"method\":\"notifications/message\",\"params\":{{\"level\":\"info\",\"data\":{quoted}}}}}"
        ),
    }
}

#[test]
fn no_planted_secret_survives_an_export_and_the_verdict_stays() {
    let home = Home::new();
    let texts = texts_with_secrets();
    let mut causes = BTreeSet::new();
    for (seed, fault) in (0..).zip(FAULTS) {
        let mut planter = Planter::new(seed);
        let mut random = Rng::with_seed(seed);
        let again = planter.secret();
        let mut steps = vec![format!("e using x{again}y"), "open".to_owned()];
        for id in 1..13 {
            let text = planter.fill(random.choice(&texts).unwrap());
            steps.push(carried(&text, id, &mut random));
        }
        steps.push(carried(&format!("api_key={again}"), 20, &mut random));
        steps.push(planter.fill(fault));
        if !fault.contains("exit") {
            steps.push("end".to_owned());
        }
        let mut capture = sketch::capture(&steps.join("\n"));
        if !fault.starts_with("raw") && random.bool() {
            capture = recut(capture.as_bytes(), &mut random);
        }
        capture += &planter.fill(
            random
                .choice(["", "", "", "{\"t\":99999999,\"text\":\"¤", "¤\n"])
                .unwrap(),
        );
        home.write("c.jsonl", capture);

        for format in FORMATS {
            planter.assert_none_in(
                &home
                    .run(&["export", "c.jsonl", "--format", format])
                    .exits(0)
                    .out,
            );
        }
        assert_export_keeps_verdict(&home, "c.jsonl", &steps.join("\n"));
        causes.insert(verdict(&home, "c.jsonl").1.to_string());
    }
    assert!(
        causes.len() > 6,
        "the sessions must break in many ways: {causes:?}"
    );
}

#[test]
fn every_kind_of_text_is_masked_on_stderr_and_inside_a_message() {
    let home = Home::new();
    let mut planter = Planter::new(1);
    let mut steps = Vec::new();
    for text in texts_with_secrets() {
        steps.push(format!(
            "! {}",
            json!({"from": "stderr", "text": planter.fill(&text) + "\n"})
        ));
        steps.push(format!(
            "s {{~\"method\":\"log\",\"params\":{}}}",
            json!({"data": planter.fill(&text)})
        ));
    }
    home.sketch("c.jsonl", &steps.join("\n"));
    planter.assert_none_in(&home.run(&["export", "c.jsonl"]).exits(0).out);
}

#[test]
fn every_labelled_case_keeps_its_verdict() {
    let home = Home::new();
    for entry in std::fs::read_dir(project("tests/data/cases")).unwrap() {
        let path = entry.unwrap().path();
        if path
            .extension()
            .is_some_and(|extension| extension == "jsonl")
        {
            assert_export_keeps_verdict(&home, path.to_str().unwrap(), &path.display().to_string());
        }
    }
}

#[test]
fn a_secret_is_masked_where_it_turns_up_again() {
    let home = Home::new();
    for (secret, again) in [
        ("hunter2!xy", "hunter2!xy"),
        ("swordfish", "swordfish"),
        ("correct horse battery", "correct horse battery"),
        ("correct horse battery", "correct+horse+battery"),
        ("ab+cd/ef12ghij==", "ab%2Bcd%2Fef12ghij%3D%3D"),
    ] {
        let call = json!({"name": "weigh", "arguments": {"password": secret}});
        home.sketch(
            "c.jsonl",
            &format!(
                "e login as ann:{again} failed\nopen\nc {{~\"id\":1,\"method\":\"tools/call\",\"params\":{call}}}"
            ),
        );
        assert!(
            !home
                .run(&["export", "c.jsonl"])
                .says("login as ann:")
                .out
                .contains(again),
            "{again}"
        );
    }
}

/// A session whose tool has a property `auth` of this schema, and returns this value for it.
fn session_with_output(schema: &Value, value: &Value) -> String {
    let tool = json!({"name": "weigh", "description": "d", "inputSchema": {"type": "object"},
        "outputSchema": {"type": "object", "properties": {"auth": schema}}});
    let result = json!({"content": [], "structuredContent": {"auth": value}});
    sketch::capture(&format!(
        "open\ntools {tool}\ncall 1\ns {{~\"id\":1,\"result\":{result}}}\nend"
    ))
}

#[test]
fn a_masked_value_fits_its_schema_just_as_it_did() {
    let home = Home::new();
    let login = json!({"type": "object", "properties": {"v": {"enum": ["oauth"]}}});
    for (schema, fitting, other) in [
        (
            json!({"anyOf": [login, {"type": "null"}]}),
            json!({"v": "oauth"}),
            json!({"v": "other"}),
        ),
        (json!({"maximum": 7200}), json!(3600), json!(8000)),
        (json!({"minimum": 7200}), json!(8000), json!(3600)),
        (json!({"pattern": "^k-"}), json!("k-123"), json!("x-123")),
        (
            json!({"uniqueItems": true}),
            json!(["ab", "cd"]),
            json!(["ab", "ab"]),
        ),
        (json!({"type": "integer"}), json!(1234), json!("1234")),
    ] {
        for (value, cause) in [(fitting, Value::Null), (other, "output-mismatch".into())] {
            home.write("c.jsonl", session_with_output(&schema, &value));
            assert_eq!(verdict(&home, "c.jsonl").1, cause);
            assert_export_keeps_verdict(&home, "c.jsonl", &format!("{value} under {schema}"));
        }
    }
}

#[test]
fn asterisks_are_a_mask_only_in_a_redacted_recording() {
    let home = Home::new();
    let cause = |schema: Value, options: &str| {
        let capture = session_with_output(&schema, &json!("****"));
        home.write(
            "c.jsonl",
            capture.replacen(r#""os""#, &format!(r#""options":[{options}],"os""#), 1),
        );
        verdict(&home, "c.jsonl").1
    };
    assert_eq!(cause(json!({"pattern": "^k-"}), ""), "output-mismatch");
    assert_eq!(cause(json!({"pattern": "^k-"}), "\"redact\""), Value::Null);
    assert_eq!(
        cause(json!({"type": "integer"}), "\"redact\""),
        "output-mismatch"
    );
}

#[test]
fn the_pieces_of_a_print_are_masked_and_still_name_their_line() {
    let home = Home::new();
    let origin = json!([{"file": "/shop/server.py", "line": 7, "own": true}]);
    let mut steps = vec!["open".to_owned()];
    for piece in [
        "password:",
        " ",
        "fish",
        "\n",
        "token:",
        " ",
        "never-flushed",
    ] {
        steps.push(format!(
            "! {}",
            json!({"from": "server", "event": "write", "written": piece, "origin": origin})
        ));
    }
    steps.push("S passw\ns ord: fish\nend".to_owned());
    home.sketch("c.jsonl", &steps.join("\n"));
    let exported = home.run(&["export", "c.jsonl"]).out;
    assert!(
        !exported.contains("fish") && !exported.contains("never-flushed"),
        "{exported}"
    );
    home.write("shared.jsonl", exported);
    home.run(&["check", "shared.jsonl"]).says("server.py:7");
}

#[cfg(unix)]
#[test]
fn a_redacted_recording_holds_no_secret_and_keeps_its_blame() {
    let home = Home::new();
    let mut planter = Planter::new(2);
    let log = planter.fill(&texts_with_secrets().join("\n")) + "\n";
    home.write("log", &log);
    // The server notes its own writes, as a hook would, and logs a line at a time.
    let script = r#"
        frame='{"file":"/shop/a.py","line":7,"own":true,"source":"print(\"password:\", \"fish\")"}'
        for piece in 'password:' ' ' 'fish' '\n'; do
            printf '1 .{"event":"write","written":"%s","origin":[%s]}\n' "$piece" "$frame"
        done >> "$TAPLINE_BLAME"
        printf 'password: fi'; printf 'sh\n'
        echo "using $SHOP_TOKEN and $2" >&2
        while IFS= read -r line; do printf '%s\n' "$line" >&2; done < log"#;
    home.write("server.sh", script);
    let argument = planter.secret();
    let arguments = [
        "wrap",
        "--redact",
        "--blame",
        "-o",
        "c.jsonl",
        "--",
        "sh",
        "server.sh",
        "--api-key",
        &argument,
    ];
    let output = home
        .command(&arguments)
        .env("SHOP_TOKEN", planter.secret())
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"password: fish\n");
    assert!(output.stderr.ends_with(log.as_bytes()));

    let capture = String::from_utf8(home.read("c.jsonl")).unwrap();
    planter.assert_none_in(&capture);
    assert!(!capture.contains("fish"), "{capture}");
    home.run(&["check", "c.jsonl"]).says("a.py:7");
}

/// Sends one body each way through a proxy, checks that both arrive as they were sent, and returns the capture.
fn through_proxy(options: &[&str], headers: &str, request: &[u8], response: &[u8]) -> String {
    let home = Home::new();
    let target = TcpListener::bind("127.0.0.1:0").unwrap();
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
        .unwrap();
    let send = |socket: &mut TcpStream, first_line: &str, body: &[u8]| {
        let length = body.len();
        write!(
            socket,
            "{first_line}\r\nHost: {address}\r\n{headers}Content-Length: {length}\r\n\r\n"
        )
        .unwrap();
        socket.set_nodelay(true).unwrap();
        body.chunks(7)
            .for_each(|piece| socket.write_all(piece).unwrap());
    };
    let receive = |socket: &mut TcpStream, body: &[u8]| {
        let mut seen = Vec::new();
        let mut byte = [0];
        while !seen.ends_with(body) {
            socket.read_exact(&mut byte).unwrap();
            seen.extend(byte);
        }
    };
    let mut client = TcpStream::connect(address).unwrap();
    send(&mut client, "POST /token HTTP/1.1", request);
    let mut server = target.accept().unwrap().0;
    receive(&mut server, request);
    send(&mut server, "HTTP/1.1 200 OK", response);
    receive(&mut client, response);
    String::from_utf8(home.read("c.jsonl")).unwrap()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

const GZIP: &str = "Content-Encoding: gzip\r\n";

#[test]
fn oauth_bodies_are_masked_in_any_recording() {
    let mut planter = Planter::new(3);
    for (request, response) in [
        (
            "code=¤&grant_type=authorization_code&code_verifier=¤&client_secret=¤&client_id=shop",
            "{\n  \"token_type\": \"Bearer\",\n  \"access_token\": \"¤\",\n  \"id_token\": \"¤\"\n}",
        ),
        (
            r#"{"client_id":"shop","code":"¤","grant_type":"authorization_code","client_assertion":"¤"}"#,
            "access_token=¤&refresh_token=¤&token_type=Bearer",
        ),
    ] {
        let request = planter.fill(request);
        let response = planter.fill(response);
        let plain = through_proxy(&[], "", request.as_bytes(), response.as_bytes());
        let compressed = through_proxy(&[], GZIP, &gzip(&request), &gzip(&response));
        for capture in [plain, compressed] {
            planter.assert_none_in(&capture);
            assert!(
                capture.contains("shop")
                    && capture.contains("Bearer")
                    && !capture.contains("\"wire\""),
                "{capture}"
            );
        }
    }
}

#[test]
fn a_message_that_names_a_token_is_recorded_as_it_was_sent() {
    let request = r#"{"id":1,"params":{"arguments":{"access_token":"abc123"}},"method":"tools/call","jsonrpc":"2.0"}"#;
    let response = r#"{"id":1,"result":{"refresh_token":"def456"}}"#;
    let capture = through_proxy(&[], GZIP, &gzip(request), &gzip(response));
    for (from, body) in [("client", request), ("server", response)] {
        assert_eq!(stream(capture.as_bytes(), from), body.as_bytes());
        let records = records(capture.as_bytes());
        let wire = records
            .iter()
            .filter(|record| record["from"] == from)
            .filter_map(|record| record["wire"].as_str());
        assert_eq!(
            wire.flat_map(|wire| BASE64_STANDARD.decode(wire).unwrap())
                .collect::<Vec<u8>>(),
            gzip(body)
        );
    }
}

#[test]
fn a_redacting_proxy_masks_a_pretty_body_and_a_token_from_a_header() {
    let mut planter = Planter::new(4);
    let token = planter.secret();
    let request =
        planter.fill("{\n \"jsonrpc\": \"2.0\",\n \"credentials\": {\n  \"v\": \"¤\"\n }\n}");
    let headers = format!("Authorization: Bearer {token}\r\n");
    let response = format!("{token} has expired");
    let capture = through_proxy(
        &["--redact"],
        &headers,
        request.as_bytes(),
        response.as_bytes(),
    );
    planter.assert_none_in(&capture);
    assert!(capture.contains("has expired"));
}
