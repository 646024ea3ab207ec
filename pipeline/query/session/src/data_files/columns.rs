//! The names and types that a file's columns have in SQL.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::{CastOptions, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use datafusion::arrow::error::ArrowError;
use pagelake_functions::with_one_nan;
use unicode_width::UnicodeWidthChar;

use super::fault::{Fault, shown};

/// A column keeps its name as written if the plain form is empty, or is another column's too.
pub(super) fn sql_schema(stored: &Schema, zone: &str) -> Result<SchemaRef, Fault> {
    let names = || stored.fields().iter().map(|field| field.name().as_str());
    refuse_repeats(names())?;
    // Its values are numbers of months or weeks since 1970.
    if let Some(field) = stored.fields().iter().find(|field| field.extension_type_name() == Some("pandas.period")) {
        let cause = format!("the column {} has pandas periods, which SQL lacks", shown(field.name()));
        return Err(Fault::new(cause, "convert them with .dt.to_timestamp(), or with .astype(str)"));
    }
    let mut uses = HashMap::new();
    names().for_each(|name| *uses.entry(plain_name(name)).or_insert(0) += 1);
    let field = |field: &FieldRef| {
        let name = Some(plain_name(field.name())).filter(|plain| !plain.is_empty() && uses[plain] == 1);
        Field::new(name.as_ref().unwrap_or(field.name()), sql_type(field.data_type(), zone, &DataType::Utf8View), true)
    };
    Ok(Arc::new(Schema::new(stored.fields().iter().map(field).collect::<Vec<_>>())))
}

pub(super) fn refuse_repeats<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(name.to_lowercase())) {
        Some(name) => Err(Fault::new(format!("two columns are named {}", shown(name)), "rename one of them")),
        None => Ok(()),
    }
}

/// A name that needs no quotes: `Team name` gives `team_name`.
fn plain_name(name: &str) -> String {
    // An accent can be a character of its own, which has no width.
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_' || c.width() == Some(0);
    let name = name.to_lowercase();
    name.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// The nearest type that Postgres has, and that the lake's tables use. `text` is the type of strings.
fn sql_type(stored: &DataType, zone: &str, text: &DataType) -> DataType {
    use DataType::*;
    let nested = |name: &str, field: &FieldRef| Field::new(name, sql_type(field.data_type(), zone, &Utf8), true);
    match stored {
        Null | Utf8 | LargeUtf8 | Utf8View => text.clone(),
        LargeBinary | BinaryView | FixedSizeBinary(_) => Binary,
        Int8 | UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Float16 => Float32,
        Date64 => Date32,
        Timestamp(_, stored_zone) => Timestamp(TimeUnit::Microsecond, stored_zone.as_ref().map(|_| zone.into())),
        Duration(_) => Duration(TimeUnit::Microsecond),
        Dictionary(_, values) => sql_type(values, zone, text),
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            List(Arc::new(nested(Field::LIST_FIELD_DEFAULT_NAME, item)))
        }
        Struct(fields) => Struct(fields.iter().map(|field| nested(field.name(), field)).collect()),
        other => other.clone(),
    }
}

/// A value that does not fit its new type is an error.
pub(super) fn convert(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let options = CastOptions { safe: false, ..CastOptions::default() };
    let column = |(column, field): (&ArrayRef, &FieldRef)| {
        cast_with_options(column, field.data_type(), &options)
            .and_then(|column| with_one_nan(&column))
            .map_err(|error| ArrowError::CastError(format!("the column {}: {error}", shown(field.name()))))
    };
    let columns = batch.columns().iter().zip(schema.fields()).map(column).collect::<Result<_, _>>()?;
    let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::clone(schema), columns, &rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_made_plain_unless_that_would_lose_it() {
        let written =
            ["Login", "Team  name", "E-mail (work)", "Größe", "Cafe\u{301}", "_id", "#", "Price $", "Price €"];
        let fields: Vec<_> = written.iter().map(|name| Field::new(*name, DataType::Utf8, true)).collect();
        let schema = sql_schema(&Schema::new(fields), "UTC").unwrap();
        let names: Vec<_> = schema.fields().iter().map(|field| field.name()).collect();
        assert_eq!(
            names,
            ["login", "team_name", "e_mail_work", "größe", "cafe\u{301}", "_id", "#", "Price $", "Price €"]
        );
    }
}
