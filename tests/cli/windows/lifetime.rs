//! Which processes end with the shim, and what it still records as its console closes.

use super::system::Process;
use super::{peer, shim_of_peer};
use crate::support::{Home, Running, column, eventually, records};

fn family_of(ids: &str) -> [Process; 2] {
    let (server, child) = ids.trim().split_once(' ').unwrap();
    [server, child].map(|id| Process::open(id.parse().unwrap()))
}

#[test]
fn the_server_dies_with_a_killed_shim_and_what_it_has_opened_does_not() {
    let home = Home::new();
    let mut shim = Running::start(&mut shim_of_peer(&home, &["family"]));
    let [server, browser] = family_of(&shim.read_line());

    drop(shim);
    eventually(|| server.has_ended());
    assert!(!browser.has_ended());
}

#[test]
fn a_server_of_taplines_own_client_dies_with_all_its_children() {
    let home = Home::new();
    let peer = peer();
    let arguments = [
        "tools",
        "-o",
        "c.jsonl",
        "--",
        peer.to_str().unwrap(),
        "family",
    ];
    let client = home.start(&arguments);
    let printed = || {
        crate::support::stream(
            &std::fs::read(home.path("c.jsonl")).unwrap_or_default(),
            "server",
        )
    };
    eventually(|| printed().ends_with(b"\n"));
    let family = family_of(&String::from_utf8(printed()).unwrap());

    drop(client);
    eventually(|| family.iter().all(Process::has_ended));
}

#[test]
fn the_servers_exit_is_recorded_when_the_console_closes() {
    let home = Home::new();
    let mut shim = Running::start(&mut shim_of_peer(&home, &["family"]));
    let [server, _browser] = family_of(&shim.read_line());

    // Windows tells each process of the console, and the shim may well be the first.
    let closing = std::thread::spawn({
        let shim = Process::open(shim.id());
        move || shim.close_console()
    });
    eventually(|| home.read_text("c.jsonl").contains(r#""signal":1"#));
    server.close_console();
    closing.join().unwrap();

    let events = column(&records(&home.read("c.jsonl")).into(), "event");
    assert_eq!(events.last().unwrap(), "exit");
}
