//! `pagelake ui`, and the web pages that `watch` serves too.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use pagelake_store::{Error, Lake};
use pagelake_web::WebSettings;

use super::signals::listen;
use super::supervisor::{self, Child};
use crate::config::{Config, listen_address};
use crate::exit::{Outcome, usage};

/// The port of `pagelake ui` if no address is configured.
const DEFAULT_PORT: &str = "8470";

/// A web server whose settings have been checked.
pub(super) struct WebServer {
    address: SocketAddr,
    settings: WebSettings,
}

pub(super) fn run(address: Option<&str>, config: &Config) -> Result<Outcome> {
    let ui = WebServer::required(address, config)?;
    supervisor::run_until_stopped(|| ui.start())
}

/// The process that `ui` and `watch` start to serve the web pages.
pub(super) fn run_child(address: Option<&str>, config: &Config) -> Result<Outcome> {
    let WebServer { settings, .. } = WebServer::required(address, config)?;
    supervisor::serve_as_child(|listener, address| {
        let (url, password) = (format!("http://{address}/"), settings.password.is_some());
        tracing::info!(%url, %address, password, pid = std::process::id(), "serving the web pages");
        pagelake_web::serve(listener, settings)
    })
}

impl WebServer {
    fn required(address: Option<&str>, config: &Config) -> Result<Self> {
        let address = address.or(config.ui.address.is_empty().then_some(DEFAULT_PORT));
        Self::configure(address, config)?.ok_or_else(|| usage("there is no address to serve on", "add --listen 8470"))
    }

    /// `None` if neither the flag nor the configuration gives an address.
    pub(super) fn configure(address: Option<&str>, config: &Config) -> Result<Option<Self>> {
        let Some(address) = listen_address(address.unwrap_or(&config.ui.address))? else { return Ok(None) };
        let settings = WebSettings {
            lake: config.lake.clone(),
            querying: config.querying(),
            password: super::password::for_server(Child::Ui, address, &config.ui.password_file)?,
            max_connections: config.postgres.max_connections,
            timeout: Duration::from_secs(config.postgres.timeout_seconds),
        };
        Ok(Some(Self { address, settings }))
    }

    /// Serves for as long as this process lives.
    pub(super) fn start(self) -> Result<()> {
        match Lake::open(&self.settings.lake) {
            // A missing lake is no error: the overview then explains how to create one.
            Ok(_) | Err(Error::NoLake(_)) => supervisor::supervise(Child::Ui, listen(self.address)?),
            Err(error) => Err(error.into()),
        }
    }
}
