//! `pagelake watch`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pagelake_engine::{Daemon, Ingester, serve_http};
use pagelake_source::Selection;

use super::serve::Server;
use super::signals::{control_runtime, listen, stop_signal};
use crate::args::Watch;
use crate::config::{Config, listen_address};
use crate::exit::{Outcome, failure, usage};
use crate::words;

pub(super) fn run(args: &Watch, mut config: Config) -> Result<Outcome> {
    config.watch.poll |= args.poll;
    let http = listen_address(args.http.as_ref().unwrap_or(&config.watch.http))?;
    let postgres = Server::configure(args.postgres.as_deref(), &config)?;
    let filter = config.filter(&args.globs.include, &args.globs.exclude)?;
    let control = control_runtime()?;
    let stop_requested = stop_signal(&control)?;

    let named = if args.folders.is_empty() { std::slice::from_ref(&config.inbox) } else { &args.folders };
    let folders = named.iter().map(|folder| inbox(folder)).collect::<Result<Vec<_>>>()?;
    let ingester = Ingester::open(&config.lake, config.engine(), "watch")?;
    if folders.iter().any(|folder| folder == ingester.root()) {
        return Err(usage("the lake cannot be the folder that is watched", "name another folder with --lake"));
    }
    let http = http.map(listen).transpose()?;
    postgres.map(|server| server.start(&config)).transpose()?;

    tracing::info!(?folders, lake = ?ingester.root(), "watching");
    let daemon = Daemon::start(ingester, Selection::new(folders, filter), config.watching())?;
    if let Some(listener) = http {
        tracing::info!(address = %listener.local_addr()?, "serving /healthz and /metrics");
        let _context = control.enter();
        control.spawn(serve_http(tokio::net::TcpListener::from_std(listener)?, daemon.monitor()));
    }
    let monitor = daemon.monitor();
    control.spawn(async move {
        stop_requested.await;
        tracing::info!("stopping");
        monitor.stop();
    });
    daemon.run()?;
    tracing::info!("stopped");
    Ok(Outcome::Done)
}

/// The absolute path of a folder to watch, which is created if it is missing and its parent exists.
fn inbox(folder: &Path) -> Result<PathBuf> {
    let cannot_watch =
        |error: io::Error| failure(format!("cannot watch {}: {error}", words::path(folder)), "name a folder");
    if !folder.exists() {
        std::fs::create_dir(folder).map_err(cannot_watch)?;
        tracing::info!(?folder, "made the folder, which did not exist");
    }
    std::fs::read_dir(folder).and_then(|_| folder.canonicalize()).map_err(cannot_watch)
}
