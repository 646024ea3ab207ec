//! Runs a query, and holds its first rows as text for rendering.

use std::time::Duration;

use arrow::datatypes::DataType;
use pagelake_session::{Rows, Session, Statement, for_each_row};

use crate::error::{Result, WebError};

/// Longer values are truncated.
const MAX_VALUE_BYTES: usize = 200_000;
/// No more rows are read once the values add up to this.
const MAX_BYTES: usize = 32 << 20;
/// How long a preview's query runs on after the rows that are shown.
const COUNT_FOR: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CellType {
    Text,
    Number,
    Date,
    Time,
    /// A list of strings, as a JSON array.
    List,
}

pub(crate) struct ResultColumn {
    pub(crate) name: String,
    pub(crate) kind: CellType,
}

pub(crate) struct ResultSet {
    pub(crate) columns: Vec<ResultColumn>,
    cells: Vec<Vec<Option<String>>>,
    /// Whether the query has more rows than were read.
    pub(crate) has_more: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct ResultRow<'r> {
    columns: &'r [ResultColumn],
    cells: &'r [Option<String>],
}

pub(crate) fn one_statement(sql: &str) -> Result<Statement> {
    let [statement] = Statement::parse_all(sql)?.try_into().map_err(|all: Vec<_>| {
        WebError::bad_request(format!("there are {} statements", all.len()), "give one, such as SELECT * FROM pages")
    })?;
    Ok(statement)
}

fn kind_of(data_type: &DataType) -> CellType {
    match data_type {
        DataType::Date32 | DataType::Date64 => CellType::Date,
        DataType::Timestamp(..) => CellType::Time,
        DataType::List(inner) if inner.data_type().is_string() => CellType::List,
        _ if data_type.is_numeric() => CellType::Number,
        _ => CellType::Text,
    }
}

fn truncated(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MAX_VALUE_BYTES)];
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}

/// The rows of a query, of which `taken` have been read.
async fn count_to_end(mut running: Rows, mut taken: usize) -> Result<u64> {
    while let Some(batch) = running.next().await? {
        taken += batch.num_rows();
    }
    Ok(taken as u64)
}

impl ResultSet {
    /// Runs a query, and stops it after `limit` rows.
    pub(crate) async fn query(session: &Session, sql: &str, limit: usize) -> Result<Self> {
        let mut running = session.run(one_statement(sql)?).await?;
        Ok(Self::read(&mut running, 0, limit, MAX_BYTES).await?.0)
    }

    /// One page of a query's rows. It is never cut short by size, since the next page starts after `limit` rows.
    pub(crate) async fn page(session: &Session, sql: &str, skip: usize, limit: usize) -> Result<Self> {
        let mut running = session.run(one_statement(sql)?).await?;
        Ok(Self::read(&mut running, skip, limit, usize::MAX).await?.0)
    }

    /// A query's first rows and its row count. It runs on for a moment to count, so that a later error is reported.
    /// The count is `None` if it was stopped before its end.
    pub(crate) async fn preview(session: &Session, statement: Statement, limit: usize) -> Result<(Self, Option<u64>)> {
        let mut running = session.run(statement).await?;
        let (rows, taken) = Self::read(&mut running, 0, limit, MAX_BYTES).await?;
        let count = count_to_end(running, taken);
        Ok((rows, tokio::time::timeout(COUNT_FOR, count).await.ok().transpose()?))
    }

    /// Also returns how many rows it has taken from `running`.
    async fn read(running: &mut Rows, skip: usize, limit: usize, max_bytes: usize) -> Result<(Self, usize)> {
        let schema = running.schema();
        let columns = schema
            .fields()
            .iter()
            .map(|field| ResultColumn { name: field.name().clone(), kind: kind_of(field.data_type()) });
        let mut rows = Self { columns: columns.collect(), cells: Vec::new(), has_more: false };
        let (mut bytes, mut taken) = (0, 0);
        while let Some(batch) = running.next().await? {
            let first = skip.saturating_sub(taken);
            taken += batch.num_rows();
            for at in first..batch.num_rows() {
                if rows.cells.len() == limit || bytes > max_bytes {
                    return Ok((Self { has_more: true, ..rows }, taken));
                }
                // Convert one row at a time, because a batch of whole HTML pages is large.
                for_each_row(&batch.slice(at, 1), |cells| {
                    let cells: Vec<_> = cells.iter().map(|cell| cell.as_deref().map(truncated)).collect();
                    bytes += cells.iter().flatten().map(String::len).sum::<usize>();
                    rows.cells.push(cells);
                    Ok(())
                })?;
            }
        }
        Ok((rows, taken))
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = ResultRow<'_>> + ExactSizeIterator + Clone {
        self.cells.iter().map(|cells| ResultRow { columns: &self.columns, cells })
    }

    /// Whether rows were omitted or a value was truncated.
    pub(crate) fn is_truncated(&self) -> bool {
        self.has_more || self.cells.iter().flatten().flatten().any(|text| text.len() >= MAX_VALUE_BYTES)
    }

    /// The first `limit` rows of a query, and how many it has.
    pub(crate) async fn counted(session: &Session, sql: &str, limit: usize) -> Result<(Self, u64)> {
        let mut running = session.run(one_statement(sql)?).await?;
        let (rows, taken) = Self::read(&mut running, 0, limit, MAX_BYTES).await?;
        Ok((rows, count_to_end(running, taken).await?))
    }

    /// How many rows a query has.
    pub(crate) async fn count(session: &Session, sql: &str) -> Result<u64> {
        let counted = Self::query(session, &format!("SELECT count(*) AS total FROM ({sql}) counted"), 1).await?;
        Ok(counted.first().map_or(0, |row| row.count("total")))
    }

    pub(crate) fn first(&self) -> Option<ResultRow<'_>> {
        self.iter().next()
    }

    pub(crate) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }
}

impl<'r> ResultRow<'r> {
    pub(crate) fn cells(self) -> impl Iterator<Item = (&'r ResultColumn, Option<&'r str>)> + Clone {
        self.columns.iter().zip(self.cells.iter().map(Option::as_deref))
    }

    pub(crate) fn at(self, index: usize) -> Option<&'r str> {
        self.cells.get(index)?.as_deref()
    }

    /// `None` for NULL, and if there is no such column.
    pub(crate) fn get(self, name: &str) -> Option<&'r str> {
        self.cells().find(|(column, _)| column.name == name)?.1
    }

    pub(crate) fn count(self, name: &str) -> u64 {
        self.get(name).and_then(|count| count.parse().ok()).unwrap_or(0)
    }
}

/// The elements of a value of [`CellType::List`].
pub(crate) fn elements(list: &str) -> Option<Vec<Option<String>>> {
    serde_json::from_str(list).ok()
}
