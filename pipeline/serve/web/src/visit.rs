//! The lake that is served, and one request's view of it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use pagelake_session::{Database, Description, Session, describe};
use pagelake_store::{Lake, Version};

use crate::failure::{Failure, Result};
use crate::params::Params;

/// What to serve, and to whom.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The lake. It need not exist yet.
    pub lake: PathBuf,
    /// How to query it.
    pub querying: pagelake_session::Settings,
    /// Without one, only requests that are addressed to loopback are answered.
    pub password: Option<String>,
    /// Requests past this many at a time are turned away.
    pub max_connections: usize,
    /// A statement that takes longer is cancelled.
    pub timeout: Duration,
}

pub(crate) struct Site {
    settings: Settings,
    opened: OnceLock<(Lake, Database)>,
}

impl Site {
    pub(crate) fn new(settings: Settings) -> Self {
        Self { settings, opened: OnceLock::new() }
    }

    pub(crate) fn open(&self) -> Result<&(Lake, Database)> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let lake = Lake::open(&self.settings.lake)?;
        let database = Database::new(lake.clone(), None, &self.settings.querying)?;
        Ok(self.opened.get_or_init(|| (lake, database)))
    }
}

/// All of one page is of one version.
pub(crate) struct Visit {
    pub(crate) lake: Lake,
    pub(crate) version: Arc<Version>,
    pub(crate) session: Session,
    pub(crate) params: Params,
    pub(crate) querying: pagelake_session::Settings,
}

impl Visit {
    pub(crate) fn new(site: &Site, params: Params) -> Result<Self> {
        let (lake, database) = site.open()?;
        let version = database.pin()?;
        let session = database.network_session(site.settings.timeout).fixed_at(Arc::clone(&version));
        Ok(Self { lake: lake.clone(), version, session, params, querying: site.settings.querying.clone() })
    }

    /// The table or view of a name, or all of them.
    pub(crate) async fn describe(&self, name: Option<&str>) -> Result<Vec<Description>> {
        Ok(describe(&self.querying, Some(&self.version), name).await?)
    }
}

impl FromRequestParts<Arc<Site>> for Visit {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, site: &Arc<Site>) -> Result<Self> {
        Self::new(site, Params::of(&request.uri))
    }
}
