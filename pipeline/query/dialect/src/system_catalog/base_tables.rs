//! The session's tables, columns and settings, as rows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType::{self, Boolean, Int16, Int32, Utf8View};
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::arrow::json::ReaderBuilder;
use datafusion::catalog::TableProvider;
use datafusion::common::Result;
use datafusion::datasource::{MemTable, TableType};
use pagelake_functions::list_of;
use serde_json::{Value, json};

use super::user_catalog::UserCatalog;
use crate::pg_types::{FIRST_USER_OID, postgres_type, sql_name};

/// A relation's OID is a hash of its name, so it is the same in every connection.
pub(super) fn oid_of(name: &str) -> i32 {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    // Clients hard-code the id of `pg_class`.
    if name == "pg_class" { 1259 } else { (FIRST_USER_OID + (hasher.finish() % (1 << 30)) as u32).cast_signed() }
}

pub(super) fn key_name(table: &str) -> String {
    format!("{table}_pkey")
}

fn table_of(columns: &[(&str, DataType)], rows: &[Value]) -> Result<Arc<dyn TableProvider>> {
    let schema = Arc::new(Schema::new(
        columns.iter().map(|(name, data_type)| Field::new(*name, data_type.clone(), true)).collect::<Vec<_>>(),
    ));
    let mut decoder = ReaderBuilder::new(Arc::clone(&schema)).build_decoder()?;
    decoder.serialize(rows)?;
    Ok(Arc::new(MemTable::try_new(schema, vec![decoder.flush()?.into_iter().collect()])?))
}

pub(super) async fn relations(catalog: &dyn UserCatalog) -> Result<Arc<dyn TableProvider>> {
    let mut rows = Vec::new();
    for name in catalog.table_names() {
        let (key, mut numbers) = (catalog.primary_key(&name), None);
        if let Some(key) = &key {
            let schema = catalog.table(&name).await?.map(|table| table.schema());
            let number = |column: &String| Some(schema.as_ref()?.index_of(column).ok()? + 1);
            numbers = Some(key.iter().map(number).collect::<Vec<_>>());
        }
        rows.push(json!({
            "oid": oid_of(&name),
            "name": name,
            "is_view": catalog.table_type(&name).await? == Some(TableType::View),
            "description": catalog.description(&name, None),
            "definition": catalog.view_definition(&name),
            "key_oid": key.as_ref().map(|_| oid_of(&key_name(&name))),
            "key_name": key.as_ref().map(|_| key_name(&name)),
            "key_numbers": numbers,
            "key_columns": key,
        }));
    }
    let columns = [
        ("oid", Int32),
        ("name", Utf8View),
        ("is_view", Boolean),
        ("description", Utf8View),
        ("definition", Utf8View),
        ("key_oid", Int32),
        ("key_name", Utf8View),
        ("key_numbers", list_of(Int16)),
        ("key_columns", list_of(Utf8View)),
    ];
    table_of(&columns, &rows)
}

pub(super) async fn columns(catalog: &dyn UserCatalog) -> Result<Arc<dyn TableProvider>> {
    let mut rows = Vec::new();
    for name in catalog.table_names() {
        let Some(schema) = catalog.table(&name).await?.map(|table| table.schema()) else { continue };
        for (field, number) in schema.fields().iter().zip(1..) {
            let data_type = postgres_type(field.data_type());
            rows.push(json!({
                "relation_oid": oid_of(&name),
                "relation": name,
                "number": number,
                "name": field.name(),
                "type_oid": data_type.oid(),
                "type_name": data_type.name(),
                "sql_type": sql_name(&data_type),
                "is_required": !field.is_nullable() && catalog.primary_key(&name).is_some(),
                "description": catalog.description(&name, Some(field.name())),
            }));
        }
    }
    let columns = [
        ("relation_oid", Int32),
        ("relation", Utf8View),
        ("number", Int16),
        ("name", Utf8View),
        ("type_oid", Int32),
        ("type_name", Utf8View),
        ("sql_type", Utf8View),
        ("is_required", Boolean),
        ("description", Utf8View),
    ];
    table_of(&columns, &rows)
}

pub(super) fn settings(catalog: &dyn UserCatalog) -> Result<Arc<dyn TableProvider>> {
    let rows: Vec<Value> =
        catalog.copy_variables().all().map(|(name, value)| json!({"name": name, "setting": value})).collect();
    table_of(&["name", "setting", "unit", "category", "short_desc", "vartype"].map(|name| (name, Utf8View)), &rows)
}
