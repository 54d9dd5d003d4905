//! Private files, locks, and what a file keeps when it is replaced.

mod access;
mod inbox;

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

pub use access::{copy_owner, keep_private};
pub use inbox::Inbox;
use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle, LOCKFILE_EXCLUSIVE_LOCK,
    LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFileEx,
};
use windows_sys::Win32::System::IO::OVERLAPPED;

/// The upper half of the offset of the byte that locks cover.
const FAR_OFFSET_HIGH: u32 = 1 << 30;

/// Where Tapline keeps its files unless it is told otherwise. It is outside AppData, since what the
/// children of a packaged app write there goes to a folder of that app's.
pub fn default_home() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".tapline"))
}

/// Where an earlier Tapline kept its files.
pub fn former_home() -> Option<PathBuf> {
    Some(local_app_data()?.join("tapline"))
}

/// Where that Tapline's captures went in fact, when a packaged host had started it.
pub fn diverted_homes() -> Vec<PathBuf> {
    let packages = local_app_data().and_then(|local| local.join("Packages").read_dir().ok());
    let packages = packages.into_iter().flatten().flatten();
    let homes = packages.map(|package| package.path().join(r"LocalCache\Local\tapline"));
    homes.filter(|home| home.is_dir()).collect()
}

fn local_app_data() -> Option<PathBuf> {
    let usual = || Some(std::env::home_dir()?.join(r"AppData\Local"));
    std::env::var_os("LOCALAPPDATA")
        .map(PathBuf::from)
        .or_else(usual)
}

/// Makes a folder, and any that are missing above it. The user's profile is private already.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

/// Options for writing a file, which is as private as its folder until [`keep_private`].
pub fn private_file() -> OpenOptions {
    File::options().write(true).clone()
}

/// No file is taken for a device here.
pub fn is_device(_metadata: &Metadata) -> bool {
    false
}

/// The byte that locks cover. A lock here keeps readers out, so it is far past the file's end.
fn far_byte() -> OVERLAPPED {
    let mut place = OVERLAPPED::default();
    place.Anonymous.Anonymous.OffsetHigh = FAR_OFFSET_HIGH;
    place
}

/// Locks the [`far_byte`] in the way that `flags` say, and returns whether it could. The call's `0,
/// 1, 0` are a reserved word, and the low and high halves of the length.
fn lock_with(file: &File, flags: u32) -> bool {
    // SAFETY: the handle is open and synchronous, so the call is over before the structure is
    // dropped.
    unsafe { LockFileEx(file.as_raw_handle(), flags, 0, 1, 0, &mut far_byte()) != 0 }
}

/// Whether the last call failed because another holds the lock.
fn was_held_by_another() -> bool {
    io::Error::last_os_error().raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32)
}

/// Waits for the only lock on a file, which lasts until it is closed.
pub fn lock(file: &File) {
    lock_with(file, LOCKFILE_EXCLUSIVE_LOCK);
}

/// Whether another holds the lock that [`lock`] takes.
pub fn is_locked(file: &File) -> bool {
    if !lock_with(file, LOCKFILE_FAIL_IMMEDIATELY) {
        return was_held_by_another();
    }
    // SAFETY: as in `lock_with`.
    unsafe { UnlockFileEx(file.as_raw_handle(), 0, 1, 0, &mut far_byte()) };
    false
}

/// Like [`lock`], but returns false at once if another holds the lock.
pub fn try_lock(file: &File) -> bool {
    try_lock_with(file, LOCKFILE_EXCLUSIVE_LOCK)
}

/// Keeps [`lock`] waiting until `file` is closed. Returns false if another holds the lock.
pub fn try_lock_shared(file: &File) -> bool {
    // A lock with no flag is a shared one.
    try_lock_with(file, 0)
}

/// False only if another holds the lock. After any other failure, the caller goes on without one.
fn try_lock_with(file: &File, flags: u32) -> bool {
    lock_with(file, flags | LOCKFILE_FAIL_IMMEDIATELY) || !was_held_by_another()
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
    File::open(path).is_ok_and(|named| identity(&named) == identity(file))
}

/// The numbers that no other file has: its volume's, and the two halves of its own.
fn identity(file: &File) -> Option<[u32; 3]> {
    let found = information(file).ok()?;
    Some([
        found.dwVolumeSerialNumber,
        found.nFileIndexHigh,
        found.nFileIndexLow,
    ])
}

/// Whether an open file no longer has a name.
pub fn is_deleted(file: &File) -> bool {
    link_count(file).is_ok_and(|names| names == 0)
}

/// How many names the file has.
pub fn link_count(file: &File) -> io::Result<u64> {
    Ok(information(file)?.nNumberOfLinks.into())
}

/// Windows cannot make two files trade places in one step.
pub fn swap(_first: &Path, _second: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Opens a file to read. No regular file waits for a writer here.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}
