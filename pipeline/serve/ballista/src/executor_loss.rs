//! Fails a job that loses an executor, so that the client submits it again from its start.
//!
//! Ballista 55 would rerun only the stages that read the lost files, and gets that wrong in two ways. The next stage
//! keeps the output of a stage's first attempt, and so reads those rows twice. And the cores of the first attempt's
//! tasks never become free again, so that this job and all later ones may wait for ever.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::error::Result;
use ballista_core::serde::protobuf::task_status::Status;
use ballista_core::serde::protobuf::{ExecutorHeartbeat, RunningTask, SuccessfulTask, executor_status};
use ballista_core::serde::scheduler::{ExecutorData, ExecutorMetadata};
use ballista_scheduler::cluster::{
    BallistaCluster, BoundTask, ClusterState, ClusterStateEventStream, ExecutorSlot, memory::InMemoryClusterState,
};
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process;
use ballista_scheduler::scheduler_server::SchedulerServer;
use ballista_scheduler::state::execution_graph::ExecutionGraphBox;
use ballista_scheduler::state::task_manager::JobInfoCache;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};

type Scheduler = SchedulerServer<LogicalPlanNode, PhysicalPlanNode>;

/// Ballista's register of executors, which also cancels the jobs of each one that it removes.
#[derive(Default)]
pub(crate) struct Executors {
    register: InMemoryClusterState,
    scheduler: OnceLock<Scheduler>,
}

impl Executors {
    /// A scheduler for these executors, which never runs a stage twice.
    pub(crate) async fn scheduler(self: Arc<Self>, config: SchedulerConfig) -> Result<Scheduler> {
        // A task that cannot fetch its input is the other sign of a loss.
        let config = SchedulerConfig { stage_max_failures: 1, ..config };
        config.validate()?;
        let jobs = BallistaCluster::new_from_config(&config).await?.job_state();
        let cluster = BallistaCluster::new(Arc::clone(&self) as _, jobs);
        let scheduler = scheduler_process::create_scheduler(cluster, Arc::new(config)).await?;
        let scheduler = self.scheduler.get_or_init(|| scheduler).clone();
        tokio::spawn(self.cancel_stranded_jobs(scheduler.clone()));
        Ok(scheduler)
    }

    /// Whether an executor takes new tasks.
    pub(crate) fn any_active(&self) -> bool {
        self.register.executor_heartbeats().into_values().any(|heartbeat| {
            !matches!(heartbeat.status.and_then(|it| it.status), Some(executor_status::Status::Terminating(_)))
        })
    }

    /// Ballista lets a job wait without end if it started just as the last executor left.
    async fn cancel_stranded_jobs(self: Arc<Self>, scheduler: Scheduler) -> Result<()> {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            if !self.any_active() {
                for id in scheduler.state.task_manager.get_running_job_cache().keys() {
                    scheduler.cancel_job(id.clone()).await?;
                }
            }
        }
    }
}

/// Whether one of the job's tasks runs on the executor, or has left its output there.
fn depends_on(job: &ExecutionGraphBox, executor: &str) -> bool {
    let mut tasks = job.stages().values().filter_map(|stage| stage.task_infos()).flatten();
    tasks.any(|task| match &task.task_status {
        Status::Running(RunningTask { executor_id }) | Status::Successful(SuccessfulTask { executor_id, .. }) => {
            executor_id == executor
        }
        Status::Failed(_) => false,
    })
}

#[async_trait]
impl ClusterState for Executors {
    /// The scheduler handles its events in order, and posts the one that reruns stages only when this has returned.
    async fn remove_executor(&self, executor: &str) -> Result<()> {
        self.register.remove_executor(executor).await?;
        let Some(scheduler) = self.scheduler.get() else { return Ok(()) };
        for (id, job) in scheduler.state.task_manager.get_running_job_cache().iter() {
            if depends_on(&*job.execution_graph.read().await, executor) {
                scheduler.cancel_job(id.clone()).await?;
            }
        }
        Ok(())
    }

    async fn bind_schedulable_tasks(
        &self,
        distribution: TaskDistributionPolicy,
        jobs: Arc<HashMap<JobId, JobInfoCache>>,
        executors: Option<HashSet<String>>,
    ) -> Result<Vec<BoundTask>> {
        self.register.bind_schedulable_tasks(distribution, jobs, executors).await
    }

    async fn unbind_tasks(&self, slots: Vec<ExecutorSlot>) -> Result<()> {
        self.register.unbind_tasks(slots).await
    }

    async fn register_executor(&self, metadata: ExecutorMetadata, data: ExecutorData) -> Result<()> {
        self.register.register_executor(metadata, data).await
    }

    async fn save_executor_metadata(&self, metadata: ExecutorMetadata) -> Result<()> {
        self.register.save_executor_metadata(metadata).await
    }

    async fn get_executor_metadata(&self, executor: &str) -> Result<ExecutorMetadata> {
        self.register.get_executor_metadata(executor).await
    }

    async fn registered_executor_metadata(&self) -> Vec<ExecutorMetadata> {
        self.register.registered_executor_metadata().await
    }

    async fn save_executor_heartbeat(&self, heartbeat: ExecutorHeartbeat) -> Result<()> {
        self.register.save_executor_heartbeat(heartbeat).await
    }

    fn executor_heartbeats(&self) -> HashMap<String, ExecutorHeartbeat> {
        self.register.executor_heartbeats()
    }

    fn get_executor_heartbeat(&self, executor: &str) -> Option<ExecutorHeartbeat> {
        self.register.get_executor_heartbeat(executor)
    }

    async fn cluster_state_events(&self) -> Result<ClusterStateEventStream> {
        self.register.cluster_state_events().await
    }
}
