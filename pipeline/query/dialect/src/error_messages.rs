//! Turns DataFusion's errors into messages for users: where in the SQL the error is, which name
//! may have been meant, and what to do. No message shows a query plan.

use std::sync::LazyLock;

use datafusion::common::{DataFusionError, SchemaError};
use datafusion::sql::sqlparser::parser::ParserError;
use regex::{Captures, Regex};

use crate::SqlError;

const UNSUPPORTED_CORRELATION: &str = "this subquery uses the outer query's columns in a way that pagelake cannot run";
const SEARCH_IN_FROM: &str = "to search the pages, write SELECT * FROM search('some words')";
const AS_A_JOIN: &str = "join it instead, as in LEFT JOIN (SELECT key, count(*) AS n FROM u GROUP BY key) s ON s.key = t.key; \
    for the first rows of each key, use QUALIFY row_number() OVER (PARTITION BY key ORDER BY x) <= 3";
const SEE_DOCS: &str = "docs/sql.md and docs/functions.md list the forms and functions that work";

/// Each entry is a text to look for in DataFusion's message, the SQLSTATE code, our own message
/// (`None` keeps DataFusion's), and the hint. The first match wins.
#[rustfmt::skip]
const KNOWN: &[(&str, &str, Option<&str>, &str)] = &[
    ("Divide by zero", "22012", Some("division by zero"), "divide by nullif(x, 0) to get NULL instead"),
    ("Overflow happened", "22003", Some("a number is out of the range of its type"), "cast it to a wider one first, as in x::bigint or x::float8"),
    ("ore than one row", "21000", Some("more than one row returned by a subquery used as an expression"), "add ORDER BY and LIMIT 1, or an aggregate such as max"),
    ("OuterReferenceColumn", "0A000", Some(UNSUPPORTED_CORRELATION), AS_A_JOIN),
    ("outer reference", "0A000", Some(UNSUPPORTED_CORRELATION), AS_A_JOIN),
    ("orrelated", "0A000", Some(UNSUPPORTED_CORRELATION), AS_A_JOIN),
    ("logical expression ScalarSubquery", "0A000", Some(UNSUPPORTED_CORRELATION), AS_A_JOIN),
    ("logical expression InSubquery", "0A000", Some(UNSUPPORTED_CORRELATION), AS_A_JOIN),
    ("logical expression Exists", "0A000", Some(UNSUPPORTED_CORRELATION), AS_A_JOIN),
    ("Unsupported logical plan: Subquery", "0A000", Some(UNSUPPORTED_CORRELATION), AS_A_JOIN),
    ("logical expression WindowFunction", "42P20", Some("a window function cannot stand here"), "compute it in a subquery, or filter with QUALIFY"),
    ("logical expression AggregateFunction", "42803", Some("an aggregate cannot stand here"), "compute it in a subquery, or filter with HAVING"),
    ("Too many columns", "42601", Some("the subquery must have one column"), "compare several as in (a, b) IN (SELECT x, y FROM u)"),
    ("must appear in the GROUP BY", "42803", None, "add it to GROUP BY, or take min() of it"),
    ("require unique expression names", "42701", Some("two columns have the same name"), "name one with AS"),
    ("regex parse error", "2201B", None, r"patterns have no back references or look-around, and a word boundary is \b"),
    ("function 'make_interval'", "42883", Some("there is no function make_interval"), "write n * INTERVAL '1 day'"),
    ("function 'make_timestamp", "42883", Some("there is no such function"), "write make_date(y, m, d) + hours * INTERVAL '1 hour'"),
    ("function 'to_number'", "42883", Some("there is no function to_number"), "write replace(x, ',', '')::numeric"),
    ("function 'regexp_matches'", "42883", Some("there is no function regexp_matches"), "use regexp_match for the first match, or regexp_split_to_table"),
    ("function 'read_", "42883", Some("there is no function to read a file"), "write its path, as in FROM 'teams.csv'"),
    ("function 'to_tsvector'", "42883", Some("there is no function to_tsvector"), SEARCH_IN_FROM),
    ("Invalid function 'search'", "42883", Some("search gives a table, not a value"), SEARCH_IN_FROM),
    ("_agg'", "42883", None, "write to_json(array_agg(x))"),
    ("function 'json", "42883", None, "use ->, ->>, json_array_elements, json_length, json_object_keys or json_build_object"),
    ("literals are supported in tuples", "0A000", Some("a row cannot stand here"), "compare its fields one by one; for OVERLAPS, write a_start < b_end AND b_start < a_end"),
    ("Unsupported LIMIT", "0A000", Some("LIMIT takes only a constant"), "write QUALIFY row_number() OVER (ORDER BY x) <= (SELECT ...)"),
    ("'AtArrow'", "42883", Some("@> is for lists"), "for JSON, write x ->> 'key' = 'value'"),
    ("unary operator PG", "42883", Some("there is no such operator"), "use abs, sqrt or cbrt"),
    ("function 'row_to_json'", "42883", Some("there is no function row_to_json"), "write json_build_object('a', a, 'b', b)"),
    ("found: EXCLUDE", "42601", None, "take the row out of the frame afterwards, as in sum(x) OVER (...) - x"),
    ("found: ?", "42601", None, "write $1 and $2 for parameters"),
    ("Conflicting ordering", "0A000", Some("these aggregates need different orders"), "compute each in a subquery of its own"),
    ("only support Literal types", "0A000", Some("this argument of a window function must be a constant"), "for a default, write coalesce(lag(x) OVER (...), y)"),
    ("retract_batch", "0A000", Some("this aggregate cannot have a moving frame"), "write array_to_string(array_agg(x) OVER (...), ', ') for string_agg"),
    ("Unsupported SQL statement: BEGIN", "0A000", Some("the command line has no transactions"), "leave BEGIN and COMMIT out: a script reads one version anyway"),
    ("Invalid explain format", "0A000", None, "for JSON, write EXPLAIN (FORMAT pgjson)"),
    ("BitwiseNot", "0A000", Some("there is no operator ~x"), "write -x - 1"),
    ("names given as column alias", "42P10", None, "name every column, or rename them in the select list"),
    ("Invalid function", "42883", None, SEE_DOCS),
    ("No function matches", "42883", None, "cast its arguments, as in x::text or '2026-03-04'::date; extract(epoch FROM x) makes a number of an interval"),
    ("Unsupported SQL type", "42704", None, "use text, integer, bigint, float8, numeric, boolean, date, timestamp, timestamptz or interval"),
    ("Cannot cast", "22P02", None, "TRY_CAST(x AS type) gives NULL instead"),
    ("Unsupported SQL statement: COPY", "0A000", Some("COPY TO STDOUT is for Postgres clients"), "run the query with --format csv"),
];

