//! Functions in `FROM`.
//!
//! In Postgres any function can appear in `FROM`, can use the columns of the tables before it, and names its column
//! after its alias. DataFusion supports all that only for a `LATERAL` subquery.

use std::collections::HashSet;

use datafusion::sql::sqlparser::ast::{
    DataType, Expr, FunctionArg, FunctionArgExpr, Ident, ObjectNamePart, Query, Select, SetExpr, TableAlias,
    TableAliasColumnDef, TableFactor, Value,
};

use crate::syntax::{
    build, call, expression, folded, last_name, placeholder, placeholders, plain_arguments, quoted, text_of,
};
use crate::walk::any_expression;
use crate::{Result, SqlError};

/// The name of the table function that a session adds for full-text search.
pub const SEARCH: &str = "search";

/// `names` are the columns that the statement uses.
pub(super) fn rewrite(factor: &mut TableFactor, names: &HashSet<String>) -> Result<()> {
    let (function, arguments, has_ordinality, alias) = match factor {
        TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
            return Err(SqlError::unsupported("TABLESAMPLE", "write WHERE random() < 0.1 for a tenth of the rows"));
        }
        TableFactor::Table { name, args: Some(args), with_ordinality, alias, .. } => {
            // DataFusion looks a table function up by its name as written.
            if let Some(ObjectNamePart::Identifier(last)) = name.0.last_mut() {
                last.value = folded(last);
            }
            (last_name(name), &mut args.args, *with_ordinality, alias)
        }
        TableFactor::Function { name, args, with_ordinality, alias, .. } => {
            (last_name(name), args, *with_ordinality, alias)
        }
        TableFactor::UNNEST { array_exprs, with_ordinality, alias, with_offset: false, .. } => {
            // Without an alias, DataFusion's own form spreads a struct into columns.
            if alias.is_some() || *with_ordinality || names.contains("unnest") || array_exprs.iter().any(is_computed) {
                *factor = lateral(
                    "unnest",
                    array_exprs.iter().map(|list| expression("unnest($1)", &[list])).collect(),
                    *with_ordinality,
                    alias.take(),
                )?;
            }
            return Ok(());
        }
        _ => return Ok(()),
    };
    if function == SEARCH {
        alias.get_or_insert_with(|| table_alias(quoted(SEARCH), Vec::new()));
        let is_constant = plain_arguments(arguments).is_some_and(|plain| !plain.into_iter().any(reads_rows));
        let is_plain = !has_ordinality && matches!(factor, TableFactor::Table { .. });
        return if is_constant && is_plain { Ok(()) } else { Err(SqlError::search_needs_constants()) };
    }
    let Some(plain) = plain_arguments(arguments) else { return Ok(()) };
    let is_series = matches!(function.as_str(), "generate_series" | "range");
    if function == "pg_get_keywords" {
        let named = alias.take();
        *factor = build("pg_get_keywords", &[], |parser| parser.parse_table_factor());
        if let TableFactor::Table { alias, .. } = factor {
            *alias = named;
        }
        return Ok(());
    }
    if !is_series {
        let rows = call(&quoted(&function).to_string(), &plain);
        let column = if function.ends_with("_object_keys") { expression("unnest($1)", &[&rows]) } else { rows };
        *factor = lateral(&function, vec![column], has_ordinality, alias.take())?;
        return Ok(());
    }
    // DataFusion names the column `value`, and Postgres names it after the table alias. Use the name that the
    // statement refers to.
    let (table, columns) =
        alias.take().map_or_else(|| (quoted(&function), Vec::new()), |alias| (alias.name, alias.columns));
    let column = if names.contains(&folded(&table)) { table.clone() } else { quoted("value") };
    let named = table_alias(
        table,
        if columns.is_empty() { vec![column] } else { columns.into_iter().map(|column| column.name).collect() },
    );
    if has_ordinality || !plain.iter().all(|bound| is_constant_number(bound)) {
        *factor = lateral(&function, vec![series(&function, &plain)], has_ordinality, Some(named))?;
        return Ok(());
    }
    // With constant bounds, keep DataFusion's table function, which streams a series of any length.
    *alias = Some(named);
    for argument in arguments {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(bound)) = argument {
            *bound = call("pg_widened", &[bound]);
        }
    }
    Ok(())
}

