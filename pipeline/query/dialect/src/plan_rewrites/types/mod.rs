//! Infers Postgres's type for every expression in a plan, before DataFusion's type coercion.
//!
//! `number` has the typing rules, and `arithmetic` rewrites the operations whose result depends on them.
//! `interval_aggregates` replaces aggregates of intervals, and `mismatches` rejects operands of unrelated types.
//! This is the only analyzer rule that may change a column's Arrow type: dividing a `numeric` that is stored as an
//! integer gives a float.

mod arithmetic;
mod interval_aggregates;
mod mismatches;
mod number;
mod typed_plan;

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, DFSchemaRef, NullEquality, Result};
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    Cast, Distinct, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, RecursiveQuery, Subquery, Union, Values,
};
use datafusion::optimizer::analyzer::type_coercion::TypeCoercionRewriter;

use super::literals;
use super::plan_node::{CancelCheck, keeping_name};
use crate::SqlError;
use arithmetic::TypeInfo;
use number::Number;
pub use typed_plan::RemoveTypes;
use typed_plan::TypedPlan;

/// Rewrites a whole plan.
pub(super) fn resolve(plan: LogicalPlan, check_cancelled: CancelCheck) -> Result<LogicalPlan> {
    let is_query = !matches!(plan, LogicalPlan::Analyze(_) | LogicalPlan::Explain(_) | LogicalPlan::Copy(_))
        && !matches!(plan, LogicalPlan::Ddl(_) | LogicalPlan::Dml(_) | LogicalPlan::Statement(_))
        && !matches!(plan, LogicalPlan::DescribeTable(_));
    let (plan, columns) = Scope { inputs: Vec::new(), outer: None, work_table: None, check_cancelled }.plan(plan)?;
    Ok(if is_query { TypedPlan { input: plan.data, columns }.into() } else { plan.data })
}

/// A rewritten plan, and what is known of each of its columns.
type Resolved = (Transformed<LogicalPlan>, Vec<TypeInfo>);

/// The columns that a node's expressions can use.
struct Scope<'a> {
    inputs: Vec<(DFSchemaRef, Vec<TypeInfo>)>,
    /// The scope of the query around this one.
    outer: Option<&'a Scope<'a>>,
    /// The name and the columns of the recursive query that is being defined.
    work_table: Option<(&'a str, &'a [TypeInfo])>,
    check_cancelled: CancelCheck,
}

