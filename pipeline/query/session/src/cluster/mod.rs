//! Running queries on an Apache DataFusion Ballista cluster.
//!
//! The client plans a query exactly as it does without a cluster, so names, types and refusals are the same. It then
//! sends the largest parts of the physical plan that Ballista can run correctly, and runs what is left itself.
//!
//! | module | role |
//! |---|---|
//! | `table` | scans a table by the paths that executors see, and verifies its files |
//! | `planner` | computes scalar subqueries, converts join keys, and makes the physical plan |
//! | `split` | chooses the parts to send |
//! | `guards` | changes the operators that Ballista would split into tasks wrongly |
//! | `stages` | adds the sorts and repartitions that stages need once they are apart |
//! | `round_trip` | checks that serialization does not change a part |
//! | `job` | the operator that stands for one part |
//! | `submit` | runs that part on the cluster |

mod guards;
mod job;
mod planner;
mod round_trip;
mod split;
mod stages;
mod submit;
mod table;
mod target;

use std::sync::Arc;
use std::time::Duration;

use ballista_core::extension::SessionConfigExt;
use ballista_core::optimizer::with_ballista_optimizer_rules;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::prelude::SessionConfig;
use pagelake_store::Version;
use url::Url;

use crate::context::session_config;
use crate::{Database, Error, Result};
pub(crate) use table::providers;
use target::Cluster;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A state whose plans run on the cluster at `df://HOST:PORT`.
pub(crate) async fn connect(database: &Database, scheduler: &str, version: Arc<Version>) -> Result<SessionState> {
    let cluster = Arc::new(Cluster { scheduler: reachable_address(scheduler).await?, version });
    let mut config = session_config(SessionConfig::new_with_ballista());
    // Ballista changes these two, and with them a query's types and errors.
    config.options_mut().sql_parser.map_string_types_to_utf8view = true;
    config.options_mut().optimizer.enable_physical_uncorrelated_scalar_subquery = true;
    // It only changes the order in which files are read, and is not serialized.
    config.options_mut().optimizer.enable_sort_pushdown = false;
    let state = database.state(config);
    let (rules, runtime) = (with_ballista_optimizer_rules(state.optimizers()), Arc::clone(state.runtime_env()));
    let builder = SessionStateBuilder::new_from_existing(state)
        .with_optimizer_rules(rules)
        .with_query_planner(Arc::new(planner::ClusterPlanner))
        .with_physical_optimizer_rule(Arc::new(split::SendToCluster { cluster, runtime }));
    Ok(builder.build())
}

/// Fails early, because Ballista's error for an unreachable scheduler is slow and omits the address.
async fn reachable_address(scheduler: &str) -> Result<String> {
    let url = Url::parse(scheduler).ok().filter(|url| url.scheme() == "df");
    let address = url.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port()?)));
    let address = address.ok_or_else(|| {
        Error::sql("08001", format!("{scheduler} is not a scheduler's address"), "write df://HOST:PORT")
    })?;
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, tokio::net::TcpStream::connect(&address)).await;
    connected.map_err(std::io::Error::from).flatten().map(|_| address).map_err(|error| {
        let message = format!("cannot reach the scheduler at {scheduler}: {error}");
        Error::sql("08001", message, "start it, or check the host and the port")
    })
}
