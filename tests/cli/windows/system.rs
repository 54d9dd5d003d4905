//! The calls to Windows that these tests need.

use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::WAIT_OBJECT_0;
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW,
};
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::System::Console::CTRL_CLOSE_EVENT;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Threading::{
    CreateRemoteThread, LPTHREAD_START_ROUTINE, OpenProcess, PROCESS_ALL_ACCESS, TerminateProcess,
    WaitForSingleObject,
};

/// How long Windows lets a process go on once its console has closed, in milliseconds.
const TIME_TO_CLOSE: u32 = 5000;

/// A process that the test has had started. It is ended when this is dropped.
pub struct Process(OwnedHandle);

impl Process {
    pub fn open(id: u32) -> Self {
        let handle = unsafe { OpenProcess(PROCESS_ALL_ACCESS, 0, id) };
        assert!(!handle.is_null(), "there is no process {id}");
        Self(unsafe { OwnedHandle::from_raw_handle(handle) })
    }

    pub fn has_ended(&self) -> bool {
        unsafe { WaitForSingleObject(self.0.as_raw_handle(), 0) == WAIT_OBJECT_0 }
    }

    /// Does what Windows does: it runs the process's handlers on a new thread, and ends the process
    /// as soon as they return.
    pub fn close_console(self) {
        unsafe {
            let library = GetModuleHandleW(wide("kernelbase.dll".as_ref()).as_ptr());
            let routine = GetProcAddress(library, c"CtrlRoutine".as_ptr().cast()).unwrap();
            let routine = std::mem::transmute::<
                unsafe extern "system" fn() -> isize,
                LPTHREAD_START_ROUTINE,
            >(routine);
            let event = std::ptr::without_provenance(CTRL_CLOSE_EVENT as usize);
            let thread = CreateRemoteThread(
                self.0.as_raw_handle(),
                null(),
                0,
                routine,
                event,
                0,
                null_mut(),
            );
            assert!(!thread.is_null());
            WaitForSingleObject(thread, TIME_TO_CLOSE);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        unsafe { TerminateProcess(self.0.as_raw_handle(), 1) };
    }
}

fn wide(text: &std::ffi::OsStr) -> Vec<u16> {
    text.encode_wide().chain([0]).collect()
}

/// Gives a file or a folder the list of rights that `list` spells in SDDL.
pub fn set_access(path: &Path, list: &str) {
    let mut descriptor = null_mut();
    unsafe {
        let list = wide(list.as_ref());
        assert!(
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                list.as_ptr(),
                1,
                &mut descriptor,
                null_mut()
            ) != 0
        );
        assert!(
            SetFileSecurityW(
                wide(path.as_os_str()).as_ptr(),
                DACL_SECURITY_INFORMATION,
                descriptor
            ) != 0
        );
    }
}

/// A file's list of rights in SDDL.
pub fn access_of(path: &Path) -> String {
    let mut room = [0_u64; 512];
    let descriptor = room.as_mut_ptr().cast();
    let (mut text, mut length) = (null_mut(), 0);
    unsafe {
        let (path, size) = (wide(path.as_os_str()), size_of_val(&room) as u32);
        assert!(
            GetFileSecurityW(
                path.as_ptr(),
                DACL_SECURITY_INFORMATION,
                descriptor,
                size,
                &mut 0
            ) != 0
        );
        assert!(
            ConvertSecurityDescriptorToStringSecurityDescriptorW(
                descriptor,
                1,
                DACL_SECURITY_INFORMATION,
                &mut text,
                &mut length
            ) != 0
        );
        String::from_utf16_lossy(std::slice::from_raw_parts(text, length as usize))
    }
}
