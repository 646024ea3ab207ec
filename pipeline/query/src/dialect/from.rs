//! Functions in `FROM`.
//!
//! In Postgres any function can stand there, can use the columns of the tables before it, and names
//! its column after its alias. DataFusion can do all that only for a `LATERAL` subquery.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, TableAlias, TableAliasColumnDef, TableFactor, visit_expressions,
};

use super::syntax::{build, expression, folded, last_name, placeholder, placeholders, plain_arguments, quoted};
use crate::{Error, Result};

/// `names` are the columns that the statement uses.
pub(super) fn rewrite(factor: &mut TableFactor, names: &HashSet<String>) -> Result<()> {
    let (function, arguments, has_ordinality, alias) = match factor {
        TableFactor::Table { sample: Some(_), .. } | TableFactor::Derived { sample: Some(_), .. } => {
            return Err(Error::unsupported("TABLESAMPLE", "write WHERE random() < 0.1 for a tenth of the rows"));
        }
        TableFactor::Table { name, args: Some(args), with_ordinality, alias, .. } => {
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
    let Some(plain) = plain_arguments(arguments) else { return Ok(()) };
    let is_series = matches!(function.as_str(), "generate_series" | "range");
    if function == "pg_get_keywords" {
        return Ok(());
    }
    if is_series && !has_ordinality && !plain.iter().any(|argument| is_computed(argument)) {
        // DataFusion streams this one, and calls its column `value`.
        let name = alias.as_ref().map_or_else(|| quoted(&function), |alias| alias.name.clone());
        if names.contains(&folded(&name))
            && !names.contains("value")
            && alias.as_ref().is_none_or(|alias| alias.columns.is_empty())
        {
            *alias = Some(table_alias(name.clone(), vec![name]));
        }
        for argument in arguments {
            if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr @ Expr::Cast { .. })) = argument {
                *expr = expression("pg_widened($1)", &[expr]);
            }
        }
        return Ok(());
    }
    let call = expression(&format!("{}({})", quoted(&function), placeholders(plain.len())), &plain);
    let column =
        if is_series || function.ends_with("_object_keys") { expression("unnest($1)", &[&call]) } else { call };
    let default_name = if function == "range" || (is_series && names.contains("value")) { "value" } else { &function };
    let mut alias = alias.take();
    if let Some(alias) = alias.as_mut().filter(|alias| alias.columns.is_empty() && default_name == "value") {
        *alias = table_alias(alias.name.clone(), vec![quoted("value")]);
    }
    *factor = lateral(default_name, vec![column], has_ordinality, alias)?;
    Ok(())
}

/// Whether it needs more than constants.
fn is_computed(expr: &Expr) -> bool {
    let check = |part: &Expr| match part {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Subquery(_) | Expr::Function(_) => {
            ControlFlow::Break(())
        }
        _ if placeholder(part).is_some() => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    visit_expressions(expr, check).is_break()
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
                super::syntax::arguments_of(unnest)?.first().map(|&list| list.clone())
            }
            _ => None,
        };
        let lengths: Option<Vec<Expr>> = columns
            .iter()
            .map(|column| Some(expression("CAST(array_length($1) AS BIGINT)", &[&list(column)?])))
            .collect();
        let lengths = lengths.ok_or_else(|| {
            Error::unsupported(format!("{function} WITH ORDINALITY"), "write unnest(list) WITH ORDINALITY")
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
