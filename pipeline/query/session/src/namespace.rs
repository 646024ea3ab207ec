//! The tables, the built-in views and the user's own, and which of them gets a name that two of them have.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pagelake_schemas::{Table, View, is_reserved_name, names_to_try, reserved_name};

use crate::QuerySettings;

/// The built-in table of fetches, whatever the user has called `fetches`.
pub(crate) const FETCHES: &str = "pagelake_fetches";

/// A view, or what is wrong with its file.
#[derive(Debug, PartialEq)]
pub(crate) struct ViewFile {
    /// `None` for a built-in view.
    pub(crate) path: Option<PathBuf>,
    pub(crate) view: Result<View, String>,
}

/// What the query of a table defined by SQL sees, unlike any other query.
#[derive(Debug)]
pub(crate) struct TableScope {
    /// The table, which is hidden from its own query.
    pub(crate) table: String,
    /// The user's views that the lake has stored with it, in place of the folder's. They hide tables of their names.
    pub(crate) views: Option<BTreeMap<String, String>>,
}

/// Every table and view by the name under which SQL lists it. A built-in one whose name the user has taken is listed
/// under its [`reserved_name`].
#[derive(Debug, PartialEq)]
pub(crate) struct Namespace {
    /// Each [`Table`] has the name of its folder.
    pub(crate) tables: Vec<(String, Arc<Table>)>,
    pub(crate) views: BTreeMap<String, ViewFile>,
}

impl Namespace {
    /// Reads the view files. One that cannot be read fails only the queries that use it.
    pub(crate) fn load(settings: &QuerySettings, tables: &[Arc<Table>]) -> Self {
        Self::read(settings, tables, |_, _| {})
    }

    /// As [`load`](Self::load), for the query of a table.
    pub(crate) fn load_for(scope: &TableScope, settings: &QuerySettings, tables: &[Arc<Table>]) -> Self {
        let is_hidden = |name: &String| {
            *name == scope.table
                || (reserved_name(name).is_none() && scope.views.iter().any(|it| it.contains_key(name)))
        };
        let tables: Vec<_> = tables.iter().filter(|table| !is_hidden(&table.name)).cloned().collect();
        let Some(views) = &scope.views else { return Self::load(settings, &tables) };
        let mut names = Self::load(&QuerySettings { views: None, ..settings.clone() }, &tables);
        for (name, sql) in views {
            if names.vacate(name) {
                let view = View { name: name.clone().into(), sql: sql.clone().into() };
                names.views.insert(name.clone(), ViewFile { path: Some(format!("{name}.sql").into()), view: Ok(view) });
            }
        }
        names
    }

    /// Logs what [`load`](Self::load) ignores. `load` runs for every statement, so it logs nothing itself.
    pub(crate) fn warn_of_ignored(settings: &QuerySettings, tables: &[Arc<Table>]) {
        Self::read(settings, tables, |path, why| tracing::warn!(file = ?path, "{why}"));
    }

    pub(crate) fn table(&self, name: &str) -> Option<&Arc<Table>> {
        self.tables.iter().find(|(listed, _)| listed == name).map(|(_, table)| table)
    }

    fn lists(&self, name: &str) -> bool {
        self.views.contains_key(name) || self.table(name).is_some()
    }

    /// The listed name of what `name` refers to. A built-in table or view also answers to its other name, if that is free.
    pub(crate) fn resolve(&self, name: &str) -> Option<String> {
        names_to_try(name).find(|name| self.lists(name))
    }

    /// Makes a name free for a user's view, if a built-in table or view has it and must yield. Returns whether it is free.
    fn vacate(&mut self, name: &str) -> bool {
        if !self.lists(name) {
            return !is_reserved_name(name);
        }
        // If the reserved name is listed already, then `name` is the user's own.
        let Some(reserved) = reserved_name(name).filter(|reserved| !self.lists(reserved)) else { return false };
        if let Some((listed, _)) = self.tables.iter_mut().find(|(listed, _)| listed == name) {
            *listed = reserved;
        } else if let Some(view) = self.views.remove(name) {
            self.views.insert(reserved, view);
        }
        true
    }

    fn read(settings: &QuerySettings, tables: &[Arc<Table>], ignore: impl Fn(&Path, &str)) -> Self {
        let tables = tables.iter().map(|table| (table.name.clone(), Arc::clone(table))).collect();
        let mut names = Self { tables, views: BTreeMap::new() };
        for view in &settings.definitions.views {
            let reserved = reserved_name(&view.name).filter(|_| names.lists(&view.name));
            let name = reserved.unwrap_or_else(|| view.name.to_string());
            names.views.insert(name, ViewFile { path: None, view: Ok(view.clone()) });
        }
        let entries = match settings.views.as_deref().map(|folder| (folder, std::fs::read_dir(folder))) {
            Some((_, Ok(entries))) => entries,
            Some((folder, Err(error))) if error.kind() != io::ErrorKind::NotFound => {
                ignore(folder, &format!("cannot list the folder of views: {error}"));
                return names;
            }
            _ => return names,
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
            if !names.vacate(&name) {
                ignore(&path, "this view is ignored, since its name is taken; rename the file");
                continue;
            }
            let sql = std::fs::read_to_string(&path).map_err(|error| error.to_string());
            let view = sql.map(|sql| View {
                name: name.clone().into(),
                sql: sql.trim_start_matches('\u{feff}').to_owned().into(),
            });
            names.views.insert(name, ViewFile { path: Some(path), view });
        }
        names
    }
}
