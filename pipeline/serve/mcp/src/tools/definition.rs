//! What the definitions of all tools have in common.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::Value;

/// A tool that only reads the lake. `properties` has a JSON Schema for each argument.
pub(super) fn read_only_tool(name: &'static str, description: String, properties: Value, required: &[&str]) -> Tool {
    let schema = [
        ("type", "object".into()),
        ("properties", properties),
        ("required", required.into()),
        ("additionalProperties", false.into()),
    ];
    let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    let annotations = ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
    Tool::new(name, description, schema).with_annotations(annotations)
}
