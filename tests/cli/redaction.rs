//! No secret survives an export or a redacted recording, and masking changes no verdict.

use std::collections::BTreeSet;
use std::io::Write;
use std::net::TcpStream;

use base64::prelude::*;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::export::FORMATS;
use crate::labels::findings;
use crate::sketch;
use crate::support::Compression::Gzip;
use crate::support::{
    Home, Proxy, all_streams, files_in, project, read_until, records, recut, stream,
    with_header_field,
};

/// Steps that break a session, with ¤ for a secret.
const FAULTS: [&str; 14] = [
    "",
    "s password: ¤",
    "call 90\nS password=¤\ns {~\"id\":90,\"result\":{\"content\":[]}}",
    "call 90\ns {~\"id\":90,\"result\":{\"content\":[],\"password\":\"¤\\q\"}}",
    "call 90\ns {~\"id\":90,\"result\":{\"content\":[],\"password\":\"¤\\xff\"}}",
    "call 90\ns {~\"id\":90,\"result\":{\"content\":[],\"password\":\"¤\\ud83d\"}}",
    "call 90\ns {~\"id\":90,\"result\":{\"credentials\":{\"v\":\"¤\n\
        call 91\ns {~\"id\":91,\"result\":{\"content\":[]}}",
    "call 90\ns {⏎\"jsonrpc\":\"2.0\",⏎\"id\":90,⏎\
        \"result\":{\"content\":[],\"credentials\":{⏎\"v\":\"¤\"}}}",
    "call 90\ns {'jsonrpc': '2.0', 'id': 90, 'result': {'token': '¤'}}",
    "call 90\ns {~\"id\":90,\"error\":{\"code\":-32603,\"message\":\"bad token=¤\"}}",
    "call 90\ne KeyError: api_key='¤'\n! {\"event\":\"exit\",\"code\":1}",
    "call 90\n+90\ne token=¤",
    "raw {\"t\":5,\"from\":\"stderr\",\"text\":\"¤",
    "call 90\nS {~\"id\":90,\"result\":{\"secret\":\"¤",
];

