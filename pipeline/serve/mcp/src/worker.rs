//! The child process that runs the tools.

use std::collections::HashMap;
use std::io::{self, Write};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use pagelake_session::{Database, QuerySettings, has_stuck_statement};
use rmcp::model::JsonObject;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::task::JoinHandle;

use crate::error::{Result, ToolError};
use crate::messages::{CallId, Request, Response};
use crate::tools::{self, CallContext};

/// How often the worker looks for a cancelled statement that does not stop.
const WATCHDOG_INTERVAL: Duration = Duration::from_millis(100);

/// The settings of the tools.
#[derive(Clone, Debug)]
pub struct McpSettings {
    /// The settings that the database was opened with.
    pub querying: QuerySettings,
    /// A statement that takes longer is cancelled.
    pub timeout: Duration,
}

/// Answers the calls that [`serve`](crate::serve) writes to standard input, side by side, until that closes.
///
/// It fails if a cancelled statement does not stop. The process must then exit, which is the only way to stop it.
pub async fn answer_calls(database: Database, settings: McpSettings) -> io::Result<()> {
    let shared = Arc::new((database, settings));
    let mut requests = BufReader::new(tokio::io::stdin()).lines();
    let mut watchdog = tokio::time::interval(WATCHDOG_INTERVAL);
    let mut running: HashMap<CallId, JoinHandle<()>> = HashMap::new();
    loop {
        let line = tokio::select! {
            line = requests.next_line() => line?,
            _ = watchdog.tick() => {
                if has_stuck_statement() {
                    return Err(io::Error::other("a statement was cancelled and has not stopped"));
                }
                continue;
            }
        };
        let Some(line) = line else { return Ok(()) };
        running.retain(|_, call| !call.is_finished());
        match serde_json::from_str(&line)? {
            Request::Call { id, tool, arguments } => {
                let shared = Arc::clone(&shared);
                let call = async move {
                    let result = AssertUnwindSafe(run(&shared.0, &shared.1, &tool, arguments)).catch_unwind().await;
                    let result = result.unwrap_or_else(|_| Err(ToolError::new("internal error", "report it as a bug")));
                    // It fails only if the server is gone, and then standard input closes too.
                    let _ = respond(&Response { id, result });
                };
                running.insert(id, tokio::spawn(call));
            }
            Request::Cancel(id) => running.remove(&id).iter().for_each(JoinHandle::abort),
        }
    }
}

async fn run(database: &Database, settings: &McpSettings, tool: &str, arguments: JsonObject) -> Result<String> {
    let version = database.pin()?;
    let session = database.network_session(settings.timeout).fixed_at(version);
    tools::call(&CallContext { session, querying: &settings.querying }, tool, arguments).await
}

fn respond(response: &Response) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{}", serde_json::to_string(response)?)
}
