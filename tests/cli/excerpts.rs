//! Exports of part of a capture, and what they leave out.

use serde_json::json;

use crate::support::{Home, column, with_header_field};

const SESSION: &str = r#"open
    weigh 1 {"parcel":"A-1","token":"t0ps3cr3t-4711"} gives light
    c {~"id":2,"method":"tools/call","params":{"name":"weigh","arguments":{"parcel":"B-2"}}}
    e cannot open /home/ada/scale.cfg with t0ps3cr3t-4711
    s {~"id":2,"result":{"content":[{"type":"text","text":"jammed"}],"isError":true}}
    weigh 3 {"parcel":"C-3"} gives heavy
    end"#;

fn home() -> Home {
    let home = Home::new();
    home.sketch("c.jsonl", SESSION);
    let capture = with_header_field(
        &home.read_text("c.jsonl"),
        "path",
        json!("/home/ada/bin:/opt/x"),
    );
    home.write("c.jsonl", capture);
    home
}

#[test]
fn a_filter_exports_whole_calls_with_their_stderr_and_no_secret_of_the_rest() {
    let home = home();
    home.tapline("export c.jsonl --filter jammed -o part.jsonl")
        .exits(0);

    let part = home.read_text("part.jsonl");
    assert!(part.contains("B-2") && part.contains("cannot open /home/***/scale.cfg"));
    for left_out in ["A-1", "C-3", "t0ps3cr3t", "ada", "/opt/x"] {
        assert!(!part.contains(left_out), "{left_out}");
    }
    assert_eq!(home.check("part.jsonl")["verdict"]["status"], "ok");
    home.tapline("export c.jsonl --keep-paths")
        .says("/home/ada/bin:/opt/x");
}

#[test]
fn a_dry_run_lists_the_secrets_and_an_empty_filter_says_what_it_means() {
    let home = home();
    let listed = home.tapline("export c.jsonl --dry-run -o part.jsonl");
    listed.exits(0).says("after \"token\": 14 bytes, 2 times");
    assert!(!home.path("part.jsonl").exists());

    let meaning = "the whole argument \"parcel\" is \"B\"";
    home.tapline("export c.jsonl --filter arg.parcel:B")
        .exits(2)
        .says(meaning);
    home.tapline("show c.jsonl --filter arg.parcel:B")
        .exits(0)
        .says(meaning);
    let found = home.tapline("show c.jsonl --filter arg.parcel:b-* --format json");
    assert_eq!(column(&found.json_lines(), "kind"), ["request", "response"]);
}

#[test]
fn an_excerpt_over_http_keeps_its_exchanges_whole() {
    let home = Home::new();
    home.sketch(
        "c.jsonl",
        r#"post 1
        served 1
        post 2
        < 2 200 content-type=application/json | {~"id":1,"result":{"tools":[],$DONE}}"#,
    );
    let exchanges = |capture: &str| {
        let shown = home.run(&["show", capture, "--format", "json"]);
        column(&shown.json_lines(), "conn")
    };
    home.tapline("export c.jsonl --filter [] -o part.jsonl")
        .exits(0);

    let of_second: Vec<_> = exchanges("c.jsonl")
        .into_iter()
        .filter(|it| it == 2)
        .collect();
    assert_eq!(exchanges("part.jsonl"), of_second);
    assert_eq!(home.check("part.jsonl")["verdict"]["status"], "ok");
}
