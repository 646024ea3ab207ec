//! Where jobs are sent.

use std::sync::Arc;

use pagelake_store::Version;

/// A scheduler, and the version that its executors read.
#[derive(Debug)]
pub(super) struct Cluster {
    /// As `HOST:PORT`.
    pub(super) scheduler: String,
    pub(super) version: Arc<Version>,
}
