//! The settings. `config.toml` at the top of the repository describes each and gives its default.

mod load;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use pagelake_extractor::{Extractors, without_secrets};
use pagelake_ingest::IngestSettings;
use pagelake_source::folder::{AfterLoad, Filter, WatchSettings};
use pagelake_source::remote::RemoteSettings;
use pagelake_store::real_path;
use serde::{Deserialize, Serialize};

use crate::exit::usage;
use crate::words;
pub(crate) use load::{DEFAULT_FILE, DEFAULTS};

#[derive(Deserialize)]
pub(crate) struct Config {
    /// Compiled into the program. No setting changes this.
    #[serde(skip)]
    pub(crate) extractors: Arc<Extractors>,
    /// Each setting as the file and the variables left it, by its key.
    #[serde(skip)]
    values: BTreeMap<String, toml::Value>,
    pub(crate) lake: PathBuf,
    #[serde(deserialize_with = "folders")]
    pub(crate) inbox: Vec<PathBuf>,
    views: PathBuf,
    ingest: IngestSection,
    limits: LimitsSection,
    pub(crate) watch: WatchSection,
    remote: RemoteSection,
    store: StoreSection,
    query: QuerySection,
    pub(crate) postgres: PostgresSection,
    pub(crate) ui: UiSection,
    explore: ExploreSection,
    pub(crate) log: LogSection,
}

