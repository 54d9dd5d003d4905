//! Bytes, arguments and the environment pass as they are.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;

use super::start;
use crate::sketch::expand;
use crate::support::{Home, PATIENCE, Running, finish, records, stream};

// Large values are compared with `assert!`, since `assert_eq!` would print them.

#[test]
fn any_bytes_pass_and_are_recorded() {
    let home = Home::new();
    let mut bytes = vec![0; 2 << 20];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let output = start(&home, "tee copy; cat copy >&2").finish(&bytes);
    assert!(output.stdout == bytes);
    assert!(output.stderr == bytes);
    for from in ["client", "server", "stderr"] {
        assert!(stream(&home.read("c.jsonl"), from) == bytes, "{from}");
    }
}

#[test]
fn a_burst_loses_nothing() {
    let home = Home::new();
    let burst = expand("{~\"method\":\"a\"}\n").repeat(400_000);
    let output = home.feed(&["wrap", "-o", "c.jsonl", "--", "cat"], &burst);
    assert!(output.stdout == burst.as_bytes());
    assert!(stream(&home.read("c.jsonl"), "server") == burst.as_bytes());
}

#[test]
fn arguments_are_untouched() {
    let words: [&[u8]; 7] = [b"--", b"printf", b"[%s]", b"", b"\xff", b"--help", b"--"];
    let output = finish(&mut Home::new().command(&words.map(OsStr::from_bytes)));
    assert_eq!(output.stdout, b"[][\xff][--help][--]");
}

#[test]
fn the_environment_is_untouched_and_its_values_stay_out_of_the_header() {
    let home = Home::new();
    let mut command = home.command(&["wrap", "--home", ".", "--", "/usr/bin/env"]);
    command.env_clear().env("ONLY", "a value");
    assert_eq!(finish(&mut command).stdout, b"ONLY=a value\n");

    let capture = std::fs::read(&home.captures()[0]).unwrap();
    let header = records(&capture)[0].to_string();
    assert!(!header.contains("a value"), "{header}");
}

#[test]
fn a_partial_line_passes_at_once_over_non_blocking_sockets() {
    let home = Home::new();
    let (near, far) = UnixStream::pair().unwrap();
    near.set_read_timeout(Some(PATIENCE)).unwrap();
    near.set_write_timeout(Some(PATIENCE)).unwrap();
    far.set_nonblocking(true).unwrap();
    let input = OwnedFd::from(far.try_clone().unwrap());
    let output = OwnedFd::from(far);
    let _shim = Running::start(home.command(&["--", "cat"]).stdin(input).stdout(output));

    let sent = vec![b'x'; 1 << 20];
    let mut echoed = vec![0; sent.len()];
    std::thread::scope(|scope| {
        scope.spawn(|| (&near).write_all(&sent).unwrap());
        (&near).read_exact(&mut echoed).unwrap();
    });
    assert!(sent == echoed);
}
