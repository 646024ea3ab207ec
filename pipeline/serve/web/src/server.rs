//! Connections and routes.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{Request, StatusCode};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use pagelake_listen::HangUp;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc};

use crate::context::{AppState, WebSettings};
use crate::error::WebError;
use crate::hooks::Sites;
use crate::layout::{STYLE, apply_layout};
use crate::{access, audit, comparison, pages};

/// The routes of the generic pages.
fn routes() -> Router<Arc<AppState>> {
    let asset =
        |media_type: &'static str, content: &'static str| get(async move || ([("content-type", media_type)], content));
    let sql = get(pages::sql::answer).post(pages::sql::answer).layer(DefaultBodyLimit::max(pages::sql::MAX_BODY_BYTES));
    let run = post(pages::sql::submit).layer(DefaultBodyLimit::max(pages::sql::MAX_BODY_BYTES));
    Router::new()
        .route("/", get(pages::overview::show))
        .route("/pulse", get(pages::overview::pulse))
        .route("/pages", get(pages::search::show))
        .route("/pages/{id}", get(pages::capture::show))
        .route("/address", get(pages::history::show))
        .route("/compare", get(comparison::show))
        .route("/sites", get(audit::show))
        .route("/tables", get(pages::tables::list))
        .route("/tables/{name}", get(pages::tables::show))
        .route("/sql", sql)
        .route("/sql/run", run.get(async || Redirect::to("/sql")))
        .route("/style.css", asset("text/css; charset=utf-8", STYLE))
        .route("/script.js", asset("text/javascript; charset=utf-8", include_str!("../assets/script.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .fallback(async || WebError::not_found("there is no such page", "the menu above leads to all of them"))
}

/// Answers requests for as long as the future is polled.
pub(crate) async fn serve(
    listener: TcpListener,
    settings: WebSettings,
    sites: Sites,
    site_routes: Router<Arc<AppState>>,
) {
    let (password, permits) = (settings.password.clone(), Arc::new(Semaphore::new(settings.max_connections)));
    // A client that stops reading must not hold its permit forever.
    let connection_timeout = settings.timeout.saturating_mul(2);
    let layout = map_response(move |response| ready(apply_layout(response, sites.iter().map(|it| it.menu_entry))));
    let app = Arc::new(AppState::new(settings, sites));
    tokio::spawn(Arc::clone(&app).release_versions());
    let routes: Router = routes().merge(site_routes).layer(layout).with_state(app);
    let routes = TowerToHyperService::new(routes);
    pagelake_listen::accept(listener, |socket| {
        let (routes, permits, password) = (routes.clone(), Arc::clone(&permits), password.clone());
        let hang_up = HangUp::watch(&socket);
        let (admit, mut admitted) = mpsc::unbounded_channel();
        let answer = move |request: Request<Incoming>| {
            let (parts, body) = request.into_parts();
            let response = if let Some(refusal) = access::refusal(&parts, password.as_deref()) {
                Err(refusal)
            } else if let Ok(permit) = Arc::clone(&permits).try_acquire_owned() {
                let _ = admit.send(permit);
                Ok(routes.call(Request::from_parts(parts, body)))
            } else {
                Err((StatusCode::SERVICE_UNAVAILABLE, "too many requests are running; try again\n").into_response())
            };
            async {
                let response = match response {
                    Ok(running) => running.await?,
                    Err(refusal) => refusal,
                };
                Ok::<_, Infallible>(access::add_security_headers(response))
            }
        };
        // Without keep-alive, no connection stays open and idle.
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service_fn(answer));
        let mut connection = Box::pin(connection);
        async move {
            let Ok(hang_up) = hang_up else { return };
            // `accept` limits the time until a request is admitted. After that, the connection runs in its own task.
            let permit = tokio::select! { _ = &mut connection => return, permit = admitted.recv() => permit };
            tokio::spawn(async move {
                // hyper does not notice a disconnect if the client sent more bytes after its request.
                tokio::select! { _ = tokio::time::timeout(connection_timeout, connection) => {}, () = hang_up.wait() => {} }
                drop(permit);
            });
        }
    })
    .await;
}
