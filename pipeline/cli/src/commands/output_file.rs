//! The file that `--output` names.

use std::fs::{File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use pagelake_store::lake_around;

use crate::exit::usage;
use crate::words;

/// Writes a file whole or not at all, so that a failed query leaves an earlier result in place.
pub(super) fn write_file<T>(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>) -> Result<T> {
    let cannot_write = || format!("cannot write {}", words::path(path));
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return write(&mut File::create(path).with_context(cannot_write)?);
    }
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(cannot_write)?;
    let folder = target.parent().unwrap_or(&target).canonicalize().with_context(cannot_write)?;
    // The lake's top folder is allowed, except for the manifest: no reader takes a file there for part of a table.
    if lake_around(&target).is_some_and(|lake| lake != folder || target.ends_with("manifest.json")) {
        return Err(usage(
            format!("{} is inside a lake, where readers would take it for part of a table", words::path(path)),
            "write it elsewhere",
        ));
    }
    let mut draft = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .with_context(cannot_write)?;
    let written = write(&mut draft)?;
    draft.persist(target).map_err(|error| error.error).with_context(cannot_write)?;
    Ok(written)
}
