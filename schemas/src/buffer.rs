//! Rows in memory, on their way from an extractor to an encoder.

use std::iter::once;
use std::ops::Range;
use std::ptr;

use serde::{Deserialize, Serialize};

use crate::{ColumnSink, ColumnType, Table, TypedRow, Values};

const NO_OTHER_TYPES: &str = "an extractor with such a column is refused";

/// One value in a row of a table whose columns are not known when pagelake is compiled.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cell {
    /// In a column of any type.
    Null,
    /// A text.
    Text(String),
    /// An integer, a date or a timestamp.
    Integer(i64),
    /// A floating-point number.
    #[serde(with = "float_bits")]
    Float(f64),
    /// True or false.
    Bool(bool),
    /// A list of texts.
    List(Vec<String>),
}

/// A float is stored as its bits, since reading a decimal from JSON may change the last digit.
mod float_bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(number: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(number.to_bits())
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        u64::deserialize(deserializer).map(f64::from_bits)
    }
}

/// Some rows of one table, column by column. It keeps its memory when it is cleared.
#[derive(Debug)]
pub struct RowBuffer {
    row_count: usize,
    columns: Vec<Cells>,
    /// Every text, end to end.
    text: String,
    /// Where each element of a list lies in `text`.
    elements: Vec<Range<usize>>,
}

#[derive(Debug)]
struct Cells {
    column_type: ColumnType,
    /// Of a floating-point number, its bits.
    numbers: Vec<Option<i64>>,
    /// Where a text lies in `text`, or a list in `elements`.
    spans: Vec<Option<Range<usize>>>,
}

impl RowBuffer {
    /// An empty buffer for a table.
    pub fn new(table: &Table) -> Self {
        let columns = table.columns.iter();
        let columns =
            columns.map(|column| Cells { column_type: column.column_type.clone(), numbers: vec![], spans: vec![] });
        Self { row_count: 0, columns: columns.collect(), text: String::new(), elements: Vec::new() }
    }

    /// How many rows it has.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Drops every row.
    pub fn clear(&mut self) {
        self.row_count = 0;
        self.text.clear();
        self.elements.clear();
        for cells in &mut self.columns {
            cells.numbers.clear();
            cells.spans.clear();
        }
    }

    /// Appends rows of the buffer's table.
    pub fn extend<R: TypedRow>(&mut self, rows: &[R]) {
        let Self { columns, text, elements, .. } = self;
        R::by_column(rows.iter(), &mut Appender { columns: columns.iter_mut(), text, elements });
        self.row_count += rows.len();
    }

