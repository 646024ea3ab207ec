//! `pagelake snapshot`.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::HumanCount;
use pagelake_schemas::pages;
use pagelake_store::Writer;

use super::open::open_lake;
use crate::args::Snapshot;
use crate::config::Config;
use crate::exit::{Outcome, note};
use crate::words;

pub(super) fn run(args: &Snapshot, config: &Config) -> Result<Outcome> {
    let out = &mut io::stdout().lock();
    match args {
        Snapshot::Create { name } => {
            let writer = Writer::open(&config.lake)?;
            let name = match name {
                Some(name) => name.clone(),
                None => format!("v{}", writer.lake().pin()?.number()).parse().map_err(anyhow::Error::msg)?,
            };
            let version = writer.create_snapshot(&name)?;
            writeln!(out, "snapshot {name} holds version {}, at {}", version.number(), words::path(version.folder()))?;
        }
        Snapshot::List => {
            let lake = open_lake(config)?;
            lake.pin()?;
            let mut rows = Vec::new();
            for name in lake.snapshots()? {
                let version = lake.pin_snapshot(&name)?;
                let committed_at = words::time(version.committed_at());
                rows.push(vec![
                    name.to_string(),
                    version.number().to_string(),
                    committed_at,
                    HumanCount(version.rows(&pages::TABLE.name)).to_string(),
                ]);
            }
            if rows.is_empty() {
                note("there are no snapshots");
            } else {
                words::write_table(out, &["name", "version", "committed", "pages"], &[1, 3], rows)?;
            }
        }
        Snapshot::Drop { name } => {
            Writer::open(&config.lake)?.drop_snapshot(name)?;
            writeln!(out, "dropped snapshot {name}")?;
        }
    }
    Ok(Outcome::Done)
}
