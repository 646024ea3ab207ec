//! Makes DataFusion give Postgres's answer to SQL written for Postgres, or refuse the statement.
//!
//! Each difference is corrected at the first stage that knows enough:
//!
//! | stage | knows | modules |
//! |---|---|---|
//! | parsing | tokens | `grammar` |
//! | the syntax tree | names | `expressions`, `casts`, `quantifiers`, `rows`, `selects`, `names`, `shadowing`, `from`, `using` |
//! | planning an operator | types, and may change the result's | `operators` |
//! | typing the plan | Postgres's type of every column, and may change Arrow's | `types`, `literals` |
//! | the finished plan | types and outer references, and keeps every column's name and type | `subqueries`, `lateral`, `bags`, `orders`, `interval_keys`, `values` |
//!
//! `syntax` has the helpers for rewriting a syntax tree, and `plan_node` the one for rewriting a plan.

mod bags;
mod casts;
mod expressions;
mod from;
pub(crate) mod grammar;
mod interval_keys;
mod lateral;
mod literals;
mod names;
mod operators;
mod orders;
mod plan_node;
mod quantifiers;
mod rows;
mod selects;
mod shadowing;
mod subqueries;
pub(crate) mod syntax;
mod types;
mod using;
mod values;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::common::Result as PlanResult;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{DdlStatement, LogicalPlan, Statement as PlanStatement};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::optimizer::{Analyzer, AnalyzerRule};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{Expr, Query, Select, TableFactor, VisitorMut};

use crate::{Error, Result};
use syntax::{Flow, flow};
pub(crate) use types::RemoveTypes;

/// Adds the later three stages to a session that has DataFusion's default features.
pub(crate) fn install(mut state: SessionStateBuilder) -> SessionStateBuilder {
    state.expr_planners().get_or_insert_default().insert(0, Arc::new(operators::Operators));
    state.scalar_functions().get_or_insert_default().extend(literals::functions());
    let mut rules = Analyzer::new().rules;
    rules.insert(0, Arc::new(TypeRule));
    rules.insert(1, Arc::new(ShapeRule));
    rules.push(Arc::new(ValueRule));
    state.with_analyzer_rules(rules)
}

/// Rewrites a syntax tree into forms that DataFusion plans correctly.
pub(crate) fn rewrite(statement: &mut Statement) -> Result<()> {
    let mut rewriter = Rewriter { names: HashSet::new(), expressions_left: 1_000_000, makes_text: false };
    syntax::each_expression(statement, |expr| {
        rewriter.names.extend(syntax::column_name(expr));
        rewriter.expressions_left += 4;
        rewriter.makes_text |= casts::makes_text(expr);
        Ok(())
    })?;
    syntax::visit(statement, &mut rewriter)
}

/// Analyses the query of a `CREATE VIEW`, `CREATE TABLE ... AS` or `PREPARE`. DataFusion would coerce or
/// optimize it first, after which its casts and constants no longer show Postgres's types.
pub(crate) fn analyse_kept_query(plan: LogicalPlan, state: &SessionState) -> PlanResult<LogicalPlan> {
    let fills_a_table = match &plan {
        LogicalPlan::Ddl(DdlStatement::CreateView(_)) | LogicalPlan::Statement(PlanStatement::Prepare(_)) => false,
        LogicalPlan::Ddl(DdlStatement::CreateMemoryTable(table)) => {
            !matches!(*table.input, LogicalPlan::EmptyRelation(_))
        }
        _ => return Ok(plan),
    };
    let analyse = |query| {
        let query = state.analyzer().execute_and_check(query, state.config_options(), |_, _| {})?;
        // A table's query is analysed once more after it is optimized, unless it is behind a scan.
        if fills_a_table { crate::optimizer::shared(&query) } else { Ok(query) }.map(Transformed::yes)
    };
    Ok(plan.map_children(analyse)?.data)
}

struct Rewriter {
    /// Every column that the statement names.
    names: HashSet<String>,
    /// Some rewrites copy an operand, so nesting them grows a statement exponentially.
    expressions_left: usize,
    /// Whether it may turn a number into text, which shows how many places the number was written with.
    makes_text: bool,
}

impl VisitorMut for Rewriter {
    type Break = Error;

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
        from::start_plainly(select);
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
            return ControlFlow::Break(crate::guard::limits::too_nested());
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

/// Runs first, while every cast in the plan is one that the user wrote.
#[derive(Debug)]
struct TypeRule;

impl AnalyzerRule for TypeRule {
    fn name(&self) -> &str {
        "postgres_types"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> PlanResult<LogicalPlan> {
        types::resolve(plan)
    }
}

/// Runs before DataFusion's type coercion, and turns what DataFusion cannot run into what it can.
#[derive(Debug)]
struct ShapeRule;

impl AnalyzerRule for ShapeRule {
    fn name(&self) -> &str {
        "postgres_shapes"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> PlanResult<LogicalPlan> {
        let steps = [bags::rewrite, orders::rewrite, interval_keys::rewrite, lateral::rewrite, subqueries::rewrite];
        let reshape = |node| steps.iter().try_fold(Transformed::no(node), |node, step| node.transform_data(step));
        Ok(plan.transform_up_with_subqueries(reshape)?.data)
    }
}

/// Runs after DataFusion's type coercion, so that it sees the casts that were added there too.
#[derive(Debug)]
struct ValueRule;

impl AnalyzerRule for ValueRule {
    fn name(&self) -> &str {
        "postgres_values"
    }

    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> PlanResult<LogicalPlan> {
        let plan = plan.transform_up_with_subqueries(values::rewrite)?;
        if plan.transformed { TypeCoercion::new().analyze(plan.data, config) } else { Ok(plan.data) }
    }
}
