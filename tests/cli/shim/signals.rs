//! Each signal reaches the server once, as itself.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::time::Duration;

use super::{start, wrapping};
use crate::support::{Home, Running, eventually, is_gone, records, signal};

#[test]
fn signals_arrive_as_themselves_and_the_shim_dies_as_the_server_did() {
    for (name, number) in [("TERM", 15), ("INT", 2), ("HUP", 1)] {
        let home = Home::new();
        let mut shim = start(&home, "echo ready; exec sleep 600");
        shim.read_line();
        signal(shim.id(), name);
        assert_eq!(shim.wait().signal(), Some(number));
        let exit = records(&home.read("c.jsonl")).pop().unwrap();
        assert_eq!(exit["signal"], number);
    }
}

#[test]
fn a_signal_to_the_group_arrives_once_and_so_does_one_to_the_shim() {
    let home = Home::new();
    let script = "trap 'echo usr1; echo >> got' USR1
        trap 'echo usr2' USR2
        echo ready
        while :; do read line && echo $line; done";
    let mut shim = Running::start(wrapping(&home, script).process_group(0));
    let pid = shim.id() as i32;
    let group = -pid;
    assert_eq!(shim.read_line(), "ready");
    // SAFETY: kill has no memory effects, and the group is the shim's own.
    let send = |to: i32, signal: i32| assert_eq!(unsafe { libc::kill(to, signal) }, 0);

    // Once the shim has relayed one signal, it is ready to tell the two kinds apart.
    send(pid, libc::SIGUSR2);
    assert_eq!(shim.read_line(), "usr2");
    for round in 1..=2 {
        // Two signals that wait together count as one, so the shim is held until the server has
        // had the first.
        send(pid, libc::SIGSTOP);
        send(group, libc::SIGUSR1);
        eventually(|| std::fs::read(home.path("got")).is_ok_and(|got| got.len() == round));
        send(pid, libc::SIGCONT);
        assert_eq!(shim.read_line(), "usr1");
        send(pid, libc::SIGUSR2);
        assert_eq!(shim.read_line(), "usr2");
    }
}

#[test]
fn a_slow_host_gets_all_that_a_server_wrote_after_a_signal() {
    let home = Home::new();
    let script = "trap 'head -c 100000 /dev/zero; exit 0' TERM; echo $$; read line";
    let mut shim = start(&home, script);
    let server = shim.read_line();
    signal(shim.id(), "TERM");
    eventually(|| is_gone(&server));
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(shim.read_rest().len(), 100_000);
    assert!(shim.wait().success());
}

#[cfg(target_os = "linux")]
mod terminal {
    use std::fs::File;
    use std::io::{BufRead, BufReader, Write};
    use std::os::fd::{FromRawFd, OwnedFd};
    use std::process::Stdio;
    use std::ptr::{null, null_mut};

    use super::*;

    const CTRL_C: &[u8] = b"\x03";

    /// A pseudo-terminal's keyboard, and the side that a program sees.
    fn open_terminal() -> (File, OwnedFd) {
        let mut keyboard = 0;
        let mut terminal = 0;
        // SAFETY: openpty fills in two descriptors that nothing else owns.
        unsafe {
            let status = libc::openpty(&mut keyboard, &mut terminal, null_mut(), null(), null());
            assert_eq!(status, 0);
            (File::from_raw_fd(keyboard), OwnedFd::from_raw_fd(terminal))
        }
    }

    #[test]
    fn a_capture_can_be_written_to_the_terminal_that_is_stdout() {
        let home = Home::new();
        let (screen, terminal) = open_terminal();
        let mut command = home.command(&["wrap", "-o", "/dev/stdout", "--", "echo", "hello"]);
        command.stdin(Stdio::null()).stdout(terminal);
        assert!(command.status().unwrap().success());
        let first_line = BufReader::new(screen).lines().next().unwrap().unwrap();
        assert!(first_line.starts_with(r#"{"tapline":1"#), "{first_line}");
    }

    #[test]
    fn a_key_that_the_terminal_delivers_is_not_relayed_as_well() {
        let home = Home::new();
        let (mut keyboard, terminal) = open_terminal();
        // In a session of its own, the server can only get the signal from the shim.
        let mut command = home.command(&["wrap", "-o", "c.jsonl", "--"]);
        command.args(["setsid", "sh", "-c", "echo ready; exec cat"]);
        // SAFETY: all three calls are async-signal-safe.
        unsafe {
            command.stderr(terminal).pre_exec(|| {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                libc::setsid();
                libc::ioctl(libc::STDERR_FILENO, libc::TIOCSCTTY, 0);
                Ok(())
            })
        };
        let mut shim = Running::start(&mut command);
        shim.read_line();

        keyboard.write_all(CTRL_C).unwrap();
        eventually(|| home.read_text("c.jsonl").contains(r#""signal":2"#));
        shim.close_input();
        assert!(shim.wait().success());
    }
}
