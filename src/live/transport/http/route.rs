//! The way to a target: straight there, or through the proxy that `HTTPS_PROXY` and its kin name.

use std::io;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};
use std::time::Duration;

use hyper::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower_service::Service;

use super::connector::root_cause;
use super::is_loopback;
use super::tap::AnyError;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

/// The proxy that the environment names for this URL. This machine is always reached directly.
pub fn proxy_for(url: &Uri) -> Option<Intercept> {
    static PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_env);
    if url.authority().is_some_and(is_loopback) {
        return None;
    }
    PROXIES.intercept(url)
}

/// Opens TCP connections.
#[derive(Clone)]
pub struct Route;

impl Service<Uri> for Route {
    type Response = Routed;
    type Error = AnyError;
    type Future = Pin<Box<dyn Future<Output = Result<Routed, AnyError>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), AnyError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        Box::pin(async move {
            let Some(proxy) = proxy_for(&url) else {
                return Ok(Routed {
                    socket: tcp().call(url).await?,
                    is_to_proxy: false,
                });
            };
            through(&proxy, url).await.map_err(|error| {
                let cause = root_cause(&*error);
                format!(
                    "{cause}, on the way through {}, which the environment names as its proxy",
                    proxy.uri()
                )
                .into()
            })
        })
    }
}

/// Plain http is handed to the proxy itself. For https, the proxy opens a tunnel to the target.
async fn through(proxy: &Intercept, url: Uri) -> Result<Routed, AnyError> {
    if proxy.uri().scheme_str() != Some("http") {
        return Err("only a proxy with an http:// address is supported".into());
    }
    if url.scheme_str() == Some("http") {
        return Ok(Routed {
            socket: tcp().call(proxy.uri().clone()).await?,
            is_to_proxy: true,
        });
    }
    let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp());
    if let Some(credentials) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credentials.clone());
    }
    let socket = tokio::time::timeout(CONNECT_PATIENCE, tunnel.call(url)).await??;
    Ok(Routed {
        socket,
        is_to_proxy: false,
    })
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    // An https URL is let through, since TLS is added on top of this connection.
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_PATIENCE));
    tcp
}

/// A connection that knows whether its requests must name their whole URL, as those to a proxy
/// must.
pub struct Routed {
    socket: TokioIo<TcpStream>,
    is_to_proxy: bool,
}

impl Connection for Routed {
    fn connected(&self) -> Connected {
        self.socket.connected().proxy(self.is_to_proxy)
    }
}

impl Read for Routed {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl Write for Routed {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
