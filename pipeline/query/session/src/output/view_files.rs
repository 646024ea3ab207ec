//! The rows of every view as Parquet files, for an export.

use std::fmt::Display;
use std::fs::File;
use std::path::{Path, PathBuf};

use pagelake_store::EXTRA_PREFIX;

use super::binary::BinarySink;
use super::sink::Sink;
use crate::near_duplicates::NOT_STORED;
use crate::{Error, Result, Session, Statement};

/// An export holds each file in memory while it sends it.
const ROWS_PER_FILE: usize = 2_000_000;
const BYTES_PER_FILE: u64 = 128 << 20;

/// Writes the files into `scratch`. Returns the name that each is to have in the export, and its path.
/// A view without rows gets one file too. A built-in view whose input the lake has not kept is left out, with a warning.
pub async fn write_views(session: &Session, scratch: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut files = Vec::new();
    let version = session.pin()?;
    for (view, file) in &session.catalog.names().views {
        // A user's view can have the name of a table's folder, whose readers must not get the view's rows too.
        let folder = if version.files(view).is_empty() { view.clone() } else { format!("{view}.view") };
        match write_view(session, view, &folder, scratch, &mut files).await {
            Err(error) if error.code() == NOT_STORED && file.path.is_none() => {
                tracing::warn!("the export leaves out a view: {error}");
            }
            written => written.map_err(|error| naming(view, error))?,
        }
    }
    Ok(files)
}

async fn write_view(
    session: &Session,
    view: &str,
    folder: &str,
    scratch: &Path,
    files: &mut Vec<(String, PathBuf)>,
) -> Result<()> {
    let select = Statement::parse_all(&format!("SELECT * FROM \"{}\"", view.replace('"', "\"\"")))?.remove(0);
    let mut rows = session.run(select).await?;
    let mut next = rows.next().await?;
    for part in 0.. {
        let path = scratch.join(files.len().to_string());
        let mut file = File::create(&path)?;
        let (mut sink, mut count) = (BinarySink::parquet(&mut file, &super::with_unique_names(&rows.schema()))?, 0);
        while count < ROWS_PER_FILE
            && path.metadata()?.len() < BYTES_PER_FILE
            && let Some(batch) = next.take()
        {
            count += batch.num_rows();
            sink.write(&batch)?;
            next = rows.next().await?;
        }
        sink.finish()?;
        files.push((format!("{folder}/{EXTRA_PREFIX}{part:06}.parquet"), path));
        if next.is_none() {
            break;
        }
    }
    Ok(())
}

fn naming(view: &str, error: Error) -> Error {
    let named = |cause: &dyn Display| format!("cannot export the view {view}: {cause}");
    match error {
        Error::Sql { code, message, hint, excerpt } => Error::Sql { code, message: named(&message), hint, excerpt },
        Error::Output(cause) => Error::sql(
            "58030",
            named(&cause),
            "check the view's column types and the free space in TMPDIR, or leave out --views",
        ),
        other => other,
    }
}
