//! Keeps a local statement from writing inside a lake.

use std::path::Path;

use datafusion::datasource::listing::{ListingTable, ListingTableUrl};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{LogicalPlan, Statement};

use crate::{Error, Result};

pub(super) fn refuse_writes(plan: &LogicalPlan) -> Result<()> {
    match plan {
        LogicalPlan::Copy(copy) => ListingTableUrl::parse(&copy.output_url).iter().try_for_each(refuse_url)?,
        LogicalPlan::Dml(change) => {
            let target = source_as_provider(&change.target).ok();
            let files = target.as_deref().and_then(|target| target.downcast_ref::<ListingTable>());
            files.iter().flat_map(|files| files.table_paths()).try_for_each(refuse_url)?;
        }
        LogicalPlan::Statement(Statement::SetVariable(set)) if set.variable.ends_with("temp_directory") => {
            refuse_path(Path::new(&set.value))?
        }
        _ => {}
    }
    plan.inputs().into_iter().try_for_each(refuse_writes)
}

fn refuse_url(url: &ListingTableUrl) -> Result<()> {
    match url.get_url().to_file_path() {
        Ok(path) if url.scheme() == "file" => refuse_path(&path),
        // The only bucket that a session knows is the one that its lake is in.
        _ => Err(refusal(url)),
    }
}

fn refuse_path(path: &Path) -> Result<()> {
    if pagelake_store::lake_around(path).is_some() {
        return Err(refusal(path.display()));
    }
    // A partitioned write goes into `column=value` subfolders, and an existing one may be a symlink into a lake.
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes().contains(&b'='))
        .try_for_each(|entry| refuse_path(&entry.path()))
}

fn refusal(location: impl std::fmt::Display) -> Error {
    Error::sql(
        "25006",
        format!("{location} is inside a lake, and SQL never changes one"),
        "write to a folder elsewhere",
    )
}
