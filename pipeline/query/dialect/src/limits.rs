//! The limits on a statement's size. Planning recurses over a statement, and its time grows faster
//! than the statement does.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, Query, Select, SetExpr, TableFactor, VisitorMut};

use crate::syntax::{folded, last_name};
use crate::walk::{Flow, visit};
use crate::{Result, SqlError};

const MEGABYTES: usize = 8;
/// Parentheses, calls and subqueries inside each other.
pub(crate) const NESTING: usize = 100;
/// The depth of an expression, where each operator of a chain is one level.
const DEPTH: usize = 1000;
/// Tables and subqueries, with a `WITH` query counted each time that it is used.
const TABLES: usize = 500;

pub(crate) fn check_bytes(bytes: usize) -> Result<()> {
    if bytes > MEGABYTES << 20 {
        return Err(SqlError::new(
            "54000",
            format!("the SQL is longer than {MEGABYTES} MB"),
            "split it, or pass a long list as a parameter",
        ));
    }
    Ok(())
}

pub(crate) fn too_nested() -> SqlError {
    SqlError::new(
        "54001",
        "the statement is nested too deeply",
        format!("the limit is {NESTING} levels; name its inner parts with WITH"),
    )
}

/// Runs `work` with enough stack to drop a syntax tree that is `tokens` levels deep, or to clone one that is within
/// the limits.
pub(crate) fn with_stack_for<T>(tokens: usize, work: impl FnOnce() -> T) -> T {
    stacker::grow((32 << 20) + 256 * tokens, work)
}

pub(crate) fn check_shape(statement: &mut Statement) -> Result<()> {
    visit(statement, &mut SizeCheck { depth: 0, tables: vec![0], named: HashMap::new(), defining: Vec::new() })
}

struct SizeCheck {
    depth: usize,
    /// The table count so far of each enclosing query, outermost first.
    tables: Vec<usize>,
    /// The table count of each `WITH` query.
    named: HashMap<String, usize>,
    /// For each enclosing query, the names of its `WITH` queries that are not yet visited, in reverse order.
    defining: Vec<Vec<String>>,
}

impl SizeCheck {
    fn count(&mut self, tables: usize) -> Flow {
        let Some(total) = self.tables.last_mut() else { return ControlFlow::Continue(()) };
        *total += tables;
        if *total > TABLES {
            let message = format!("the statement has more than {TABLES} tables and subqueries");
            let hint = "a WITH query counts each time it is used; write constant rows as VALUES";
            return ControlFlow::Break(SqlError::new("54001", message, hint));
        }
        ControlFlow::Continue(())
    }
}

impl VisitorMut for SizeCheck {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> Flow {
        self.tables.push(0);
        self.defining.push(
            query
                .with
                .iter()
                .flat_map(|with| with.cte_tables.iter().rev())
                .map(|cte| folded(&cte.alias.name))
                .collect(),
        );
        // A long chain of unions is refused here, before the visitor recurses into it.
        let unions = std::iter::successors(Some(&*query.body), |body| {
            if let SetExpr::SetOperation { left, .. } = body { Some(left) } else { None }
        });
        let unions = unions.count();
        self.count(if unions > TABLES { unions } else { query.pipe_operators.len() })
    }

    fn post_visit_query(&mut self, _: &mut Query) -> Flow {
        self.defining.pop();
        let tables = self.tables.pop().unwrap_or(0).max(1);
        match self.defining.last_mut().and_then(Vec::pop) {
            Some(name) => {
                let known = self.named.entry(name).or_default();
                *known = tables.max(*known);
                self.count(1)
            }
            None => self.count(tables),
        }
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> Flow {
        self.count(usize::from(select.from.is_empty()))
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> Flow {
        let named = if let TableFactor::Table { name, .. } = factor { self.named.get(&last_name(name)) } else { None };
        self.count(named.copied().unwrap_or(1))
    }

    fn pre_visit_expr(&mut self, _: &mut Expr) -> Flow {
        self.depth += 1;
        if self.depth <= DEPTH {
            return ControlFlow::Continue(());
        }
        let message = format!("an expression is more than {DEPTH} levels deep");
        ControlFlow::Break(SqlError::new("54001", message, "write a long chain of ORs as x IN (1, 2, 3)"))
    }

    fn post_visit_expr(&mut self, _: &mut Expr) -> Flow {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

#[cfg(test)]
mod tests {
    fn code(sql: &str) -> Option<&'static str> {
        crate::parse(sql).err().map(|error| error.code)
    }

    #[test]
    fn each_way_to_be_large_is_refused_and_a_smaller_one_is_not() {
        let doubling = |levels: usize| {
            let steps: String =
                (1..levels).map(|at| format!(", t{at} AS (SELECT 1 FROM t{0}, t{0} b)", at - 1)).collect();
            format!("WITH t0 AS (SELECT 1){steps} SELECT * FROM t{}", levels - 1)
        };
        type Shape<'a> = &'a dyn Fn(usize) -> String;
        let shapes: [(Shape, usize, usize); 6] = [
            (&|count| format!("SELECT 1{}", "::int".repeat(count)), 900, 200_000),
            (&|count| format!("SELECT 1 WHERE true{}", " OR x = 1".repeat(count)), 900, 10_000),
            (&|count| format!("SELECT 1{}", " UNION ALL SELECT 1".repeat(count)), 400, 4000),
            (&|count| format!("SELECT 1 FROM t{}", " CROSS JOIN t".repeat(count)), 400, 600),
            (&|count| format!("SELECT {}1{}", "(".repeat(count), ")".repeat(count)), 40, 5000),
            (&doubling, 8, 40),
        ];
        for (shape, allowed, refused) in shapes {
            assert_eq!((code(&shape(allowed)), code(&shape(refused))), (None, Some("54001")), "{}", shape(2));
        }
        assert_eq!(code(&format!("SELECT '{}'", "x".repeat(9 << 20))), Some("54000"));
    }
}
