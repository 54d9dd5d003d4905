//! Children, tied to job objects so that none outlives this process.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use windows_sys::Win32::Foundation::{CloseHandle, HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_SUSPENDED;

use super::TERMINATE;
use crate::base::platform::{Exit, Group, Parent, SIGNALLED_STATUS, program};

/// The variables that the official SDKs pass on to a server.
pub const HOST_VARIABLES: &[&str] = &[
    "APPDATA",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

/// A command that runs `program`, which is found with its extension, since `npx` is `npx.cmd` here.
pub fn command(
    program: &OsStr,
    cwd: Option<&Path>,
    variable: impl Fn(&str) -> Option<OsString>,
) -> Command {
    let cwd = std::path::absolute(cwd.unwrap_or(Path::new("."))).unwrap_or_default();
    let path = variable("PATH").or_else(|| std::env::var_os("PATH"));
    let found = program::find(
        program,
        path.as_deref(),
        variable("PATHEXT").as_deref(),
        &cwd,
    );
    Command::new(found.unwrap_or_else(|| program.into()))
}

/// The command that runs a line in the system's shell. With `/S`, it takes off only the quotes
/// that are put around the whole line.
pub fn shell_words(line: &str) -> Vec<OsString> {
    ["cmd", "/D", "/S", "/C", line].map(OsString::from).into()
}

/// Where a program is looked for if its command has no `PATH`.
pub fn default_path() -> OsString {
    std::env::var_os("PATH").unwrap_or_default()
}

/// The file that a program's absolute path means, with one of the `extensions` of `PATHEXT`.
pub fn program_at(file: &Path, extensions: Option<&OsStr>) -> Option<PathBuf> {
    program::find(file.as_os_str(), None, extensions, Path::new(""))
}

/// Whether this is a file with an extension that Windows runs.
pub fn is_executable(file: &Path) -> bool {
    program_at(file, None).is_some_and(|found| found == file)
}

/// A job object's handle, which stays open until this process ends.
#[derive(Clone, Copy, PartialEq)]
pub struct ChildHandle(usize);

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library gives no handle to a child's first thread, so all of it is resumed.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// Starts a child in a job object, which ends it when this process ends.
///
/// In a group of its own, its children end with it. Otherwise they are left alone, as a Node host
/// leaves them: a browser that the server has opened must not close because of the shim.
pub fn spawn(command: &mut Command, group: Group) -> io::Result<(Child, ChildHandle)> {
    let job = new_job(match group {
        Group::Own => JOB_OBJECT_LIMIT_BREAKAWAY_OK,
        Group::Shared => JOB_OBJECT_LIMIT_BREAKAWAY_OK | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    });
    // It must start no child of its own before it is in the job.
    let mut child = command.creation_flags(CREATE_SUSPENDED).spawn()?;
    // SAFETY: the child's handle is open, and a null handle of a job is refused.
    let status = unsafe {
        AssignProcessToJobObject(job, child.as_raw_handle());
        NtResumeProcess(child.as_raw_handle())
    };
    if status < 0 {
        _ = child.kill();
        return Err(io::Error::other(format!(
            "cannot resume the new process (status {status:#x})"
        )));
    }
    Ok((child, ChildHandle(job as usize)))
}

/// A job that ends its processes when it closes, with these further limits. Null if there is none.
fn new_job(flags: u32) -> HANDLE {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | flags;
    // SAFETY: the pointer and the size describe `limits`, and a null handle is refused.
    unsafe {
        let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
        SetInformationJobObject(
            job,
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        );
        job
    }
}

impl ChildHandle {
    /// Ends the child for [`TERMINATE`]. No other signal can be sent here.
    pub fn signal(self, signal: i32) {
        if signal == TERMINATE {
            self.kill();
        }
    }

    /// A console's interrupt reaches the child too.
    pub fn shares_our_group(self) -> bool {
        true
    }

    /// Ends the child and its children at once.
    pub fn kill(self) {
        // What a Unix shell reports for a process that was terminated.
        let status = (SIGNALLED_STATUS + TERMINATE) as u32;
        // SAFETY: the handle is never closed.
        unsafe { TerminateJobObject(self.0 as _, status) };
    }
}

/// How a child ended, in the form that a capture keeps.
pub fn exit_of(status: ExitStatus) -> Exit {
    Exit {
        code: status.code().map(i64::from),
        signal: None,
    }
}

/// The process that started this one.
pub fn parent() -> Option<Parent> {
    let processes = all_processes();
    let find = |pid: u32| {
        processes
            .iter()
            .find(|process| process.th32ProcessID == pid)
    };
    let pid = find(std::process::id())?.th32ParentProcessID;
    let name = find(pid).and_then(program_name);
    Some(Parent { pid, name })
}

/// The name of a process's program, which ends at the first zero in its field.
fn program_name(process: &PROCESSENTRY32W) -> Option<String> {
    let name = process.szExeFile.split(|&unit| unit == 0).next()?;
    Some(String::from_utf16_lossy(name))
}

/// Every process on the system, or none if they cannot be listed.
fn all_processes() -> Vec<PROCESSENTRY32W> {
    let mut processes = Vec::new();
    let mut entry = PROCESSENTRY32W {
        dwSize: size_of::<PROCESSENTRY32W>() as u32,
        ..Default::default()
    };
    // SAFETY: the snapshot is open while it is read, and `entry` says its own size.
    unsafe {
        let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
        if snapshot == INVALID_HANDLE_VALUE {
            return processes;
        }
        let mut more = Process32FirstW(snapshot, &mut entry);
        while more != 0 {
            processes.push(entry);
            more = Process32NextW(snapshot, &mut entry);
        }
        CloseHandle(snapshot);
    }
    processes
}

/// A window can always be tried here.
pub fn has_display() -> bool {
    true
}
