//! `wrap --repair` gives the client clean lines, and moves all else to stderr.

use crate::sketch::expand;
use crate::support::{Home, Ran, stream};

fn reply(id: u8) -> String {
    expand(&format!(r#"{{~"id":{id},"result":{{}}}}"#))
}

/// Repairs a server that writes this and ends.
fn repair(home: &Home, written: &str) -> Ran {
    home.write("noisy", written);
    home.tapline("wrap --repair -o c.jsonl -- cat noisy")
        .exits(0)
}

#[test]
fn each_message_gets_one_clean_line_and_the_original_is_recorded() {
    let noisy = [
        "hi\n{\"level\":1}\n".to_owned(),
        format!("{}\n", reply(1)),
        format!("x{}\n", reply(2)),
        format!("{}y\n", reply(3)),
        format!("{}\n", reply(4).replace(',', ",\n  ")),
        format!("Content-Length: {}\r\n\r\n{}", reply(5).len(), reply(5)),
        format!("\u{feff}{}\n", reply(6)),
    ]
    .concat();
    let home = Home::new();
    let Ran { out, err, .. } = repair(&home, &noisy);
    let clean: String = (1..=6).map(|id| reply(id) + "\n").collect();
    assert_eq!(out, clean);
    assert!(err.starts_with("hi\n{\"level\":1}\nx\ny\n"), "{err}");
    assert_eq!(stream(&home.read("c.jsonl"), "server"), noisy.as_bytes());
}

#[test]
fn a_pretty_printed_message_is_found_behind_an_open_bracket() {
    let message = expand(r#"{~"id":1,"result":{"content":[{"a":1}]}}"#);
    let pretty = message.replace('{', "{\n").replace('[', "[\n");
    for stray in ["[\n", "[1, 2,\n"] {
        let ran = repair(&Home::new(), &format!("{stray}{pretty}\n"));
        assert_eq!(ran.out, format!("{message}\n"));
        assert_eq!(ran.err, stray);
    }
}

#[test]
fn a_logged_message_is_delivered_once_and_a_repeated_one_twice() {
    let reply = reply(1);
    let note = expand(r#"{~"method":"notifications/tools/list_changed"}"#);
    let pretty = reply.replace(',', ",\n");
    for (written, message, times) in [
        (format!("sending {reply}\n{reply}\n"), &reply, 1),
        (format!("{reply}\nsent {reply}\n"), &reply, 1),
        (format!("{pretty}\n{reply}\n"), &reply, 1),
        (format!("log {note}\n{note}\n").repeat(2), &note, 2),
        (format!("a{note}\nb{note}\n"), &note, 2),
        (format!("{reply}\n{reply}\n"), &reply, 2),
    ] {
        let delivered = repair(&Home::new(), &written).out;
        assert_eq!(delivered, format!("{message}\n").repeat(times), "{written}");
    }
}

#[test]
fn an_id_that_the_client_uses_again_is_answered_again() {
    let home = Home::new();
    let script = format!("while read line; do echo 'noise{}'; done", reply(1));
    let mut shim = home.start(&["wrap", "--repair", "--", "sh", "-c", &script]);
    for _ in 0..2 {
        shim.send(&expand(r#"{~"id":1,"method":"ping"}⏎"#));
        assert_eq!(shim.read_line(), reply(1));
    }
}
