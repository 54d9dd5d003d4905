//! The first thread of `wrap --watch`. It hears all news, and carries out the keeper's steps.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::build::{Build, BuildCommand};
use super::control::{Desk, Request};
use super::files::{self, Activity};
use super::generation::{Generation, Lines};
use super::keeper::{Keeper, Step, TIME_TO_STOP};
use super::{News, Tell, Watching, diagnosis};
use crate::base::platform::{self, Exit};
use crate::base::text;
use crate::capture::{
    Channel, Mode, Observation, Reason, Recorder, Relay, ReloadNote, Stream, Ticker, store,
};
use crate::live::process::{self, Launch, Pump};
use crate::live::relay::shim::{self, Options};

/// How much news may wait. Past that, the peers are held up as by a full pipe.
const BACKLOG: usize = 256;
const TICK_PERIOD: Duration = Duration::from_millis(500);
/// A save ends a build that has run for this long. A younger one may finish first.
const SLOW_BUILD: Duration = Duration::from_secs(30);
/// How many files of a save are recorded.
const FILES_NAMED: usize = 8;

/// Serves the host until it leaves, and returns how the last process ended.
pub fn run(options: Options, watching: Watching) -> Result<Exit> {
    let (tell, news) = mpsc::sync_channel(BACKLOG);
    let tell_signal = tell.clone();
    process::end_servers_on_second_interrupt(move |signal| {
        _ = tell_signal.try_send(News::Signal(signal));
        // The driver may be stuck in a write to a host that no longer reads.
        thread::sleep(TIME_TO_STOP * 2);
        process::exit_on(signal);
    });
    let home = store::home_or(options.destination.home.as_deref());
    let mut tree = files::Tree::new(&watching, &options.launch, home.as_deref().ok())?;

    let mut header = options.launch.header();
    header.add_mode(Mode::Watch);
    if options.repair {
        header.add_mode(Mode::Repair);
    }
    let name = header.name.clone().unwrap_or_default();
    let recorder = Arc::new(shim::start_recording(
        &options.destination,
        header,
        options.redactor,
    ));
    tree.leave_out(recorder.path());
    let activity = files::watch(tree, tell.clone())?;
    let desk = home.and_then(|home| Desk::open(&home, &name, recorder.path(), tell.clone()));
    let [stdin, stdout, stderr] = platform::take_stdio()?;
    read_host(stdin, tell.clone());

    let mut driver = Driver {
        keeper: Keeper::new(),
        launch: options.launch,
        repairs: options.repair,
        recorder,
        stdout,
        stderr: Arc::new(stderr),
        tell,
        server: None,
        last_exit: Exit::not_started(ErrorKind::NotFound),
        host_lines: Lines::default(),
        host_reads: 0,
        is_input_closed: false,
        build_command: watching.build,
        build: None,
        asking: Vec::new(),
        activity,
    };
    if let Err(error) = &desk {
        driver.remark(format!(
            "`tapline restart` will not find this server: {error:#}"
        ));
    }
    driver.start_server();
    driver.serve(&news);
    process::end_all_servers();
    driver.recorder.close();
    Ok(driver.last_exit)
}

/// The driver records these bytes, once it is known what becomes of each line.
fn read_host(stdin: File, tell: Tell) {
    let mut pump = Pump::new(Stream::Client, stdin, &Arc::new(Recorder::off()));
    thread::spawn(move || {
        while let Some(bytes) = pump.read() {
            _ = tell.send(News::FromHost(bytes.to_vec()));
        }
        _ = tell.send(News::HostLeft);
    });
}

struct Driver {
    keeper: Keeper,
    launch: Launch,
    repairs: bool,
    recorder: Arc<Recorder>,
    stdout: File,
    stderr: Arc<File>,
    tell: Tell,
    server: Option<Generation>,
    last_exit: Exit,
    host_lines: Lines,
    host_reads: u64,
    is_input_closed: bool,
    build_command: Option<BuildCommand>,
    build: Option<Build>,
    /// The requests of `tapline restart` that wait for an outcome.
    asking: Vec<Request>,
    activity: Activity,
}

