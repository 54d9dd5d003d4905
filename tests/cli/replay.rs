//! `replay`, `mock` and `diff`, each against the others.

use serde_json::{Value, json};

use crate::sketch::{expand, spelled_out};
use crate::support::{Home, Ran, Running, TAPLINE, column, records, with_header_field};

/// Pages, a task that is polled, and a question from the server.
const SESSION: &str = r#"open
    c {~"id":1,"method":"tools/list"}
    s {~"id":1,"result":{"tools":[],"nextCursor":"page-OLD"}}
    c {~"id":2,"method":"tools/list","params":{"cursor":"page-OLD"}}
    s {~"id":2,"result":{"tools":[{"name":"weigh","description":"Weighs it.",\
        "inputSchema":{"type":"object"}}]}}
    c {~"id":3,"method":"tools/call",\
        "params":{"name":"weigh","arguments":{"slowly":true},"task":{}}}
    s {~"id":3,"result":{"task":{"taskId":"task-OLD-1","status":"working",\
        "createdAt":"OLD","lastUpdatedAt":"OLD","ttl":null}}}
    POLL
    c {~"id":4,"method":"tasks/get","params":{"taskId":"task-OLD-1"}}
    s {~"id":4,"result":{"taskId":"task-OLD-1","status":"completed",\
        "createdAt":"OLD","lastUpdatedAt":"OLD","ttl":null}}
    call 5
    s {~"method":"notifications/progress","params":{"progressToken":5,"progress":1}}
    s {~"id":0,"method":"roots/list"}
    c {~"id":0,"result":{"roots":[]}}
    s {~"id":5,"result":{"content":[{"type":"text","text":"{\"grams\":12,\"at\":\"noon\"}"}]}}
    end"#;
const POLL: &str = r#"c {~"id":9,"method":"tasks/get","params":{"taskId":"task-OLD-1"}}
    s {~"id":9,"result":{"taskId":"task-OLD-1","status":"working",\
        "createdAt":"OLD","lastUpdatedAt":"OLD","ttl":null}}"#;

/// The recording, and a second one in which the server minted other tokens and made this change.
fn home_with(from: &str, to: &str) -> Home {
    let home = Home::new();
    home.sketch("old.jsonl", &SESSION.replace("POLL", ""));
    let slower = SESSION.replace("POLL", POLL).replace("OLD", "NEW");
    home.sketch("new.jsonl", &slower.replace(from, to));
    home
}

fn home_with_no_change() -> Home {
    home_with("", "")
}

/// Replays the old recording against a mock of the new one.
fn replay(home: &Home, options: &[&str]) -> Ran {
    let server = ["--", TAPLINE, "mock", "--faults", "new.jsonl"];
    home.run(&[&["replay", "old.jsonl", "--yes"], options, &server].concat())
}

fn next_message(mock: &mut Running) -> Value {
    serde_json::from_str(&mock.read_line()).unwrap()
}

/// Runs the mock on `c.jsonl`, with these messages as all of its input.
fn mock(home: &Home, options: &[&str], messages: &str) -> Ran {
    let arguments = [&["mock", "c.jsonl"], options].concat();
    home.feed(&arguments, expand(messages) + "\n").into()
}

#[test]
fn fresh_tokens_and_a_slower_task_are_no_difference() {
    let home = home_with_no_change();
    replay(&home, &[]).exits(0).says("no difference in 7 calls");
    home.tapline("diff old.jsonl new.jsonl").exits(0);
}

