//! Reads and writes on descriptors of any kind, blocking or not.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// This process's stdin, stdout and stderr. Dropping either of the first two closes it for the other end.
pub fn take_stdio() -> io::Result<[File; 3]> {
    let taken = [
        io::stdin().as_fd().try_clone_to_owned()?,
        io::stdout().as_fd().try_clone_to_owned()?,
        io::stderr().as_fd().try_clone_to_owned()?,
    ];
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        for descriptor in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
            // SAFETY: both descriptors are open, and nothing else in the shim uses these two.
            unsafe { libc::dup2(null.as_raw_fd(), descriptor) };
        }
    }
    Ok(taken.map(File::from))
}

pub fn into_file(pipe: impl Into<OwnedFd>) -> File {
    pipe.into().into()
}

/// Whether an open file no longer has a name.
pub fn is_deleted(file: &File) -> bool {
    file.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.nlink() == 0)
}

fn poll<const N: usize>(
    descriptors: [i32; N],
    events: i16,
    timeout: Option<Duration>,
) -> [bool; N] {
    let mut watched = descriptors.map(|fd| libc::pollfd {
        fd,
        events,
        revents: 0,
    });
    let timeout = timeout.map_or(-1, |timeout| timeout.as_millis() as i32);
    // SAFETY: the pointer and the length describe one array.
    while unsafe { libc::poll(watched.as_mut_ptr(), N as libc::nfds_t, timeout) } < 0
        && io::Error::last_os_error().kind() == ErrorKind::Interrupted
    {}
    watched.map(|watched| watched.revents != 0)
}

/// Waits for bytes, and returns how many came. An error counts as the end.
/// `None` if `stop` is set, which a thread that is blocked here notices when it is interrupted.
pub fn read(mut file: &File, buffer: &mut [u8], stop: &AtomicBool) -> Option<usize> {
    while !stop.load(Relaxed) {
        match file.read(buffer) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let mut watched = libc::pollfd {
                    fd: file.as_raw_fd(),
                    events: libc::POLLIN,
                    revents: 0,
                };
                // SAFETY: the pointer is to one structure.
                unsafe { libc::poll(&mut watched, 1, -1) };
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            read => return Some(read.unwrap_or(0)),
        }
    }
    None
}

/// Whether any process still holds the other end of what we write to.
pub fn has_reader(file: &File) -> bool {
    let mut watched = libc::pollfd {
        fd: file.as_raw_fd(),
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: the pointer is to one structure.
    unsafe { libc::poll(&mut watched, 1, 0) };
    watched.revents & (libc::POLLERR | libc::POLLHUP) == 0
}

pub fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                _ = poll([file.as_raw_fd()], libc::POLLOUT, None)
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}

pub fn is_readable_within(file: &File, timeout: Duration) -> bool {
    poll([file.as_raw_fd()], libc::POLLIN, Some(timeout))[0]
}

/// Waits until `file` can be read or `alarm` closes. In the second case, returns how many bytes `file` holds.
pub fn wait_unless(file: &File, alarm: &PipeReader) -> Option<usize> {
    poll([file.as_raw_fd(), alarm.as_raw_fd()], libc::POLLIN, None)[1].then(|| {
        let mut held: libc::c_int = 0;
        // SAFETY: FIONREAD writes one int.
        unsafe { libc::ioctl(file.as_raw_fd(), libc::FIONREAD, &mut held) };
        held as usize
    })
}

/// Whether [`wait_unless`] can be woken here.
pub const CAN_INTERRUPT_READS: bool = true;
