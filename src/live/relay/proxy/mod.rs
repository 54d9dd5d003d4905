//! The relay for an HTTP server. It listens, and hands each request that it lets in to the target.

mod admission;
mod downstream;

pub use admission::Admission;

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use self::downstream::Downstream;
use crate::capture::Ticker;
use crate::live::transport::http::{self, Upstream};

/// Serves until the process ends.
pub fn serve(
    listener: std::net::TcpListener,
    upstream: Upstream,
    admission: Admission,
) -> std::io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let upstream = Arc::new(upstream);
    let admission = Arc::new(admission);
    http::runtime()?.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        tokio::spawn(record_silence(upstream.clone()));
        loop {
            match listener.accept().await {
                Ok((socket, _)) => {
                    tokio::spawn(serve_connection(
                        socket,
                        upstream.clone(),
                        admission.clone(),
                    ));
                }
                // Most likely out of descriptors, until a connection closes.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    })
}

/// Ends with the connection, or as soon as the client hangs up, so that the target sees that too.
async fn serve_connection(socket: TcpStream, upstream: Arc<Upstream>, admission: Arc<Admission>) {
    let Ok(local) = socket.local_addr() else {
        return;
    };
    _ = socket.set_nodelay(true);
    let client = Downstream::new(socket);
    let connection = tokio::spawn(answer_requests(
        client.clone(),
        local.ip(),
        upstream,
        admission,
    ));
    let abort = connection.abort_handle();
    let watcher = tokio::spawn(async move {
        client.hung_up().await;
        abort.abort();
    });
    _ = connection.await;
    watcher.abort();
}

async fn answer_requests(
    client: Downstream,
    local: IpAddr,
    upstream: Arc<Upstream>,
    admission: Arc<Admission>,
) {
    let service = hyper::service::service_fn(|request: hyper::Request<Incoming>| {
        client.owing(async {
            let (request, body) = request.into_parts();
            Ok::<_, Infallible>(match admission.objection(&request, local) {
                Some(reason) => upstream.refuse(request, reason),
                None => {
                    upstream
                        .forward(request, body.map_err(Into::into).boxed_unsync())
                        .await
                }
            })
        })
    });
    // Headers pass as they came. A client that has only finished sending still gets its response.
    let mut builder = http1::Builder::new();
    builder
        .preserve_header_case(true)
        .auto_date_header(false)
        .half_close(true);
    _ = builder
        .serve_connection(TokioIo::new(client.clone()), service)
        .await;
}

async fn record_silence(upstream: Arc<Upstream>) {
    let mut ticker = Ticker::new();
    // Over HTTP, another request can always come.
    let has_client_closed = false;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        // Before the first request, no silence is anyone's fault. So no tick is written, and all
        // that is checked is whether the capture has been deleted.
        match upstream.exchanges() {
            0 => upstream.recorder.notice_deletion(),
            exchanges => ticker.look(&upstream.recorder, exchanges.into(), has_client_closed),
        }
    }
}
