//! Reading and building syntax trees.

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Ident, ObjectName, SelectItem,
    Value, Visit, VisitMut,
};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};

use crate::grammar::Grammar;
use crate::walk::{any_expression, each_nested_expression, each_own_expression};

/// Parses a SQL template, and substitutes `parts` for its `$1`, `$2` and so on. Panics if the template is invalid.
pub(crate) fn build<T: VisitMut>(
    sql: &str,
    parts: &[&Expr],
    parse: impl FnOnce(&mut Parser) -> Result<T, ParserError>,
) -> T {
    let grammar = Grammar::for_tokens(sql.len());
    let parsed = Parser::new(&grammar).try_with_sql(sql).and_then(|mut parser| parse(&mut parser));
    let mut tree = parsed.expect("our own SQL parses");
    each_nested_expression(&mut tree, |expr| {
        if let Some(number) = placeholder(expr).and_then(|name| name.parse::<usize>().ok()) {
            *expr = parts[number - 1].clone();
        }
    });
    tree
}

/// [`build`], for an expression.
pub(crate) fn expression(sql: &str, parts: &[&Expr]) -> Expr {
    build(sql, parts, |parser| parser.parse_expr())
}

pub(crate) fn text(value: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(value.into()))
}

pub(crate) fn binary(left: Expr, op: &BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op: op.clone(), right: Box::new(right) }
}

/// Joins conditions by `OR` or `AND`, in a tree that is as shallow as can be.
pub(crate) fn joined(mut conditions: Vec<Expr>, op: &BinaryOperator) -> Expr {
    if conditions.len() < 2 {
        return conditions.pop().unwrap_or_else(|| Expr::value(Value::Boolean(*op == BinaryOperator::And)));
    }
    let right = joined(conditions.split_off(conditions.len() / 2), op);
    binary(joined(conditions, op), op, right)
}

pub(crate) fn call(name: &str, arguments: &[&Expr]) -> Expr {
    expression(&format!("{name}({})", placeholders(arguments.len())), arguments)
}

pub(crate) fn null() -> Expr {
    Expr::value(Value::Null)
}

pub(crate) fn quoted(name: impl Into<String>) -> Ident {
    Ident::with_quote('"', name)
}

/// The name of a parameter, without its `$`.
pub(crate) fn placeholder(expr: &Expr) -> Option<&str> {
    let Expr::Value(value) = expr else { return None };
    if let Value::Placeholder(name) = &value.value { name.get(1..) } else { None }
}

/// The text of a string literal.
pub(crate) fn text_of(expr: &Expr) -> Option<&str> {
    let Expr::Value(value) = unwrapped(expr) else { return None };
    match &value.value {
        Value::SingleQuotedString(text) | Value::EscapedStringLiteral(text) | Value::UnicodeStringLiteral(text) => {
            Some(text)
        }
        Value::DollarQuotedString(text) => Some(&text.value),
        _ => None,
    }
}

/// An expression without the parentheses around it.
pub(crate) fn unwrapped(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// A name as it is looked up: in lower case, unless it is quoted.
pub fn folded(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

/// The last part of a name, folded.
pub(crate) fn last_name(name: &ObjectName) -> String {
    name.0.last().and_then(|part| part.as_ident()).map(folded).unwrap_or_default()
}

/// The name of a column, without its table.
pub(crate) fn column_name(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Identifier(name) => Some(folded(name)),
        Expr::CompoundIdentifier(names) => names.last().map(folded),
        _ => None,
    }
}

/// The position in the select list, from 1, that a number in `ORDER BY`, `GROUP BY` or `DISTINCT ON` stands for.
pub(crate) fn position(key: &Expr) -> Option<usize> {
    if let Expr::Value(number) = key { number.to_string().parse().ok() } else { None }
}

/// The expression at a position of the select list. After a `*`, positions are not known yet.
pub(crate) fn column_at(items: &mut [SelectItem], position: usize) -> Option<&mut Expr> {
    items.iter_mut().map_while(item_expression).nth(position.checked_sub(1)?)
}

/// The expression that a key stands for: a column of the select list if it is a known position, or else itself.
pub(crate) fn resolved_key(key: &Expr, items: &mut [SelectItem]) -> Expr {
    position(key).and_then(|place| column_at(items, place)).map_or(key, |column| column).clone()
}

/// Whether it calls an aggregate, other than as a window function.
pub(crate) fn is_aggregate(expr: &Expr, state: &SessionState) -> bool {
    let Expr::Function(call) = expr else { return false };
    call.over.is_none() && state.aggregate_functions().contains_key(&last_name(&call.name))
}

pub(crate) fn has_aggregate(clause: &mut impl VisitMut, state: &SessionState) -> bool {
    let mut found = false;
    each_own_expression(clause, |part| found |= is_aggregate(part, state));
    found
}

/// The expression of an item of a select list, unless it is a `*`.
pub(crate) fn item_expression(item: &mut SelectItem) -> Option<&mut Expr> {
    if let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item { Some(expr) } else { None }
}

/// The name that an item of a select list has by itself: its alias, or its column's.
pub(crate) fn item_name(item: &SelectItem) -> Option<String> {
    match item {
        SelectItem::ExprWithAlias { alias, .. } => Some(folded(alias)),
        SelectItem::UnnamedExpr(expr) => column_name(expr),
        _ => None,
    }
}

/// `None` if an argument has a name or is a `*`.
pub(crate) fn plain_arguments(arguments: &[FunctionArg]) -> Option<Vec<&Expr>> {
    let plain = arguments.iter().map(|argument| {
        if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = argument { Some(expr) } else { None }
    });
    plain.collect()
}

pub(crate) fn arguments_of(function: &Function) -> Option<Vec<&Expr>> {
    match &function.args {
        FunctionArguments::List(list) => plain_arguments(&list.args),
        FunctionArguments::None => Some(Vec::new()),
        FunctionArguments::Subquery(_) => None,
    }
}

/// Whether it calls a volatile function, such as `random()`.
pub(crate) fn is_volatile(node: &impl Visit) -> bool {
    let is_volatile_name = |function: &Function| ["random", "uuid"].contains(&last_name(&function.name).as_str());
    any_expression(node, &|expr| matches!(expr, Expr::Function(function) if is_volatile_name(function)))
}

/// `$1, $2, ...` for this many parts.
pub(crate) fn placeholders(count: usize) -> String {
    (1..=count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