    /// Appends a row, which has a cell of the right type for each column.
    pub fn push<'c>(&mut self, row: impl IntoIterator<Item = &'c Cell>) {
        let Self { columns, text, elements, .. } = self;
        let mut sink = Appender { columns: columns.iter_mut(), text, elements };
        for cell in row {
            match cell {
                Cell::Null => match sink.next() {
                    Cells { column_type: ColumnType::Text | ColumnType::TextList, spans, .. } => spans.push(None),
                    Cells { numbers, .. } => numbers.push(None),
                },
                Cell::Text(text) => sink.texts(once(Some(text.as_str()))),
                Cell::Integer(number) => sink.int64s(once(Some(*number))),
                Cell::Float(number) => sink.floats(once(Some(*number))),
                Cell::Bool(value) => sink.bools(once(Some(*value))),
                Cell::List(texts) => sink.lists(once(Some(texts.iter().map(String::as_str)))),
            }
        }
        self.row_count += 1;
    }

    /// Every row, as [`push`](Self::push) takes it.
    pub fn to_cells(&self) -> Vec<Vec<Cell>> {
        let text = |span: &Range<usize>| self.text[span.clone()].to_owned();
        let cell = |cells: &Cells, row: usize| {
            Some(match cells.column_type {
                ColumnType::Text => Cell::Text(text(cells.spans[row].as_ref()?)),
                ColumnType::TextList => Cell::List(self.elements[cells.spans[row].clone()?].iter().map(text).collect()),
                ColumnType::Float64 => Cell::Float(f64::from_bits(cells.numbers[row]?.cast_unsigned())),
                ColumnType::Bool => Cell::Bool(cells.numbers[row]? != 0),
                ColumnType::Int32 | ColumnType::Int64 | ColumnType::Date | ColumnType::Timestamp => {
                    Cell::Integer(cells.numbers[row]?)
                }
                ColumnType::Other(_) => unreachable!("{NO_OTHER_TYPES}"),
            })
        };
        let row = |row| self.columns.iter().map(|cells| cell(cells, row).unwrap_or(Cell::Null)).collect();
        (0..self.row_count).map(row).collect()
    }

    /// Hands some of the rows to `sink`, one call for each column.
    pub fn by_column(&self, rows: Range<usize>, sink: &mut impl ColumnSink) {
        let text = |span: &Range<usize>| &self.text[span.clone()];
        for cells in &self.columns {
            let numbers = || cells.numbers[rows.clone()].iter().copied();
            let spans = || cells.spans[rows.clone()].iter().map(Option::as_ref);
            match cells.column_type {
                ColumnType::Text => sink.texts(spans().map(|span| span.map(text))),
                ColumnType::TextList => {
                    sink.lists(spans().map(|span| span.map(|span| self.elements[span.clone()].iter().map(text))));
                }
                ColumnType::Int32 | ColumnType::Date => sink.int32s(numbers().map(|number| Some(number? as i32))),
                ColumnType::Int64 | ColumnType::Timestamp => sink.int64s(numbers()),
                ColumnType::Float64 => sink.floats(numbers().map(|bits| Some(f64::from_bits(bits?.cast_unsigned())))),
                ColumnType::Bool => sink.bools(numbers().map(|number| Some(number? != 0))),
                ColumnType::Other(_) => unreachable!("{NO_OTHER_TYPES}"),
            }
        }
    }
}

struct Appender<'b> {
    columns: std::slice::IterMut<'b, Cells>,
    text: &'b mut String,
    elements: &'b mut Vec<Range<usize>>,
}

impl<'b> Appender<'b> {
    fn next(&mut self) -> &'b mut Cells {
        self.columns.next().expect("the rows and the buffer are of one table")
    }

    fn store(&mut self, value: &str) -> Range<usize> {
        self.text.push_str(value);
        self.text.len() - value.len()..self.text.len()
    }
}

impl ColumnSink for Appender<'_> {
    fn texts<'a>(&mut self, values: impl Values<Option<&'a str>>) {
        // A page's id is the very same slice in row after row, and is stored once.
        let mut last = ("", 0..0);
        self.next().spans.extend(values.map(|value| {
            let value = value?;
            if !ptr::eq(last.0, value) {
                last = (value, self.store(value));
            }
            Some(last.1.clone())
        }));
    }

    fn int32s(&mut self, values: impl Values<Option<i32>>) {
        self.next().numbers.extend(values.map(|value| value.map(i64::from)));
    }

    fn int64s(&mut self, values: impl Values<Option<i64>>) {
        self.next().numbers.extend(values);
    }

    fn floats(&mut self, values: impl Values<Option<f64>>) {
        self.next().numbers.extend(values.map(|value| Some(value?.to_bits().cast_signed())));
    }

    fn bools(&mut self, values: impl Values<Option<bool>>) {
        self.next().numbers.extend(values.map(|value| value.map(i64::from)));
    }

    fn lists<'a, L: IntoIterator<Item = &'a str>>(&mut self, values: impl Values<Option<L>>) {
        self.next().spans.extend(values.map(|list| {
            let start = self.elements.len();
            for value in list? {
                let span = self.store(value);
                self.elements.push(span);
            }
            Some(start..self.elements.len())
        }));
    }
}