/// A sum of `bigint`s is a `numeric`, and one of `integer`s is not. DataFusion's series has one type
/// for both, so a series of `bigint`s goes under a cast that shows it to be one.
pub(super) fn mark_bigint_series(factor: &mut TableFactor) {
    let TableFactor::Table { name, args: Some(bounds), alias, .. } = factor else { return };
    let is_bigint = |part: &Expr| match part {
        Expr::Cast { data_type: DataType::BigInt(_) | DataType::Int8(_), .. } => true,
        Expr::Value(value) => matches!(&value.value, Value::Number(digits, _) if digits.parse::<i32>().is_err()),
        _ => false,
    };
    if last_name(name) == SEARCH || !any_expression(&bounds.args, &is_bigint) {
        return;
    }
    let alias = alias.take();
    let mut subquery: Box<Query> =
        build("SELECT CAST(value AS BIGINT) FROM series", &[], |parser| parser.parse_query());
    if let SetExpr::Select(select) = &mut *subquery.body {
        select.from[0].relation = factor.clone();
    }
    *factor = TableFactor::Derived { lateral: false, subquery, alias, sample: None };
}

/// The rows of a series, made as one list.
pub(super) fn series(function: &str, arguments: &[&Expr]) -> Expr {
    let argument = |(at, &argument): (usize, &&Expr)| match at {
        2 if text_of(argument).is_some() => expression("CAST($1 AS INTERVAL)", &[argument]),
        _ if placeholder(argument).is_some() => argument.clone(),
        _ => call("pg_widened", &[argument]),
    };
    let arguments: Vec<Expr> = arguments.iter().enumerate().map(argument).collect();
    call("unnest", &[&call(function, &arguments.iter().collect::<Vec<_>>())])
}

fn is_constant_number(expr: &Expr) -> bool {
    match expr {
        Expr::Value(value) => matches!(value.value, Value::Number(..)),
        Expr::Cast {
            expr,
            data_type: DataType::SmallInt(_) | DataType::Int(_) | DataType::Integer(_) | DataType::BigInt(_),
            ..
        } => text_of(expr).is_some() || is_constant_number(expr),
        Expr::Nested(expr) | Expr::UnaryOp { expr, .. } => is_constant_number(expr),
        Expr::BinaryOp { left, right, .. } => is_constant_number(left) && is_constant_number(right),
        _ => false,
    }
}

/// Removes `LATERAL` from the first `FROM` item. It has no effect there, and would hide the item's outer references
/// from DataFusion.
pub(super) fn drop_leading_lateral(select: &mut Select) {
    if let Some(TableFactor::Derived { lateral, .. }) = select.from.first_mut().map(|from| &mut from.relation) {
        *lateral = false;
    }
}

/// Whether it contains a column or a subquery.
fn reads_rows(expr: &Expr) -> bool {
    any_expression(expr, &|part| matches!(part, Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Subquery(_)))
}

/// Whether it contains a column, a call, a subquery or a parameter.
fn is_computed(expr: &Expr) -> bool {
    reads_rows(expr) || any_expression(expr, &|part| matches!(part, Expr::Function(_)) || placeholder(part).is_some())
}

fn table_alias(name: Ident, columns: Vec<Ident>) -> TableAlias {
    let columns = columns.into_iter().map(|name| TableAliasColumnDef { name, data_type: None }).collect();
    TableAlias { explicit: true, name, columns, at: None }
}

/// `LATERAL (SELECT columns) AS alias`.
fn lateral(
    function: &str,
    mut columns: Vec<Expr>,
    has_ordinality: bool,
    alias: Option<TableAlias>,
) -> Result<TableFactor> {
    let (table, given) = alias.map_or_else(|| (quoted(function), Vec::new()), |alias| (alias.name, alias.columns));
    let mut names: Vec<Ident> = match columns.len() {
        1 => vec![table.clone()],
        count => (1..=count).map(|number| quoted(format!("{function}_{number}"))).collect(),
    };
    if has_ordinality {
        let list = |column: &Expr| match column {
            Expr::Function(unnest) if last_name(&unnest.name) == "unnest" => {
                crate::syntax::arguments_of(unnest)?.first().map(|&list| list.clone())
            }
            _ => None,
        };
        let lengths: Option<Vec<Expr>> = columns
            .iter()
            .map(|column| Some(expression("CAST(array_length($1) AS BIGINT)", &[&list(column)?])))
            .collect();
        let lengths = lengths.ok_or_else(|| {
            SqlError::unsupported(format!("{function} WITH ORDINALITY"), "write unnest(list) WITH ORDINALITY")
        })?;
        columns.push(expression(
            &format!("unnest(generate_series(1, greatest({})))", placeholders(lengths.len())),
            &lengths.iter().collect::<Vec<_>>(),
        ));
        names.push(quoted("ordinality"));
    }
    names.iter_mut().zip(given).for_each(|(name, given)| *name = given.name);
    let items: Vec<String> = (1..=columns.len()).map(|number| format!("${number} AS pg_column_{number}")).collect();
    let subquery = build(&format!("SELECT {}", items.join(", ")), &columns.iter().collect::<Vec<_>>(), |parser| {
        parser.parse_query()
    });
    Ok(TableFactor::Derived { lateral: true, subquery, alias: Some(table_alias(table, names)), sample: None })
}
