//! The settings for loading.

use std::sync::Arc;
use std::time::Duration;

use pagelake_extractor::{Extractors, Redaction};
use pagelake_parse::Limits;

/// The settings for loading, and for the commands that maintain a lake.
#[derive(Clone)]
pub struct IngestSettings {
    /// The program's extractors. Those of users' own tables come from the lake.
    pub extractors: Arc<Extractors>,
    /// Bounds on one input.
    pub limits: Limits,
    /// The meta keys whose values are stored as NULL.
    pub redact: Vec<String>,
    /// The tables to leave empty.
    pub skip_tables: Vec<String>,
    /// The number of workers; 0 for one per core.
    pub threads: usize,
    /// How long a replaced version stays on disk, for readers that do not pin it.
    pub grace: Duration,
    /// Roughly how much memory `repair` and a backfill may use. In a lake that needs more, they make several passes.
    pub memory_bytes: usize,
}

impl Default for IngestSettings {
    fn default() -> Self {
        let redact = Redaction::DEFAULT_KEYS.map(str::to_owned).into();
        Self {
            extractors: Arc::default(),
            limits: Limits::default(),
            redact,
            skip_tables: Vec::new(),
            threads: 0,
            grace: Duration::from_secs(60),
            memory_bytes: 4 << 30,
        }
    }
}

impl IngestSettings {
    pub(crate) fn workers(&self) -> usize {
        if self.threads > 0 { self.threads } else { pagelake_store::cores() }
    }
}
