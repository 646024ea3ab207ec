//! The log, on standard error.

use std::sync::OnceLock;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, reload};

use crate::config::{LogFormat, LogLevel, LogSection};

/// Starts the log or, if it has been started, sets its level.
pub(crate) fn start(settings: &LogSection) {
    static LEVEL: OnceLock<reload::Handle<Targets, Registry>> = OnceLock::new();
    let level = match settings.level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    // Libraries stay silent: some would log the headers of requests, credentials and all.
    let targets = Targets::new().with_target("pagelake", level);
    if let Some(handle) = LEVEL.get() {
        let _ = handle.reload(targets);
        return;
    }
    let (targets, handle) = reload::Layer::new(targets);
    LEVEL.get_or_init(|| handle);
    let log = tracing_subscriber::registry().with(targets);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_ansi(false)
        .log_internal_errors(false);
    // It fails only if the process has a log already.
    let _ = match settings.format {
        LogFormat::Text => log.with(lines).try_init(),
        LogFormat::Json => log.with(lines.json().flatten_event(true)).try_init(),
    };
}
