//! `pagelake serve`, and the Postgres server that `watch` runs too.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use pagelake_postgres::{PostgresSettings, Tls};

use super::open::{open_database, open_lake};
use super::password;
use super::signals::listen;
use super::supervisor::{self, Child};
use crate::config::{Config, given, listen_address};
use crate::exit::{Outcome, usage};
use crate::words;

pub(super) fn run(address: Option<&str>, config: &Config) -> Result<Outcome> {
    let server = PostgresServer::required(address, config)?;
    supervisor::run_until_stopped(|| server.start(config))
}

/// The process that `serve` and `watch` start to serve Postgres clients.
pub(super) fn run_child(address: Option<&str>, config: &Config) -> Result<Outcome> {
    let (PostgresServer { settings, .. }, (_, database)) =
        (PostgresServer::required(address, config)?, open_database(config, None)?);
    supervisor::serve_as_child(|listener, address| {
        let (password, tls) = (settings.password.is_some(), settings.tls.is_some());
        tracing::info!(%address, password, tls, pid = std::process::id(), "serving Postgres");
        pagelake_postgres::serve(listener, database, settings)
    })
}

/// A Postgres server whose settings have been checked.
pub(super) struct PostgresServer {
    address: SocketAddr,
    settings: PostgresSettings,
}

impl PostgresServer {
    fn required(address: Option<&str>, config: &Config) -> Result<Self> {
        Self::configure(address, config)?.ok_or_else(|| usage("there is no address to serve on", "add --postgres 5432"))
    }

    /// `None` if neither the flag nor the configuration gives an address.
    pub(super) fn configure(address: Option<&str>, config: &Config) -> Result<Option<Self>> {
        let postgres = &config.postgres;
        let Some(address) = listen_address(address.unwrap_or(&postgres.address))? else {
            return Ok(None);
        };
        let read = |path: &Path| {
            std::fs::read(path).map_err(|error| {
                usage(format!("cannot read {}: {error}", words::path(path)), "check the [postgres] settings")
            })
        };
        let password = password::for_server(Child::Postgres, address, &postgres.password_file)?;
        let tls = match (given(&postgres.tls_cert), given(&postgres.tls_key)) {
            (None, None) => None,
            (Some(chain), Some(key)) => Some(Tls::from_pem(&read(&chain)?, &read(&key)?).map_err(|error| {
                usage(
                    format!("cannot use {} and {} for TLS: {error}", words::path(&chain), words::path(&key)),
                    "name a certificate and its key, both in PEM",
                )
            })?),
            _ => return Err(usage("TLS needs both postgres.tls_cert and postgres.tls_key", "set both, or neither")),
        };
        let timeout = Duration::from_secs(postgres.timeout_seconds);
        Ok(Some(Self {
            address,
            settings: PostgresSettings { password, tls, max_connections: postgres.max_connections, timeout },
        }))
    }

    /// Serves for as long as this process lives.
    pub(super) fn start(self, config: &Config) -> Result<()> {
        // Report start-up errors here, once. The child would repeat them at every restart.
        open_lake(config)?.pin()?;
        supervisor::supervise(Child::Postgres, listen(self.address)?)
    }
}
