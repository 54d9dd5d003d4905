//! Writes to descriptors of any kind, blocking or not, and waits for them.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

/// Whether a child that is given other streams holds ours too, unless [`take_stdio`] has come first.
pub const CHILDREN_INHERIT_STDIO: bool = false;

/// This process's stdin, stdout and stderr. Dropping either of the first two closes it for the
/// other end.
pub fn take_stdio() -> io::Result<[File; 3]> {
    let taken = [
        io::stdin().as_fd().try_clone_to_owned()?,
        io::stdout().as_fd().try_clone_to_owned()?,
        io::stderr().as_fd().try_clone_to_owned()?,
    ];
    // The originals are pointed at /dev/null, or they would keep the pipes open.
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
            // SAFETY: both descriptors are open, and nothing else in the shim uses these two.
            unsafe { libc::dup2(null.as_raw_fd(), descriptor) };
        }
    }
    Ok(taken.map(File::from))
}

/// An end of a child's pipe, as the one type that the functions here take.
pub fn into_file(pipe: impl Into<OwnedFd>) -> File {
    File::from(pipe.into())
}

/// Writes every byte, and waits for room even if the host has made the descriptor non-blocking.
pub fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                poll_once(file, libc::POLLOUT, None);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Whether any process still holds the other end of what we write to.
pub fn has_reader(file: &File) -> bool {
    let happened = poll_once(file, libc::POLLOUT, Some(Duration::ZERO)).unwrap_or(0);
    happened & (libc::POLLERR | libc::POLLHUP) == 0
}

/// Waits until a read would not block, since there are bytes or the pipe has ended. Returns whether
/// that came in time.
pub fn is_readable_within(file: &File, timeout: Duration) -> bool {
    loop {
        if let Some(happened) = poll_once(file, libc::POLLIN, Some(timeout)) {
            return happened != 0;
        }
    }
}

/// How many bytes a pipe holds.
pub fn unread_bytes(pipe: &File) -> usize {
    let mut held: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int.
    unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut held) };
    held as usize
}

/// Waits until `file` is ready for `events`, and returns those that happened. `None` if a signal
/// came first.
pub(super) fn poll_once(file: &File, events: i16, timeout: Option<Duration>) -> Option<i16> {
    let mut watched = libc::pollfd {
        fd: file.as_raw_fd(),
        events,
        revents: 0,
    };
    // SAFETY: the pointer is to one structure.
    let has_failed = unsafe { libc::poll(&mut watched, 1, milliseconds(timeout)) } < 0;
    if has_failed && io::Error::last_os_error().kind() == ErrorKind::Interrupted {
        return None;
    }
    Some(watched.revents)
}

/// A timeout as the system takes it, where -1 is none.
fn milliseconds(timeout: Option<Duration>) -> i32 {
    timeout.map_or(-1, |timeout| timeout.as_millis() as i32)
}
