//! Writes a result as it arrives, in one of seven formats.

mod binary;
mod cells;
mod csv;
mod grid;
mod json;
mod json_floats;
mod markdown;
mod portable;
mod sink;
mod style;
mod table;
mod view_files;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use serde_json::Value;

use crate::{Error, Result, Rows, Session, Statement};
pub use cells::for_each_row;
pub use csv::csv_quoted;
pub use grid::Grid;
use sink::Sink;
pub use style::{Destination, Style};
pub use view_files::write_views;

/// How a result is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// Aligned columns, for reading.
    Table,
    /// Comma-separated values. Lists are JSON arrays.
    Csv,
    /// One array of objects.
    Json,
    /// One object to a line.
    Ndjson,
    /// A Markdown table.
    Markdown,
    /// An Arrow IPC file, also known as Feather.
    Arrow,
    /// A Parquet file.
    Parquet,
}

impl Format {
    /// Each format's name, and the extensions of its files.
    pub const NAMES: [(Self, &'static str, &'static [&'static str]); 7] = [
        (Self::Table, "table", &["txt"]),
        (Self::Csv, "csv", &["csv"]),
        (Self::Json, "json", &["json"]),
        (Self::Ndjson, "ndjson", &["ndjson", "jsonl"]),
        (Self::Markdown, "markdown", &["md", "markdown"]),
        (Self::Arrow, "arrow", &["arrow", "feather", "ipc"]),
        (Self::Parquet, "parquet", &["parquet", "pq"]),
    ];

    /// The format of this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, own, _)| *own == name).map(|&(format, ..)| format)
    }

    /// The format that a file's extension stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?.to_str()?.to_ascii_lowercase();
        Self::NAMES.iter().find(|(.., extensions)| extensions.contains(&extension.as_str())).map(|&(format, ..)| format)
    }

    /// Whether it is not text.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Arrow | Self::Parquet)
    }
}

/// Writes results.
#[derive(Clone, Copy, Debug)]
pub struct Printer {
    format: Format,
    style: Style,
}

impl Printer {
    /// A printer for this format.
    pub fn new(format: Format, style: Style) -> Self {
        Self { format, style }
    }

    /// Writes all of a result, and returns its number of rows, or `None` if it has no columns.
    pub async fn print(&self, mut rows: Rows, out: &mut (dyn Write + Send)) -> Result<Option<usize>> {
        let schema = with_unique_names(&rows.schema());
        // Fetch the first batch before writing the header, so that an early failure prints nothing.
        let mut next = rows.next().await?;
        if schema.fields().is_empty() {
            return Ok(None);
        }
        let mut sink: Box<dyn Sink + Send> = match self.format {
            Format::Table => Box::new(table::TableSink::new(out, &schema, self.style.width)),
            Format::Csv => Box::new(csv::CsvSink::new(out, &schema, self.style)?),
            Format::Json => Box::new(json::JsonSink::new(out, true)),
            Format::Ndjson => Box::new(json::JsonSink::new(out, false)),
            Format::Markdown => Box::new(markdown::MarkdownSink::new(out, &schema)?),
            Format::Arrow => Box::new(binary::BinarySink::arrow(out, &schema)?),
            Format::Parquet => Box::new(binary::BinarySink::parquet(out, &schema)?),
        };
        let mut count = 0;
        while let Some(batch) = next {
            count += batch.num_rows();
            sink.write(&RecordBatch::try_new(Arc::clone(&schema), batch.columns().to_vec())?)?;
            next = rows.next().await?;
        }
        sink.finish()?;
        Ok(Some(count))
    }
}

/// Renames a repeated column name to `NAME_2`. In a JSON object, one would otherwise hide the other.
fn with_unique_names(schema: &Schema) -> SchemaRef {
    let mut taken: HashSet<String> = schema.fields().iter().map(|field| field.name().clone()).collect();
    let mut seen = HashSet::new();
    let mut fields = Vec::new();
    for field in schema.fields() {
        let mut name = field.name().clone();
        if seen.contains(field.name()) {
            let mut numbered = (2..).map(|count| format!("{}_{count}", field.name()));
            name = numbered.find(|name| !taken.contains(name)).expect("only finitely many names are taken");
            taken.insert(name.clone());
        }
        seen.insert(field.name());
        fields.push(field.as_ref().clone().with_name(name));
    }
    Arc::new(Schema::new(fields))
}

impl Session {
    /// The rows of one query, as JSON objects. For results that are known to be small.
    pub async fn json_rows(&self, query: &str) -> Result<Vec<Value>> {
        let mut json = Vec::new();
        for statement in Statement::parse_all(query)? {
            Printer::new(Format::Json, Style::default()).print(self.run(statement).await?, &mut json).await?;
        }
        serde_json::from_slice(&json).map_err(|error| Error::Output(error.into()))
    }
}
