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

use crate::report::describe;
use crate::{DaemonState, Monitor};

/// Answers requests for as long as the future is polled.
pub async fn serve_http(listener: TcpListener, monitor: Monitor) {
    let routes = Router::new().route("/healthz", get(health)).route("/metrics", get(measure)).with_state(monitor);
    pagelake_listen::accept(listener, |socket| {
        // One request to a connection, so that none stays open and idle.
        let connection = http1::Builder::new()
            .keep_alive(false)
            .serve_connection(TokioIo::new(socket), TowerToHyperService::new(routes.clone()));
        async { drop(connection.await) }
    })
    .await;
}

async fn health(State(monitor): State<Monitor>) -> impl IntoResponse {
    let DaemonState { paused, damage, .. } = monitor.state();
    let damage = damage.iter().map(|damage| format!("damaged: {damage}\n"));
    let troubles: String = paused.iter().map(|cause| format!("paused: {cause}\n")).chain(damage).collect();
    if troubles.is_empty() { (StatusCode::OK, "ok\n".to_owned()) } else { (StatusCode::SERVICE_UNAVAILABLE, troubles) }
}

async fn measure(State(monitor): State<Monitor>) -> impl IntoResponse {
    monitor
        .render_metrics()
        .map(|page| ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], page))
        .map_err(|error| (StatusCode::SERVICE_UNAVAILABLE, describe(&error)))
}
