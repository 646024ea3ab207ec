//! `/healthz` and `/metrics`.

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use super::control::{Daemon, DaemonState};
use crate::report::describe;

/// Answers requests for as long as the future is polled.
pub async fn serve_http(listener: TcpListener, daemon: Daemon) {
    let routes = Router::new().route("/healthz", get(health)).route("/metrics", get(measure)).with_state(daemon);
    pagelake_listen::accept(listener, |socket| {
        // One request to a connection, so that none stays open and idle.
        let connection = http1::Builder::new()
            .keep_alive(false)
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(routes.clone()));
        async { drop(connection.await) }
    })
    .await;
}

async fn health(State(daemon): State<Daemon>) -> impl IntoResponse {
    let DaemonState { paused, missing, damage, .. } = off_thread(move || daemon.state()).await;
    let troubles = [("paused", Vec::from_iter(paused)), ("missing", missing), ("damaged", damage)];
    let troubles: String = troubles
        .iter()
        .flat_map(|(kind, causes)| causes.iter().map(move |cause| format!("{kind}: {cause}\n")))
        .collect();
    if troubles.is_empty() { (StatusCode::OK, "ok\n".to_owned()) } else { (StatusCode::SERVICE_UNAVAILABLE, troubles) }
}

async fn measure(State(daemon): State<Daemon>) -> impl IntoResponse {
    off_thread(move || daemon.render_metrics())
        .await
        .map(|page| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], page))
        .map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, describe(&error)))
}

/// Reading the state may block on a hung file system, and must not stall this runtime, which also handles signals.
async fn off_thread<T: Send + 'static>(read: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(read).await {
        Ok(value) => value,
        // The daemon is stopping, or the connection's deadline will end the request.
        Err(_) => std::future::pending().await,
    }
}
