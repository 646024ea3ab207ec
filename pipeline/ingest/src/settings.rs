//! How to load.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pagelake_extractor::{Extractors, Redaction};
use pagelake_parse::Limits;

/// How to load.
#[derive(Clone)]
pub struct Settings {
    /// What fills the tables besides the raw ones, without those that a lake defines.
    pub extractors: Arc<Extractors>,
    /// Bounds on one input.
    pub limits: Limits,
    /// The meta keys whose values are stored as NULL.
    pub redact: Vec<String>,
    /// The tables to leave empty.
    pub skip_tables: Vec<String>,
    /// The number of workers; 0 for one per core.
    pub threads: usize,
    /// How long a replaced version stays, for readers that do not pin it.
    pub grace: Duration,
    /// What becomes of a file in an inbox that is loaded whole,
    pub after_load: AfterLoad,
    /// once it has been unchanged for this long.
    pub after_load_delay: Duration,
}

/// What becomes of a loaded file.
#[derive(Clone, Debug, PartialEq)]
pub enum AfterLoad {
    /// It stays.
    Keep,
    /// It is deleted.
    Delete,
    /// It moves to the same place in this folder as it had in its inbox.
    Move(PathBuf),
}

impl Default for Settings {
    fn default() -> Self {
        let redact = Redaction::DEFAULT_KEYS.map(str::to_owned).into();
        Self {
            extractors: Arc::default(),
            limits: Limits::default(),
            redact,
            skip_tables: Vec::new(),
            threads: 0,
            grace: Duration::from_secs(60),
            after_load: AfterLoad::Keep,
            after_load_delay: Duration::from_secs(600),
        }
    }
}

impl Settings {
    pub(crate) fn workers(&self) -> usize {
        if self.threads > 0 { self.threads } else { std::thread::available_parallelism().map_or(1, usize::from) }
    }
}
