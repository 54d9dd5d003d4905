//! `replay`, `mock` and `diff`, each against the others.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::sketch::expand;
use crate::support::{Home, Ran, Running, TAPLINE};

/// Pages, a task that is polled, and a question from the server.
const SESSION: &str = r#"open
    c {~"id":1,"method":"tools/list"}
    s {~"id":1,"result":{"tools":[],"nextCursor":"page-OLD"}}
    c {~"id":2,"method":"tools/list","params":{"cursor":"page-OLD"}}
    s {~"id":2,"result":{"tools":[{"name":"weigh","description":"Weighs it.","inputSchema":{"type":"object"}}]}}
    c {~"id":3,"method":"tools/call","params":{"name":"weigh","arguments":{"slowly":true},"task":{}}}
    s {~"id":3,"result":{"task":{"taskId":"task-OLD-1","status":"working","createdAt":"OLD","lastUpdatedAt":"OLD","ttl":null}}}
    POLL
    c {~"id":4,"method":"tasks/get","params":{"taskId":"task-OLD-1"}}
    s {~"id":4,"result":{"taskId":"task-OLD-1","status":"completed","createdAt":"OLD","lastUpdatedAt":"OLD","ttl":null}}
    call 5
    s {~"method":"notifications/progress","params":{"progressToken":5,"progress":1}}
    s {~"id":0,"method":"roots/list"}
    c {~"id":0,"result":{"roots":[]}}
    s {~"id":5,"result":{"content":[{"type":"text","text":"{\"grams\":12,\"at\":\"noon\"}"}]}}
    end"#;
const POLL: &str = r#"c {~"id":9,"method":"tasks/get","params":{"taskId":"task-OLD-1"}}
    s {~"id":9,"result":{"taskId":"task-OLD-1","status":"working","createdAt":"OLD","lastUpdatedAt":"OLD","ttl":null}}"#;

/// The recording, and a second one in which the server minted other tokens and made this change.
fn home_with(from: &str, to: &str) -> Home {
    let home = Home::new();
    home.sketch("old.jsonl", &SESSION.replace("POLL", ""));
    home.sketch(
        "new.jsonl",
        &SESSION
            .replace("POLL", POLL)
            .replace("OLD", "NEW")
            .replace(from, to),
    );
    home
}

fn replay(home: &Home, options: &[&str]) -> Ran {
    home.run(
        &[
            &["replay", "old.jsonl", "--yes"],
            options,
            &["--", TAPLINE, "mock", "--faults", "new.jsonl"],
        ]
        .concat(),
    )
}

#[test]
fn fresh_tokens_and_a_slower_task_are_no_difference() {
    let home = home_with("", "");
    replay(&home, &[]).exits(0).says("no difference in 7 calls");
    home.run(&["diff", "old.jsonl", "new.jsonl"]).exits(0);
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
    let calls = replay(&home_with("", ""), &["--call", "6", "--format", "json"])
        .exits(0)
        .json()["calls"]
        .take();
    assert_eq!(
        json!(
            calls
                .as_array()
                .unwrap()
                .iter()
                .map(|call| &call["call"])
                .collect::<Vec<_>>()
        ),
        json!(["initialize", "tools/list", "tools/list"])
    );
}