impl Driver {
    fn serve(&mut self, news: &Receiver<News>) {
        let mut ticker = Ticker::new();
        let mut next_tick = Instant::now();
        while self.carry_out_steps() {
            let of_repair = self.server.as_ref().and_then(Generation::deadline);
            let deadlines = [self.keeper.deadline(), of_repair].into_iter().flatten();
            let deadline = deadlines.fold(next_tick, Instant::min);
            match news.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(News::Signal(signal)) => return self.end_by_signal(signal, news),
                Ok(news) => self.hear(news),
                Err(_) => {}
            }
            let now = Instant::now();
            self.hear_lines(|server| server.wake(now));
            self.bury_server();
            if now >= next_tick {
                ticker.look(&self.recorder, self.host_reads, self.is_input_closed);
                next_tick = now + TICK_PERIOD;
            }
        }
    }

    fn hear(&mut self, news: News) {
        let now = Instant::now();
        match news {
            News::FromHost(bytes) => {
                self.host_reads += 1;
                for line in self.host_lines.push(&bytes) {
                    self.keeper.hear_host(line);
                }
            }
            News::HostLeft => {
                let rest = self.host_lines.take_rest();
                if !rest.is_empty() {
                    self.keeper.hear_host(rest);
                }
                self.keeper.host_left();
            }
            News::FromServer(bytes) => self.hear_lines(|server| server.hear(&bytes)),
            News::StdoutEnded => {
                self.hear_lines(Generation::end_output);
                self.with_server(|server| server.open_outputs -= 1);
                self.keeper.output_ended(now);
            }
            News::StderrEnded => self.with_server(|server| server.open_outputs -= 1),
            News::Exited(exit) => self.with_server(|server| {
                server.exit = Some(exit);
                // There, a child that holds the pipes would keep them from ever ending.
                if !platform::CAN_INTERRUPT_READS {
                    server.process.kill_group();
                }
            }),
            News::Saved(files) => self.take_save(&files, now),
            News::Built(outcome) => self.take_build(outcome, now),
            News::Asked(request) => {
                self.asking.push(request);
                self.keeper.restart(Reason::Asked, now);
            }
            News::Remark(words) => self.remark(words),
            News::Signal(_) => {}
        }
    }

    fn with_server(&mut self, act: impl FnOnce(&mut Generation)) {
        if let Some(server) = &mut self.server {
            act(server);
        }
    }

    fn hear_lines(&mut self, lines: impl FnOnce(&mut Generation) -> Vec<Vec<u8>>) {
        for line in self.server.as_mut().map(lines).unwrap_or_default() {
            self.keeper.hear_server(line);
        }
    }

    fn take_save(&mut self, files: &[PathBuf], now: Instant) {
        let names = files.iter().take(FILES_NAMED);
        let files = names.map(|file| file.display().to_string()).collect();
        self.note(ReloadNote::Saved { files });
        match (&mut self.build, &self.build_command) {
            (Some(build), _) => {
                build.is_outdated = true;
                if let Some(handle) = build.handle.filter(|_| now > build.began + SLOW_BUILD) {
                    handle.kill();
                }
            }
            (None, Some(_)) => self.start_build(now),
            (None, None) => self.keeper.restart(Reason::Change, now),
        }
    }

    fn start_build(&mut self, now: Instant) {
        self.activity.set_building(true);
        let command = self.build_command.as_ref();
        self.build = command.map(|it| it.start(&self.stderr, &self.tell));
        self.keeper.build_began(now);
    }

    fn take_build(&mut self, outcome: Result<(), String>, now: Instant) {
        self.activity.set_building(false);
        if self.build.take().is_some_and(|build| build.is_outdated) {
            return self.start_build(now);
        }
        self.keeper.build_ended();
        match outcome {
            Ok(()) => {
                self.note(ReloadNote::Built);
                self.keeper.restart(Reason::Change, now);
            }
            Err(output) => {
                self.note(ReloadNote::BuildFailed { output });
                self.say("the build failed, so the server was not restarted");
            }
        }
    }

    fn start_server(&mut self) {
        self.activity.begin_generation(self.keeper.generation());
        let started = Generation::start(
            &self.launch,
            self.repairs,
            &self.recorder,
            &self.stderr,
            &self.tell,
        );
        match started {
            Ok(server) => self.server = Some(server),
            Err(error) => {
                self.last_exit = Exit::not_started(error.kind());
                let diagnosis = self.diagnose(&format!("The server cannot be started: {error}."));
                self.keeper.ended(diagnosis, Instant::now());
            }
        }
    }

    /// Once a process has exited and all its output has been heard, ends what it has left behind.
    fn bury_server(&mut self) {
        let is_over = |it: &mut Generation| it.exit.is_some() && it.open_outputs == 0;
        let Some(server) = self.server.take_if(is_over) else {
            return;
        };
        self.record_end(server);
        let mut diagnosis = String::new();
        if !self.keeper.is_stopping() && (!self.is_input_closed || self.keeper.has_open_calls()) {
            diagnosis = self.diagnose("The server has exited.");
        }
        self.keeper.ended(diagnosis, Instant::now());
    }

    fn record_end(&mut self, mut server: Generation) {
        self.last_exit = server.process.kill_group();
        if self.keeper.is_stopping() {
            self.record_event(Channel::PROCESS, Observation::Exit(self.last_exit));
        } else {
            server.process.record_exit(self.last_exit);
        }
    }

    fn diagnose(&self, plainly: &str) -> String {
        let diagnosis = diagnosis::of(self.recorder.path(), plainly);
        _ = platform::write_all(&self.stderr, format!("{diagnosis}\n").as_bytes());
        diagnosis
    }

    /// Passes the signal on, and with it all that the server still writes.
    fn end_by_signal(&mut self, signal: i32, news: &Receiver<News>) {
        self.record_event(Channel::PROCESS, Observation::Signal { signal });
        self.last_exit = Exit {
            code: None,
            signal: Some(signal),
        };
        let Some(mut server) = self.server.take() else {
            return;
        };
        server.process.handle().signal(signal);
        let deadline = Instant::now() + TIME_TO_STOP;
        while (server.exit.is_none() || server.open_outputs > 0)
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            match news.recv_timeout(left) {
                Ok(News::FromServer(bytes)) => server
                    .hear(&bytes)
                    .into_iter()
                    .for_each(|line| self.keeper.hear_server(line)),
                Ok(News::StdoutEnded | News::StderrEnded) => server.open_outputs -= 1,
                Ok(News::Exited(exit)) => server.exit = Some(exit),
                _ => {}
            }
        }
        for step in self.keeper.steps(Instant::now()) {
            if let Step::ToHost(line) = step {
                self.write_to_host(&line);
            }
        }
        self.record_end(server);
    }

    /// Returns false once the session is over.
    fn carry_out_steps(&mut self) -> bool {
        loop {
            let steps = self.keeper.steps(Instant::now());
            let is_alive = self.server.is_some();
            let is_starting = is_alive && !self.keeper.has_answered();
            self.activity
                .set_server(is_starting, self.keeper.has_open_calls());
            if steps.is_empty() {
                return true;
            }
            for step in steps {
                if step == Step::Finish {
                    return false;
                }
                self.carry_out(step);
            }
        }
    }

    fn carry_out(&mut self, step: Step) {
        match step {
            Step::Record(line, relay) => self.record(Stream::Client, relay, &line),
            Step::ToServer(line) => self.with_server(|server| server.send(line)),
            Step::ToHost(line) => self.write_to_host(&line),
            Step::OwnToServer(line) => {
                self.record(Stream::Client, Some(Relay::Own), &line);
                self.with_server(|server| server.send(line));
            }
            Step::OwnToHost(line) => {
                self.record(Stream::Server, Some(Relay::Own), &line);
                self.write_to_host(&line);
            }
            Step::Note(ReloadNote::Remark { words }) => self.remark(words),
            Step::Note(note) => self.note(note),
            Step::Start => self.start_server(),
            Step::Terminate => self.with_server(|server| {
                server.close_input();
                server.process.handle().signal(platform::TERMINATE);
            }),
            Step::Kill => self.with_server(|server| _ = server.process.kill_group()),
            Step::Diagnose => {
                let diagnosis = self.diagnose("The server does not answer as it should.");
                self.keeper.give_up(diagnosis, Instant::now());
            }
            Step::CloseInput => {
                self.is_input_closed = true;
                self.record_event(Stream::Client.into(), Observation::Close);
                self.with_server(Generation::close_input);
            }
            Step::Settle(outcome) => self.settle(&outcome),
            Step::Finish => {}
        }
    }

    fn settle(&mut self, outcome: &Result<u32, String>) {
        if let (Ok(generation), Some(server)) = (outcome, &self.server) {
            let took = text::elapsed(server.started.elapsed());
            self.say(&format!(
                "generation {generation} of the server is up after {took}"
            ));
        } else if outcome.is_ok() {
            // It could not be started, and the failure follows.
            return;
        }
        for request in self.asking.drain(..) {
            request.answer(outcome);
        }
    }

    fn write_to_host(&mut self, line: &[u8]) {
        if platform::write_all(&self.stdout, line).is_err() {
            self.keeper.host_left();
        }
    }

    fn record(&self, stream: Stream, relay: Option<Relay>, line: &[u8]) {
        let channel = Channel {
            relay,
            ..stream.into()
        };
        self.recorder.data(channel, line);
    }

    fn record_event(&self, channel: Channel, observation: Observation) {
        self.recorder.event(channel, &observation);
    }

    fn note(&self, note: ReloadNote) {
        self.record_event(Channel::PROCESS, Observation::Reload(note));
    }

    /// Many hosts hide stderr, so the timeline has it too.
    fn remark(&self, words: String) {
        self.say(&words);
        self.note(ReloadNote::Remark { words });
    }

    fn say(&self, words: &str) {
        let line = format!("tapline: {}\n", text::printable(words));
        _ = platform::write_all(&self.stderr, line.as_bytes());
    }
}
