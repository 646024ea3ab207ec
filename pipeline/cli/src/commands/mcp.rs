//! `pagelake mcp`.

use std::time::Duration;

use anyhow::{Context, Result};
use pagelake_mcp::McpSettings;

use super::open::{open_database, open_lake};
use super::supervisor::{child_command, go_first_if_memory_runs_out};
use crate::config::Config;
use crate::exit::Outcome;

/// The environment variable that marks the child process in which the tools run.
const WORKER_VARIABLE: &str = "_PAGELAKE_MCP_WORKER";

pub(super) fn run(config: &Config) -> Result<Outcome> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start a thread")?;
    let served = if std::env::var_os(WORKER_VARIABLE).is_some() {
        go_first_if_memory_runs_out();
        let timeout = Duration::from_secs(config.postgres.timeout_seconds);
        let settings = McpSettings { querying: config.querying(), timeout };
        runtime.block_on(pagelake_mcp::answer_calls(open_database(config, None)?.1, settings))
    } else {
        // Report a missing lake at once, while the user is setting the client up.
        open_lake(config)?.pin()?;
        let mut worker = child_command().context("cannot find this program's file")?;
        worker.env(WORKER_VARIABLE, "1");
        tracing::info!("serving MCP on standard input and output");
        runtime.block_on(pagelake_mcp::serve(worker))
    };
    // Dropping the runtime would wait for a pending read of standard input.
    runtime.shutdown_background();
    served?;
    Ok(Outcome::Done)
}
