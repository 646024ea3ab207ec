//! The tool `schema`.

use pagelake_session::{Description, Origin, describe};
use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::json;

use super::context::CallContext;
use super::definition::read_only_tool;
use crate::bounds::{MAX_DATA_BYTES, truncated};
use crate::error::Result;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    #[serde(default)]
    table: String,
}

pub(super) fn definition() -> Tool {
    let description = "Lists the tables and views that the sql tool can query, with their numbers of rows and the \
        names of their columns. With `table`, gives the type and the meaning of each of its columns.";
    let properties = json!({"table": {"type": "string", "description": "A table or view, such as latest_pages."}});
    read_only_tool("schema", description.into(), properties, &[])
}

pub(super) async fn call(context: &CallContext<'_>, arguments: Arguments) -> Result<String> {
    let (version, table) = (context.session.pin()?, Some(arguments.table.trim()).filter(|name| !name.is_empty()));
    let mut text = String::new();
    for Description { name, kind, folder, description, columns } in
        describe(context.querying, Some(&version), table, Origin::Network).await?
    {
        let rows = folder.map(|folder| version.rows(&folder));
        text += &format!("{name} ({kind}{})", rows.map(|rows| format!(", {rows} rows")).unwrap_or_default());
        if table.is_some() {
            text += &format!(": {description}\n");
            for column in columns {
                let key = if column.is_key { ", key" } else { "" };
                text += &format!("- {} ({}{key}): {}\n", column.name, column.type_name, column.description);
            }
        } else {
            let first_sentence = description.split_inclusive(". ").next().unwrap_or_default().trim_end();
            let names: Vec<String> = columns.into_iter().map(|column| column.name).collect();
            text += &format!(": {first_sentence}\n  {}\n", names.join(", "));
        }
    }
    let rest = if text.len() > MAX_DATA_BYTES { "\nQuery information_schema.columns for the rest." } else { "" };
    Ok(format!("{}{rest}", truncated(&text, MAX_DATA_BYTES)))
}
