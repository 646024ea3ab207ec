//! `pagelake watch`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use pagelake_ingest::{Daemon, serve_http};
use pagelake_source::folder::{FolderWatch, Selection, WatchSettings, source_name};
use pagelake_source::remote::{BucketWatch, is_bucket};
use pagelake_store::{Lake, Writer, real_path};

use super::refresh::while_refreshing;
use super::search_index::while_indexing;
use super::serve::PostgresServer;
use super::signals::{control_runtime, listen, reload_signal, stop_signal};
use super::sources::take_addresses;
use super::ui::WebServer;
use crate::args::Watch;
use crate::config::{Config, listen_address};
use crate::exit::{Outcome, failure, usage};
use crate::words;

/// `configure` reads the settings, at the start and at each SIGHUP.
pub(super) fn run(args: &Watch, configure: &(dyn Fn() -> Result<Config> + Sync)) -> Result<Outcome> {
    let config = configure()?;
    let http = listen_address(args.http.as_ref().unwrap_or(&config.watch.http))?;
    let postgres = PostgresServer::configure(args.postgres.as_deref(), &config)?;
    let ui = WebServer::configure(args.ui.as_deref(), &config)?;
    let control = control_runtime()?;
    let (stop_requested, mut hangups) = (stop_signal(&control)?, reload_signal(&control)?);

    // A new lake is made only once the folders are known to be good.
    let open = || Daemon::new(Writer::create(&config.lake, &config.extractors.definitions.groups)?, config.ingesting());
    let on_old_lake = Lake::open(&config.lake).is_ok().then(open).transpose()?;
    let lake = real_path(&config.lake)?;
    let (folders, source) = source(args, &config, &lake, on_old_lake.as_ref())?;
    let daemon = on_old_lake.map_or_else(open, Ok)?;
    let http = http.map(listen).transpose()?;
    postgres.map(|server| server.start(&config)).transpose()?;
    ui.map(WebServer::start).transpose()?;

    tracing::info!(?folders, ?lake, "watching");
    if let Some(listener) = http {
        tracing::info!(address = %listener.local_addr()?, "serving /healthz and /metrics");
        let _context = control.enter();
        control.spawn(serve_http(tokio::net::TcpListener::from_std(listener)?, daemon.clone()));
    }
    let stopped = daemon.clone();
    control.spawn(async move {
        stop_requested.await;
        tracing::info!("stopping");
        stopped.stop();
    });
    let mut reloader = Reloader { args, first: &config, lake: &lake, current: None, daemon: daemon.clone() };
    let (running, mut ended) = tokio::sync::oneshot::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while control.block_on(async {
                tokio::select! { _ = hangups.recv() => true, _ = &mut ended => false }
            }) {
                if let Err(error) = configure().and_then(|config| reloader.apply(config)) {
                    tracing::error!(cause = format!("{error:#}"), "the settings are not reloaded; the old ones stay");
                }
            }
        });
        let _running = running;
        while_refreshing(daemon.lake(), &config, || while_indexing(daemon.lake(), &config, || daemon.run(source)))
    })?;
    tracing::info!("stopped");
    Ok(Outcome::Done)
}

/// Gives a running daemon new settings.
struct Reloader<'a> {
    args: &'a Watch,
    first: &'a Config,
    lake: &'a Path,
    /// The settings that it was last given, if any.
    current: Option<Config>,
    daemon: Daemon,
}

impl Reloader<'_> {
    fn apply(&mut self, config: Config) -> Result<()> {
        let needs_restart = |key: &&str| {
            matches!(*key, "lake" | "views" | "watch.http" | "log.format")
                || key.starts_with("postgres.")
                || key.starts_with("ui.")
                || key.starts_with("query.")
        };
        let changed: Vec<&str> =
            config.differences(self.current.as_ref().unwrap_or(self.first)).filter(|key| !needs_restart(key)).collect();
        // A reload abandons a large file that is being read, so it is avoided where it is not needed.
        if changed.iter().any(|&key| key != "log.level" && !key.starts_with("explore.")) {
            let (_, source) = source(self.args, &config, self.lake, Some(&self.daemon))?;
            self.daemon.reload(config.ingesting(), source);
        }
        tracing::info!(changed = changed.join(", "), "reloaded the settings");
        let fixed: Vec<&str> = config.differences(self.first).filter(needs_restart).collect();
        if !fixed.is_empty() {
            tracing::warn!(settings = fixed.join(", "), "these cannot be reloaded, and change only with a restart");
        }
        self.current = Some(config);
        Ok(())
    }
}

/// The folders and buckets to watch, and the source that does so. `daemon` is `None` if there is no lake yet.
fn source(
    args: &Watch,
    config: &Config,
    lake: &Path,
    daemon: Option<&Daemon>,
) -> Result<(Vec<PathBuf>, Arc<BucketWatch<FolderWatch>>)> {
    let is_known = &|folder: &Path| {
        let folder = source_name(folder);
        daemon.is_some_and(|daemon| daemon.ingester().has_input(|name| Path::new(name).starts_with(&*folder)))
    };
    let filter = config.filter(&args.globs.include, &args.globs.exclude)?;
    let mut named = if args.folders.is_empty() { &config.inbox } else { &args.folders }.clone();
    let mut buckets = take_addresses(&mut named, config)?;
    if !buckets.iter().all(|address| is_bucket(address)) {
        return Err(usage("an HTTP address cannot be watched", "run `pagelake ingest` on it at intervals"));
    }
    buckets.sort();
    buckets.dedup();
    let mut folders = Vec::new();
    for folder in named.iter().map(|folder| inbox(folder, is_known)) {
        let folder = folder?;
        if folder == lake {
            return Err(usage("the lake cannot be the folder that is watched", "name another folder with --lake"));
        }
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    config.check_archive(&folders)?;
    let watching = WatchSettings { poll: config.watch.poll || args.poll, ..config.watching() };
    let selection = Selection::new(folders.clone(), filter.clone());
    let watch = FolderWatch::new(selection, lake.to_owned(), watching, config.after_load());
    let is_known = &|prefix: &str| is_known(Path::new(prefix));
    let watch = BucketWatch::new(watch, &buckets, filter, config.bucket_poll_interval(), config.remote(), is_known)?;
    folders.extend(buckets.into_iter().map(PathBuf::from));
    Ok((folders, watch.into()))
}

/// The absolute path of a folder to watch. If it is missing and its parent exists, it is created, unless
/// the lake has read files in it: then its disk may not be mounted yet, and the daemon waits for it.
fn inbox(folder: &Path, is_known: &dyn Fn(&Path) -> bool) -> Result<PathBuf> {
    let cannot_watch =
        |error: io::Error| failure(format!("cannot watch {}: {error}", words::path(folder)), "name a folder");
    let real = real_path(folder).map_err(cannot_watch)?;
    if !folder.exists() {
        if is_known(&real) {
            return Ok(real);
        }
        std::fs::create_dir(folder).map_err(cannot_watch)?;
        tracing::info!(?folder, "made the folder, which did not exist");
    }
    std::fs::read_dir(folder).and_then(|_| folder.canonicalize()).map_err(cannot_watch)
}
