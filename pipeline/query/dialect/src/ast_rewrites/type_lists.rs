//! `regtype[]`, a list of type ids, shows as the types' names when it is a result or is cast to `text[]`.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{ArrayElemTypeDef, DataType, Expr, Select, SelectItem, VisitorMut};

use crate::SqlError;
use crate::syntax::{arguments_of, call, column_name, item_expression, last_name, quoted, unwrapped};
use crate::walk::Flow;

pub(super) struct TypeListRewriter;

impl VisitorMut for TypeListRewriter {
    type Break = SqlError;

    fn post_visit_select(&mut self, select: &mut Select) -> Flow {
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(cast @ Expr::Cast { expr: operand, .. }) = &*item
                && let Some(column) = column_name(operand).filter(|_| is_type_list(cast))
            {
                *item = SelectItem::ExprWithAlias { expr: cast.clone(), alias: quoted(column) };
            }
            item_expression(item).into_iter().for_each(show_by_name);
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> Flow {
        if let Expr::Cast { expr: operand, data_type, .. } = expr
            && matches!(element_of(data_type), Some(DataType::Text | DataType::Varchar(None)))
        {
            show_by_name(operand);
        }
        ControlFlow::Continue(())
    }
}

fn show_by_name(expr: &mut Expr) {
    if is_type_list(expr) {
        *expr = call("pg_regtype_names", &[expr]);
    }
}

fn element_of(data_type: &DataType) -> Option<&DataType> {
    if let DataType::Array(ArrayElemTypeDef::SquareBracket(element, _)) = data_type { Some(element) } else { None }
}

/// The ids are plain integers once they are planned, so only the syntax shows that they stand for types.
fn is_type_list(expr: &Expr) -> bool {
    match unwrapped(expr) {
        Expr::Cast { data_type, .. } => {
            matches!(element_of(data_type), Some(DataType::Custom(name, _)) if last_name(name) == "regtype")
        }
        Expr::Function(function) if last_name(&function.name) == "coalesce" => {
            arguments_of(function).is_some_and(|lists| lists.into_iter().any(is_type_list))
        }
        _ => false,
    }
}
