//! Reads and writes on descriptors of any kind, blocking or not.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Whether [`wait_unless`] can be woken here.
pub const CAN_INTERRUPT_READS: bool = true;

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

/// Waits for bytes, and returns how many came. An error counts as the end.
/// `None` if `stop` is set, which a thread that is blocked here notices when it is interrupted.
pub fn read(mut file: &File, buffer: &mut [u8], stop: &AtomicBool) -> Option<usize> {
    while !stop.load(Relaxed) {
        match file.read(buffer) {
            Ok(len) => return Some(len),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                poll_once(file, libc::POLLIN, None);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(_) => return Some(0),
        }
    }
    None
}

/// Writes every byte, and waits for room even if the host has made the descriptor non-blocking.
pub fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                poll([file.as_raw_fd()], libc::POLLOUT, None);
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Whether any process still holds the other end of what we write to.
pub fn has_reader(file: &File) -> bool {
    let happened = poll_once(file, libc::POLLOUT, Some(Duration::ZERO));
    happened & (libc::POLLERR | libc::POLLHUP) == 0
}

/// Waits until a read would not block, since there are bytes or the pipe has ended. Returns whether
/// that came in time.
pub fn is_readable_within(file: &File, timeout: Duration) -> bool {
    let [is_readable] = poll([file.as_raw_fd()], libc::POLLIN, Some(timeout));
    is_readable
}

/// Waits until `file` can be read, and returns `None`, or until the other end of `alarm` closes,
/// and returns how many unread bytes `file` holds then. If both have happened, the alarm counts.
pub fn wait_unless(file: &File, alarm: &PipeReader) -> Option<usize> {
    let [_, has_alarm_closed] = poll([file.as_raw_fd(), alarm.as_raw_fd()], libc::POLLIN, None);
    if !has_alarm_closed {
        return None;
    }
    let mut held: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int.
    unsafe { libc::ioctl(file.as_raw_fd(), libc::FIONREAD, &mut held) };
    Some(held as usize)
}

/// Waits until any of the descriptors is ready for `events`, and says which are. A signal does not
/// end the wait.
fn poll<const N: usize>(
    descriptors: [RawFd; N],
    events: i16,
    timeout: Option<Duration>,
) -> [bool; N] {
    let mut watched = descriptors.map(|fd| libc::pollfd {
        fd,
        events,
        revents: 0,
    });
    let timeout = milliseconds(timeout);
    loop {
        // SAFETY: the pointer and the length describe one array.
        let ready = unsafe { libc::poll(watched.as_mut_ptr(), N as libc::nfds_t, timeout) };
        if ready >= 0 || io::Error::last_os_error().kind() != ErrorKind::Interrupted {
            return watched.map(|watched| watched.revents != 0);
        }
    }
}

/// Waits until `file` is ready for `events`, and returns those that happened. Unlike [`poll`], it
/// also returns when a signal comes, so that [`read`] can be stopped.
pub(super) fn poll_once(file: &File, events: i16, timeout: Option<Duration>) -> i16 {
    let mut watched = libc::pollfd {
        fd: file.as_raw_fd(),
        events,
        revents: 0,
    };
    // SAFETY: the pointer is to one structure.
    unsafe { libc::poll(&mut watched, 1, milliseconds(timeout)) };
    watched.revents
}

/// A timeout as the system takes it, where -1 is none.
fn milliseconds(timeout: Option<Duration>) -> i32 {
    timeout.map_or(-1, |timeout| timeout.as_millis() as i32)
}
