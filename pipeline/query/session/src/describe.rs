//! Tables and views with their columns, for `pagelake schema`. It needs no lake.

use datafusion::catalog::SchemaProvider;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use pagelake_schemas::{Table, type_name};
use pagelake_store::Version;
use serde::Serialize;

use crate::catalog::Catalog;
use crate::context::{install_catalog, session_config, session_state};
use crate::namespace::{Namespace, ViewFile};
use crate::scan::LakeTable;
use crate::{Origin, QuerySettings, Result, data_files};

/// A table or a view.
#[derive(Debug, Serialize)]
pub struct Description {
    /// Its name.
    pub name: String,
    /// `table` or `view`.
    pub kind: &'static str,
    /// A table's folder, which differs from its name if a user's view has taken that.
    #[serde(skip)]
    pub folder: Option<String>,
    /// What one row represents. For a broken view, the error.
    pub description: String,
    /// Its columns.
    pub columns: Vec<ColumnDescription>,
}

/// A column of a table or a view.
#[derive(Debug, Serialize)]
pub struct ColumnDescription {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Whether it is part of a table's key.
    pub is_key: bool,
    /// What it means.
    pub description: String,
}

/// Describes the named table or view, or all of them: the built-in ones and any others in `version`. `origin` decides
/// whether a view may read a file.
pub async fn describe(
    settings: &QuerySettings,
    version: Option<&Version>,
    name: Option<&str>,
    origin: Origin,
) -> Result<Vec<Description>> {
    let tables = settings.definitions.tables_with(version.map_or(&[], Version::groups));
    let context = SessionContext::new_with_state(session_state(
        SessionStateBuilder::new().with_config(session_config(SessionConfig::new())),
    ));
    let catalog = install_catalog(&context, Box::new(LakeTable::provider), settings, &tables);
    data_files::install(&context, settings.memory_bytes).start_statement(origin);
    Namespace::warn_of_ignored(settings, &tables);
    let names = catalog.names();
    let wanted = name.map(|name| names.resolve(&name.to_lowercase()).unwrap_or_default());
    let is_wanted = |found: &str| wanted.as_ref().is_none_or(|wanted| wanted == found);
    let tables = names.tables.iter().filter(|(name, _)| is_wanted(name));
    let mut descriptions: Vec<_> = tables.map(|(name, table)| describe_table(name, table)).collect();
    let mut views: Vec<_> = names.views.iter().filter(|(name, _)| is_wanted(name)).collect();
    let built_in = &settings.definitions.views;
    let place = |file: &ViewFile| built_in.iter().position(|view| file.view.as_ref() == Ok(view));
    views.sort_by_key(|(_, file)| place(file).unwrap_or(built_in.len()));
    for (name, file) in views {
        descriptions.push(describe_view(&catalog, name, file).await);
    }
    match name {
        Some(name) if descriptions.is_empty() => Err(pagelake_dialect::no_table(name, &catalog.table_names()).into()),
        _ => Ok(descriptions),
    }
}

fn describe_table(name: &str, table: &Table) -> Description {
    let columns = table.columns.iter().map(|column| ColumnDescription {
        name: column.name.clone(),
        type_name: column.column_type.name(),
        is_key: table.key.contains(&column.name),
        description: column.description.clone(),
    });
    Description {
        name: name.to_owned(),
        kind: "table",
        folder: Some(table.name.clone()),
        description: table.description.clone(),
        columns: columns.collect(),
    }
}

async fn describe_view(catalog: &Catalog, name: &str, file: &ViewFile) -> Description {
    let (description, columns) = match (catalog.view(name, file).await, &file.view) {
        (Ok(planned), Ok(view)) => {
            let schema = planned.schema();
            let columns = schema.fields().iter().map(|field| ColumnDescription {
                name: field.name().clone(),
                type_name: type_name(field.data_type()),
                is_key: false,
                description: view.column_description(field.name()).unwrap_or_default().to_owned(),
            });
            (view.description(), columns.collect())
        }
        (planned, _) => (planned.err().map(|error| error.message().into_owned()).unwrap_or_default(), Vec::new()),
    };
    Description { name: name.to_owned(), kind: "view", folder: None, description, columns }
}
