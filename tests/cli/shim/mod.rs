//! A wrapped server behaves exactly as a bare one.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use crate::sketch::expand;
use crate::support::{Home, Ran, Running, TAPLINE, eventually, feed, records, stream};

fn start(home: &Home, script: &str) -> Running {
    let mut command = home.command(&["wrap", "-o", "c.jsonl", "--", "sh", "-c", script]);
    // Under nohup or in a background job these are ignored, and the server would inherit that.
    // SAFETY: signal is async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        })
    };
    Running(command.spawn().unwrap())
}

fn first_line(shim: &mut Running) -> String {
    BufReader::new(shim.0.stdout.as_mut().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap()
}

pub fn signal(pid: impl ToString, name: &str) -> bool {
    Command::new("sh")
        .args([
            "-c",
            &format!("kill -{name} {} 2>/dev/null", pid.to_string()),
        ])
        .status()
        .unwrap()
        .success()
}

pub fn is_gone(pid: &str) -> bool {
    !signal(pid, "0")
        || std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| stat.contains(") Z "))
}

#[test]
fn any_bytes_pass_and_are_recorded() {
    let (home, mut random) = (Home::new(), fastrand::Rng::with_seed(1));
    let bytes: Vec<u8> = std::iter::repeat_with(|| random.u8(..))
        .take(2 << 20)
        .collect();
    let output = home.feed(
        &[
            "wrap",
            "-o",
            "c.jsonl",
            "--",
            "sh",
            "-c",
            "tee copy; cat copy >&2",
        ],
        &bytes,
    );
    assert!(output.stdout == bytes && output.stderr == bytes);
    assert!(
        ["client", "server", "stderr"]
            .iter()
            .all(|from| stream(&home.read("c.jsonl"), from) == bytes)
    );
}

#[test]
fn a_burst_loses_nothing() {
    let (home, burst) = (Home::new(), expand("{~\"method\":\"a\"}\n").repeat(400_000));
    assert!(
        home.feed(&["wrap", "-o", "c.jsonl", "--", "cat"], &burst)
            .stdout
            == burst.as_bytes()
    );
    assert!(stream(&home.read("c.jsonl"), "server") == burst.as_bytes());
}

#[test]
fn arguments_and_environment_are_untouched() {
    let home = Home::new();
    let words: [&[u8]; 7] = [b"--", b"printf", b"[%s]", b"", b"\xff", b"--help", b"--"];
    assert_eq!(
        home.command(&words.map(OsStr::from_bytes))
            .output()
            .unwrap()
            .stdout,
        b"[][\xff][--help][--]"
    );
    let alone = home
        .command(&["wrap", "--home", ".", "--", "/usr/bin/env"])
        .env_clear()
        .env("ONLY", "a value")
        .output();
    assert_eq!(alone.unwrap().stdout, b"ONLY=a value\n");
    assert!(home.captures().iter().all(|capture| {
        !std::fs::read_to_string(capture)
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .contains("a value")
    }));
}

#[test]
fn a_partial_line_passes_at_once_over_non_blocking_sockets() {
    let (home, (mut near, far)) = (Home::new(), UnixStream::pair().unwrap());
    far.set_nonblocking(true).unwrap();
    let (input, output) = (OwnedFd::from(far.try_clone().unwrap()), OwnedFd::from(far));
    let _shim = Running(
        home.command(&["--", "cat"])
            .stdin(input)
            .stdout(output)
            .spawn()
            .unwrap(),
    );
    let (sent, mut echoed) = (vec![b'x'; 1 << 20], vec![0; 1 << 20]);
    let mut reader = near.try_clone().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| near.write_all(&sent).unwrap());
        reader.read_exact(&mut echoed).unwrap();
    });
    assert!(sent == echoed);
}

#[test]
fn the_server_may_answer_after_its_input_ends_and_its_code_is_kept() {
    assert_eq!(
        Home::new()
            .run(&["--", "sh", "-c", "cat; echo late; exit 7"])
            .exits(7)
            .out,
        "late\n"
    );
}

#[test]
fn a_closed_stdout_is_seen_while_the_server_runs() {
    let home = Home::new();
    let mut shim = start(&home, "exec >&-; read line");
    assert_eq!(
        shim.0
            .stdout
            .take()
            .unwrap()
            .read_to_end(&mut Vec::new())
            .unwrap(),
        0
    );
    assert!(shim.0.try_wait().unwrap().is_none());
}

