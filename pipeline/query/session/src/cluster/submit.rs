//! Submits a job to the scheduler, again if it loses an executor, and explains its errors.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ballista_core::execution_plans::execute_physical_plan;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::arrow::array::RecordBatch;
use datafusion::common::{DataFusionError, Result, exec_datafusion_err};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::protobuf::PhysicalPlanNode;
use futures::{Stream, TryStreamExt};

use super::target::Cluster;

/// A job that loses executors is given up once it has had this many attempts and this much time. The scheduler often
/// notices a dead executor only by giving it a task, so several dead ones can cost many short attempts.
const ATTEMPTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(30);

/// Ballista never pings an executor whose result it reads, and would wait without end for one that has frozen.
const PING_INTERVAL: Duration = Duration::from_secs(10);
const PING_TIMEOUT: Duration = Duration::from_secs(50);

/// Waits until the job is done, and gives its rows. No row is read before that, so a job can start again.
pub(super) async fn run(
    cluster: &Cluster,
    plan: Arc<dyn ExecutionPlan>,
    context: &TaskContext,
) -> Result<impl Stream<Item = Result<RecordBatch>> + use<>> {
    let config =
        context.session_config().clone().with_ballista_override_create_grpc_client_endpoint(Arc::new(|node| {
            Ok(node
                .http2_keep_alive_interval(PING_INTERVAL)
                .keep_alive_timeout(PING_TIMEOUT)
                .keep_alive_while_idle(true))
        }));
    let (ballista, codec) = (config.ballista_config(), BallistaPhysicalExtensionCodec::default());
    let (start, mut attempts) = (Instant::now(), 0);
    loop {
        let (url, plan, session) = (format!("http://{}", cluster.scheduler), Arc::clone(&plan), context.session_id());
        let job = execute_physical_plan::<PhysicalPlanNode>(url, &ballista, plan, &codec, session, config.clone());
        let error = match job.await {
            Ok(batches) => return Ok(batches.map_err(|error| result_error(&error.message()))),
            Err(error) => error.message().into_owned(),
        };
        attempts += 1;
        if !lost_an_executor(&error) || (attempts >= ATTEMPTS && start.elapsed() >= PATIENCE) {
            return Err(job_error(&error, cluster));
        }
        tracing::warn!("the cluster lost an executor, so its job starts again");
    }
}

fn result_error(text: &str) -> DataFusionError {
    exec_datafusion_err!(
        "the cluster failed: an executor did not send its part of the result, so any rows shown are incomplete: {text}\n\
         hint: run the query again; this machine must reach every executor"
    )
}

/// `ballista-node` cancels the jobs of a lost executor, and fails a stage as soon as a task cannot fetch its input.
fn lost_an_executor(error: &str) -> bool {
    error.ends_with(" failed: Cancelled") || error.contains(" has failed 1 times, most recent failure reason: ")
}

/// Ballista reports a task's error as text, in Rust's debug form.
fn job_error(text: &str, cluster: &Cluster) -> DataFusionError {
    tracing::debug!(error = text, "a job failed");
    if let Some(cause) = query_fault(text) {
        DataFusionError::Execution(cause)
    } else if lost_an_executor(text) {
        exec_datafusion_err!(
            "the cluster failed: it lost an executor in every attempt: {text}\n\
             hint: see the executors' logs; they must have enough memory, and reach each other"
        )
    } else if text.contains("the cluster has no executor") {
        exec_datafusion_err!(
            "the cluster failed: it has no executor\nhint: start `ballista-node executor`, or wait for one to register again"
        )
    } else if !text.starts_with("Job ") && ["hyper::Error", "transport::Error"].iter().any(|sign| text.contains(sign)) {
        let scheduler = &cluster.scheduler;
        exec_datafusion_err!("the cluster failed: its scheduler at {scheduler} stopped answering\nhint: see its log")
    } else if ["No such file", "NotFound"].iter().any(|sign| text.contains(sign)) {
        let folder = cluster.version.folder().display();
        exec_datafusion_err!(
            "the cluster cannot read all of the lake's files\nhint: every executor must see them under the same path: {folder}"
        )
    } else if text.contains("rejected by executor") {
        exec_datafusion_err!(
            "an executor refused the query\nhint: its log says why; every node must be this release's ballista-node"
        )
    } else {
        exec_datafusion_err!("the cluster failed: {text}\nhint: see the scheduler's log, or run it without --cluster")
    }
}

/// The message of an error that the query would also raise without a cluster, such as a failed cast.
fn query_fault(text: &str) -> Option<String> {
    let (_, error) = text.split_once("runtime execution error: ")?;
    if error.contains("ArrowError(DivideByZero") {
        return Some("Divide by zero".to_owned());
    }
    let kinds = ["Execution(", "Plan(", "CastError(", "ParseError(", "ComputeError(", "ArithmeticOverflow("];
    let (kind, _) = error.split_once('"').filter(|(kind, _)| kinds.iter().any(|known| kind.ends_with(known)))?;
    serde_json::Deserializer::from_str(&error[kind.len()..]).into_iter().next()?.ok()
}