impl Scope<'_> {
    fn nested(&self) -> Scope<'_> {
        Scope { inputs: Vec::new(), outer: Some(self), work_table: None, check_cancelled: self.check_cancelled }
    }

    fn column(&self, column: &Column) -> Option<(&FieldRef, TypeInfo)> {
        self.inputs.iter().find_map(|(schema, values)| {
            let at = schema.maybe_index_of_column(column)?;
            Some((schema.field(at), *values.get(at)?))
        })
    }

    fn around(&self) -> impl Iterator<Item = &Scope<'_>> {
        std::iter::successors(self.outer, |scope| scope.outer)
    }

    /// Resolves a plan whose outer references are to this scope.
    fn plan(&self, plan: LogicalPlan) -> Result<Resolved> {
        (self.check_cancelled)()?;
        if let Some(typed) = TypedPlan::of(&plan) {
            return Ok((Transformed::yes(typed.input.clone()), typed.columns.clone()));
        }
        let mut scope = self.nested();
        let plan = match plan {
            LogicalPlan::RecursiveQuery(query) => return self.recursive(query),
            LogicalPlan::Values(values) => return scope.values(values),
            other => other,
        };
        // The right side of a join may be `LATERAL`, and then sees the left.
        let is_join = matches!(plan, LogicalPlan::Join(_));
        let plan = plan.map_children(|input| {
            let (input, values) = if is_join { scope.plan(input)? } else { self.plan(input)? };
            scope.inputs.push((Arc::clone(input.data.schema()), values));
            Ok(input)
        })?;
        let mut computed = Vec::new();
        let mut plan = plan.transform_data(|node| scope.node(node, &mut computed))?;
        if plan.transformed {
            plan = plan.map_data(LogicalPlan::recompute_schema)?;
        }
        if let LogicalPlan::Subquery(lateral) = &mut plan.data {
            lateral.outer_ref_columns = lateral.subquery.all_out_ref_exprs();
        }
        let values = scope.results(&plan.data, &computed);
        Ok((plan, values))
    }

    /// Rewrites a node whose inputs are resolved, and adds the name and the type of each of its expressions to `computed`.
    fn node(&self, node: LogicalPlan, computed: &mut Vec<(Column, TypeInfo)>) -> Result<Transformed<LogicalPlan>> {
        let node = match node {
            LogicalPlan::Union(union) => return coerced(union),
            other => other,
        };
        let (schema, names) = (merge_schema(&node.inputs()), NamePreserver::new(&node));
        if let LogicalPlan::Join(join) = &node {
            join.on.iter().try_for_each(|(left, right)| mismatches::check(&left.clone().eq(right.clone()), &schema))?;
        }
        let has_results = matches!(
            node,
            LogicalPlan::Projection(_) | LogicalPlan::Aggregate(_) | LogicalPlan::Window(_) | LogicalPlan::Distinct(_)
        );
        node.map_expressions(|expr| {
            keeping_name(expr, &names, &mut |expr| {
                let name = has_results.then(|| expr.qualified_name());
                // An aggregate cannot be wrapped in a function call in this node, so its rounding error is corrected
                // where its column is used.
                let is_aggregate = matches!(unaliased(&expr), Expr::AggregateFunction(_) | Expr::WindowFunction(_));
                let (expr, value) = self.expression(expr, &schema, is_aggregate)?;
                computed.extend(name.map(|(table, name)| (Column::new(table, name), value)));
                Ok(expr)
            })
        })
    }

    /// What is known of the columns of a rewritten node.
    fn results(&self, node: &LogicalPlan, computed: &[(Column, TypeInfo)]) -> Vec<TypeInfo> {
        let input = |at: usize| self.inputs.first().and_then(|(_, values)| values.get(at).copied());
        let common =
            |at: usize| TypeInfo::from(Number::common(self.inputs.iter().map(|(_, values)| values.get(at)?.number)));
        let by_name: HashMap<&Column, TypeInfo> = computed.iter().map(|(name, value)| (name, *value)).collect();
        let result = |at: usize, column: &Column| match node {
            LogicalPlan::Projection(_) => Some(computed.get(at)?.1),
            LogicalPlan::Distinct(Distinct::On(distinct)) => Some(computed.get(distinct.on_expr.len() + at)?.1),
            LogicalPlan::SubqueryAlias(_) => input(at),
            LogicalPlan::Unnest(unnest) => input(*unnest.dependency_indices.get(at)?),
            LogicalPlan::Union(_) => Some(common(at)),
            // `INTERSECT` and `EXCEPT`.
            LogicalPlan::Join(join) if join.null_equality == NullEquality::NullEqualsNull => Some(common(at)),
            // A series of `bigint`s has a cast above it.
            LogicalPlan::TableScan(scan) if ["generate_series()", "range()"].contains(&scan.table_name.table()) => {
                Some(Some(Number::Integer).into())
            }
            LogicalPlan::TableScan(scan) => {
                let mut defined = self.around().filter_map(|scope| scope.work_table);
                defined.find(|(name, _)| *name == scan.table_name.table())?.1.get(at).copied()
            }
            _ => by_name.get(column).copied().or_else(|| Some(self.column(column)?.1)),
        };
        let columns = node.schema().columns().into_iter().zip(node.schema().fields()).enumerate();
        let value = |(at, (column, field)): (usize, (Column, &FieldRef))| {
            let stored = Number::of_type(field.data_type());
            result(at, &column).filter(|known| known.number.and(stored).is_some()).unwrap_or(stored.into())
        };
        columns.map(value).collect()
    }

    /// Rewrites an expression. Unless `allows_error`, its result has no rounding error.
    fn expression(&self, expr: Expr, schema: &DFSchema, allows_error: bool) -> Result<(Transformed<Expr>, TypeInfo)> {
        let (expr, value) = self.uncorrected(expr, schema, allows_error)?;
        if allows_error {
            return Ok((expr, value));
        }
        Ok((expr.transform_data(|expr| Ok(arithmetic::corrected(expr, value)))?, value.number.into()))
    }

    fn uncorrected(
        &self,
        mut expr: Expr,
        schema: &DFSchema,
        allows_error: bool,
    ) -> Result<(Transformed<Expr>, TypeInfo)> {
        let mut has_new_subquery = false;
        match &mut expr {
            Expr::Column(column) => {
                let value = self.column(column).map(|(_, value)| value);
                return Ok((Transformed::no(expr), value.unwrap_or_default()));
            }
            Expr::OuterReferenceColumn(field, column) => {
                let (current, value) = match self.around().find_map(|scope| scope.column(column)) {
                    Some((current, value)) => (Arc::clone(current), value),
                    None => (Arc::clone(field), Number::of_type(field.data_type()).into()),
                };
                let is_changed = std::mem::replace(field, current).data_type() != field.data_type();
                return Ok((Transformed::new_transformed(expr, is_changed), value));
            }
            Expr::ScalarSubquery(subquery) => {
                let (is_changed, value) = self.subquery(subquery)?;
                return Ok((Transformed::new_transformed(expr, is_changed), value));
            }
            Expr::Exists(Exists { subquery, .. })
            | Expr::InSubquery(InSubquery { subquery, .. })
            | Expr::SetComparison(SetComparison { subquery, .. }) => has_new_subquery = self.subquery(subquery)?.0,
            _ => {}
        }
        let is_alias = matches!(expr, Expr::Alias(_));
        let operands_allows_error = arithmetic::passes_error_on(&expr) || (is_alias && allows_error);
        let mut operands = Vec::new();
        let mut expr = expr.map_children(|operand| {
            let (operand, value) = self.expression(operand, schema, operands_allows_error)?;
            operands.push(value);
            Ok(operand)
        })?;
        expr.transformed |= has_new_subquery;
        if is_alias {
            return Ok((expr, operands.pop().unwrap_or_default()));
        }
        let numbers: Vec<Option<Number>> = operands.iter().map(|operand| operand.number).collect();
        mismatches::check(&expr.data, schema)?;
        let expr = expr.transform_data(|expr| literals::rewrite(expr, schema))?;
        let expr = expr.transform_data(|expr| Ok(interval_aggregates::rewrite(expr, schema)))?;
        // Skip operators that give no number: in a long chain, computing each one's type takes quadratic time.
        let is_no_number = matches!(&expr.data, Expr::BinaryExpr(binary) if !binary.op.is_numerical_operators());
        let data_type = if is_no_number { None } else { expr.data.get_type(schema).ok() };
        let number = match (&expr.data, &data_type) {
            // `operators` adds this cast to DataFusion's unsigned counts, which leaves their type in Postgres as it is.
            (Expr::Cast(cast), Some(DataType::Int64)) if matches!(cast.expr.get_type(schema), Ok(DataType::UInt64)) => {
                numbers.first().copied().flatten()
            }
            (expr, data_type) => data_type.as_ref().and_then(|data_type| Number::of(expr, data_type, &numbers)),
        };
        let has_rounding_error =
            data_type == Some(DataType::Float64) && arithmetic::adds_error(&expr.data, number, &numbers);
        let expr = expr.transform_data(|expr| arithmetic::rewrite(expr, &numbers, schema))?;
        Ok((expr, TypeInfo { number, has_rounding_error }))
    }

    /// Returns whether it was changed, and its first column.
    fn subquery(&self, subquery: &mut Subquery) -> Result<(bool, TypeInfo)> {
        let (plan, values) = self.plan((*subquery.subquery).clone())?;
        subquery.outer_ref_columns = plan.data.all_out_ref_exprs();
        subquery.subquery = Arc::new(plan.data);
        Ok((plan.transformed, values.first().copied().unwrap_or_default()))
    }

    /// The planner has cast each value to its column's type, so `1` beside `2.5` looks like a float.
    fn values(&self, Values { schema, mut values }: Values) -> Result<Resolved> {
        let (no_columns, mut is_changed) = (DFSchema::empty(), false);
        let mut columns = Vec::new();
        for at in 0..schema.fields().len() {
            let is_cast = |row: &Vec<Expr>| matches!(row[at], Expr::Cast(_));
            let has_own_type = values.iter().any(|row| !is_cast(row) && !is_null(&row[at]));
            let mut common = None;
            for row in &mut values {
                let written = match &row[at] {
                    Expr::Cast(cast) if has_own_type && is_widened(cast) => (*cast.expr).clone(),
                    other => other.clone(),
                };
                let (rewritten, value) = self.expression(written, &no_columns, false)?;
                common = Number::common([common, value.number.filter(|_| !is_null(&rewritten.data))]);
                if rewritten.transformed {
                    (row[at], is_changed) = (rewritten.data, true);
                }
            }
            columns.push(common.into());
        }
        let plan = if is_changed {
            Transformed::yes(LogicalPlanBuilder::values(values)?.build()?)
        } else {
            Transformed::no(LogicalPlan::Values(Values { schema, values }))
        };
        Ok((plan, columns))
    }

    fn recursive(&self, query: RecursiveQuery) -> Result<Resolved> {
        let (start, mut values) = self.plan((*query.static_term).clone())?;
        let mut widenings = 0;
        let step = loop {
            let scope = Scope { work_table: Some((&query.name, &values)), ..self.nested() };
            let (step, found) = scope.plan((*query.recursive_term).clone())?;
            // A scale that grows with each iteration, as in a repeated product, becomes unknown.
            let widen = |(known, found): (&TypeInfo, TypeInfo)| match Number::common([known.number, found.number]) {
                Some(Number::Numeric(Some(_))) if widenings > 0 && found != *known => {
                    Some(Number::Numeric(None)).into()
                }
                common => TypeInfo::from(common),
            };
            let widened: Vec<TypeInfo> = values.iter().zip(found).map(widen).collect();
            if widened == values {
                break step;
            }
            (values, widenings) = (widened, widenings + 1);
        };
        let types = |plan: &LogicalPlan| -> Vec<DataType> {
            plan.schema().fields().iter().map(|field| field.data_type().clone()).collect()
        };
        let became_float = |new: &LogicalPlan, old: &LogicalPlan| {
            types(new).iter().zip(types(old)).any(|(new, old)| new.is_floating() && old.is_integer())
        };
        if became_float(&start.data, &query.static_term) || became_float(&step.data, &query.recursive_term) {
            let hint = "cast the column in both parts, as in x::float8";
            return Err(SqlError::unsupported("a fraction in this column of a recursive query", hint).into());
        }
        let is_changed = start.transformed || step.transformed;
        let query = RecursiveQuery { static_term: Arc::new(start.data), recursive_term: Arc::new(step.data), ..query };
        Ok((Transformed::new_transformed(LogicalPlan::RecursiveQuery(query), is_changed), values))
    }
}