#[test]
fn signals_arrive_as_themselves_and_the_shim_dies_as_the_server_did() {
    for (name, number) in [("TERM", 15), ("INT", 2), ("HUP", 1)] {
        let home = Home::new();
        let mut shim = start(&home, "echo ready; exec sleep 600");
        let _open = shim.0.stdin.take();
        first_line(&mut shim);
        signal(shim.0.id(), name);
        assert_eq!(shim.0.wait().unwrap().signal(), Some(number));
        assert_eq!(
            records(&home.read("c.jsonl")).pop().unwrap()["signal"],
            number
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_key_that_the_terminal_delivers_is_not_relayed_as_well() {
    use std::os::fd::FromRawFd;
    use std::ptr::{null, null_mut};

    let (home, mut keyboard, mut terminal) = (Home::new(), 0, 0);
    // SAFETY: openpty fills in two descriptors that nothing else owns.
    let (mut keyboard, terminal) = unsafe {
        assert_eq!(
            libc::openpty(&mut keyboard, &mut terminal, null_mut(), null(), null()),
            0
        );
        (
            std::fs::File::from_raw_fd(keyboard),
            OwnedFd::from_raw_fd(terminal),
        )
    };
    // In a session of its own, the server can only get the signal from the shim.
    let mut command = home.command(&[
        "wrap",
        "-o",
        "c.jsonl",
        "--",
        "setsid",
        "sh",
        "-c",
        "echo ready; exec cat",
    ]);
    // SAFETY: all three calls are async-signal-safe.
    unsafe {
        command.stderr(terminal).pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::setsid();
            libc::ioctl(libc::STDERR_FILENO, libc::TIOCSCTTY, 0);
            Ok(())
        })
    };
    let mut shim = Running(command.spawn().unwrap());
    first_line(&mut shim);
    keyboard.write_all(b"\x03").unwrap();
    eventually(|| String::from_utf8_lossy(&home.read("c.jsonl")).contains(r#""signal":2"#));
    assert!(shim.0.wait().unwrap().success());
}

#[test]
fn a_grandchild_that_keeps_the_pipes_is_not_waited_for() {
    let home = Home::new();
    let mut shim = start(&home, "sleep 600 & echo $!");
    let (_open, grandchild) = (shim.0.stdin.take(), first_line(&mut shim));
    assert!(shim.0.wait().unwrap().success());
    assert!(signal(grandchild, "KILL"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_shim_has_recorded_all_and_takes_the_server_with_it() {
    let home = Home::new();
    let mut shim = start(&home, "echo $$; exec sleep 600");
    let server = first_line(&mut shim);
    drop(shim);
    assert_eq!(
        stream(&home.read("c.jsonl"), "server"),
        format!("{server}\n").as_bytes()
    );
    eventually(|| is_gone(&server));
}

#[test]
fn a_command_that_cannot_start_says_why() {
    let home = Home::new();
    home.write("plain", "");
    for (command, status) in [("no-such-command", 127), ("./plain", 126)] {
        assert_eq!(
            home.run(&["--", command]).exits(status).says(command).out,
            ""
        );
        home.run(&["check"])
            .exits(1)
            .says("spawn-failed")
            .says(command);
    }
}

#[test]
fn traffic_flows_when_it_cannot_be_recorded() {
    let (home, input) = (Home::new(), "a line\n".repeat(50_000));
    home.write("file", "");
    for script in [
        "exec \"$0\" wrap -o file/c.jsonl -- cat",
        "ulimit -f 4; exec \"$0\" -- cat",
    ] {
        let ran = Ran::from(home.feed(
            &["wrap", "-o", "/dev/null", "--", "sh", "-c", script, TAPLINE],
            &input,
        ))
        .exits(0);
        assert!(ran.out == input);
        assert_eq!(ran.err.matches("not recording").count(), 1, "{}", ran.err);
    }
}

#[test]
fn twenty_shims_get_twenty_private_captures() {
    let home = Home::new();
    let shims: Vec<_> = (0..20)
        .map(|_| home.command(&["--", "cat"]).spawn().unwrap())
        .collect();
    shims
        .into_iter()
        .for_each(|shim| assert_eq!(feed(shim, b"x").stdout, b"x"));
    let modes: Vec<u32> = home
        .captures()
        .iter()
        .map(|capture| capture.metadata().unwrap().permissions().mode() & 0o777)
        .collect();
    assert_eq!(modes, [0o600; 20]);
}

#[test]
fn a_live_capture_is_listed_followed_and_never_pruned() {
    let home = Home::new();
    let mut shim = Running(home.command(&["--", "cat"]).spawn().unwrap());
    eventually(|| home.run(&["ls", "--format", "json"]).json()[0]["live"] == true);
    home.run(&["prune", "--max-size", "0"])
        .exits(0)
        .says("Deleted 0");
    let mut follower = Running(
        home.command(&["show", "--follow", "--format", "json"])
            .spawn()
            .unwrap(),
    );
    shim.0
        .stdin
        .as_mut()
        .unwrap()
        .write_all(b"hello\n")
        .unwrap();
    let mut lines = BufReader::new(follower.0.stdout.take().unwrap()).lines();
    assert!(lines.next().unwrap().unwrap().contains("hello"));
    shim.0.wait().unwrap();
    assert!(
        lines
            .last()
            .unwrap()
            .unwrap()
            .contains("exited with code 0")
    );
}

#[test]
fn repair_gives_each_message_one_clean_line_and_records_the_original() {
    let (home, message) = (Home::new(), |id: u8| {
        expand(&format!("{{~\"id\":{id},\"result\":{{}}}}"))
    });
    let pretty = message(4).replace(',', ",\n  ");
    let framed = format!("Content-Length: {}\r\n\r\n{}", message(5).len(), message(5));
    let noisy = format!(
        "hi\n{{\"level\":1}}\n{}\nx{}\n{}y\n{pretty}\n{framed}\u{feff}{}\n",
        message(1),
        message(2),
        message(3),
        message(6)
    );
    home.write("noisy", &noisy);
    let ran = home
        .run(&["wrap", "--repair", "-o", "c.jsonl", "--", "cat", "noisy"])
        .exits(0);
    assert_eq!(
        ran.out,
        (1..=6).map(|id| message(id) + "\n").collect::<String>()
    );
    assert!(
        ran.err.starts_with("hi\n{\"level\":1}\nx\ny\n"),
        "{}",
        ran.err
    );
    assert_eq!(stream(&home.read("c.jsonl"), "server"), noisy.as_bytes());
}

#[test]
fn repair_finds_a_pretty_printed_message_behind_an_open_bracket() {
    let (home, message) = (
        Home::new(),
        expand(r#"{~"id":1,"result":{"content":[{"a":1}]}}"#),
    );
    let pretty = message.replace('{', "{\n").replace('[', "[\n");
    for stray in ["[\n", "[1, 2,\n"] {
        home.write("noisy", format!("{stray}{pretty}\n"));
        let ran = home
            .run(&["wrap", "--repair", "--", "cat", "noisy"])
            .exits(0);
        assert_eq!((&*ran.out, &*ran.err), (&*format!("{message}\n"), stray));
    }
}

#[test]
fn redaction_changes_the_capture_and_not_the_traffic() {
    let (home, script) = (
        Home::new(),
        r#"printf '{"password":"hunt'; sleep 0.1; printf 'er-22"}\n'"#,
    );
    home.write("server.sh", script);
    assert_eq!(
        home.run(&["wrap", "--redact", "-o", "c.jsonl", "--", "sh", "server.sh"])
            .out,
        "{\"password\":\"hunter-22\"}\n"
    );
    assert_eq!(
        stream(&home.read("c.jsonl"), "server"),
        b"{\"password\":\"*********\"}\n"
    );
}

#[test]
fn repair_delivers_a_logged_message_once_and_a_repeated_one_twice() {
    let reply = expand(r#"{~"id":1,"result":{}}"#);
    let note = expand(r#"{~"method":"notifications/tools/list_changed"}"#);
    let pretty = reply.replace(',', ",\n");
    for (written, delivered) in [
        (format!("sending {reply}\n{reply}\n"), format!("{reply}\n")),
        (format!("{reply}\nsent {reply}\n"), format!("{reply}\n")),
        (format!("{pretty}\n{reply}\n"), format!("{reply}\n")),
        (
            format!("log {note}\n{note}\nlog {note}\n{note}\n"),
            format!("{note}\n{note}\n"),
        ),
        (format!("a{note}\nb{note}\n"), format!("{note}\n{note}\n")),
        (format!("{reply}\n{reply}\n"), format!("{reply}\n{reply}\n")),
    ] {
        let home = Home::new();
        home.write("noisy", &written);
        assert_eq!(
            home.run(&["wrap", "--repair", "--", "cat", "noisy"]).out,
            delivered,
            "{written}"
        );
    }
}

#[test]
fn repair_answers_an_id_that_the_client_uses_again() {
    let home = Home::new();
    let reply = expand(r#"{~"id":1,"result":{}}"#);
    let script = format!("while read line; do echo 'noise{reply}'; done");
    let mut shim = Running(
        home.command(&["wrap", "--repair", "--", "sh", "-c", &script])
            .spawn()
            .unwrap(),
    );
    for _ in 0..2 {
        writeln!(
            shim.0.stdin.as_ref().unwrap(),
            "{}",
            expand(r#"{~"id":1,"method":"ping"}"#)
        )
        .unwrap();
        assert_eq!(first_line(&mut shim), reply);
    }
}

#[test]
fn a_server_outlives_its_launcher_and_the_host_sees_both() {
    let home = Home::new();
    // A shell gives a background job no input unless it is told to.
    let mut shim = start(&home, &format!("exec 3<&0; '{TAPLINE}' demo-server <&3 &"));
    let mut input = shim.0.stdin.take().unwrap();
    assert!(shim.0.wait().unwrap().success());
    writeln!(
        input,
        "{}",
        expand(
            r#"{~"id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",$CLIENT}}"#
        )
    )
    .unwrap();
    drop(input);
    let mut output = String::new();
    shim.0
        .stdout
        .take()
        .unwrap()
        .read_to_string(&mut output)
        .unwrap();
    assert!(output.contains("serverInfo"), "{output}");
    eventually(|| records(&home.read("c.jsonl")).pop().unwrap()["event"] == "exit");
    assert_eq!(stream(&home.read("c.jsonl"), "server"), output.as_bytes());
    let report = home.check("c.jsonl");
    let rules: Vec<_> = crate::labels::findings(&report)
        .map(|finding| &finding["rule"])
        .collect();
    assert_eq!(
        rules,
        ["stray-text"],
        "the demo's greeting is its only fault"
    );
}

#[test]
fn a_signal_to_the_group_arrives_once_and_so_does_one_to_the_shim() {
    let home = Home::new();
    let script = "trap 'echo usr1; echo >> got' USR1; trap 'echo usr2' USR2; echo ready; while :; do read line && echo $line; done";
    let mut shim = Running(
        home.command(&["wrap", "-o", "c.jsonl", "--", "sh", "-c", script])
            .process_group(0)
            .spawn()
            .unwrap(),
    );
    let pid = shim.0.id() as i32;
    let mut lines = BufReader::new(shim.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    // SAFETY: kill has no memory effects, and the group is the shim's own.
    let send = |to: i32, signal: i32| assert_eq!(unsafe { libc::kill(to, signal) }, 0);
    // Once the shim has relayed one signal, it is ready to tell the two kinds apart.
    send(pid, libc::SIGUSR2);
    assert_eq!(lines.next().unwrap(), "usr2");
    for round in 1..=2 {
        // Two signals that wait together count as one, so the shim is held until the server has had the first.
        send(pid, libc::SIGSTOP);
        send(-pid, libc::SIGUSR1);
        eventually(|| std::fs::read(home.path("got")).is_ok_and(|got| got.len() == round));
        send(pid, libc::SIGCONT);
        assert_eq!(lines.next().unwrap(), "usr1");
        send(pid, libc::SIGUSR2);
        assert_eq!(lines.next().unwrap(), "usr2");
    }
}

#[test]
fn a_slow_host_gets_all_that_a_server_wrote_after_a_signal() {
    let home = Home::new();
    let mut shim = start(
        &home,
        "trap 'head -c 100000 /dev/zero; exit 0' TERM; echo $$; read line",
    );
    let _open = shim.0.stdin.take();
    let server = first_line(&mut shim);
    signal(shim.0.id(), "TERM");
    eventually(|| is_gone(&server));
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(
        shim.0
            .stdout
            .take()
            .unwrap()
            .read_to_end(&mut Vec::new())
            .unwrap(),
        100_000
    );
    assert!(shim.0.wait().unwrap().success());
}

#[test]
fn broken_redaction_settings_stop_the_recording_and_not_the_server() {
    let home = Home::new();
    for settings in [r#"{"keys": ["a",]}"#, r#"{"patterns": ["("]}"#] {
        home.write("redact.json", settings);
        let ran = Ran::from(home.feed(&["wrap", "--redact", "--", "cat"], "password=x\n")).exits(0);
        assert_eq!(ran.says("not recording").out, "password=x\n");
        assert!(home.captures().is_empty());
    }
}
