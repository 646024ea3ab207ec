//! Functions and special forms that DataFusion lacks, or takes to mean something else.

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, DataType, Expr, Function, FunctionArguments, Interval, ObjectName, Subscript,
    UnaryOperator, Value,
};
use pagelake_functions::{is_percent_pattern, parse_interval};

use super::quantifiers::{Quantifier, like, quantified};
use super::{casts, rows};
use crate::syntax::{arguments_of, call, expression, folded, last_name, quoted, text, text_of, unwrapped};
use crate::{Result, SqlError};

/// The function that `ARRAY(SELECT ...)` is planned as.
pub(crate) const ARRAY: &str = "pg_array";

/// An argument whose type passes the session's time zone to a function.
const SESSION_ZONE: &str = "CAST(NULL AS TIMESTAMPTZ(6))";

/// The rewrites that must see an operand as it was written.
pub(super) fn rewrite_before_operands(expr: &mut Expr) -> Result<()> {
    *expr = match expr {
        _ if let Some(condition) = rows::by_fields(expr) => condition,
        // DataFusion would negate only the first field of the interval's text.
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } if matches!(**expr, Expr::Interval(_)) => {
            expression("$1 * -1", &[expr])
        }
        Expr::Cast { expr, data_type: DataType::Text | DataType::Varchar(None), .. }
            if let Some(name) = casts::shown_by_name(expr) =>
        {
            name
        }
        Expr::AnyOp { left, compare_op, right, .. } => {
            quantified(left, compare_op, right, Quantifier::Any)?.unwrap_or_else(|| expr.clone())
        }
        Expr::AllOp { left, compare_op, right } => {
            quantified(left, compare_op, right, Quantifier::All)?.unwrap_or_else(|| expr.clone())
        }
        Expr::Like { .. } | Expr::ILike { .. } => return like(expr),
        Expr::InSubquery { .. } => return rows_in_subquery(expr),
        _ => return Ok(()),
    };
    // `= ANY (SELECT ...)` has become `IN`.
    rows_in_subquery(expr)
}

fn rows_in_subquery(expr: &mut Expr) -> Result<()> {
    rows::in_subquery(expr, false)?.into_iter().for_each(|condition| *expr = condition);
    Ok(())
}

/// Rewrites an expression whose operands have been rewritten.
pub(super) fn rewrite(expr: &mut Expr) -> Result<()> {
    *expr = match expr {
        Expr::Cast { .. } | Expr::TypedString(_) => {
            casts::rewrite(expr);
            return Ok(());
        }
        Expr::Function(function) => match self::function(function)? {
            Some(replacement) => replacement,
            None => return Ok(()),
        },
        Expr::Identifier(name)
            if name.quote_style.is_none() && ["current_schema", "current_role"].contains(&folded(name).as_str()) =>
        {
            expression(if folded(name) == "current_role" { "pg_current_user()" } else { "current_schema()" }, &[])
        }
        // DataFusion plans the elements of `[...]` without the columns of an outer query.
        Expr::Array(array) => call("make_array", &array.elem.iter().collect::<Vec<_>>()),
        Expr::AtTimeZone { timestamp, time_zone } => {
            expression(&format!("pg_timezone($1, $2, {SESSION_ZONE})"), &[timestamp, time_zone])
        }
        Expr::Extract { field, expr, .. } if needs_pg_date_part(&field.to_string()) => {
            call("pg_date_part", &[&text(field.to_string().trim_matches('\'')), expr])
        }
        Expr::Substring { expr, substring_from: Some(pattern), substring_for: None, .. }
            if text_of(pattern).is_some_and(|pattern| pattern.parse::<i64>().is_err()) =>
        {
            expression("pg_regexp_match($1, $2)[1]", &[expr, pattern])
        }
        Expr::SimilarTo { negated, expr, pattern, escape_char } => {
            let escape = escape_char.as_ref().map_or_else(|| text("\\"), |escape| Expr::value(escape.value.clone()));
            expression(
                &format!("$1 {}~ pg_similar_to_regex($2, $3)", if *negated { "!" } else { "" }),
                &[expr, pattern, &escape],
            )
        }
        Expr::Collate { expr, collation } => match last_name(collation).to_ascii_lowercase().as_str() {
            "c" | "posix" | "default" | "ucs_basic" => (**expr).clone(),
            _ => {
                return Err(SqlError::unsupported(
                    format!("the collation {collation}"),
                    "text sorts by its bytes; try ORDER BY lower(x)",
                ));
            }
        },
        Expr::Interval(Interval { value, leading_field: None, .. }) => {
            if let Some(interval) = text_of(value).and_then(|text| parse_interval(text).ok()) {
                **value = text(format!(
                    "{} months {} days {} nanoseconds",
                    interval.months, interval.days, interval.nanoseconds
                ));
            }
            return Ok(());
        }
        Expr::Value(value) if let Value::UnicodeStringLiteral(value) = &value.value => text(value.clone()),
        Expr::CompoundFieldAccess { root, access_chain } => match (&**root, &mut access_chain[..]) {
            (Expr::Nested(record), [AccessExpr::Dot(Expr::Identifier(field))]) => {
                call("get_field", &[record, &text(folded(field))])
            }
            (_, [.., AccessExpr::Subscript(Subscript::Slice { lower_bound, upper_bound, .. })]) => {
                lower_bound.get_or_insert_with(|| expression("1", &[]));
                upper_bound.get_or_insert_with(|| expression(&i32::MAX.to_string(), &[]));
                return Ok(());
            }
            _ => return Ok(()),
        },
        _ => return Ok(()),
    };
    Ok(())
}