/// A union has the types of its first branch until it is coerced.
fn coerced(union: Union) -> Result<Transformed<LogicalPlan>> {
    let Transformed { data: union, transformed: mut is_mixed, .. } = literals::in_union(union)?;
    for (at, field) in union.schema.fields().iter().enumerate() {
        let types = union.inputs.iter().filter_map(|input| Some(input.schema().fields().get(at)?.data_type()));
        is_mixed |= types.clone().any(|own| own != field.data_type());
        mismatches::check_branches(types)?;
    }
    if !is_mixed {
        return Ok(Transformed::no(LogicalPlan::Union(union)));
    }
    TypeCoercionRewriter::coerce_union(union).map(Transformed::yes)
}

fn unaliased(expr: &Expr) -> &Expr {
    if let Expr::Alias(alias) = expr { unaliased(&alias.expr) } else { expr }
}

fn is_null(expr: &Expr) -> bool {
    matches!(expr, Expr::Literal(value, _) if value.is_null())
}

/// Whether the planner may have added the cast. An integer literal needs none to be a `bigint`.
fn is_widened(cast: &Cast) -> bool {
    let (from, to) = (cast.expr.get_type(&DFSchema::empty()).unwrap_or(DataType::Null), cast.field.data_type());
    (from.is_integer() && to.is_floating()) || (from == DataType::Int32 && *to == DataType::Int64)
}
