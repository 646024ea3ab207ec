//! Rewrites of the syntax tree, before DataFusion plans it. They see names, but no types.

mod casts;
mod empty_tables;
mod expressions;
mod files;
mod from;
mod names;
mod quantifiers;
mod rows;
mod selects;
mod shadowing;
mod sort_keys;
mod type_lists;
mod using;

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::execution::SessionState;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, Query, Select, TableFactor, VisitorMut};

use crate::syntax;
use crate::walk::{self, Flow, flow};
use crate::{Result, SqlError};
pub use files::file_path;
pub use from::SEARCH;
pub(crate) use {
    casts::decimal_places, empty_tables::EMPTY_TABLES, expressions::ARRAY, quantifiers::opposite, shadowing::COLUMN_OR,
};

/// Rewrites a statement into forms that DataFusion plans correctly. `state` says which functions are aggregates.
pub fn rewrite(statement: &mut Statement, state: &SessionState) -> Result<()> {
    walk::visit(statement, &mut files::FileRewriter)?;
    walk::visit(statement, &mut empty_tables::EmptyTablePruner(state))?;
    walk::visit(statement, &mut sort_keys::SortKeyRewriter(state))?;
    walk::visit(statement, &mut type_lists::TypeListRewriter)?;
    let mut rewriter = Rewriter { names: HashSet::new(), expressions_left: 1_000_000, makes_text: false };
    walk::each_expression(statement, |expr| {
        rewriter.names.extend(syntax::column_name(expr));
        rewriter.expressions_left += 4;
        rewriter.makes_text |= casts::makes_text(expr);
        Ok(())
    })?;
    walk::visit(statement, &mut rewriter)
}

struct Rewriter {
    /// Every column that the statement names.
    names: HashSet<String>,
    /// A budget of expressions to visit. Some rewrites copy an operand, so nesting them grows a statement
    /// exponentially.
    expressions_left: usize,
    /// Whether the statement may convert a number to text, in which case the trailing zeros of its literals matter.
    makes_text: bool,
}

impl VisitorMut for Rewriter {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> Flow {
        names::name_casts(&mut query.body);
        shadowing::rewrite(query);
        flow(selects::rewrite_query(query))
    }

    fn post_visit_query(&mut self, query: &mut Query) -> Flow {
        names::show_casts_where_needed(&mut query.body, &mut query.order_by);
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> Flow {
        flow(selects::rewrite(select))
    }

    fn post_visit_select(&mut self, select: &mut Select) -> Flow {
        from::drop_leading_lateral(select);
        names::make_distinct(select);
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> Flow {
        flow(from::rewrite(factor, &self.names))
    }

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> Flow {
        from::mark_bigint_series(factor);
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> Flow {
        let Some(left) = self.expressions_left.checked_sub(1) else {
            return ControlFlow::Break(crate::limits::too_nested());
        };
        self.expressions_left = left;
        flow(expressions::rewrite_before_operands(expr))
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> Flow {
        if self.makes_text {
            casts::keep_trailing_zeros(expr);
        }
        flow(expressions::rewrite(expr))
    }
}
