//! `pagelake serve`, and the Postgres server that `watch` runs too.

use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use pagelake_postgres::{Settings, Tls};
use pagelake_query::longest_overrun;

use super::open::{open_database, open_lake};
use super::signals::{control_runtime, listen, reload_signal, stop_signal};
use super::supervisor;
use crate::config::{Config, given, listen_address};
use crate::exit::{Outcome, failure, usage};
use crate::words;

/// A cancelled statement that runs this much longer is stuck, and would keep a core busy for good.
const MAX_OVERRUN: Duration = Duration::from_secs(60);

pub(super) fn run(address: Option<&str>, config: &Config) -> Result<Outcome> {
    let server = Server::required(address, config)?;
    let control = control_runtime()?;
    let stop_requested = stop_signal(&control)?;
    let mut hangups = reload_signal(&control)?;
    server.start(config)?;
    control.spawn(async move {
        while hangups.recv().await.is_some() {
            tracing::warn!("the settings of `serve` change only with a restart; view files need none");
        }
    });
    control.block_on(stop_requested);
    tracing::info!("stopped");
    Ok(Outcome::Done)
}

/// The process that `serve` and `watch` start to answer the clients.
pub(super) fn run_child(address: Option<&str>, config: &Config) -> Result<Outcome> {
    let listener = supervisor::become_child()?;
    let (Server { settings, .. }, (_, database)) = (Server::required(address, config)?, open_database(config, None)?);
    let (password, tls) = (settings.password.is_some(), settings.tls.is_some());
    let runtime = tokio::runtime::Runtime::new().context("cannot start the threads for clients")?;
    tracing::info!(address = %listener.local_addr()?, password, tls, pid = std::process::id(), "serving Postgres");
    let _context = runtime.enter();
    runtime.spawn(pagelake_postgres::serve(tokio::net::TcpListener::from_std(listener)?, database, settings));
    while longest_overrun() < MAX_OVERRUN {
        std::thread::sleep(Duration::from_secs(1));
    }
    runtime.shutdown_background();
    Err(failure("a statement was cancelled, and has not stopped", "the server starts again by itself"))
}

/// A Postgres server whose settings have been checked.
pub(super) struct Server {
    address: SocketAddr,
    settings: Settings,
}

impl Server {
    fn required(address: Option<&str>, config: &Config) -> Result<Self> {
        Self::configure(address, config)?.ok_or_else(|| usage("there is no address to serve on", "add --postgres 5432"))
    }

    /// `None` if neither the flag nor the configuration asks for one.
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
        let password = match (std::env::var("PAGELAKE_POSTGRES_PASSWORD"), given(&postgres.password_file)) {
            (Ok(password), _) => Some(password),
            (_, Some(file)) => Some(
                String::from_utf8_lossy(&read(&file)?)
                    .trim_start_matches('\u{feff}')
                    .trim_end_matches(['\r', '\n'])
                    .to_owned(),
            ),
            _ => None,
        };
        let set_one = "set PAGELAKE_POSTGRES_PASSWORD, or postgres.password_file";
        match &password {
            Some(password) if password.is_empty() => return Err(usage("the Postgres password is empty", set_one)),
            None if !address.ip().is_loopback() => {
                return Err(usage(format!("Postgres on {address}, which is not loopback, needs a password"), set_one));
            }
            _ => {}
        }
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
            settings: Settings { password, tls, max_connections: postgres.max_connections, timeout },
        }))
    }

    /// Serves for as long as this process lives.
    pub(super) fn start(self, config: &Config) -> Result<()> {
        // Report start-up errors here, once. The child would repeat them at every restart.
        open_lake(config)?.pin()?;
        supervisor::supervise(listen(self.address)?)
    }
}