/// The date parts that DataFusion lacks, or truncates to an integer.
fn needs_pg_date_part(unit: &str) -> bool {
    let unit = unit.trim_matches('\'').to_ascii_lowercase();
    ["second", "millisecond", "decade", "century", "millennium", "timezone"].iter().any(|own| unit.starts_with(own))
}

fn function(function: &mut Function) -> Result<Option<Expr>> {
    let name = last_name(&function.name);
    if let FunctionArguments::Subquery(query) = &function.args {
        return Ok((name == "array").then(|| call(ARRAY, &[&Expr::Subquery(query.clone())])));
    }
    let Some(arguments) = arguments_of(function) else { return Ok(None) };
    let is_template = |pattern: &Expr| text_of(pattern).is_some_and(|pattern| !is_percent_pattern(pattern));
    let is_datafusions = |pattern: &str| {
        is_percent_pattern(pattern) || ["pretty", "iso8601"].contains(&pattern.to_ascii_lowercase().as_str())
    };
    let sql = match (name.replacen("jsonb_", "json_", 1).as_str(), &arguments[..]) {
        ("to_char", [_, pattern]) if !text_of(pattern).is_some_and(is_datafusions) => "pg_to_char($1, $2)",
        ("to_date", [_, pattern]) if is_template(pattern) => "pg_to_date($1, $2)",
        ("to_timestamp", [_, pattern]) if is_template(pattern) => &format!("pg_to_timestamp($1, $2, {SESSION_ZONE})"),
        ("timezone", [_, _]) => &format!("pg_timezone($2, $1, {SESSION_ZONE})"),
        ("date_part", [unit, _]) if text_of(unit).is_some_and(needs_pg_date_part) => "pg_date_part($1, $2)",
        ("date_trunc", [_, _, _]) => {
            &format!("pg_timezone(date_trunc($1, pg_timezone($2, $3, {SESSION_ZONE})), $3, {SESSION_ZONE})")
        }
        ("ceiling", [_]) => "ceil($1)",
        ("sign", [_]) => "signum($1)",
        ("to_json" | "to_jsonb", [value]) => return Ok(Some(as_json(value))),
        ("json_build_object", [_, ..]) => {
            let members: Vec<Expr> = arguments
                .iter()
                .enumerate()
                .map(|(at, &part)| if at % 2 == 0 { part.clone() } else { as_json(part) })
                .collect();
            return Ok(Some(call("pg_json_build_object", &members.iter().collect::<Vec<_>>())));
        }
        // The origin takes the type of the source, and with it the zone.
        ("date_bin", [_, _, origin]) if text_of(origin).is_some() => {
            "date_bin($1, $2, CASE WHEN false THEN $2 ELSE $3 END)"
        }
        ("date", [_]) => "CAST($1 AS DATE)",
        ("age", [_]) => "age(CAST(current_date AS TIMESTAMP), CAST($1 AS TIMESTAMP))",
        ("age", [_, _]) => "age(CAST($1 AS TIMESTAMP), CAST($2 AS TIMESTAMP))",
        ("localtimestamp", []) => "CAST(now() AS TIMESTAMP)",
        ("transaction_timestamp" | "statement_timestamp" | "clock_timestamp", []) => "now()",
        ("current_user" | "session_user" | "user", []) => "pg_current_user()",
        ("current_catalog", []) => "current_database()",
        ("array_length" | "array_upper", [_, _]) => "nullif(CAST(array_length($1, $2) AS INT), 0)",
        ("array_lower", [_, _]) => "CASE WHEN array_length($1, $2) > 0 THEN 1 END",
        ("array_remove", [_, _]) => "CASE WHEN $2 IS NULL THEN array_compact($1) ELSE array_remove_all($1, $2) END",
        ("array_replace", [_, _, _]) => "array_replace_all($1, $2, $3)",
        ("json_array_length", [_]) => "json_length($1)",
        ("json_extract_path", _) => return Ok(Some(call("json_get_json", &arguments))),
        ("json_extract_path_text", _) => return Ok(Some(call("json_as_text", &arguments))),
        ("json_array_elements", [_]) => "unnest(json_get_array($1))",
        ("regexp_split_to_table", [_, _]) => "unnest(regexp_split_to_array($1, $2))",
        ("string_to_table", [_, _]) => "unnest(string_to_array($1, $2))",
        ("generate_subscripts", [_, _]) => "unnest(generate_series(1, CAST(array_length($1, $2) AS BIGINT)))",
        ("_pg_expandarray", [_]) => "unnest(pg_numbered($1))",
        ("every" | "variance", _) => {
            function.name = ObjectName::from(vec![quoted(if name == "every" { "bool_and" } else { "var_samp" })]);
            return Ok(None);
        }
        _ => return Ok(None),
    };
    Ok(Some(expression(sql, &arguments)))
}

/// JSON is text here, so only the expression's syntax, not its type, shows that a value is JSON already.
fn as_json(value: &Expr) -> Expr {
    let is_json = match unwrapped(value) {
        Expr::BinaryOp { op, .. } => matches!(op, BinaryOperator::Arrow | BinaryOperator::HashArrow),
        Expr::Function(function) => ["pg_json", "pg_json_build_object", "to_json", "json_get_json"]
            .contains(&last_name(&function.name).as_str()),
        _ => false,
    };
    if is_json { value.clone() } else { call("to_json", &[value]) }
}
