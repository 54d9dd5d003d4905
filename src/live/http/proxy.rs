//! The proxy's listening side.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

use super::downstream::Downstream;
use super::{Admission, Upstream};
use crate::capture::{Channel, Observation};
use crate::live::shim::TICKS_AFTER_BYTES;

/// Serves until the process ends.
pub fn serve(
    listener: std::net::TcpListener,
    upstream: Upstream,
    admission: Admission,
) -> std::io::Result<Infallible> {
    listener.set_nonblocking(true)?;
    let (upstream, admission) = (Arc::new(upstream), Arc::new(admission));
    super::runtime()?.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        tokio::spawn(record_silence(upstream.clone()));
        loop {
            match listener.accept().await {
                Ok((socket, _)) => {
                    _ = tokio::spawn(serve_connection(
                        socket,
                        upstream.clone(),
                        admission.clone(),
                    ))
                }
                // Most likely out of descriptors, until a connection closes.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    })
}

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
                Some(reason) => upstream.refuse(&request, reason),
                None => {
                    upstream
                        .forward(request, body.map_err(Into::into).boxed_unsync())
                        .await
                }
            })
        })
    });
    let mut builder = http1::Builder::new();
    builder
        .preserve_header_case(true)
        .auto_date_header(false)
        .half_close(true);
    _ = builder
        .serve_connection(TokioIo::new(client.clone()), service)
        .await;
}

/// Writes the ticks by which a killed proxy's capture still shows a hang.
async fn record_silence(upstream: Arc<Upstream>) {
    let (mut seen, mut quiet_seconds) = (0, 0);
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        upstream.recorder.notice_deletion();
        let before = std::mem::replace(&mut seen, upstream.exchanges());
        quiet_seconds = if before == seen { quiet_seconds + 1 } else { 0 };
        if seen > 0 && TICKS_AFTER_BYTES.contains(&quiet_seconds) {
            upstream.recorder.event(
                Channel::PROCESS,
                &Observation::Tick {
                    wall: chrono::Utc::now(),
                },
            );
        }
    }
}
