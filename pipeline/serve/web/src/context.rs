//! The server's shared state, and the context of one request.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use maud::{Markup, html};
use pagelake_session::{Database, Description, Origin, Session, describe};
use pagelake_store::{Lake, Version};

use crate::error::{Result, WebError};
use crate::hooks::Sites;
use crate::params::Params;
use crate::versions::KeptVersions;

/// The web server's settings.
#[derive(Clone, Debug)]
pub struct WebSettings {
    /// The lake. It need not exist yet.
    pub lake: PathBuf,
    /// The settings of its SQL sessions.
    pub querying: pagelake_session::QuerySettings,
    /// Without a password, only requests whose `Host` is loopback are answered.
    pub password: Option<String>,
    /// The most requests that may run at once. Further ones get status 503.
    pub max_connections: usize,
    /// A statement that takes longer is cancelled.
    pub timeout: Duration,
}

/// What all requests share.
pub(crate) struct AppState {
    sites: Sites,
    settings: WebSettings,
    opened: OnceLock<(Lake, Database)>,
    kept: KeptVersions,
}

impl AppState {
    pub(crate) fn new(settings: WebSettings, sites: Sites) -> Self {
        Self { sites, settings, opened: OnceLock::new(), kept: KeptVersions::default() }
    }

    /// Unpins old versions, for as long as the future is polled. It must not wait for a request: none may come.
    pub(crate) async fn release_versions(self: Arc<Self>) {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            if let Some((lake, _)) = self.opened.get() {
                self.kept.release(lake);
            }
        }
    }

    /// Opens the lake on first use, because it may be created after the server starts.
    pub(crate) fn open(&self) -> Result<&(Lake, Database)> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let lake = Lake::open(&self.settings.lake)?;
        let database = Database::new(lake.clone(), None, &self.settings.querying)?;
        Ok(self.opened.get_or_init(|| (lake, database)))
    }
}

/// What a handler needs. It pins one version of the lake, so all of a page's queries see the same data. That is the
/// version in the parameter `version`, or else the newest.
pub(crate) struct RequestContext {
    pub(crate) lake: Lake,
    pub(crate) version: Arc<Version>,
    pub(crate) session: Session,
    pub(crate) params: Params,
    pub(crate) sites: Sites,
    pub(crate) querying: pagelake_session::QuerySettings,
    kept: KeptVersions,
}

impl RequestContext {
    pub(crate) fn new(app: &AppState, params: Params) -> Result<Self> {
        let (lake, database) = app.open()?;
        let newest = database.pin()?;
        let version = match params.version()? {
            Some(number) if number != newest.number() => older_version(lake, &newest, number, &params)?,
            _ => newest,
        };
        let session = database.network_session(app.settings.timeout).fixed_at(Arc::clone(&version));
        let (sites, querying) = (app.sites, app.settings.querying.clone());
        Ok(Self { lake: lake.clone(), version, session, params, sites, querying, kept: app.kept.clone() })
    }

    /// Makes a link lead to this request's version, and keeps that version on disk for a while.
    pub(crate) fn versioned(&self, link: &Params) -> Params {
        self.kept.keep(&self.version);
        link.with("version", self.version.number())
    }

    /// Says so if the request named a version that is no longer the newest.
    pub(crate) fn outdated_notice(&self) -> Markup {
        html! {
            @if self.params.get("version").is_some() && !self.lake.is_current(&self.version) {
                p.notice #outdated {
                    "These rows are from version " (self.version.number()) ", and the lake has changed since. "
                    a href=(self.params.without("version")) { "Show the newest" }
                }
            }
        }
    }

    /// Describes the named table or view, or all of them.
    pub(crate) async fn describe(&self, name: Option<&str>) -> Result<Vec<Description>> {
        Ok(describe(&self.querying, Some(&self.version), name, Origin::Network).await?)
    }
}

/// A version from before a `forget` is never served, even while it is still on disk.
fn older_version(lake: &Lake, newest: &Version, number: u64, params: &Params) -> Result<Arc<Version>> {
    let cause = if newest.has_purge_after(number) {
        "has data that was removed since"
    } else if let Some(version) = lake.pin_number(number)? {
        return Ok(Arc::new(version));
    } else {
        "is not on disk"
    };
    let error = WebError::not_found(
        format!("version {number} of the lake {cause}"),
        "start again from the newest version, whose rows may differ",
    );
    let newest = params.without("version").without("format");
    Err(WebError { status: StatusCode::GONE, ..error.with_restart(&newest) })
}

impl FromRequestParts<Arc<AppState>> for RequestContext {
    type Rejection = WebError;

    async fn from_request_parts(request: &mut Parts, app: &Arc<AppState>) -> Result<Self> {
        Self::new(app, Params::of(&request.uri))
    }
}
