//! The shim's three streams, each forwarded on a thread of its own.

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::outlet::Outlets;
use crate::base::platform::ReadStop;
use crate::capture::Stream;
use crate::live::process::Pump;
use crate::live::relay::interceptor::{Actions, Interceptor};
use crate::protocol::Side;

/// How long the host's input may take to finish a write, once it has been told to stop.
const STOP_PATIENCE: Duration = Duration::from_millis(500);

/// One interceptor, for the threads of both sides.
pub type SharedInterceptor = Arc<Mutex<dyn Interceptor>>;

/// One stream on its way through the shim.
pub struct Forwarder {
    /// Where its bytes come from.
    pub pump: Pump,
    outlets: Arc<Outlets>,
    interceptor: Option<SharedInterceptor>,
}

impl Forwarder {
    /// Runs to the end of either pipe and closes the other, as if the two were one.
    /// If the pump stops first, this is returned with both pipes open.
    pub fn run(mut self) -> Option<Self> {
        let stream = self.pump.stream;
        let has_reader = match (self.interceptor.clone(), stream.side()) {
            (Some(interceptor), Some(side)) => self.intercept(&interceptor, side),
            _ => self.copy(),
        };
        if has_reader && !self.pump.has_ended() {
            return Some(self);
        }
        self.outlets.end(stream);
        None
    }

    /// The byte pump. Returns false if the reader is gone.
    fn copy(&mut self) -> bool {
        if self.pump.stream == Stream::Server {
            self.pump.read_long_lines_ahead();
        }
        let outlet = self.outlets.of(self.pump.stream);
        while let Some(bytes) = self.pump.read() {
            if !outlet.write(bytes) {
                return false;
            }
        }
        true
    }

    /// Returns false if the reader is gone.
    fn intercept(&mut self, interceptor: &Mutex<dyn Interceptor>, side: Side) -> bool {
        // The lock is never held during a write, or a side that does not read would hold up the
        // other.
        let lock = || interceptor.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let mut actions = Actions::default();
            let mut is_over = false;
            let deadline = lock().deadline(side);
            if deadline.is_some_and(|deadline| !self.has_more_before(deadline)) {
                lock().wake(side, &mut actions);
            } else if let Some(bytes) = self.pump.read() {
                lock().take(side, bytes, Instant::now(), &mut actions);
            } else {
                lock().end(side, &mut actions);
                is_over = true;
            }
            let has_reader = self.outlets.perform(&actions, self.pump.stream);
            if is_over || !has_reader {
                return has_reader;
            }
        }
    }

    /// A stream that never pauses must not keep a deadline from passing.
    fn has_more_before(&self, deadline: Instant) -> bool {
        let left = deadline.checked_duration_since(Instant::now());
        left.is_some_and(|left| self.pump.has_more_within(left))
    }
}

/// The running threads of the host's input, the server's stdout and its stderr.
pub struct Forwarders {
    threads: [JoinHandle<Option<Forwarder>>; 3],
    stop_input: Arc<ReadStop>,
}

impl Forwarders {
    /// `pumps` are in the order of [`Stream`]. Each thread calls `on_stop` as it ends.
    pub fn start(
        pumps: [Pump; 3],
        outlets: &Arc<Outlets>,
        interceptor: Option<SharedInterceptor>,
        on_stop: impl Fn(Stream) + Clone + Send + 'static,
    ) -> Self {
        let stop_input = pumps[Stream::Client as usize].stopper();
        let threads = pumps.map(|pump| {
            let stream = pump.stream;
            let forwarder = Forwarder {
                pump,
                outlets: outlets.clone(),
                interceptor: interceptor.clone(),
            };
            let on_stop = on_stop.clone();
            thread::spawn(move || {
                let still_open = forwarder.run();
                on_stop(stream);
                still_open
            })
        });
        Self {
            threads,
            stop_input,
        }
    }

    /// Stops the reading of the host's input. Returns false if that thread is stuck in a write,
    /// after which it stops.
    pub fn stop_input(&self) -> bool {
        let input = &self.threads[Stream::Client as usize];
        let began = Instant::now();
        self.stop_input.set();
        while !input.is_finished() && began.elapsed() < STOP_PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        input.is_finished()
    }

    /// Each thread gives its forwarder back, if the stream is still open.
    pub fn into_threads(self) -> [JoinHandle<Option<Forwarder>>; 3] {
        self.threads
    }
}