/// Matches a message that would expose a plan or a syntax tree.
static INTERNALS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\b[A-Z]\w* \{ \w+: |\b[A-Z]\w+\([A-Z]\w+ ?[({]|\b(Projection|TableScan|Filter|Aggregate|Sort|SubqueryAlias|\w+Exec): |\bast node\b";
    Regex::new(pattern).expect("the pattern is valid")
});

static ARROW_TYPES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"\b(Utf8View|LargeUtf8|Utf8|U?Int64|Int32|Float64|Date32|Boolean)\b(\(("[^"]*"|[^()]*)\))?|\b(Timestamp|Interval|Duration|Decimal128)\([^()]*\)"#;
    Regex::new(pattern).expect("the pattern is valid")
});

pub(crate) fn unsupported_correlation<T>() -> Result<T, DataFusionError> {
    Err(SqlError::new("0A000", UNSUPPORTED_CORRELATION, AS_A_JOIN).into())
}

/// Translates an error for the user. `sql` is the script, and `tables` the names to suggest for a misspelled one.
pub fn translate_error(error: &DataFusionError, sql: &str, tables: &[String]) -> SqlError {
    let first = error.iter().next().unwrap_or(error);
    let mut position =
        first.diagnostic().and_then(|diagnostic| diagnostic.span).map(|span| (span.start.line, span.start.column));
    let error = match first.find_root() {
        DataFusionError::External(cause) if let Some(own) = cause.downcast_ref::<SqlError>() => own.clone(),
        DataFusionError::SchemaError(schema_error, _) => match &**schema_error {
            SchemaError::FieldNotFound { field, valid_fields }
                if field.relation.is_some() && valid_fields.iter().all(|valid| valid.relation != field.relation) =>
            {
                let hint = "check the table's name; a subquery sees only the query right around it, and one in ORDER BY only the selected columns";
                SqlError::new("42703", format!("there is no column {}", field.flat_name()), hint)
            }
            SchemaError::FieldNotFound { field, valid_fields } => {
                let near = suggest(
                    &field.name,
                    valid_fields.iter().map(|column| column.name.as_str()).filter(|name| !name.contains(['(', ' '])),
                );
                let hint = near.unwrap_or_else(|| "`DESCRIBE name` lists a table's columns; name a computed one with AS; text goes in 'single quotes'".to_owned());
                SqlError::new("42703", format!("there is no column {}", field.flat_name()), hint)
            }
            other => SqlError::new(
                "42702",
                in_sql_terms(&other.to_string()),
                "write it as table.column, and name columns apart with AS",
            ),
        },
        DataFusionError::SQL(cause, _) if **cause == ParserError::RecursionLimitExceeded => crate::limits::too_nested(),
        DataFusionError::SQL(cause, _) => {
            let text = cause.to_string();
            let (cause, at) = text.rsplit_once(" at Line: ").unwrap_or((&text, ""));
            let numbers =
                at.split_once(", Column: ").and_then(|(line, column)| line.parse().ok().zip(column.parse().ok()));
            let at_end = || {
                sql.trim_end().lines().zip(1..).last().map(|(line, number)| (number, line.chars().count() as u64 + 1))
            };
            position = numbers.or(position).or_else(at_end);
            let known = KNOWN.iter().find(|(words, ..)| words.starts_with("found: ") && cause.ends_with(words));
            let hint =
                known.map_or_else(|| format!("check the statement there; {SEE_DOCS}"), |(.., hint)| (*hint).to_owned());
            SqlError::new("42601", cause.trim_start_matches("sql parser error: "), hint)
        }
        DataFusionError::Plan(text)
            if let Some(name) = text.strip_prefix("table '").and_then(|rest| rest.strip_suffix("' not found")) =>
        {
            no_table(name.trim_start_matches("pagelake.public."), tables)
        }
        other => from_message_text(other),
    };
    SqlError { position, ..error }
}

