//! The tables defined by SQL in the output of a merge. An aggregate of the whole is not the union of the parts' own.

use std::sync::Arc;

use pagelake_schemas::{TableGroup, in_dependency_order};
use pagelake_session::{Error, QuerySettings, Result};
use pagelake_store::{RowChange, Transaction};

use crate::Refresher;
use crate::refresher::{block_on, cause_of, name_of};

/// Computes the tables on the rows that `output` has. One whose query fails is empty there, and has its cause.
pub fn add_to_merge(
    output: &mut Transaction<'_>,
    groups: &[Arc<TableGroup>],
    settings: &QuerySettings,
) -> pagelake_store::Result<()> {
    let (writer, settings) = (output.writer(), QuerySettings { views: None, ..settings.clone() });
    for group in in_dependency_order(groups) {
        let version = Arc::new(output.preview()?);
        let compute = || -> Result<_> { block_on(Refresher::new(writer, &settings)?.compute(&version, &group, None)) };
        match compute() {
            Ok(RowChange::Whole(group, rows)) => output.set_rows(&group, version.number(), rows),
            Ok(_) => unreachable!("no pages were asked for"),
            Err(Error::Store(error)) => return Err(error),
            Err(error) => {
                let cause = cause_of(&error);
                tracing::warn!(
                    table = name_of(&group),
                    cause,
                    "a table's query failed, so the output has none of its rows"
                );
                output.empty_table(&group, cause);
            }
        }
    }
    Ok(())
}