#[test]
fn nothing_runs_without_consent_or_a_usable_command() {
    let home = home_with("", "");
    home.run(&["replay", "old.jsonl"])
        .exits(2)
        .says("tools/call weigh (2 times)")
        .says("--yes");
    assert!(home.captures().is_empty());
    let old = String::from_utf8(home.read("old.jsonl")).unwrap();
    for (field, words) in [
        (r#""masked":true"#, "masked"),
        (r#""cwd":"/no/such/folder""#, "is gone"),
        (r#""env":["SCALE_SERIAL"]"#, "SCALE_SERIAL"),
    ] {
        home.write(
            "odd.jsonl",
            old.replacen("\"name\"", &format!("{field},\"name\""), 1),
        );
        home.run(&["replay", "odd.jsonl"]).exits(2).says(words);
    }
}

#[test]
fn the_mock_uses_the_live_ids_and_names_the_nearest_request() {
    let home = home_with("", "");
    let mut mock = Running(home.command(&["mock", "old.jsonl"]).spawn().unwrap());
    let mut lines = BufReader::new(mock.0.stdout.take().unwrap()).lines();
    let mut send =
        |message: &str| writeln!(mock.0.stdin.as_mut().unwrap(), "{}", expand(message)).unwrap();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    send(
        r#"{~"id":"mine","method":"tools/call","params":{"name":"weigh","_meta":{"progressToken":"p"}}}"#,
    );
    assert_eq!(next()["params"]["progressToken"], "p");
    let question = next();
    send(
        r#"{~"id":2,"method":"tools/call","params":{"name":"weigh","arguments":{"slowly":false},"task":{}}}"#,
    );
    assert!(
        next()["error"]["message"]
            .as_str()
            .unwrap()
            .contains(r#"nearest is tools/call {"arguments":{"slowly":true}"#)
    );
    send(&format!(
        r#"{{~"id":{},"result":{{"roots":[]}}}}"#,
        question["id"]
    ));
    assert_eq!(next()["id"], "mine");
}

#[test]
fn the_mock_reproduces_faults_only_when_asked() {
    let home = Home::new();
    home.sketch(
        "c.jsonl",
        "call 5\nS oops\ns {~\"id\":5,\"result\":{}}\ne dying\n! {\"event\":\"exit\",\"code\":3}",
    );
    let (request, reply) = (
        expand("{~\"id\":77,\"method\":\"tools/call\",\"params\":{\"name\":\"weigh\"}}\n"),
        expand("{~\"id\":77,\"result\":{}}\n"),
    );
    assert_eq!(
        Ran::from(home.feed(&["mock", "c.jsonl"], &request))
            .exits(0)
            .out,
        reply
    );
    assert_eq!(
        Ran::from(home.feed(&["mock", "--faults", "c.jsonl"], &request))
            .exits(3)
            .says("dying")
            .out,
        format!("oops{reply}")
    );
}

#[test]
fn diff_names_each_kind_of_change() {
    for (from, to, area) in [
        (
            "open",
            &*crate::sketch::usual("open", "")
                .replace("$SERVER", &expand("$SERVER").replace("\"1\"", "\"2\"")),
            "version",
        ),
        ("Weighs it.", "Weighs.", "tool"),
        ("noon", "dusk", "call"),
        ("call 5", "call 5\ns hello", "finding"),
        ("s {~\"id\":4", "+9\ns {~\"id\":4", "latency"),
    ] {
        let found = home_with(from, to)
            .run(&["diff", "old.jsonl", "new.jsonl", "--format", "json"])
            .exits(1)
            .json();
        assert_eq!(
            (
                found["differences"][0]["area"].as_str(),
                found["differences"].get(1)
            ),
            (Some(area), None),
            "{found:#}"
        );
    }
}

#[test]
fn a_request_that_was_turned_away_and_sent_again_counts_once() {
    let home = Home::new();
    home.sketch("old.jsonl", "post 1\n< 1 401 |\npost 2\nserved 2");
    home.sketch("new.jsonl", "post 1\nserved 1");
    home.run(&["diff", "old.jsonl", "new.jsonl"]).exits(0);
    home.run(&[
        "replay",
        "old.jsonl",
        "--yes",
        "--",
        TAPLINE,
        "mock",
        "old.jsonl",
    ])
    .exits(0)
    .says("in 1 call");
}

#[test]
fn overlapping_calls_each_get_their_own_question() {
    let home = Home::new();
    let steps = [
        "c {~\"id\":N,\"method\":\"buyN\"}",
        "s {~\"id\":N,\"method\":\"elicitation/create\",\"params\":{\"message\":\"askN\"}}",
        "c {~\"id\":N,\"result\":{}}",
        "s {~\"id\":N,\"result\":{}}",
    ];
    home.sketch(
        "c.jsonl",
        &steps
            .map(|step| format!("{}\n{}\n", step.replace('N', "1"), step.replace('N', "2")))
            .concat(),
    );
    Ran::from(home.feed(
        &["mock", "c.jsonl"],
        expand("{~\"id\":9,\"method\":\"buy2\"}\n"),
    ))
    .says("ask2");
    Ran::from(home.feed(
        &["mock", "c.jsonl"],
        expand("{~\"id\":9,\"method\":\"buy1\"}\n"),
    ))
    .says("ask1");
}

#[test]
fn the_mock_keeps_the_order_of_answers_while_it_pauses_after_progress() {
    let home = Home::new();
    let requests = r#"{~"id":1,"method":"slow","params":{"_meta":{"progressToken":1}}}⏎{~"id":2,"method":"quick"}"#;
    let progress =
        r#"{~"method":"notifications/progress","params":{"progressToken":1,"progress":1}}"#;
    let answers = r#"{~"id":1,"result":{}}⏎{~"id":2,"result":{}}"#;
    home.sketch(
        "c.jsonl",
        &format!("c {requests}\ns {progress}\n+1\ns {answers}"),
    );
    let played = Ran::from(home.feed(&["mock", "c.jsonl"], expand(requests) + "\n"))
        .exits(0)
        .out;
    assert_eq!(played, expand(&format!("{progress}\n{answers}\n")));
}
