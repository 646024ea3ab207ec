//! Connections and routes.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{Request, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use pagelake_listen::HangUp;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, mpsc};

use crate::failure::Failure;
use crate::parts::frame::STYLE;
use crate::visit::{Settings, Site};
use crate::{access, github, pages};

fn routes(site: Arc<Site>) -> Router {
    let asset =
        |media_type: &'static str, content: &'static str| get(async move || ([("content-type", media_type)], content));
    Router::new()
        .route("/", get(pages::overview::show))
        .route("/pulse", get(pages::overview::pulse))
        .route("/github", get(github::dashboard::show))
        .route("/github/{owner}/{name}/{number}", get(github::conversation::show))
        .route("/pages", get(pages::search::show))
        .route("/pages/{id}", get(pages::capture::show))
        .route("/tables", get(pages::tables::list))
        .route("/tables/{name}", get(pages::tables::show))
        .route(
            "/sql",
            get(pages::sql::answer).post(pages::sql::answer).layer(DefaultBodyLimit::max(pages::sql::MAX_BODY_BYTES)),
        )
        .route("/style.css", asset("text/css; charset=utf-8", STYLE))
        .route("/script.js", asset("text/javascript; charset=utf-8", include_str!("../assets/script.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .fallback(async || Failure::not_found("there is no such page", "the menu above leads to all of them"))
        .with_state(site)
}

/// Answers requests for as long as the future is polled.
pub async fn serve(listener: TcpListener, settings: Settings) {
    let (password, places) = (settings.password.clone(), Arc::new(Semaphore::new(settings.max_connections)));
    // A client that stops reading must not keep its place for good.
    let longest = settings.timeout.saturating_mul(2);
    let routes = TowerToHyperService::new(routes(Arc::new(Site::new(settings))));
    pagelake_listen::accept(listener, |socket| {
        let (routes, places, password) = (routes.clone(), Arc::clone(&places), password.clone());
        let hang_up = HangUp::watch(&socket);
        let (admit, mut admitted) = mpsc::unbounded_channel();
        let answer = move |request: Request<Incoming>| {
            let (parts, body) = request.into_parts();
            let place = access::refusal(&parts, password.as_deref()).map_or_else(
                || {
                    let busy = (StatusCode::SERVICE_UNAVAILABLE, "too many requests are running; try again\n");
                    Arc::clone(&places).try_acquire_owned().map_err(|_| Box::new(busy.into_response()))
                },
                |refusal| Err(Box::new(refusal)),
            );
            let response = place.map(|place| {
                let _ = admit.send(place);
                routes.call(Request::from_parts(parts, body))
            });
            async {
                let response = match response {
                    Ok(running) => running.await?,
                    Err(refusal) => *refusal,
                };
                Ok::<_, Infallible>(access::protect(response))
            }
        };
        // One request to a connection, so that none stays open and idle.
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(socket), service_fn(answer));
        let mut connection = Box::pin(connection);
        async move {
            let Ok(hang_up) = hang_up else { return };
            let place = tokio::select! { _ = &mut connection => return, place = admitted.recv() => place };
            tokio::spawn(async move {
                // hyper alone misses a hang-up if the client sent anything after its request.
                tokio::select! { _ = tokio::time::timeout(longest, connection) => {}, () = hang_up.wait() => {} }
                drop(place);
            });
        }
    })
    .await;
}
