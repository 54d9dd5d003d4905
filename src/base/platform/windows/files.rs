//! Private files, locks, and what a file keeps when it is replaced.

mod inbox;

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

pub use inbox::Inbox;
use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle, LOCKFILE_EXCLUSIVE_LOCK,
    LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

pub fn default_home() -> Option<PathBuf> {
    let local = std::env::var_os("LOCALAPPDATA").map(PathBuf::from);
    Some(
        local
            .or_else(|| Some(std::env::home_dir()?.join("AppData").join("Local")))?
            .join("tapline"),
    )
}

/// The user's profile is private already.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub fn private_file() -> OpenOptions {
    File::options().write(true).clone()
}

pub fn is_device(_metadata: &Metadata) -> bool {
    false
}

/// A lock here keeps readers out, so it covers one byte far past the end.
fn far_byte() -> OVERLAPPED {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = 1 << 30;
    place
}

pub fn lock(file: &File) {
    // SAFETY: the handle is open and synchronous, so the call is over before the structure is dropped.
    unsafe {
        LockFileEx(
            file.as_raw_handle(),
            LOCKFILE_EXCLUSIVE_LOCK,
            0,
            1,
            0,
            &mut far_byte(),
        )
    };
}

pub fn is_locked(file: &File) -> bool {
    // SAFETY: as in `lock`.
    unsafe {
        if LockFileEx(
            file.as_raw_handle(),
            LOCKFILE_FAIL_IMMEDIATELY,
            0,
            1,
            0,
            &mut far_byte(),
        ) == 0
        {
            return io::Error::last_os_error().raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32);
        }
        UnlockFileEx(file.as_raw_handle(), 0, 1, 0, &mut far_byte());
    }
    false
}

/// Like [`lock`], but returns false at once if another holds the lock.
pub fn try_lock(file: &File) -> bool {
    try_lock_with(file, LOCKFILE_EXCLUSIVE_LOCK)
}

/// Keeps [`lock`] waiting until `file` is closed. Returns false if another holds the lock.
pub fn try_lock_shared(file: &File) -> bool {
    try_lock_with(file, 0)
}

fn try_lock_with(file: &File, flags: u32) -> bool {
    let flags = flags | LOCKFILE_FAIL_IMMEDIATELY;
    // SAFETY: as in `lock`.
    let is_taken =
        unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut far_byte()) } != 0;
    is_taken || io::Error::last_os_error().raw_os_error() != Some(ERROR_LOCK_VIOLATION as i32)
}

fn information(file: &File) -> io::Result<BY_HANDLE_FILE_INFORMATION> {
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the call fills in the structure.
    if unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) } == 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(information)
}

/// Whether `path` still leads to this open file.
pub fn is_at(file: &File, path: &Path) -> bool {
    let identity = |file: &File| {
        information(file).ok().map(|found| {
            (
                found.dwVolumeSerialNumber,
                found.nFileIndexHigh,
                found.nFileIndexLow,
            )
        })
    };
    File::open(path).is_ok_and(|named| identity(&named) == identity(file))
}

/// How many names the file has.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(information(file)?.nNumberOfLinks.into())
}

/// A new file takes its access rights from its folder here, so there is nothing to copy.
pub fn copy_owner(_model: &Metadata, _file: &File) -> io::Result<()> {
    Ok(())
}

/// Windows cannot make two files trade places in one step.
pub fn swap(_first: &Path, _second: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
