//! `pagelake sql --follow`: runs a query after each commit, and prints the rows that its previous result lacked.
//!
//! | module | role |
//! |---|---|
//! | `query` | checks the script, and runs it on one version |
//! | `schedule` | decides when to run it |
//! | `diff` | finds the new rows of a result |
//! | `delivery` | prints them, and records those that the reader has received |
//! | `stdout`, `state_file` | the pipe and the file that `delivery` writes to |
//! | `failures` | logs the runs that fail |

mod delivery;
mod diff;
mod failures;
mod query;
mod schedule;
mod state_file;
mod stdout;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::Result;
use tokio::runtime::Runtime;

use self::delivery::Delivery;
use self::diff::Diff;
use self::failures::Failures;
use self::query::Query;
use self::schedule::{POLL_INTERVAL, Schedule};
use self::state_file::StateFile;
use super::signals::{control_runtime, stop_signal};
use crate::args::Sql;
use crate::config::Config;
use crate::exit::Outcome;

pub(super) fn run(args: &Sql, script: &str, config: &Config) -> Result<Outcome> {
    let mut query = Query::new(script, config)?;
    let runtime = control_runtime()?;
    let (signal, is_stopping) = (stop_signal(&runtime)?, Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&is_stopping);
    runtime.spawn(async move {
        signal.await;
        flag.store(true, Ordering::Relaxed);
    });
    let state = args.state.as_deref().map(|path| StateFile::open(path, query.text(), query.lake_root()));
    let (state, saved_rows) = state.transpose()?.unzip();
    let saved_rows = saved_rows.flatten();
    let skips_first_result = args.skip_existing && saved_rows.is_none();
    let mut delivery = Delivery::new(state, saved_rows.unwrap_or_default(), is_stopping)?;
    let followed = follow(&mut query, Schedule::new(args.every), skips_first_result, &mut delivery, &runtime);
    // Even after an error, the rows that did reach the reader must not be repeated.
    let finished = delivery.finish();
    followed.and(finished).map(|()| Outcome::Done)
}

fn follow(
    query: &mut Query,
    mut schedule: Schedule,
    skips_first_result: bool,
    delivery: &mut Delivery,
    runtime: &Runtime,
) -> Result<()> {
    let (mut is_first, mut failures) = (true, Failures::default());
    while !delivery.has_ended() {
        match run_if_due(query, &mut schedule, delivery, runtime) {
            Ok(None) => {}
            Ok(Some((diff, failing_table))) => {
                match failing_table {
                    Some(cause) => failures.record(&cause),
                    None => failures.record_success(),
                }
                if is_first && skips_first_result { delivery.skip(diff)? } else { delivery.print(diff)? }
            }
            Err(error) if is_first => return Err(error),
            Err(error) => failures.record(&format!("the query failed, and will be retried: {error:#}")),
        }
        is_first = false;
        delivery.wait(POLL_INTERVAL)?;
    }
    Ok(())
}

/// `None` if no run is due, or if a signal or a closed pipe cancelled it. No version is pinned once this returns.
fn run_if_due(
    query: &mut Query,
    schedule: &mut Schedule,
    delivery: &Delivery,
    runtime: &Runtime,
) -> Result<Option<(Diff, Option<String>)>> {
    if schedule.is_pausing() {
        return Ok(None);
    }
    let version = query.pin()?;
    if !schedule.is_due(&version) {
        return Ok(None);
    }
    let (started_at, version_id) = (Instant::now(), schedule::version_id(&version));
    let ended = async {
        while !delivery.has_ended() {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    let diff = runtime.block_on(async {
        tokio::select! { diff = query.run(version, delivery.result()) => diff.map(Some), () = ended => Ok(None) }
    });
    schedule.record_run(version_id, started_at, diff.is_ok());
    diff
}