#[test]
fn a_changed_word_is_shown_and_can_be_ignored() {
    let home = home_with("noon", "dusk");
    let ran = replay(&home, &[]).exits(1);
    let changed: Vec<_> = ran
        .out
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with(['-', '+']))
        .map(|line| line.replace(' ', ""))
        .collect();
    assert_eq!(changed, [r#"-"at":"noon","#, r#"+"at":"dusk","#]);
    replay(&home, &["--ignore", "$..at"]).exits(0);
}

#[test]
fn a_new_finding_is_a_difference() {
    replay(&home_with("call 5", "call 5\ns debugging"), &[])
        .exits(1)
        .says("new finding [stray-text]");
}

#[test]
fn a_call_that_now_hangs_times_out() {
    replay(
        &home_with("s {~\"id\":5", "# "),
        &["--timeout", "2", "--filter", "id:5"],
    )
    .exits(1)
    .says("no answer within");
}

#[test]
fn one_call_is_replayed_with_the_opening_and_pages_that_it_needs() {
    let ran = replay(&home_with_no_change(), &["--call", "6", "--format", "json"]);
    let calls = column(&ran.exits(0).json()["calls"], "call");
    assert_eq!(calls, ["initialize", "tools/list", "tools/list"]);
}

#[test]
fn pace_keeps_the_recorded_pauses() {
    const PAUSE: u64 = 2_000_000;
    let home = Home::new();
    let steps = r#"open
        +2
        c {~"id":1,"method":"ping"}
        s {~"id":1,"result":{}}
        end"#;
    home.sketch("old.jsonl", steps);
    // The mock has no pause of its own, so only replay can cause one.
    home.sketch("new.jsonl", &steps.replace("+2", ""));
    let report = replay(&home, &["--pace", "--format", "json"])
        .exits(0)
        .json();

    let replayed = records(&home.read(report["capture"].as_str().unwrap()));
    let is_ping = |record: &&Value| record["text"].to_string().contains("ping");
    let ping = replayed.iter().find(is_ping).unwrap();
    // Pace counts from the start. A slow handshake shortens the gap after it, but not this time.
    assert!(ping["t"].as_u64().unwrap() >= PAUSE, "{ping}");
}

#[test]
fn nothing_runs_without_consent_or_a_usable_command() {
    let home = home_with_no_change();
    home.tapline("replay old.jsonl")
        .exits(2)
        .says("tools/call weigh (2 times)")
        .says("--yes");
    assert!(home.captures().is_empty());
    for (key, value, words) in [
        ("masked", json!(true), "masked"),
        ("cwd", json!("/no/such/folder"), "is gone"),
        ("env", json!(["SCALE_SERIAL"]), "SCALE_SERIAL"),
    ] {
        let odd = with_header_field(&home.read_text("old.jsonl"), key, value);
        home.write("odd.jsonl", odd);
        home.tapline("replay odd.jsonl").exits(2).says(words);
    }
}

#[test]
fn the_mock_uses_the_live_ids_and_names_the_nearest_request() {
    let home = home_with_no_change();
    let mut mock = home.start(&["mock", "old.jsonl"]);
    let call = |id: Value, params: Value| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        format!("{request}\n")
    };

    let recorded = json!({"name": "weigh", "_meta": {"progressToken": "p"}});
    mock.send(&call(json!("mine"), recorded));
    assert_eq!(next_message(&mut mock)["params"]["progressToken"], "p");
    let question = next_message(&mut mock);

    let unknown = json!({"name": "weigh", "arguments": {"slowly": false}, "task": {}});
    mock.send(&call(json!(2), unknown));
    let refusal = next_message(&mut mock);
    let words = refusal["error"]["message"].as_str().unwrap();
    assert!(words.contains(r#"nearest is tools/call {"arguments":{"slowly":true}"#));

    let answer = json!({"jsonrpc": "2.0", "id": question["id"], "result": {"roots": []}});
    mock.send(&format!("{answer}\n"));
    assert_eq!(next_message(&mut mock)["id"], "mine");
}

#[test]
fn the_mock_reproduces_faults_only_when_asked() {
    let home = Home::new();
    let steps = r#"call 5
        S oops
        s {~"id":5,"result":{}}
        e dying
        ! {"event":"exit","code":3}"#;
    home.sketch("c.jsonl", steps);
    let request = r#"{~"id":77,"method":"tools/call","params":{"name":"weigh"}}"#;
    let reply = expand(r#"{~"id":77,"result":{}}⏎"#);
    assert_eq!(mock(&home, &[], request).exits(0).out, reply);
    let faulty = mock(&home, &["--faults"], request).exits(3).says("dying");
    assert_eq!(faulty.out, format!("oops{reply}"));
}

#[test]
fn diff_names_each_kind_of_change() {
    let later_server = expand("$SERVER").replace(r#""1""#, r#""2""#);
    let later_opening = spelled_out("open", "").replace("$SERVER", &later_server);
    for (from, to, area) in [
        ("open", later_opening.as_str(), "version"),
        ("Weighs it.", "Weighs.", "tool"),
        ("noon", "dusk", "call"),
        ("call 5", "call 5\ns hello", "finding"),
        ("s {~\"id\":4", "+9\ns {~\"id\":4", "latency"),
    ] {
        let ran = home_with(from, to).tapline("diff old.jsonl new.jsonl --format json");
        let found = ran.exits(1).json();
        assert_eq!(column(&found["differences"], "area"), [area], "{found:#}");
    }
}

#[test]
fn a_request_that_was_turned_away_and_sent_again_counts_once() {
    let home = Home::new();
    home.sketch("old.jsonl", "post 1\n< 1 401 |\npost 2\nserved 2");
    home.sketch("new.jsonl", "post 1\nserved 1");
    home.tapline("diff old.jsonl new.jsonl").exits(0);
    let server = ["--", TAPLINE, "mock", "old.jsonl"];
    let ran = home.run(&[&["replay", "old.jsonl", "--yes"][..], &server].concat());
    ran.exits(0).says("in 1 call");
}

#[test]
fn overlapping_calls_each_get_their_own_question() {
    let home = Home::new();
    let steps = r#"c {~"id":1,"method":"buy1"}
        c {~"id":2,"method":"buy2"}
        s {~"id":1,"method":"elicitation/create","params":{"message":"ask1"}}
        s {~"id":2,"method":"elicitation/create","params":{"message":"ask2"}}
        c {~"id":1,"result":{}}
        c {~"id":2,"result":{}}
        s {~"id":1,"result":{}}
        s {~"id":2,"result":{}}"#;
    home.sketch("c.jsonl", steps);
    mock(&home, &[], r#"{~"id":9,"method":"buy2"}"#).says("ask2");
    mock(&home, &[], r#"{~"id":9,"method":"buy1"}"#).says("ask1");
}

#[test]
fn the_mock_keeps_the_order_of_answers_while_it_pauses_after_progress() {
    let home = Home::new();
    let requests = concat!(
        r#"{~"id":1,"method":"slow","params":{"_meta":{"progressToken":1}}}⏎"#,
        r#"{~"id":2,"method":"quick"}"#,
    );
    let progress =
        r#"{~"method":"notifications/progress","params":{"progressToken":1,"progress":1}}"#;
    let answers = r#"{~"id":1,"result":{}}⏎{~"id":2,"result":{}}"#;
    home.sketch(
        "c.jsonl",
        &format!("c {requests}\ns {progress}\n+1\ns {answers}"),
    );
    let played = mock(&home, &[], requests).exits(0).out;
    assert_eq!(played, expand(&format!("{progress}\n{answers}\n")));
}

#[test]
fn the_path_of_a_difference_is_printed_as_the_flag_that_ignores_it() {
    let home = home_with("noon", "dusk");
    let flag = "--ignore '$.result.content[*].text.at'";
    replay(&home, &[]).exits(1).says(flag);
    replay(&home, &["--ignore", "$.result.content[*].text.at"]).exits(0);
    home.tapline("ls").says("replay of old");
}

#[test]
fn a_text_that_is_repeated_as_the_structured_result_is_one_place() {
    let home = Home::new();
    let session = r#"open
        call 1
        s {~"id":1,"result":{"content":[{"type":"text","text":"{\"at\":7}"}],\
            "structuredContent":{"result":"{\"at\":7}"}}}"#;
    home.sketch("old.jsonl", session);
    home.sketch("new.jsonl", &session.replace(":7", ":8"));
    replay(&home, &[])
        .exits(1)
        .says(".text.at' --ignore '$.result.structuredContent.result.at'");
}

#[test]
fn a_difference_is_an_alert_at_its_line_of_the_recording() {
    let home = home_with("noon", "dusk");
    let log = replay(&home, &["--format", "sarif"]).exits(1).json();
    let [alert] = &log["runs"][0]["results"].as_array().unwrap()[..] else {
        panic!("{log}")
    };
    let place = &alert["locations"][0]["physicalLocation"];
    let line = place["region"]["startLine"].as_u64().unwrap() as usize;

    assert_eq!(
        alert["message"]["text"],
        "tools/call weigh differs from the recording at $.result.content[*].text.at."
    );
    assert_eq!(place["artifactLocation"]["uri"], "old.jsonl");
    assert!(
        home.read_text("old.jsonl")
            .lines()
            .nth(line - 1)
            .unwrap()
            .contains(r#"\"id\":5,\"method"#)
    );
}

#[test]
fn a_cursor_in_a_call_brings_no_other_call_along() {
    let home = Home::new();
    let session = r#"open
        weigh 1 {} gives wiped
        c {~"id":2,"method":"tools/call","params":{"name":"read","cursor":"a"}}
        s {~"id":2,"result":{"content":[]}}"#;
    home.sketch("old.jsonl", session);
    home.sketch("new.jsonl", session);
    let result = replay(&home, &["--filter", "tool:read", "--format", "json"]).json();
    assert_eq!(result["calls"].as_array().unwrap().len(), 2);
}
