//! Reads and writes on handles, which always block here.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::time::Duration;

use windows_sys::Win32::Foundation::CloseHandle;
use windows_sys::Win32::System::Console::{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, SetStdHandle};

/// Whether a child that is given other streams holds ours too, unless [`take_stdio`] has come first.
pub const CHILDREN_INHERIT_STDIO: bool = true;

/// This process's stdin, stdout and stderr. Dropping either of the first two closes it for the
/// other end.
pub fn take_stdio() -> io::Result<[File; 3]> {
    let taken = [
        io::stdin().as_handle().try_clone_to_owned()?,
        io::stdout().as_handle().try_clone_to_owned()?,
        io::stderr().as_handle().try_clone_to_owned()?,
    ];
    for (which, handle) in [
        (STD_INPUT_HANDLE, io::stdin().as_raw_handle()),
        (STD_OUTPUT_HANDLE, io::stdout().as_raw_handle()),
    ] {
        // The originals are closed, or they would keep the pipes open. Stderr must stay usable.
        if handle != io::stderr().as_raw_handle() {
            // SAFETY: the handle is unset before it is closed, so nothing finds it again and no
            // child inherits it.
            unsafe {
                SetStdHandle(which, std::ptr::null_mut());
                CloseHandle(handle);
            }
        }
    }
    Ok(taken.map(File::from))
}

/// An end of a child's pipe, as the one type that the functions here take.
pub fn into_file(pipe: impl Into<OwnedHandle>) -> File {
    pipe.into().into()
}

/// Stops nothing: see [`CAN_INTERRUPT_READS`].
#[derive(Default)]
pub struct ReadStop {}

impl ReadStop {
    /// Waits for bytes, and returns how many came. An error counts as the end.
    pub fn read(&self, mut file: &File, buffer: &mut [u8]) -> Option<usize> {
        Some(file.read(buffer).unwrap_or(0))
    }

    /// Does nothing.
    pub fn set(&self) {}

    /// Always false.
    pub fn is_set(&self) -> bool {
        false
    }
}

/// An anonymous pipe cannot be asked, so this is always false.
pub fn has_reader(_file: &File) -> bool {
    false
}

/// Writes every byte, and waits for room.
pub fn write_all(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)
}

/// An anonymous pipe cannot be polled, so callers go on as if nothing more were coming.
pub fn is_readable_within(_file: &File, _timeout: Duration) -> bool {
    false
}

/// An anonymous pipe is not asked, since no read is ever stopped.
pub fn unread_bytes(_pipe: &File) -> usize {
    0
}

/// Whether a read can be stopped here, or waited for with a limit.
pub const CAN_INTERRUPT_READS: bool = false;
