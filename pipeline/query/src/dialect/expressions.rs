//! Functions and special forms that DataFusion lacks, or takes to mean something else.

use datafusion::sql::sqlparser::ast::{
    AccessExpr, ArrayElemTypeDef, BinaryOperator, CastKind, DataType, Expr, Function, FunctionArguments, Interval,
    ObjectName, Value,
};
use pagelake_functions::{is_percent_pattern, parse_array, parse_interval};

use super::casts;
use super::syntax::{
    arguments_of, expression, folded, last_name, null, placeholders, quoted, text, text_of, unwrapped,
};
use crate::explain::explain;
use crate::{Error, Result};

/// Carries the session's time zone to a function, in its type.
const SESSION_ZONE: &str = "CAST(NULL AS TIMESTAMPTZ(6))";

/// The rewrites that must see an operand as it was written.
pub(super) fn rewrite_before_operands(expr: &mut Expr) -> Result<()> {
    *expr = match expr {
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
        _ => return Ok(()),
    };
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
        Expr::Extract { field, expr, .. } if is_own_part(&field.to_string()) => {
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
                return Err(Error::unsupported(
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
        Expr::CompoundFieldAccess { root, access_chain } => match (&**root, &access_chain[..]) {
            (Expr::Nested(record), [AccessExpr::Dot(Expr::Identifier(field))]) => {
                call("get_field", &[record, &text(folded(field))])
            }
            _ => return Ok(()),
        },
        _ => return Ok(()),
    };
    Ok(())
}

fn call(name: &str, arguments: &[&Expr]) -> Expr {
    expression(&format!("{name}({})", placeholders(arguments.len())), arguments)
}

/// The parts of a time that DataFusion lacks, or cuts to a whole number.
fn is_own_part(unit: &str) -> bool {
    let unit = unit.trim_matches('\'').to_ascii_lowercase();
    ["second", "millisecond", "decade", "century", "millennium", "timezone"].iter().any(|own| unit.starts_with(own))
}

fn function(function: &mut Function) -> Result<Option<Expr>> {
    let name = last_name(&function.name);
    if let FunctionArguments::Subquery(query) = &function.args {
        return Ok((name == "array").then(|| call(super::subqueries::ARRAY, &[&Expr::Subquery(query.clone())])));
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
        ("date_part", [unit, _]) if text_of(unit).is_some_and(is_own_part) => "pg_date_part($1, $2)",
        ("date", [_]) => "CAST($1 AS DATE)",
        ("age", [_]) => "age(CAST(current_date AS TIMESTAMP), CAST($1 AS TIMESTAMP))",
        ("age", [_, _]) => "age(CAST($1 AS TIMESTAMP), CAST($2 AS TIMESTAMP))",
        ("localtimestamp", []) => "CAST(now() AS TIMESTAMP)",
        ("transaction_timestamp" | "statement_timestamp" | "clock_timestamp", []) => "now()",
        ("current_user" | "session_user" | "user", []) => "pg_current_user()",
        ("current_catalog", []) => "current_database()",
        ("array_length" | "array_upper", [_, _]) => "nullif(CAST(array_length($1, $2) AS INT), 0)",
        ("array_lower", [_, _]) => "CASE WHEN array_length($1, $2) > 0 THEN 1 END",
        ("array_remove", [_, _]) => "array_remove_all($1, $2)",
        ("array_replace", [_, _, _]) => "array_replace_all($1, $2, $3)",
        ("json_array_length", [_]) => "json_length($1)",
        ("json_extract_path", _) => return Ok(Some(call("json_get_json", &arguments))),
        ("json_extract_path_text", _) => return Ok(Some(call("json_as_text", &arguments))),
        ("json_array_elements", [_]) => "unnest(json_get_array($1))",
        ("regexp_split_to_table", [_, _]) => "unnest(regexp_split_to_array($1, $2))",
        ("string_to_table", [_, _]) => "unnest(string_to_array($1, $2))",
        ("generate_subscripts", [_, _]) => "unnest(generate_series(1, CAST(array_length($1, $2) AS BIGINT)))",
        ("_pg_expandarray", [_]) => "unnest(pg_numbered($1))",
        ("regexp_replace", [_, _, replacement, ..])
            if let Some(whole) = text_of(replacement).filter(|text| text.contains(r"\&")) =>
        {
            let replacement = text(whole.replace(r"\&", "${0}"));
            return Ok(Some(call(&name, &[&arguments[..2], &[&replacement], &arguments[3..]].concat())));
        }
        ("every" | "variance", _) => {
            function.name = ObjectName::from(vec![quoted(if name == "every" { "bool_and" } else { "var_samp" })]);
            return Ok(None);
        }
        _ => return Ok(None),
    };
    Ok(Some(expression(sql, &arguments)))
}

#[derive(Clone, Copy, PartialEq)]
enum Quantifier {
    Any,
    All,
}

/// The elements of a list that is written out, in either of its two spellings.
fn written_elements(list: &Expr) -> Result<Option<Vec<Expr>>> {
    Ok(match unwrapped(list) {
        Expr::Array(array) => Some(array.elem.clone()),
        Expr::Cast { expr, data_type: DataType::Array(ArrayElemTypeDef::SquareBracket(element_type, _)), .. } => {
            let cast = |element| Expr::Cast {
                kind: CastKind::Cast,
                expr: Box::new(element),
                data_type: (**element_type).clone(),
                array: false,
                format: None,
            };
            written_elements(expr)?.map(|elements| elements.into_iter().map(cast).collect())
        }
        other => {
            let elements = text_of(other).map(parse_array).transpose().map_err(|error| explain(&error, "", &[]))?;
            elements.map(|elements| elements.into_iter().map(|element| element.map_or_else(null, text)).collect())
        }
    })
}

/// `value OPERATOR ANY (list)` and `ALL`. DataFusion's own take a NULL element for no match.
/// `None` leaves a subquery to the plan's rewrites.
fn quantified(value: &Expr, operator: &BinaryOperator, list: &Expr, quantifier: Quantifier) -> Result<Option<Expr>> {
    let negated = quantifier == Quantifier::All;
    let is_membership = *operator == if negated { BinaryOperator::NotEq } else { BinaryOperator::Eq };
    let expr = Box::new(value.clone());
    if let Expr::Subquery(query) = list {
        return Ok(is_membership.then(|| Expr::InSubquery { expr, subquery: query.clone(), negated }));
    }
    Ok(Some(match written_elements(list)? {
        Some(list) if is_membership && !list.is_empty() => Expr::InList { expr, list, negated },
        Some(list) => {
            let compare =
                |element| Expr::BinaryOp { left: expr.clone(), op: operator.clone(), right: Box::new(element) };
            joined(list.into_iter().map(compare).collect(), quantifier)
        }
        None => {
            let symbol = operator.to_string();
            let opposite = super::subqueries::opposite(&symbol).ok_or_else(|| not_written_out(&symbol))?;
            let any = call("pg_any", &[value, &text(if negated { opposite } else { &symbol }), list]);
            if negated { expression("NOT $1", &[&any]) } else { any }
        }
    }))
}

fn not_written_out(operator: &str) -> Error {
    Error::unsupported(
        format!("{operator} ANY or ALL with a list that is computed"),
        "write the list out, as in ANY (ARRAY['a%', 'b%']), or use EXISTS (SELECT 1 FROM unnest(list) p WHERE x LIKE p)",
    )
}

/// Joins conditions by `OR` or `AND`, in a tree that is as shallow as can be.
fn joined(mut conditions: Vec<Expr>, quantifier: Quantifier) -> Expr {
    if conditions.len() < 2 {
        return conditions.pop().unwrap_or_else(|| Expr::value(Value::Boolean(quantifier == Quantifier::All)));
    }
    let right = Box::new(joined(conditions.split_off(conditions.len() / 2), quantifier));
    let op = if quantifier == Quantifier::All { BinaryOperator::And } else { BinaryOperator::Or };
    Expr::BinaryOp { left: Box::new(joined(conditions, quantifier)), op, right }
}

/// `LIKE` with an escape of its own, or with a list of patterns.
fn like(expr: &mut Expr) -> Result<()> {
    let (Expr::Like { any, pattern, escape_char, .. } | Expr::ILike { any, pattern, escape_char, .. }) = expr else {
        return Ok(());
    };
    if let Some(escape) = escape_char.take() {
        **pattern = call("pg_like_pattern", &[pattern, &Expr::value(escape.value)]);
    }
    let (list, quantifier) = match &**pattern {
        list if *any => (list, Quantifier::Any),
        Expr::Function(all)
            if last_name(&all.name) == "all"
                && let Some([list]) = arguments_of(all).as_deref() =>
        {
            (*list, Quantifier::All)
        }
        _ => return Ok(()),
    };
    let patterns = written_elements(list)?.ok_or_else(|| not_written_out("LIKE"))?;
    (*any, **pattern) = (false, null());
    let with_pattern = |one| {
        let mut like = expr.clone();
        if let Expr::Like { pattern, .. } | Expr::ILike { pattern, .. } = &mut like {
            **pattern = one;
        }
        like
    };
    *expr = Expr::Nested(Box::new(joined(patterns.into_iter().map(with_pattern).collect(), quantifier)));
    Ok(())
}