/// What may follow a capture's last whole line.
const TAILS: [&str; 5] = ["", "", "", "{\"t\":99999999,\"text\":\"¤", "¤\n"];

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

    /// The text with a new secret in place of each ¤.
    fn fill(&mut self, text: &str) -> String {
        let mut parts = text.split('¤');
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |text, part| text + &self.secret() + part)
    }

    /// Looks for both ends of each secret, in the text and in the streams that its records join to.
    #[track_caller]
    fn assert_none_in(&self, output: &str) {
        let all = all_streams(output) + output;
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

/// The part of a report that masking may not change.
#[derive(Debug, PartialEq)]
struct Verdict {
    status: Value,
    cause: Value,
    /// Each finding's rule and severity.
    findings: BTreeSet<String>,
}

fn verdict(home: &Home, capture: &str) -> Verdict {
    let report = home.check(capture);
    Verdict {
        status: report["verdict"]["status"].clone(),
        cause: report["verdict"]["cause"].clone(),
        findings: findings(&report)
            .map(|finding| format!("{} {}", finding["rule"], finding["severity"]))
            .collect(),
    }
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

fn on_stderr(text: &str) -> String {
    let record = json!({"from": "stderr", "text": format!("{text}\n")});
    format!("! {record}")
}

fn in_result(text: &str, id: usize) -> String {
    let result = json!({"content": [{"type": "text", "text": text}]});
    format!("call {id}\ns {{~\"id\":{id},\"result\":{result}}}")
}

fn in_log_message(text: &str) -> String {
    let params = json!({"level": "info", "data": text});
    format!(r#"s {{~"method":"notifications/message","params":{params}}}"#)
}

/// Steps that carry `text` in one of those three places.
fn carried(text: &str, id: usize, random: &mut Rng) -> String {
    match random.usize(..3) {
        0 => on_stderr(text),
        1 => in_result(text, id),
        _ => in_log_message(text),
    }
}

/// The steps of a session that is full of secrets, and ends in this fault.
fn session_with_secrets(fault: &str, planter: &mut Planter, random: &mut Rng) -> String {
    let texts = texts_with_secrets();
    // This one appears first where nothing marks it as a secret.
    let repeated = planter.secret();
    let mut steps = vec![format!("e using x{repeated}y"), "open".to_owned()];
    for id in 1..13 {
        let text = planter.fill(random.choice(&texts).unwrap());
        steps.push(carried(&text, id, random));
    }
    steps.push(carried(&format!("api_key={repeated}"), 20, random));
    steps.push(planter.fill(fault));
    if !fault.contains("exit") {
        steps.push("end".to_owned());
    }
    steps.join("\n")
}

#[test]
fn no_planted_secret_survives_an_export_and_the_verdict_stays() {
    let home = Home::new();
    let mut causes = BTreeSet::new();
    for (seed, fault) in (0..).zip(FAULTS) {
        let mut planter = Planter::new(seed);
        let mut random = Rng::with_seed(seed);
        let steps = session_with_secrets(fault, &mut planter, &mut random);
        let mut capture = sketch::capture(&steps);
        if !fault.starts_with("raw") && random.bool() {
            capture = recut(capture.as_bytes(), &mut random);
        }
        capture += &planter.fill(random.choice(TAILS).unwrap());
        home.write("c.jsonl", capture);

        for format in FORMATS {
            let exported = home.run(&["export", "c.jsonl", "--format", format]);
            planter.assert_none_in(&exported.exits(0).out);
        }
        assert_export_keeps_verdict(&home, "c.jsonl", &steps);
        causes.insert(verdict(&home, "c.jsonl").cause.to_string());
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
        steps.push(on_stderr(&planter.fill(&text)));
        steps.push(in_log_message(&planter.fill(&text)));
    }
    home.sketch("c.jsonl", &steps.join("\n"));
    planter.assert_none_in(&home.tapline("export c.jsonl").exits(0).out);
}

#[test]
fn every_labelled_case_keeps_its_verdict() {
    let home = Home::new();
    for file in files_in("tests/data/cases", "jsonl") {
        let file = file.to_str().unwrap();
        assert_export_keeps_verdict(&home, file, file);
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
        ("ab+cd/ef12ghij==", "ab%2bcd/ef12ghij%3d="),
        ("ab+cd/ef12ghij==", "ab%252Bcd%252Fef12ghij%253D%253D"),
        ("tea&<cake>42", "tea&amp;&lt;cake&#x3E;42"),
        ("tea&<cake>42", r"tea\u0026\u003ccake\u003e42"),
        ("grüne7Wiese", r"gr\xc3\xbcne7Wiese"),
        ("5%41 & \"more\"7", "5%2541+%26+%22more%227"),
    ] {
        let params = json!({"name": "weigh", "arguments": {"password": secret}});
        let steps = format!(
            r#"{}
            open
            c {{~"id":1,"method":"tools/call","params":{params}}}"#,
            on_stderr(&format!("login as ann:{again} failed"))
        );
        home.sketch("c.jsonl", &steps);
        let exported = home.tapline("export c.jsonl").says("login as ann:").out;
        assert!(!all_streams(&exported).contains(again), "{again}");
    }
}

#[test]
fn data_is_masked_whatever_it_is_nested_in() {
    let home = Home::new();
    let mut planter = Planter::new(2);
    let mut steps = vec!["open".to_owned()];
    for (id, data) in (1..).zip([
        r#"{"inputSchema":{"token":"¤"}}"#,
        r#"{"outputSchema":{"credentials":{"mine":"¤"},"note":"password=¤"}}"#,
        r#"{"input_schema":{"properties":{"token":"¤","secret":{"value":"¤"},"jwt":["¤"]}}}"#,
        r#"{"requestedSchema":{"default":{"password":"¤"}}}"#,
        r#"{"secret":[[[[[[{"id":"¤","method":"¤"}]]]]]]}"#,
    ]) {
        let sent = planter.fill(data);
        let returned = planter.fill(data);
        steps.push(format!(
            r#"c {{~"id":{id},"method":"tools/call","params":{{"name":"weigh","arguments":{sent}}}}}
            s {{~"id":{id},"result":{{"content":[],"structuredContent":{returned}}}}}"#
        ));
    }
    home.sketch("c.jsonl", &steps.join("\n"));
    planter.assert_none_in(&home.tapline("export c.jsonl").exits(0).out);
}

#[test]
fn a_password_that_equals_the_version_leaves_the_handshake_alone() {
    let home = Home::new();
    let version = "2025-11-25";
    let steps = format!(
        "open\n{}\nend",
        in_result(&format!("password={version}"), 1)
    );
    home.sketch("c.jsonl", &steps);
    assert!(sketch::capture("open").contains(version));
    assert_export_keeps_verdict(&home, "c.jsonl", version);
    home.tapline("export c.jsonl").says("password=[redacted]");
}

#[test]
fn an_export_that_masks_nothing_excuses_no_asterisks() {
    let home = Home::new();
    let sound = json!({"content": [{"type": "audio", "data": "****", "mimeType": "audio/wav"}]});
    let steps = format!("open\ncall 1\ns {{~\"id\":1,\"result\":{sound}}}\nend");
    home.sketch("c.jsonl", &steps);
    assert_eq!(verdict(&home, "c.jsonl").cause, "invalid-shape");
    assert_export_keeps_verdict(&home, "c.jsonl", &steps);
}

/// A session whose tool has a property `auth` of this schema, and returns this value for it.
fn session_with_output(schema: &Value, value: &Value) -> String {
    let tool = json!({
        "name": "weigh",
        "description": "d",
        "inputSchema": {"type": "object"},
        "outputSchema": {"type": "object", "properties": {"auth": schema}},
    });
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
            assert_eq!(verdict(&home, "c.jsonl").cause, cause);
            assert_export_keeps_verdict(&home, "c.jsonl", &format!("{value} under {schema}"));
        }
    }
}

#[test]
fn asterisks_are_a_mask_only_in_a_redacted_recording() {
    let home = Home::new();
    let cause = |schema: &Value, options: &[&str]| {
        let capture = session_with_output(schema, &json!("****"));
        home.write(
            "c.jsonl",
            with_header_field(&capture, "options", json!(options)),
        );
        verdict(&home, "c.jsonl").cause
    };
    let pattern = json!({"pattern": "^k-"});
    assert_eq!(cause(&pattern, &[]), "output-mismatch");
    assert_eq!(cause(&pattern, &["redact"]), Value::Null);
    let integer = json!({"type": "integer"});
    assert_eq!(cause(&integer, &["redact"]), "output-mismatch");
}

#[test]
fn the_pieces_of_a_print_are_masked_and_still_name_their_line() {
    let home = Home::new();
    let origin = json!([{"file": "/shop/server.py", "line": 7, "own": true}]);
    let mut steps = vec!["open".to_owned()];
    for piece in "password:| |fish|\n|token:| |never-flushed".split('|') {
        let note = json!({"from": "server", "event": "write", "written": piece, "origin": origin});
        steps.push(format!("! {note}"));
    }
    steps.push("S passw\ns ord: fish\nend".to_owned());
    home.sketch("c.jsonl", &steps.join("\n"));
    let exported = home.tapline("export c.jsonl").out;
    assert!(
        !exported.contains("fish") && !exported.contains("never-flushed"),
        "{exported}"
    );
    home.write("shared.jsonl", exported);
    home.tapline("check shared.jsonl").says("server.py:7");
}

#[cfg(unix)]
#[test]
fn a_redacted_recording_holds_no_secret_and_keeps_its_blame() {
    use crate::support::finish;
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
    let mut command = home.command(&["wrap", "--redact", "--blame", "-o", "c.jsonl", "--"]);
    command.args(["sh", "server.sh", "--api-key", &planter.secret()]);
    command.env("SHOP_TOKEN", planter.secret());
    let output = finish(&mut command);
    assert_eq!(output.stdout, b"password: fish\n");
    assert!(output.stderr.ends_with(log.as_bytes()));

    let capture = home.read_text("c.jsonl");
    planter.assert_none_in(&capture);
    assert!(!capture.contains("fish"), "{capture}");
    home.tapline("check c.jsonl").says("a.py:7");
}

/// Sends one body each way through a proxy, checks that both arrive as they were sent, and returns
/// the capture.
fn through_proxy(options: &[&str], headers: &str, request: &[u8], response: &[u8]) -> String {
    let proxy = Proxy::start(options);
    let headers = format!("Host: {}\r\n{headers}", proxy.address);
    let mut client = proxy.connect();
    send_in_pieces(&mut client, "POST /token HTTP/1.1", &headers, request);
    let mut server = proxy.accept();
    read_until(&mut server, request);
    send_in_pieces(&mut server, "HTTP/1.1 200 OK", &headers, response);
    read_until(&mut client, response);
    proxy.home.read_text("c.jsonl")
}

/// The pieces are so short that every secret spans several.
fn send_in_pieces(socket: &mut TcpStream, first_line: &str, headers: &str, body: &[u8]) {
    let length = body.len();
    let head = format!("{first_line}\r\n{headers}Content-Length: {length}\r\n\r\n");
    socket.write_all(head.as_bytes()).unwrap();
    socket.set_nodelay(true).unwrap();
    for piece in body.chunks(7) {
        socket.write_all(piece).unwrap();
    }
}

fn gzipped_through_proxy(request: &str, response: &str) -> String {
    let request = Gzip.compress(request);
    let response = Gzip.compress(response);
    through_proxy(&[], Gzip.header(), &request, &response)
}

/// One side's compressed bytes, as the capture's `encoded` records hold them.
fn wire_bytes(capture: &str, from: &str) -> Vec<u8> {
    records(capture.as_bytes())
        .iter()
        .filter(|record| record["from"] == from)
        .filter_map(|record| record["wire"].as_str())
        .flat_map(|wire| BASE64_STANDARD.decode(wire).unwrap())
        .collect()
}

#[test]
fn oauth_bodies_are_masked_in_any_recording() {
    let mut planter = Planter::new(3);
    for (request, response) in [
        (
            "code=¤&grant_type=authorization_code&code_verifier=¤&client_secret=¤&client_id=shop",
            "{\n  \"token_type\": \"Bearer\",\n  \
                \"access_token\": \"¤\",\n  \"id_token\": \"¤\"\n}",
        ),
        (
            concat!(
                r#"{"client_id":"shop","code":"¤","#,
                r#""grant_type":"authorization_code","client_assertion":"¤"}"#,
            ),
            "access_token=¤&refresh_token=¤&token_type=Bearer",
        ),
    ] {
        let request = planter.fill(request);
        let response = planter.fill(response);
        let plain = through_proxy(&[], "", request.as_bytes(), response.as_bytes());
        let compressed = gzipped_through_proxy(&request, &response);
        for capture in [plain, compressed] {
            planter.assert_none_in(&capture);
            assert!(capture.contains("shop"), "{capture}");
            assert!(capture.contains("Bearer"), "{capture}");
            assert!(!capture.contains("\"wire\""), "{capture}");
        }
    }
}

#[test]
fn a_message_that_names_a_token_is_recorded_as_it_was_sent() {
    let request = concat!(
        r#"{"id":1,"params":{"arguments":{"access_token":"abc123"}},"#,
        r#""method":"tools/call","jsonrpc":"2.0"}"#,
    );
    let response = r#"{"id":1,"result":{"refresh_token":"def456"}}"#;
    let capture = gzipped_through_proxy(request, response);
    for (from, body) in [("client", request), ("server", response)] {
        assert_eq!(stream(capture.as_bytes(), from), body.as_bytes());
        assert_eq!(wire_bytes(&capture, from), Gzip.compress(body));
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
