//! The server's shared state, and the context of one request.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use pagelake_session::{Database, Description, Origin, Session, describe};
use pagelake_store::{Lake, Version};

use crate::error::{Result, WebError};
use crate::hooks::Sites;
use crate::params::Params;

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
}

impl AppState {
    pub(crate) fn new(settings: WebSettings, sites: Sites) -> Self {
        Self { sites, settings, opened: OnceLock::new() }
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

/// What a handler needs. It pins one version of the lake, so all of a page's queries see the same data.
pub(crate) struct RequestContext {
    pub(crate) lake: Lake,
    pub(crate) version: Arc<Version>,
    pub(crate) session: Session,
    pub(crate) params: Params,
    pub(crate) sites: Sites,
    pub(crate) querying: pagelake_session::QuerySettings,
}

impl RequestContext {
    pub(crate) fn new(app: &AppState, params: Params) -> Result<Self> {
        let (lake, database) = app.open()?;
        let version = database.pin()?;
        let session = database.network_session(app.settings.timeout).fixed_at(Arc::clone(&version));
        let (sites, querying) = (app.sites, app.settings.querying.clone());
        Ok(Self { lake: lake.clone(), version, session, params, sites, querying })
    }

    /// Describes the named table or view, or all of them.
    pub(crate) async fn describe(&self, name: Option<&str>) -> Result<Vec<Description>> {
        Ok(describe(&self.querying, Some(&self.version), name, Origin::Network).await?)
    }
}

impl FromRequestParts<Arc<AppState>> for RequestContext {
    type Rejection = WebError;

    async fn from_request_parts(request: &mut Parts, app: &Arc<AppState>) -> Result<Self> {
        Self::new(app, Params::of(&request.uri))
    }
}