#[derive(Debug, Deserialize)]
struct IngestSection {
    threads: usize,
    redact: Vec<String>,
    #[serde(deserialize_with = "content_tables")]
    skip_tables: Vec<String>,
    #[serde(deserialize_with = "globs")]
    include: Vec<String>,
    #[serde(deserialize_with = "globs")]
    exclude: Vec<String>,
    after_load: AfterLoadAction,
    after_load_seconds: u64,
    archive: PathBuf,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum AfterLoadAction {
    Keep,
    Delete,
    Move,
}

fn folders<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Vec<PathBuf>, D::Error> {
    let folders: Option<Vec<PathBuf>> = match toml::Value::deserialize(value)? {
        toml::Value::String(folder) => Some(vec![folder.into()]),
        list => list.try_into().ok(),
    };
    let folders = folders.filter(|folders| !folders.is_empty());
    folders.ok_or_else(|| serde::de::Error::custom("expected a folder, or a list of one or more"))
}

fn content_tables<'de, D: serde::Deserializer<'de>>(list: D) -> Result<Vec<String>, D::Error> {
    const TABLES: &[&str] = &[
        "page_html",
        "page_content",
        "headings",
        "resources",
        "json_ld",
        "microdata",
        "page_offers",
        "page_table_rows",
        "page_signatures",
    ];
    let tables: Vec<String> = Vec::deserialize(list)?;
    match tables.iter().find(|table| !TABLES.contains(&table.as_str())) {
        Some(other) => Err(serde::de::Error::custom(format!("{other:?} is none of {}", TABLES.join(", ")))),
        None => Ok(tables),
    }
}

fn globs<'de, D: serde::Deserializer<'de>>(list: D) -> Result<Vec<String>, D::Error> {
    let globs = Vec::deserialize(list)?;
    Filter::new(&globs, &[]).map_err(serde::de::Error::custom)?;
    Ok(globs)
}

#[derive(Debug, Deserialize)]
struct LimitsSection {
    page_mb: usize,
    links_per_page: usize,
    nesting: usize,
    expansion: u64,
}

#[derive(Debug, Deserialize)]
pub(crate) struct WatchSection {
    pub(crate) poll: bool,
    poll_ms: u64,
    rescan_seconds: u64,
    settle_ms: u64,
    pub(crate) http: String,
}

#[derive(Debug, Deserialize)]
struct RemoteSection {
    timeout_seconds: u64,
    retry_seconds: u64,
    poll_seconds: u64,
}

#[derive(Debug, Deserialize)]
struct StoreSection {
    grace_seconds: u64,
}

#[derive(Debug, Deserialize)]
struct QuerySection {
    memory_mb: usize,
    table_timeout_seconds: u64,
}

#[derive(Debug, Deserialize)]
pub(crate) struct PostgresSection {
    pub(crate) address: String,
    pub(crate) password_file: PathBuf,
    pub(crate) tls_cert: PathBuf,
    pub(crate) tls_key: PathBuf,
    pub(crate) max_connections: usize,
    pub(crate) timeout_seconds: u64,
}

#[derive(Debug, Deserialize)]
pub(crate) struct UiSection {
    pub(crate) address: String,
    pub(crate) password_file: PathBuf,
}

#[derive(Debug, Deserialize)]
struct ExploreSection {
    delay_ms: u64,
    timeout_seconds: u64,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct LogSection {
    pub(crate) format: LogFormat,
    pub(crate) level: LogLevel,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

impl Config {
    /// Checks the settings that depend on each other.
    fn check(&self) -> Result<()> {
        if self.ingest.after_load == AfterLoadAction::Move && given(&self.ingest.archive).is_none() {
            return Err(usage(
                "ingest.after_load is \"move\", and ingest.archive is empty",
                "name the folder to move to",
            ));
        }
        Ok(())
    }

    /// Refuses an archive whose files would be read again, or would lie in a lake. `folders` are absolute.
    pub(crate) fn check_archive(&self, folders: &[PathBuf]) -> Result<()> {
        if self.ingest.after_load != AfterLoadAction::Move {
            return Ok(());
        }
        let (archive, lake) = (real_path(&self.ingest.archive)?, real_path(&self.lake)?);
        let Some(around) = folders.iter().chain([&lake]).find(|folder| archive.starts_with(folder)) else {
            return Ok(());
        };
        let message = format!("ingest.archive, {}, is inside {}", words::path(&archive), words::path(around));
        Err(usage(
            message,
            "name a folder outside the inbox and the lake; to load the archive itself, set PAGELAKE_INGEST_AFTER_LOAD=keep",
        ))
    }

    /// The keys of the settings that differ.
    pub(crate) fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.values.iter().filter(|(key, value)| other.values.get(*key) != Some(value)).map(|(key, _)| key.as_str())
    }

    pub(crate) fn limits(&self) -> pagelake_parse::Limits {
        let LimitsSection { page_mb, links_per_page, nesting, expansion } = self.limits;
        pagelake_parse::Limits { page_bytes: page_mb << 20, links_per_page, nesting, expansion }
    }

    pub(crate) fn ingesting(&self) -> IngestSettings {
        IngestSettings {
            memory_bytes: self.query.memory_mb << 20,
            extractors: Arc::clone(&self.extractors),
            limits: self.limits(),
            redact: self.ingest.redact.clone(),
            skip_tables: self.ingest.skip_tables.clone(),
            threads: self.ingest.threads,
            grace: Duration::from_secs(self.store.grace_seconds),
        }
    }

    pub(crate) fn after_load(&self) -> Option<AfterLoad> {
        let archive = (self.ingest.after_load == AfterLoadAction::Move).then(|| self.ingest.archive.clone());
        let delay = Duration::from_secs(self.ingest.after_load_seconds);
        (self.ingest.after_load != AfterLoadAction::Keep).then_some(AfterLoad { archive, delay })
    }

    /// A flag's globs replace those of its setting.
    pub(crate) fn filter(&self, include: &[String], exclude: &[String]) -> Result<Filter> {
        let include = if include.is_empty() { &self.ingest.include } else { include };
        let exclude = if exclude.is_empty() { &self.ingest.exclude } else { exclude };
        Filter::new(include, exclude)
            .map_err(|error| usage(error.to_string(), "write a glob such as '*.html' or 'news/**'"))
    }

    pub(crate) fn watching(&self) -> WatchSettings {
        WatchSettings {
            poll: self.watch.poll,
            poll_interval: Duration::from_millis(self.watch.poll_ms),
            rescan_interval: Duration::from_secs(self.watch.rescan_seconds),
            settle: Duration::from_millis(self.watch.settle_ms),
        }
    }

    pub(crate) fn remote(&self) -> RemoteSettings {
        RemoteSettings {
            timeout: Duration::from_secs(self.remote.timeout_seconds),
            retry_time: Duration::from_secs(self.remote.retry_seconds),
            limits: self.limits(),
            without_secrets,
        }
    }

    pub(crate) fn bucket_poll_interval(&self) -> Duration {
        Duration::from_secs(self.remote.poll_seconds)
    }

    pub(crate) fn fetching(&self) -> pagelake_source::FetchSettings {
        let (delay, timeout) =
            (Duration::from_millis(self.explore.delay_ms), Duration::from_secs(self.explore.timeout_seconds));
        pagelake_source::FetchSettings { delay, timeout, limits: self.limits() }
    }

    pub(crate) fn querying(&self) -> pagelake_session::QuerySettings {
        pagelake_session::QuerySettings {
            definitions: Arc::clone(&self.extractors.definitions),
            memory_bytes: self.query.memory_mb << 20,
            views: given(&self.views),
            table_timeout: Duration::from_secs(self.query.table_timeout_seconds),
        }
    }
}

/// A path, unless its setting is empty.
pub(crate) fn given(path: &Path) -> Option<PathBuf> {
    (!path.as_os_str().is_empty()).then(|| path.to_owned())
}

/// The address to listen on, unless the setting is empty. A port alone means loopback.
pub(crate) fn listen_address(text: &str) -> Result<Option<SocketAddr>> {
    if text.is_empty() {
        return Ok(None);
    }
    let on_loopback =
        text.trim_start_matches(':').parse().ok().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    let found = on_loopback.or_else(|| text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6));
    found.map(Some).ok_or_else(|| {
        usage(format!("{text} is not an address to listen on"), "write a port, such as 9090, or HOST:PORT")
    })
}
