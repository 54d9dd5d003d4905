//! Who may use a file. A new one takes that from its folder, which may let everybody read.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Security::{
    ACL, ACL_REVISION, AddAccessAllowedAce, DACL_SECURITY_INFORMATION, GetKernelObjectSecurity,
    GetTokenInformation, InitializeAcl, InitializeSecurityDescriptor, SE_DACL_PROTECTED,
    SECURITY_DESCRIPTOR, SetKernelObjectSecurity, SetSecurityDescriptorControl,
    SetSecurityDescriptorDacl, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ALL_ACCESS, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, READ_CONTROL,
    ReOpenFile, WRITE_DAC,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// The only revision of a security descriptor that there is.
const DESCRIPTOR_REVISION: u32 = 1;

/// Aligned room for one user, or for a list with one user in it. An id has at most 68 bytes.
type Room = [u64; 32];

/// Lets only this user into a new file.
pub fn keep_private(file: &File) -> io::Result<()> {
    let mut user = Room::default();
    let mut list = Room::default();
    let mut descriptor = SECURITY_DESCRIPTOR::default();
    let list = list.as_mut_ptr().cast::<ACL>();
    let descriptor = (&raw mut descriptor).cast::<c_void>();
    let room = size_of::<Room>() as u32;
    let token = own_token()?;
    // SAFETY: each pointer is to room of the size that is stated, which outlives all the calls.
    unsafe {
        check(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            user.as_mut_ptr().cast(),
            room,
            &mut 0,
        ))?;
        let id = (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        check(InitializeAcl(list, room, ACL_REVISION))?;
        check(AddAccessAllowedAce(list, ACL_REVISION, FILE_ALL_ACCESS, id))?;
        check(InitializeSecurityDescriptor(
            descriptor,
            DESCRIPTOR_REVISION,
        ))?;
        check(SetSecurityDescriptorDacl(descriptor, 1, list, 0))?;
        // Or else a later change to the folder would reach the file.
        check(SetSecurityDescriptorControl(
            descriptor,
            SE_DACL_PROTECTED,
            SE_DACL_PROTECTED,
        ))?;
        set_access(file, descriptor)
    }
}

/// Lets the same users into `file` as into `model`.
pub fn copy_owner(model: &File, file: &File) -> io::Result<()> {
    let model = model.as_raw_handle();
    let mut size = 0;
    // SAFETY: the first call only asks for the size, and the second is given that much room.
    unsafe {
        GetKernelObjectSecurity(model, DACL_SECURITY_INFORMATION, null_mut(), 0, &mut size);
        let mut room = vec![0_u64; (size as usize).div_ceil(size_of::<u64>())];
        let descriptor = room.as_mut_ptr().cast();
        check(GetKernelObjectSecurity(
            model,
            DACL_SECURITY_INFORMATION,
            descriptor,
            size,
            &mut size,
        ))?;
        set_access(file, descriptor)
    }
}

/// # Safety
///
/// `descriptor` must point to a security descriptor.
unsafe fn set_access(file: &File, descriptor: *mut c_void) -> io::Result<()> {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the file is open, and the new handle is nobody else's.
    unsafe {
        // The right to write a file does not include that to change its list.
        let handle = ReOpenFile(file.as_raw_handle(), READ_CONTROL | WRITE_DAC, sharing, 0);
        check(i32::from(handle != INVALID_HANDLE_VALUE))?;
        let handle = OwnedHandle::from_raw_handle(handle);
        check(SetKernelObjectSecurity(
            handle.as_raw_handle(),
            DACL_SECURITY_INFORMATION,
            descriptor,
        ))
    }
}

fn own_token() -> io::Result<OwnedHandle> {
    let mut token: HANDLE = null_mut();
    // SAFETY: the call fills in a handle that is nobody else's.
    unsafe {
        check(OpenProcessToken(
            GetCurrentProcess(),
            TOKEN_QUERY,
            &mut token,
        ))?;
        Ok(OwnedHandle::from_raw_handle(token))
    }
}

/// These calls return 0 when they fail.
fn check(result: i32) -> io::Result<()> {
    if result == 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}
