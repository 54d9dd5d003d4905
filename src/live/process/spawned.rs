//! Starts a server and the thread that waits for it. No recorder is needed for that, so a capture can
//! be made while the server loads.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::blame::Notes;
use super::{Launch, Pipes, Process, Pump, own_groups, record_facts};
use crate::base::platform::{self, ChildHandle, Exit, Group, ReadStop};
use crate::capture::{Channel, Observation, Recorder, Stream};

/// A server that has been started or has failed to, and whose pipes nobody reads yet.
pub struct Spawned<'a> {
    launch: &'a Launch,
    started: io::Result<Started>,
    notes: Option<Notes>,
    exited: Receiver<Exit>,
    /// For its stdout and its stderr. They are set when it has exited.
    stops: [Arc<ReadStop>; 2],
}

impl<'a> Spawned<'a> {
    /// Starts the server. `on_exit` runs on the supervisor's thread.
    pub fn new(
        launch: &'a Launch,
        group: Group,
        on_exit: impl FnOnce(Exit) + Send + 'static,
    ) -> Self {
        let (command, notes) = launch.prepare();
        let stops: [Arc<ReadStop>; 2] = Default::default();
        let stops_to_set = stops.clone();
        let (tell_exited, exited) = mpsc::channel();
        let started = supervise(command, group, move |exit| {
            stops_to_set.iter().for_each(|stop| stop.set());
            _ = tell_exited.send(exit);
            on_exit(exit);
        });
        Self {
            launch,
            started,
            notes,
            exited,
            stops,
        }
    }

    /// Gives the server its recorder. A failure to start is recorded as well as returned.
    pub fn recorded_by(self, recorder: &Arc<Recorder>) -> io::Result<(Process, Pipes)> {
        let (handle, [stdin, stdout, stderr]) = self.started.inspect_err(|error| {
            record_facts(self.launch, recorder);
            let error = error.to_string();
            recorder.event(Channel::PROCESS, &Observation::SpawnFailed { error });
        })?;
        let [stop_stdout, stop_stderr] = self.stops;
        let pipes = Pipes {
            stdin,
            stdout: Pump::new(Stream::Server, stdout, recorder)
                .until(stop_stdout)
                .with_notes(self.notes),
            stderr: Pump::new(Stream::Stderr, stderr, recorder).until(stop_stderr),
        };
        let process = Process {
            handle,
            exited: self.exited,
            exit: None,
            recorder: recorder.clone(),
            launch: self.launch.clone(),
            wrote_stdout: pipes.stdout.has_read(),
        };
        Ok((process, pipes))
    }
}

/// A way to signal a server, and our ends of its stdin, stdout and stderr.
type Started = (ChildHandle, [File; 3]);

/// Starts the server, and a thread that waits for its exit.
///
/// Linux kills the server when the thread that started it ends. So it is started on the thread that
/// waits for it, unless this is the process's first, which lasts anyway. That spares the shim's
/// start a change of thread.
fn supervise(
    command: Command,
    group: Group,
    on_exit: impl FnOnce(Exit) + Send + 'static,
) -> io::Result<Started> {
    let await_exit =
        |mut child: Child| on_exit(child.wait().map(platform::exit_of).unwrap_or_default());
    if thread::current().name() == Some("main") {
        let (child, started) = spawn(command, group)?;
        thread::spawn(move || await_exit(child));
        return Ok(started);
    }
    let (tell_started, started) = mpsc::channel();
    thread::spawn(move || match spawn(command, group) {
        Ok((child, started)) => {
            _ = tell_started.send(Ok(started));
            await_exit(child);
        }
        Err(error) => _ = tell_started.send(Err(error)),
    });
    started
        .recv()
        .unwrap_or_else(|_| Err(ErrorKind::BrokenPipe.into()))
}

fn spawn(mut command: Command, group: Group) -> io::Result<(Child, Started)> {
    // The lock is held throughout, so that an interrupt cannot fall between the start and the note
    // of it.
    let mut groups = own_groups();
    let (mut child, handle) = platform::spawn(&mut command, group)?;
    if group == Group::Own {
        groups.push(handle);
    }
    let pipes = take_pipes(&mut child)?;
    Ok((child, (handle, pipes)))
}

/// Our ends of the child's stdin, stdout and stderr, in that order.
fn take_pipes(child: &mut Child) -> io::Result<[File; 3]> {
    let (Some(stdin), Some(stdout), Some(stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(ErrorKind::BrokenPipe.into());
    };
    Ok([
        platform::into_file(stdin),
        platform::into_file(stdout),
        platform::into_file(stderr),
    ])
}
