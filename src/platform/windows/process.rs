//! Children, tied to job objects so that none outlives this process.

use std::ffi::OsStr;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command, ExitStatus};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, Sender, channel};

use windows_sys::Win32::Foundation::{CloseHandle, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation, SetInformationJobObject,
    TerminateJobObject,
};

use crate::capture::{Exit, Parent};
use crate::platform::{Group, Received};

pub const TERMINATE: i32 = 15;
const INTERRUPT: i32 = 2;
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

static INTERRUPTS: OnceLock<Sender<i32>> = OnceLock::new();

/// Console interrupts, which reach every process on the console by themselves.
pub struct Signals(Receiver<i32>);

unsafe extern "system" fn on_interrupt(_kind: u32) -> i32 {
    i32::from(INTERRUPTS.get().is_some_and(|interrupts| interrupts.send(INTERRUPT).is_ok()))
}

impl Signals {
    pub fn hold() -> Self {
        let (sender, receiver) = channel();
        INTERRUPTS.get_or_init(|| sender);
        // SAFETY: the handler is a plain function.
        unsafe { SetConsoleCtrlHandler(Some(on_interrupt), 1) };
        Self(receiver)
    }

    pub fn wait(&self) -> Received {
        Received { signal: self.0.recv().unwrap_or(INTERRUPT), is_typed: true }
    }
}

/// Finds the program through PATHEXT, since `npx` is `npx.cmd` here.
pub fn command(program: &OsStr, path: Option<&OsStr>) -> Command {
    let path = path.map(OsStr::to_owned).or_else(|| std::env::var_os("PATH"));
    Command::new(which::which_in(program, path, ".").unwrap_or_else(|_| program.into()))
}

/// A job object's handle, which stays open until this process ends.
#[derive(Clone, Copy, PartialEq)]
pub struct Leash(usize);

pub fn spawn(command: &mut Command, _group: Group) -> io::Result<(Child, Leash)> {
    let child = command.spawn()?;
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the pointer and the size describe `limits`; a failed call leaves a null handle, which the others refuse.
    let job = unsafe {
        let job = CreateJobObjectW(std::ptr::null(), std::ptr::null());
        SetInformationJobObject(
            job,
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size_of_val(&limits) as u32,
        );
        AssignProcessToJobObject(job, child.as_raw_handle());
        job
    };
    Ok((child, Leash(job as usize)))
}

impl Leash {
    pub fn signal(self, signal: i32) {
        if signal == TERMINATE {
            self.kill();
        }
    }

    pub fn kill(self) {
        // SAFETY: the handle is never closed.
        unsafe { TerminateJobObject(self.0 as _, 128 + TERMINATE as u32) };
    }
}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit { code: status.code().map(i64::from), signal: None }
}

/// Ends this process the way that another ended.
pub fn exit_as(exit: Exit) -> ! {
    std::process::exit(exit.code.map_or(128 + exit.signal.unwrap_or(0), |code| code as i32))
}

pub fn parent() -> Option<Parent> {
    let mut processes = Vec::new();
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the snapshot is open while it is read, and `entry` says its own size.
    unsafe {
        let snapshot =
            Some(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)).filter(|&handle| handle != INVALID_HANDLE_VALUE)?;
        let mut more = Process32FirstW(snapshot, &mut entry);
        while more != 0 {
            processes.push(entry);
            more = Process32NextW(snapshot, &mut entry);
        }
        CloseHandle(snapshot);
    }
    let find = |pid: u32| processes.iter().find(|process| process.th32ProcessID == pid);
    let pid = find(std::process::id())?.th32ParentProcessID;
    let name =
        find(pid).and_then(|parent| parent.szExeFile.split(|&unit| unit == 0).next().map(String::from_utf16_lossy));
    Some(Parent { pid, name })
}

pub fn has_display() -> bool {
    true
}
