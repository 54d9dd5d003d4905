//! The capture that the shim writes, which never gets in the traffic's way.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, Ran, TAPLINE, eventually, stream};

#[test]
fn traffic_flows_when_it_cannot_be_recorded() {
    let home = Home::new();
    let input = "a line\n".repeat(50_000);
    home.write("file", "");
    for script in [
        r#"exec "$0" wrap -o file/c.jsonl -- cat"#,
        r#"ulimit -f 4; exec "$0" -- cat"#,
    ] {
        let arguments = ["wrap", "-o", "/dev/null", "--", "sh", "-c", script, TAPLINE];
        let ran = Ran::from(home.feed(&arguments, &input)).exits(0);
        assert!(ran.out == input);
        assert_eq!(ran.err.matches("not recording").count(), 1, "{}", ran.err);
    }
}

#[test]
fn twenty_shims_get_twenty_private_captures() {
    let home = Home::new();
    let shims: Vec<_> = (0..20).map(|_| home.start(&["--", "cat"])).collect();
    for shim in shims {
        assert_eq!(shim.finish(b"x").stdout, b"x");
    }
    assert_eq!(home.captures().len(), 20);
    for capture in home.captures() {
        let mode = capture.metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600);
    }
}

#[test]
fn a_live_capture_is_listed_followed_and_never_pruned() {
    let home = Home::new();
    let mut shim = home.start(&["--", "cat"]);
    eventually(|| home.tapline("ls --format json").json()[0]["live"] == true);
    home.tapline("prune --max-size 0")
        .exits(0)
        .says("Deleted 0");

    let mut follower = home.start(&["show", "--follow", "--format", "json"]);
    shim.send("hello\n");
    assert!(follower.read_line().contains("hello"));
    shim.close_input();
    shim.wait();
    let rest = follower.read_rest();
    assert!(rest.lines().last().unwrap().contains("exited with code 0"));
}

#[test]
fn redaction_changes_the_capture_and_not_the_traffic() {
    let home = Home::new();
    let script = r#"printf '{"password":"hunt'; sleep 0.1; printf 'er-22"}\n'"#;
    home.write("server.sh", script);
    let ran = home.tapline("wrap --redact -o c.jsonl -- sh server.sh");
    assert_eq!(ran.out, "{\"password\":\"hunter-22\"}\n");
    let recorded = stream(&home.read("c.jsonl"), "server");
    assert_eq!(recorded, b"{\"password\":\"*********\"}\n");
}

#[test]
fn broken_redaction_settings_stop_the_recording_and_not_the_server() {
    let home = Home::new();
    for settings in [r#"{"keys": ["a",]}"#, r#"{"patterns": ["("]}"#] {
        home.write("redact.json", settings);
        let output = home.feed(&["wrap", "--redact", "--", "cat"], "password=x\n");
        let ran = Ran::from(output).exits(0).says("not recording");
        assert_eq!(ran.out, "password=x\n");
        assert!(home.captures().is_empty());
    }
}
