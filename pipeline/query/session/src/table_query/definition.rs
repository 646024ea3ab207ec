//! The table group that a planned query defines, and the queries that cannot define one.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema};
use pagelake_schemas::{
    Column, ColumnType, Definitions, Origin, SEGMENT_KEYS, SqlDefinition, Table, TableGroup, View, type_name,
};
use pagelake_store::Version;

use super::per_page::Key;
use crate::namespace::ViewFile;
use crate::{Error, Result, Session};

/// What [`SqlDefinition::built_in_views`] is under this program.
pub fn built_in_views(definitions: &Definitions) -> String {
    let mut hasher = blake3::Hasher::new();
    for view in &definitions.views {
        hasher.update(view.name.as_bytes()).update(view.sql.as_bytes());
    }
    hasher.finalize().to_hex()[..16].to_owned()
}

/// The definition of the one query that a session has planned.
pub(super) fn of(session: &Session, version: &Version, query: String) -> Result<SqlDefinition> {
    let (names, built_in_views) = (session.catalog.names(), built_in_views(&session.database.settings.definitions));
    let reads = session.tables_read().into_iter().collect();
    let mut definition = SqlDefinition { query, built_in_views, reads, ..SqlDefinition::default() };
    // Its rows would pass for an answer about the lake.
    if let Some(table) = definition.reads.iter().find(|table| version.freshness(table).as_of.is_none()) {
        return Err(Error::sql("55000", format!("it reads {table}, which has been emptied"), "mend that table"));
    }
    for name in session.catalog.used_names() {
        match (names.table(&name), names.views.get(&name)) {
            (_, Some(ViewFile { path: Some(_), view: Ok(view) })) => {
                definition.views.insert(name, view.sql.to_string());
            }
            (None, None) if name.starts_with("pg_") => {
                let message = "a table cannot read the system catalog, since nothing tells when that changes";
                return Err(Error::sql("0A000", message, "make it a view"));
            }
            _ => {}
        }
    }
    Ok(definition)
}

/// Words an error of planning for the author of the table `name`.
pub(super) fn explain(error: Error, session: &Session, name: &str) -> Error {
    let reads_itself = session.catalog.used_names().contains(name) && session.catalog.names().resolve(name).is_none();
    match error.code() {
        "42P01" if reads_itself => Error::sql(
            "42P17",
            format!("{name} would depend on itself, which is a cycle"),
            "read the tables that it is to be made from",
        ),
        "25006" => Error::sql("25006", "a table's query must not write", "leave out INTO"),
        _ => error,
    }
}

/// `schema` is that of the plan: the result's columns, and then the key if that is [`Key::Appended`].
pub(super) fn table_group(name: &str, origin: Origin, schema: &Schema, key: Option<Key>) -> Result<TableGroup> {
    let text = if let Origin::Sql(definition) = &origin { definition.query.clone() } else { String::new() };
    let comment = View { name: name.to_owned().into(), sql: text.into() };
    let fields = &schema.fields()[..schema.fields().len() - usize::from(key == Some(Key::Appended))];
    if fields.is_empty() {
        return Err(Error::sql("42P16", "a table needs a column", "select at least one"));
    }
    let (mut columns, mut taken) = (Vec::new(), HashSet::new());
    for field in fields {
        let name = field.name().clone();
        // DuckDB and Spark ignore the case of names.
        if !taken.insert(name.to_lowercase()) || name.is_empty() {
            let fault = if name.is_empty() {
                "a column has no name".to_owned()
            } else {
                format!("two columns are called {name}")
            };
            return Err(Error::sql("42701", fault, "give each column its own name, with AS"));
        }
        let description = comment.column_description(&name).unwrap_or_default().to_owned();
        columns.push(Column { name, column_type: stored_type(field)?, nullable: true, description });
    }
    let result = Table { name: name.to_owned(), description: comment.description(), key: Vec::new(), columns };
    let (key_column, keys) = match key {
        None => (String::new(), None),
        Some(Key::InResult(at)) => (result.columns[at].name.clone(), None),
        Some(Key::Appended) => {
            let keys = table_of_keys(&result);
            (keys.columns[0].name.clone(), Some(keys))
        }
    };
    Ok(TableGroup {
        name: format!("table:{name}"),
        origin,
        first_has_every_key: key.is_some(),
        key_column,
        segment_keys: SEGMENT_KEYS,
        tables: keys.into_iter().chain([result]).map(Arc::new).collect(),
    })
}

/// Its column has a name that the result lacks, since a column of the group's key name is taken for the key.
fn table_of_keys(result: &Table) -> Table {
    let mut name = "page".to_owned();
    while result.column(&name).is_some() {
        name.push('_');
    }
    let column = Column { name, column_type: ColumnType::Text, nullable: true, description: "The page.".to_owned() };
    let description = format!("For each row of `{}`, in the same order, the page that it comes from.", result.name);
    Table { name: format!("_pages_of_{}", result.name), description, key: Vec::new(), columns: vec![column] }
}

fn stored_type(field: &Field) -> Result<ColumnType> {
    ColumnType::storing(field.data_type()).ok_or_else(|| {
        let (kind, hint) = match field.data_type() {
            DataType::Interval(_) | DataType::Duration(_) => {
                ("interval".to_owned(), "store its seconds, with extract(epoch FROM x), or cast it to text")
            }
            DataType::Time32(_) | DataType::Time64(_) => ("time".to_owned(), "store a timestamp, or cast it to text"),
            other => (type_name(other), "select its parts as columns, or cast it to text"),
        };
        let name = field.name();
        Error::sql(
            "42804",
            format!("the column {name} has the type {kind}, which Parquet's readers do not all read alike"),
            hint,
        )
    })
}
