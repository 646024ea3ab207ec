//! The first rows of a query, as text.

use arrow::datatypes::DataType;
use pagelake_session::{Session, Statement, for_each_row};

use crate::failure::{Failure, Result};

/// A page shows no more of a value than this, however long it is.
const LONGEST_VALUE: usize = 200_000;
/// Nor more rows than fit in this.
const MOST_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Text,
    Number,
    Date,
    Time,
    /// Its text is a JSON array.
    List,
}

pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) kind: Kind,
}

pub(crate) struct Rows {
    pub(crate) columns: Vec<Column>,
    cells: Vec<Vec<Option<String>>>,
    /// Whether the query gives more than these.
    pub(crate) has_more: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'r> {
    columns: &'r [Column],
    cells: &'r [Option<String>],
}

pub(crate) fn one_statement(sql: &str) -> Result<Statement> {
    let [statement] = Statement::parse_all(sql)?.try_into().map_err(|all: Vec<_>| {
        Failure::bad_request(format!("there are {} statements", all.len()), "give one, such as SELECT * FROM pages")
    })?;
    Ok(statement)
}

fn kind_of(data_type: &DataType) -> Kind {
    match data_type {
        DataType::Date32 | DataType::Date64 => Kind::Date,
        DataType::Timestamp(..) => Kind::Time,
        DataType::List(inner) if inner.data_type().is_string() => Kind::List,
        _ if data_type.is_numeric() => Kind::Number,
        _ => Kind::Text,
    }
}

fn shortened(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(LONGEST_VALUE)];
    if start.len() < text.len() { format!("{start}…") } else { text.to_owned() }
}

impl Rows {
    /// Runs a query, and stops it after `most` rows.
    pub(crate) async fn of(session: &Session, sql: &str, most: usize) -> Result<Self> {
        let mut running = session.run(one_statement(sql)?).await?;
        let schema = running.schema();
        let columns =
            schema.fields().iter().map(|field| Column { name: field.name().clone(), kind: kind_of(field.data_type()) });
        let (mut rows, mut bytes) = (Self { columns: columns.collect(), cells: Vec::new(), has_more: false }, 0);
        while let Some(batch) = running.next().await? {
            for at in 0..batch.num_rows() {
                if rows.cells.len() == most || bytes > MOST_BYTES {
                    return Ok(Self { has_more: true, ..rows });
                }
                // One at a time, since a batch of whole pages is large.
                for_each_row(&batch.slice(at, 1), |cells| {
                    let cells: Vec<_> = cells.iter().map(|cell| cell.as_deref().map(shortened)).collect();
                    bytes += cells.iter().flatten().map(String::len).sum::<usize>();
                    rows.cells.push(cells);
                    Ok(())
                })?;
            }
        }
        Ok(rows)
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = Row<'_>> + ExactSizeIterator + Clone {
        self.cells.iter().map(|cells| Row { columns: &self.columns, cells })
    }

    /// Whether some rows or the end of some value are left out.
    pub(crate) fn is_cut(&self) -> bool {
        self.has_more || self.cells.iter().flatten().flatten().any(|text| text.len() >= LONGEST_VALUE)
    }

    /// How many rows a query has.
    pub(crate) async fn count(session: &Session, sql: &str) -> Result<u64> {
        let counted = Self::of(session, &format!("SELECT count(*) AS total FROM ({sql}) counted"), 1).await?;
        Ok(counted.first().map_or(0, |row| row.count("total")))
    }

    pub(crate) fn first(&self) -> Option<Row<'_>> {
        self.iter().next()
    }

    pub(crate) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }
}

impl<'r> Row<'r> {
    pub(crate) fn cells(self) -> impl Iterator<Item = (&'r Column, Option<&'r str>)> + Clone {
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

/// The elements of a value of [`Kind::List`].
pub(crate) fn elements(list: &str) -> Option<Vec<Option<String>>> {
    serde_json::from_str(list).ok()
}
