//! The tool `sql`.

use arrow::datatypes::{DataType, Fields};
use pagelake_session::{Statement, for_each_row};
use rmcp::model::Tool;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::context::CallContext;
use super::definition::read_only_tool;
use crate::bounds::{MAX_DATA_BYTES, MAX_RESULT_BYTES, MAX_VALUE_BYTES, truncated};
use crate::error::{Result, ToolError};

const MAX_ROWS: usize = 200;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    query: String,
}

pub(super) fn definition() -> Tool {
    let description = format!(
        "Runs one read-only SQL query on the lake, in PostgreSQL's dialect. Call schema first for the tables. `pages` \
        has every capture, and `latest_pages` the newest of each address; other tables join on page_id. \
        `FROM search('words')` is a table of page_id, url, title, score and snippet. NULL means that a page does not \
        show a value. Gives JSON with `columns`, `rows` and `notes`. A result is truncated at {MAX_ROWS} rows or \
        {MAX_RESULT_BYTES} bytes, and a value at {MAX_VALUE_BYTES} bytes, so aggregate in SQL."
    );
    let properties = json!({"query": {"type": "string", "description": "One statement, such as a SELECT."}});
    read_only_tool("sql", description, properties, &["query"])
}

pub(super) async fn call(context: &CallContext<'_>, arguments: Arguments) -> Result<String> {
    let [statement] = Statement::parse_all(&arguments.query)?.try_into().map_err(|all: Vec<_>| {
        ToolError::new(format!("there are {} statements", all.len()), "give one, such as SELECT count(*) FROM pages")
    })?;
    let is_query = statement.is_query();
    let mut running = context.session.run(statement).await?;
    let fields = running.schema().fields().clone();
    if fields.is_empty() && !is_query {
        return Err(ToolError::new("a setting would not last beyond this call", "run a query instead"));
    }
    let mut result = BoundedResult::new(fields)?;
    // Returning drops `running`, which stops the query.
    while let Some(batch) = running.next().await? {
        for at in 0..batch.num_rows() {
            // Convert one row at a time, because a batch of whole pages is large.
            for_each_row(&batch.slice(at, 1), |cells| {
                result.push(cells);
                Ok(())
            })?;
            if result.has_more_rows {
                return Ok(result.into_json());
            }
        }
    }
    Ok(result.into_json())
}

/// The first rows of a result, as JSON.
struct BoundedResult {
    fields: Fields,
    columns: String,
    rows: Vec<String>,
    bytes: usize,
    max_value_bytes: usize,
    has_more_rows: bool,
    has_cut_values: bool,
}

impl BoundedResult {
    fn new(fields: Fields) -> Result<Self> {
        let columns = fields.iter().map(|field| field.name().as_str()).collect::<Value>().to_string();
        if columns.len() > MAX_DATA_BYTES / 2 {
            return Err(ToolError::new("the columns' names are too long", "select fewer, or name them with AS"));
        }
        // A wide row gets shorter values, so that it still fits.
        let max_value_bytes = MAX_VALUE_BYTES.min(MAX_DATA_BYTES / 2 / fields.len().max(1)).max(40);
        let (bytes, rows) = (columns.len(), Vec::new());
        Ok(Self { fields, columns, rows, bytes, max_value_bytes, has_more_rows: false, has_cut_values: false })
    }

    fn encode(&self, cells: &[Option<String>]) -> String {
        let values = self.fields.iter().zip(cells).map(|(field, cell)| match cell {
            Some(text) => json_value(field.data_type(), text, self.max_value_bytes),
            None => "null".to_owned(),
        });
        format!("[{}]", values.collect::<Vec<_>>().join(","))
    }

    fn push(&mut self, cells: &[Option<String>]) {
        let mut row = self.encode(cells);
        // Escapes can make a value six times as long, and the first row should still fit.
        if self.rows.is_empty() && self.bytes + row.len() + 2 > MAX_DATA_BYTES {
            self.max_value_bytes /= 6;
            row = self.encode(cells);
        }
        self.bytes += row.len() + 2;
        self.has_more_rows = self.rows.len() == MAX_ROWS || self.bytes > MAX_DATA_BYTES;
        if !self.has_more_rows {
            self.has_cut_values |= cells.iter().flatten().any(|text| text.len() > self.max_value_bytes);
            self.rows.push(row);
        }
    }

    fn into_json(self) -> String {
        let mut notes = Vec::new();
        if self.has_more_rows {
            notes.push(format!(
                "Truncated after {} rows; the query has more. Aggregate, select fewer columns, or page with ORDER BY \
                and OFFSET.",
                self.rows.len()
            ));
        }
        if self.has_cut_values {
            notes.push(format!(
                "Values were truncated at {} bytes. Get the rest with substr(), or with read_page.",
                self.max_value_bytes
            ));
        }
        format!("{{\"columns\":{},\"rows\":[\n{}\n],\"notes\":{}}}", self.columns, self.rows.join(",\n"), json!(notes))
    }
}

/// Numbers keep all their digits. What is not valid JSON, such as `NaN` or a truncated list, is a string.
fn json_value(data_type: &DataType, text: &str, max_bytes: usize) -> String {
    let text = truncated(text, max_bytes);
    let is_json = data_type.is_numeric() || data_type.is_nested() || *data_type == DataType::Boolean;
    if is_json && serde_json::from_str::<&RawValue>(&text).is_ok() {
        text.into_owned()
    } else {
        json!(text).to_string()
    }
}
