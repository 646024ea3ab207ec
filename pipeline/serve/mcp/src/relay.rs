//! Passes calls to the worker process, and starts a new one when it has ended.

use std::collections::HashMap;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use rmcp::model::JsonObject;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};

use crate::error::{Result, ToolError};
use crate::messages::{CallId, Request, Response};

type Reply = oneshot::Sender<Result<String>>;
/// A request, and for a call, where its result goes.
type Queued = (Request, Option<Reply>);

pub(crate) struct Relay {
    queue: mpsc::UnboundedSender<Queued>,
    next_id: AtomicU64,
}

impl Relay {
    /// `worker` is started at the first call.
    pub(crate) fn new(mut worker: Command) -> Self {
        worker.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let (queue, queued) = mpsc::unbounded_channel();
        tokio::spawn(supervise(worker, queued));
        Self { queue, next_id: AtomicU64::new(0) }
    }

    /// Runs a tool. Dropping the future cancels the call.
    pub(crate) async fn call(&self, tool: String, arguments: JsonObject) -> Result<String> {
        let (id, (reply, result)) = (self.next_id.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        let _ = self.queue.send((Request::Call { id, tool, arguments }, Some(reply)));
        let cancel = scopeguard::guard((), |()| drop(self.queue.send((Request::Cancel(id), None))));
        let result = result.await;
        scopeguard::ScopeGuard::into_inner(cancel);
        result.unwrap_or_else(|_| Err(ToolError::new("the server is stopping", "start it again")))
    }
}

async fn supervise(mut worker: Command, mut queued: mpsc::UnboundedReceiver<Queued>) {
    while let Some(first) = queued.recv().await {
        let (request, Some(reply)) = first else { continue };
        let Request::Call { id, .. } = request else { continue };
        let mut waiting = HashMap::from([(id, reply)]);
        let cause = match run_worker(&mut worker, request, &mut queued, &mut waiting).await {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        tracing::warn!(cause, "the process that runs queries ended; the next call starts another");
        let error = ToolError::new(
            format!("the process that runs queries ended ({cause})"),
            "this query or another ran out of memory or could not be interrupted; call again, or ask for less",
        );
        waiting.into_values().for_each(|reply| drop(reply.send(Err(error.clone()))));
    }
}

/// Starts a worker, and exchanges messages with it until it ends. The calls that it has not answered stay in `waiting`.
async fn run_worker(
    worker: &mut Command,
    first: Request,
    queued: &mut mpsc::UnboundedReceiver<Queued>,
    waiting: &mut HashMap<CallId, Reply>,
) -> io::Result<ExitStatus> {
    let mut child = worker.spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let mut responses = BufReader::new(output).lines();
    let mut unsent = Some(first);
    loop {
        if let Some(request) = unsent.take() {
            // A write fails only if the worker has ended, and then its output ends too.
            let _ = input.write_all(format!("{}\n", serde_json::to_string(&request)?).as_bytes()).await;
        }
        tokio::select! {
            // If the worker has ended, leave the queued calls to the next one.
            biased;
            line = responses.next_line() => {
                let Some(line) = line? else { return child.wait().await };
                let Response { id, result } = serde_json::from_str(&line)?;
                if let Some(reply) = waiting.remove(&id) {
                    let _ = reply.send(result);
                }
            }
            Some((request, reply)) = queued.recv() => {
                match request {
                    Request::Call { id, .. } => waiting.extend(reply.map(|reply| (id, reply))),
                    Request::Cancel(id) => drop(waiting.remove(&id)),
                }
                unsent = Some(request);
            }
        }
    }
}
