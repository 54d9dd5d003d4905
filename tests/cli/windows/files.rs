//! Where the home is, what becomes of the former one, and who may read what Tapline writes.

use std::fs;

use serde_json::json;

use super::system::{access_of, set_access};
use super::{peer, shim_of_peer};
use crate::support::{Home, Ran, column, finish};

/// As it would be for a user who has not chosen a home.
fn run_by_default(home: &Home, arguments: &[&str]) -> Ran {
    let mut command = home.command(arguments);
    command
        .env_remove("TAPLINE_HOME")
        .env("LOCALAPPDATA", home.path(r"AppData\Local"));
    Ran::from(finish(&mut command)).exits(0)
}

#[test]
fn the_home_is_outside_app_data_and_all_that_was_stored_there_still_opens() {
    let home = Home::new();
    let former = r"AppData\Local\tapline";
    let diverted = r"AppData\Local\Packages\Claude_abc\LocalCache\Local\tapline";
    for (folder, name) in [(former, "earlier"), (diverted, "unseen")] {
        fs::create_dir_all(home.path(&format!(r"{folder}\captures"))).unwrap();
        home.sketch(&format!(r"{folder}\captures\{name}.jsonl"), "open\nend");
    }
    home.write(
        &format!(r"{former}\redact.json"),
        r#"{"patterns": ["ACME-[0-9]+"]}"#,
    );

    let peer = peer();
    let server = [peer.to_str().unwrap(), "arguments", "ACME-4711"];
    run_by_default(&home, &[&["wrap", "--redact", "--"], &server[..]].concat());
    let [new] = &home.list(r".tapline\captures")[..] else {
        panic!("no capture in the new home")
    };
    assert!(!fs::read_to_string(new).unwrap().contains("ACME-4711"));

    let listed = run_by_default(&home, &["ls", "--format", "json"]).json();
    assert_eq!(column(&listed, "name").len(), 3);
    run_by_default(&home, &["check", "earlier"]);
    run_by_default(&home, &["rm", "unseen"]);
}

#[test]
fn a_capture_and_an_export_are_private_in_a_folder_that_everybody_may_read() {
    const EVERYBODY: &str = ";WD)";
    let home = Home::new();
    set_access(&home.path(""), "D:(A;OICI;FA;;;WD)");
    home.write("plain.txt", "");
    assert!(access_of(&home.path("plain.txt")).contains(EVERYBODY));

    finish(&mut shim_of_peer(&home, &["cat", "0"]));
    home.tapline("export c.jsonl -o shared.md").exits(0);
    for name in ["c.jsonl", "shared.md"] {
        assert!(!access_of(&home.path(name)).contains(EVERYBODY), "{name}");
    }
}

#[test]
fn a_config_keeps_its_readers_through_attach() {
    let home = Home::new();
    let config = json!({"mcpServers": {"desk": {"command": "node"}}});
    home.write("any.json", config.to_string());
    set_access(&home.path("any.json"), "D:P(A;;FA;;;WD)");
    let before = access_of(&home.path("any.json"));

    home.tapline("attach desk --config any.json").exits(0);
    assert_eq!(access_of(&home.path("any.json")), before);
}
