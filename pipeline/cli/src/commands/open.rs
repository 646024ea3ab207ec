//! Opening the configured lake.

use anyhow::Result;
use pagelake_session::Database;
use pagelake_store::{Lake, SnapshotName, Writer};

use crate::config::Config;
use crate::progress::{index_progress, with_bar};

/// The configured lake, for reading.
pub(super) fn open_lake(config: &Config) -> Result<Lake> {
    Ok(Lake::open(&config.lake)?)
}

pub(super) fn open_database(config: &Config, snapshot: Option<SnapshotName>) -> Result<(Lake, Database)> {
    let lake = open_lake(config)?;
    Ok((lake.clone(), Database::new(lake, snapshot, &config.querying())?.with_index_progress(index_progress())))
}

/// The configured lake, for writing. It is upgraded first if it needs that.
pub(super) fn open_writer(config: &Config) -> Result<Writer> {
    let writer = Writer::open(&config.lake)?;
    with_bar("upgrading", |progress| pagelake_ingest::upgrade(&writer, &config.ingesting(), progress))?;
    Ok(writer)
}
