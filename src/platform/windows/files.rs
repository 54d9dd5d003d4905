//! Private files, and the lock that says a capture is live.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

pub fn default_home() -> Option<PathBuf> {
    let local = std::env::var_os("LOCALAPPDATA").map(PathBuf::from);
    Some(local.or_else(|| Some(std::env::home_dir()?.join("AppData").join("Local")))?.join("tapline"))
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
    unsafe { LockFileEx(file.as_raw_handle(), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &mut far_byte()) };
}

pub fn is_locked(file: &File) -> bool {
    // SAFETY: as in `lock`.
    unsafe {
        if LockFileEx(file.as_raw_handle(), LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &mut far_byte()) == 0 {
            return io::Error::last_os_error().raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32);
        }
        UnlockFileEx(file.as_raw_handle(), 0, 1, 0, &mut far_byte());
    }
    false
}
