//! Tapline's proxy between two sockets that the test holds.

use std::io::{ErrorKind, Read};
use std::net::{TcpListener, TcpStream};

use super::waiting::Background;
use super::{Home, PATIENCE, Running};

pub struct Proxy {
    /// Declared first, so that it ends before its home is deleted.
    _process: Running,
    /// Holds the capture, `c.jsonl`.
    pub home: Home,
    /// Where the proxy forwards to.
    pub target: TcpListener,
    /// Where the proxy listens.
    pub address: String,
}

impl Proxy {
    pub fn start(options: &[&str]) -> Self {
        let home = Home::new();
        let target = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mcp", target.local_addr().unwrap());
        let mut process = home.start(&[&["proxy", &url, "-o", "c.jsonl"], options].concat());
        let printed = process.read_line();
        let address = printed.strip_prefix("http://").unwrap();
        let address = address.strip_suffix("/mcp").unwrap().to_owned();
        Self {
            _process: process,
            home,
            target,
            address,
        }
    }

    /// The client's end of a new connection.
    pub fn connect(&self) -> TcpStream {
        let address = self.address.parse().unwrap();
        with_timeouts(TcpStream::connect_timeout(&address, PATIENCE).unwrap())
    }

    /// The server's end of the proxy's next connection.
    #[track_caller]
    pub fn accept(&self) -> TcpStream {
        let target = self.target.try_clone().unwrap();
        let accepting = Background::start(move || target.accept().unwrap().0);
        with_timeouts(accepting.result())
    }
}

fn with_timeouts(socket: TcpStream) -> TcpStream {
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_write_timeout(Some(PATIENCE)).unwrap();
    socket
}

/// All that arrives up to and including `end`.
#[track_caller]
pub fn read_until(socket: &mut TcpStream, end: impl AsRef<[u8]>) -> String {
    let mut seen = Vec::new();
    let mut byte = [0];
    while !seen.ends_with(end.as_ref()) {
        socket.read_exact(&mut byte).unwrap();
        seen.extend(byte);
    }
    String::from_utf8_lossy(&seen).into_owned()
}

/// All that arrives until the other end closes or resets the connection.
#[track_caller]
pub fn read_to_close(mut socket: TcpStream) -> Vec<u8> {
    let mut all = Vec::new();
    if let Err(error) = socket.read_to_end(&mut all) {
        let timed_out = matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut);
        assert!(!timed_out, "the connection stayed open");
    }
    all
}
