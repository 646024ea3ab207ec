//! Walking syntax trees.
//!
//! sqlparser compiles its whole walk, half a megabyte of code, for each type of visitor. Visitors and closures are
//! therefore passed as trait objects here, and no other module should call its `visit` functions with a new type.

use std::ops::ControlFlow;

use datafusion::sql::parser::{CopyToSource, Statement};
use datafusion::sql::sqlparser::ast::{
    self, Expr, ObjectName, Query, Select, TableFactor, ValueWithSpan, Visit, VisitMut, VisitorMut, visit_expressions,
};

use crate::{Result, SqlError};

pub(crate) type Flow = ControlFlow<SqlError>;

pub(crate) fn flow(result: Result<()>) -> Flow {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

struct AnyVisitor<'v>(&'v mut dyn VisitorMut<Break = SqlError>);

macro_rules! forward {
    ($($node:ty: $before:ident, $after:ident;)*) => {$(
        fn $before(&mut self, node: &mut $node) -> Flow {
            self.0.$before(node)
        }

        fn $after(&mut self, node: &mut $node) -> Flow {
            self.0.$after(node)
        }
    )*};
}

impl VisitorMut for AnyVisitor<'_> {
    type Break = SqlError;

    forward! {
        ast::Statement: pre_visit_statement, post_visit_statement;
        Query: pre_visit_query, post_visit_query;
        Select: pre_visit_select, post_visit_select;
        TableFactor: pre_visit_table_factor, post_visit_table_factor;
        ObjectName: pre_visit_relation, post_visit_relation;
        Expr: pre_visit_expr, post_visit_expr;
        ValueWithSpan: pre_visit_value, post_visit_value;
    }
}

/// Walks all of a statement, inside DataFusion's own `EXPLAIN` and `COPY` too.
pub(crate) fn visit(statement: &mut Statement, visitor: &mut dyn VisitorMut<Break = SqlError>) -> Result<()> {
    let walked = match statement {
        Statement::Statement(statement) => statement.visit(&mut AnyVisitor(visitor)),
        Statement::Explain(explain) => return visit(&mut explain.statement, visitor),
        Statement::CopyTo(copy) => match &mut copy.source {
            CopyToSource::Query(query) => query.visit(&mut AnyVisitor(visitor)),
            CopyToSource::Relation(_) => return Ok(()),
        },
        Statement::CreateExternalTable(_) | Statement::Reset(_) => return Ok(()),
    };
    walked.break_value().map_or(Ok(()), Err)
}

/// Calls a closure with expressions, each after its operands.
struct Expressions<F> {
    take: F,
    enters_subqueries: bool,
    depth: usize,
}

impl<F: FnMut(&mut Expr) -> Result<()>> VisitorMut for Expressions<F> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, _: &mut Query) -> Flow {
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> Flow {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> Flow {
        flow(if self.enters_subqueries || self.depth == 0 { (self.take)(expr) } else { Ok(()) })
    }
}

pub(crate) fn each_expression(statement: &mut Statement, take: impl FnMut(&mut Expr) -> Result<()>) -> Result<()> {
    visit(statement, &mut Expressions { take, enters_subqueries: true, depth: 0 })
}

/// Visits a clause's expressions, but not those in its subqueries, where a name can refer to a different column.
pub(crate) fn each_own_expression(clause: &mut impl VisitMut, take: impl FnMut(&mut Expr)) {
    walk_clause(clause, false, take);
}

/// Visits a clause's expressions, and those in its subqueries.
pub(crate) fn each_nested_expression(clause: &mut impl VisitMut, take: impl FnMut(&mut Expr)) {
    walk_clause(clause, true, take);
}

fn walk_clause(clause: &mut impl VisitMut, enters_subqueries: bool, mut take: impl FnMut(&mut Expr)) {
    let take = |expr: &mut Expr| {
        take(expr);
        Ok(())
    };
    let _ = clause.visit(&mut AnyVisitor(&mut Expressions { take, enters_subqueries, depth: 0 }));
}

/// Whether any expression in it, or in its subqueries, passes a test.
pub(crate) fn any_expression(node: &impl Visit, test: &dyn Fn(&Expr) -> bool) -> bool {
    let mut check = |expr: &Expr| if test(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    visit_expressions(node, &mut check as &mut dyn FnMut(&Expr) -> ControlFlow<()>).is_break()
}
