//! The runtime on which all requests to buckets run.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::Runtime;

/// Connections belong to the runtime that opened them, so it lives as long as the process.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build());

/// The process's runtime for requests. The first call starts it.
pub fn runtime() -> io::Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| io::Error::other(error.to_string()))
}
