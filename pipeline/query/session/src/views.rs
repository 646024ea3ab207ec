//! The built-in views and the user's own.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pagelake_schemas::{Table, View};

use crate::QuerySettings;

/// A view, or what is wrong with its file.
#[derive(Debug, PartialEq)]
pub(crate) struct ViewFile {
    /// `None` for a built-in view.
    pub(crate) path: Option<PathBuf>,
    pub(crate) view: Result<View, String>,
}

/// Every view by name. One that cannot be read fails only the queries that use it.
pub(crate) fn load(settings: &QuerySettings, tables: &[Arc<Table>]) -> BTreeMap<String, ViewFile> {
    read(settings, tables, |_, _| {})
}

/// Logs what [`load`] ignores. `load` runs for every statement, so it logs nothing itself.
pub(crate) fn warn_of_ignored(settings: &QuerySettings, tables: &[Arc<Table>]) {
    read(settings, tables, |path, why| tracing::warn!(file = ?path, "{why}"));
}

fn read(settings: &QuerySettings, tables: &[Arc<Table>], ignore: impl Fn(&Path, &str)) -> BTreeMap<String, ViewFile> {
    let mut views: BTreeMap<_, _> = settings
        .definitions
        .views
        .iter()
        .map(|view| (view.name.to_string(), ViewFile { path: None, view: Ok(view.clone()) }))
        .collect();
    let entries = match settings.views.as_deref().map(|folder| (folder, std::fs::read_dir(folder))) {
        Some((_, Ok(entries))) => entries,
        Some((folder, Err(error))) if error.kind() != io::ErrorKind::NotFound => {
            ignore(folder, &format!("cannot list the folder of views: {error}"));
            return views;
        }
        _ => return views,
    };
    for path in entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("sql")))
    {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.starts_with('.') {
            continue;
        }
        if views.contains_key(&name) || tables.iter().any(|table| table.name == name) {
            ignore(&path, "this view is ignored, since its name is taken; rename the file");
            continue;
        }
        let sql = std::fs::read_to_string(&path).map_err(|error| error.to_string());
        let view = sql
            .map(|sql| View { name: name.clone().into(), sql: sql.trim_start_matches('\u{feff}').to_owned().into() });
        views.insert(name, ViewFile { path: Some(path), view });
    }
    views
}