/// The error for an unknown table, which suggests the most similar of `tables`.
pub fn no_table(name: &str, tables: &[String]) -> SqlError {
    let is_file = [".csv", ".tsv", ".parquet"].iter().any(|extension| name.ends_with(extension));
    let hint = match suggest(name, tables.iter().map(String::as_str)) {
        _ if is_file => "a file's name goes in single quotes, as in FROM 'teams.csv'".to_owned(),
        near => near.unwrap_or_else(|| "`pagelake schema` lists them".to_owned()),
    };
    SqlError::new("42P01", format!("there is no table or view {name}"), hint)
}

fn from_message_text(error: &DataFusionError) -> SqlError {
    let text = error.message();
    let (code, hint) = match error {
        DataFusionError::Plan(_) => ("42601", SEE_DOCS),
        DataFusionError::NotImplemented(_) => ("0A000", SEE_DOCS),
        _ => ("22000", "check the values that the query meets"),
    };
    // Our own functions put their hint on a line of its own.
    if let Some((message, hint)) = text.rsplit_once("\nhint: ") {
        let message = message.rsplit("Error during planning: ").next().unwrap_or(message);
        return SqlError::new(
            code,
            in_sql_terms(message),
            hint.split(['\n']).next().unwrap_or(hint).split(". No function").next().unwrap_or(hint),
        );
    }
    let known = KNOWN.iter().find(|(words, ..)| text.contains(words));
    let (code, message, hint) = known.map_or((code, None, hint), |&(_, code, message, hint)| (code, message, hint));
    let own = text
        .rfind("No function matches")
        .map_or(&*text, |at| text[at..].split(". You might").next().unwrap_or_default());
    let own = in_sql_terms(own.split("\nThis issue was likely").next().unwrap_or(own));
    match message {
        Some(message) => SqlError::new(code, message, hint),
        None if INTERNALS.is_match(&own) || (known.is_none() && matches!(error, DataFusionError::Internal(_))) => {
            SqlError::internal()
        }
        None => SqlError::new(code, own.trim(), hint),
    }
}

/// Replaces Arrow's type names with SQL's, and `Int64(5)` with `5`.
fn in_sql_terms(message: &str) -> String {
    let renamed = ARROW_TYPES.replace_all(message, |found: &Captures| {
        let name = match found.get(1).or(found.get(4)).map_or("", |name| name.as_str()) {
            "Int64" | "UInt64" => "bigint",
            "Int32" => "integer",
            "Float64" => "float8",
            "Date32" => "date",
            "Boolean" => "boolean",
            "Timestamp" => "timestamp",
            "Interval" | "Duration" => "interval",
            "Decimal128" => "numeric",
            _ => "text",
        };
        found.get(3).map_or(name, |literal| literal.as_str()).to_owned()
    });
    renamed.into_owned()
}

/// A hint that names the nearest of `names`, if one is near.
fn suggest<'a>(wrong: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let wrong = wrong.to_lowercase();
    let scored = names.map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name));
    let (_, nearest) = scored.filter(|&(score, _)| score >= 0.8).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(format!("did you mean {nearest}?"))
}
