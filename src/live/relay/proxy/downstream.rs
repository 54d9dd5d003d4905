//! A client's connection to the proxy, and whether that client is still there.
//!
//! A client that hangs up and one that has only finished sending look alike: both end their stream.
//! The first must reach the server, since it cancels a call, and the second must get its reply.
//! Only a write tells them apart, so the first byte of the response, which is the same in every
//! response, is sent early. A closed socket refuses it.

use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Of `HTTP/1.1`.
const FIRST_BYTE: &[u8] = b"H";
const POLL: Duration = Duration::from_millis(20);

/// A handle to the connection. It closes when the last is dropped.
#[derive(Clone)]
pub struct Downstream(Arc<Shared>);

struct Shared {
    socket: TcpStream,
    /// A request has come, and its response has not begun.
    owes_response: AtomicBool,
    /// The response's first byte went out early, so the next write has to skip it.
    has_sent_first_byte: AtomicBool,
    /// The client had finished sending when the response began, so that response shows whether it
    /// is still there.
    had_finished: AtomicBool,
    /// The last write did not go out whole.
    is_backed_up: AtomicBool,
}

impl Downstream {
    /// Takes a connection that has just been accepted.
    pub fn new(socket: TcpStream) -> Self {
        Self(Arc::new(Shared {
            socket,
            owes_response: false.into(),
            has_sent_first_byte: false.into(),
            had_finished: false.into(),
            is_backed_up: false.into(),
        }))
    }

    /// Runs `respond`, during which the client is known to wait for a response.
    pub async fn owing<T>(&self, respond: impl Future<Output = T>) -> T {
        self.0.owes_response.store(true, Relaxed);
        let response = respond.await;
        self.0.owes_response.store(false, Relaxed);
        // The watcher may not have had its turn since the client's end came.
        let peeked = SockRef::from(&self.0.socket).peek(&mut [MaybeUninit::uninit()]);
        self.0.had_finished.store(matches!(peeked, Ok(0)), Relaxed);
        response
    }

    /// Returns when the client has hung up.
    pub async fn hung_up(&self) {
        let Shared {
            socket,
            owes_response,
            has_sent_first_byte,
            had_finished,
            is_backed_up,
        } = &*self.0;
        loop {
            // Wait for the end of the client's stream. Bytes are left for hyper to read.
            match socket.peek(&mut [0]).await {
                Ok(0) => break,
                Ok(_) => tokio::time::sleep(POLL).await,
                Err(_) => return,
            }
        }
        // In either of these cases a response is on its way, and serves as the write that tells.
        if !is_backed_up.load(Relaxed) && !had_finished.load(Relaxed) {
            // With no response owed, as in the middle of one, there is no byte to send early. The
            // client is then taken to have hung up, which is likelier.
            if !owes_response.load(Relaxed) || socket.try_write(FIRST_BYTE).is_err() {
                return;
            }
            has_sent_first_byte.store(true, Relaxed);
        }
        while !is_reset(socket) {
            tokio::time::sleep(POLL).await;
        }
    }
}

/// A closed socket answers a write with a reset. Not every system keeps that as the socket's error,
/// but each then refuses a write, even of nothing.
fn is_reset(socket: &TcpStream) -> bool {
    let has_error = !matches!(socket.take_error(), Ok(None));
    let written = SockRef::from(socket).send(&[]);
    has_error || written.is_err_and(|error| error.kind() != ErrorKind::WouldBlock)
}

impl AsyncRead for Downstream {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        loop {
            ready!(self.0.socket.poll_read_ready(context))?;
            match self.0.socket.try_read(buffer.initialize_unfilled()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                read => return Poll::Ready(read.map(|len| buffer.advance(len))),
            }
        }
    }
}

impl AsyncWrite for Downstream {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        // `hung_up` has sent this byte already.
        if bytes.starts_with(FIRST_BYTE) && self.0.has_sent_first_byte.swap(false, Relaxed) {
            return Poll::Ready(Ok(FIRST_BYTE.len()));
        }
        self.0.is_backed_up.store(true, Relaxed);
        loop {
            ready!(self.0.socket.poll_write_ready(context))?;
            match self.0.socket.try_write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                written => {
                    let written = written?;
                    self.0.is_backed_up.store(written < bytes.len(), Relaxed);
                    return Poll::Ready(Ok(written));
                }
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(SockRef::from(&self.0.socket).shutdown(std::net::Shutdown::Write))
    }
}
