//! The list of tools. Each has a module with its definition, its arguments and its work.

mod address;
mod context;
mod definition;
mod read_page;
mod schema;
mod search;
mod sql;

use rmcp::model::{JsonObject, Tool};
use serde::de::DeserializeOwned;

pub(crate) use self::context::CallContext;
use crate::error::{Result, ToolError};

pub(crate) fn definitions() -> Vec<Tool> {
    vec![search::definition(), read_page::definition(), schema::definition(), sql::definition()]
}

pub(crate) async fn call(context: &CallContext<'_>, tool: &str, arguments: JsonObject) -> Result<String> {
    match tool {
        "search" => search::call(context, parse(arguments)?).await,
        "read_page" => read_page::call(context, parse(arguments)?).await,
        "schema" => schema::call(context, parse(arguments)?).await,
        "sql" => sql::call(context, parse(arguments)?).await,
        _ => Err(ToolError::new(format!("there is no tool {tool}"), "the tools are search, read_page, schema and sql")),
    }
}

/// Models often fill an optional argument with `null` instead of leaving it out.
fn parse<T: DeserializeOwned>(mut arguments: JsonObject) -> Result<T> {
    arguments.retain(|_, value| !value.is_null());
    serde_json::from_value(arguments.into())
        .map_err(|error| ToolError::new(format!("wrong arguments: {error}"), "follow the tool's input schema"))
}
