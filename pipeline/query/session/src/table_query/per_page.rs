//! Finds whether each row of a query depends on one page alone, and carries that page's id to the top of the plan.
//!
//! Such a query gives, on the rows of some pages, exactly those pages' part of its result. The test is on the optimized
//! plan, where subqueries have become joins. It errs on the safe side: any operator that is not known here means no.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema};
use datafusion::datasource::{TableType, source_as_provider};
use datafusion::logical_expr::{
    Aggregate, Expr, Join, JoinType, LogicalPlan, Projection, Sort, TableScan, TableScanBuilder, Union, when,
};
use pagelake_schemas::Origin;
use pagelake_store::Version;

use crate::scan::LakeTable;
use crate::search::SearchTable;

/// Where a per-page plan has each row's page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Key {
    /// In this column of the query's result.
    InResult(usize),
    /// In one more column, after the result's.
    Appended,
}

/// A plan with a column more than it had, the id of the one page that each row depends on.
struct Keyed {
    plan: LogicalPlan,
    key: Column,
    /// The original columns that always equal the key, and so are never NULL.
    copies: Vec<Column>,
}

/// `None` if a row may depend on several pages, or on none.
pub(super) fn with_key(plan: &LogicalPlan, version: &Version) -> Option<(LogicalPlan, Key)> {
    let columns = plan.schema().columns();
    let Keyed { plan: mut keyed, key, copies } = Rewriter { version, keys: 0 }.rewrite(&without_final_sort(plan)?)?;
    // The rows of a page must stay together, or its removal would rewrite many segments.
    let scatters = |node: &LogicalPlan| match node {
        LogicalPlan::Join(join) => Ok(join.on.is_empty()),
        _ => Ok(matches!(node, LogicalPlan::Aggregate(_) | LogicalPlan::Window(_) | LogicalPlan::Sort(_))),
    };
    if keyed.exists(scatters).ok()? {
        let expr = vec![Expr::Column(key.clone()).sort(true, false)];
        keyed = LogicalPlan::Sort(Sort { expr, input: Arc::new(keyed), fetch: None });
    }
    let place = columns.iter().position(|column| copies.contains(column));
    let selected = columns.into_iter().chain(place.is_none().then_some(key)).map(Expr::Column);
    Some((project(keyed, selected.collect())?, place.map_or(Key::Appended, Key::InResult)))
}

/// A per-page table has no order.
fn without_final_sort(plan: &LogicalPlan) -> Option<LogicalPlan> {
    match plan {
        LogicalPlan::Sort(sort) if sort.fetch.is_none() => without_final_sort(&sort.input),
        LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) => {
            with_inputs(plan, vec![without_final_sort(plan.inputs()[0])?])
        }
        _ => Some(plan.clone()),
    }
}

/// Whether any operator of a plan, or of its subqueries, passes a test.
pub(super) fn has_node(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    let visit = |node: &LogicalPlan| Ok(if test(node) { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue });
    plan.apply_with_subqueries(visit).is_ok_and(|end| end == TreeNodeRecursion::Stop)
}

/// The lake's table that a scan reads.
pub(super) fn table_of(scan: &TableScan) -> Option<String> {
    Some(source_as_provider(&scan.source).ok()?.downcast_ref::<LakeTable>()?.name.clone())
}

struct Rewriter<'v> {
    version: &'v Version,
    /// How many key columns have been named.
    keys: usize,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, plan: &LogicalPlan) -> Option<Keyed> {
        let mut subqueries_are_constant = true;
        let check = |subquery: &LogicalPlan| {
            subqueries_are_constant &= self.reads_no_page(subquery);
            Ok(TreeNodeRecursion::Continue)
        };
        plan.apply_subqueries(check).ok().filter(|_| subqueries_are_constant)?;
        match plan {
            LogicalPlan::TableScan(scan) => self.scan(scan),
            LogicalPlan::Join(join) => self.join(join),
            LogicalPlan::Union(union) => self.union(union),
            LogicalPlan::Projection(Projection { expr, input, schema, .. }) => {
                let input = self.rewrite(input)?;
                let copies = copies_among(expr, schema, &input.copies);
                let plan = project(input.plan, [&expr[..], &[Expr::Column(input.key.clone())]].concat())?;
                Some(Keyed { plan, key: input.key, copies })
            }
            LogicalPlan::Aggregate(Aggregate { group_expr, aggr_expr, input, schema, .. }) => {
                let input = self.rewrite(input)?;
                let copies = copies_among(group_expr, schema, &input.copies);
                if copies.is_empty() || group_expr.iter().any(|it| matches!(it, Expr::GroupingSet(_))) {
                    return None;
                }
                let groups = [&group_expr[..], &[Expr::Column(input.key.clone())]].concat();
                let plan = Aggregate::try_new(Arc::new(input.plan), groups, aggr_expr.clone()).ok()?;
                Some(Keyed { plan: LogicalPlan::Aggregate(plan), key: input.key, copies })
            }
            LogicalPlan::SubqueryAlias(alias) => {
                let input = self.rewrite(&alias.input)?;
                let old = alias.input.schema().columns().into_iter().map(Expr::Column).collect::<Vec<_>>();
                let copies = copies_among(&old, &alias.schema, &input.copies);
                // An alias numbers repeated names by their order, which the old columns must therefore keep.
                let ordered = project(input.plan, [old, vec![Expr::Column(input.key.clone())]].concat())?;
                let key = Column::new(Some(alias.alias.clone()), input.key.name);
                Some(Keyed { plan: with_inputs(plan, vec![ordered])?, key, copies })
            }
            LogicalPlan::Window(window) => {
                let input = self.rewrite(&window.input)?;
                let stays_in_page = |call: &Expr| match call.clone().unalias_nested().data {
                    Expr::WindowFunction(call) => call.params.partition_by.iter().any(|it| is_copy(it, &input.copies)),
                    _ => false,
                };
                window.window_expr.iter().all(stays_in_page).then_some(())?;
                Some(Keyed { plan: with_inputs(plan, vec![input.plan])?, ..input })
            }
            LogicalPlan::Sort(sort) if sort.fetch.is_some() => None,
            LogicalPlan::Filter(_) | LogicalPlan::Sort(_) | LogicalPlan::Unnest(_) => {
                let input = self.rewrite(plan.inputs()[0])?;
                Some(Keyed { plan: with_inputs(plan, vec![input.plan])?, ..input })
            }
            _ => None,
        }
    }

    fn new_key(&mut self) -> Column {
        self.keys += 1;
        Column::new_unqualified(format!("__pagelake_page_{}", self.keys))
    }

    /// Whether a plan reads nothing but data tables and constants. A change of those runs the query whole.
    fn reads_no_page(&self, plan: &LogicalPlan) -> bool {
        let is_constant = |scan: &TableScan| match table_of(scan) {
            Some(table) => self.version.group_of(&table).is_some_and(|group| group.origin == Origin::Data),
            // A view, a shared result or a search hides what it reads.
            None => source_as_provider(&scan.source)
                .is_ok_and(|table| table.table_type() == TableType::Base && !table.is::<SearchTable>()),
        };
        !has_node(plan, |node| matches!(node, LogicalPlan::TableScan(scan) if !is_constant(scan)))
    }

    fn scan(&mut self, scan: &TableScan) -> Option<Keyed> {
        let name = self.version.group_of(&table_of(scan)?)?.page_column().filter(|_| scan.fetch.is_none())?;
        let (all, page) = (scan.source.schema(), Column::new(Some(scan.table_name.clone()), name));
        let mut read = scan.projection.clone().unwrap_or_else(|| (0..all.fields().len()).collect());
        let at = all.index_of(name).ok()?;
        read.extend((!read.contains(&at)).then_some(at));
        let wider = TableScanBuilder::new(scan.table_name.clone(), Arc::clone(&scan.source));
        let wider = wider.with_projection(Some(read)).with_filters(scan.filters.clone()).build().ok()?;
        self.append_key(LogicalPlan::TableScan(wider), &scan.projected_schema, Expr::Column(page.clone()), vec![page])
    }

    /// Selects the columns of `schema`, and then `key` under a new name.
    fn append_key(&mut self, plan: LogicalPlan, schema: &DFSchema, key: Expr, copies: Vec<Column>) -> Option<Keyed> {
        let (columns, name) = (schema.columns().into_iter().map(Expr::Column), self.new_key());
        Some(Keyed { plan: project(plan, columns.chain([key.alias(&name.name)]).collect())?, key: name, copies })
    }

    fn join(&mut self, join: &Join) -> Option<Keyed> {
        use JoinType::{Full, Inner, Left, LeftAnti, LeftMark, LeftSemi, Right, RightAnti, RightMark, RightSemi};
        let node = LogicalPlan::Join(join.clone());
        let follows_left = matches!(join.join_type, Inner | Left | LeftSemi | LeftAnti | LeftMark);
        let follows_right = matches!(join.join_type, Inner | Right | RightSemi | RightAnti | RightMark);
        if follows_left && self.reads_no_page(&join.right) {
            let left = self.rewrite(&join.left)?;
            return Some(Keyed { plan: with_inputs(&node, vec![left.plan, (*join.right).clone()])?, ..left });
        }
        if follows_right && self.reads_no_page(&join.left) {
            let right = self.rewrite(&join.right)?;
            return Some(Keyed { plan: with_inputs(&node, vec![(*join.left).clone(), right.plan])?, ..right });
        }
        let (left, right) = (self.rewrite(&join.left)?, self.rewrite(&join.right)?);
        let is_on_page = |(a, b): &(Expr, Expr)| is_copy(a, &left.copies) && is_copy(b, &right.copies);
        // `NOT IN` looks at all other rows for a NULL in its keys.
        if !join.on.iter().any(is_on_page) || (join.null_aware && !join.on.iter().all(is_on_page)) {
            return None;
        }
        let (left_key, right_key) = (Expr::Column(left.key), Expr::Column(right.key));
        let (key, copies) = match join.join_type {
            Inner => (left_key, [left.copies, right.copies].concat()),
            Full => (when(left_key.clone().is_null(), right_key).otherwise(left_key).ok()?, Vec::new()),
            _ if follows_left => (left_key, left.copies),
            _ => (right_key, right.copies),
        };
        self.append_key(with_inputs(&node, vec![left.plan, right.plan])?, &join.schema, key, copies)
    }

    fn union(&mut self, union: &Union) -> Option<Keyed> {
        let (mut inputs, mut copies, key) = (Vec::new(), union.schema.columns(), self.new_key());
        for input in &union.inputs {
            let keyed = self.rewrite(input)?;
            let old: Vec<Expr> = input.schema().columns().into_iter().map(Expr::Column).collect();
            let own = copies_among(&old, &union.schema, &keyed.copies);
            copies.retain(|column| own.contains(column));
            inputs.push(Arc::new(project(keyed.plan, [old, vec![Expr::Column(keyed.key).alias(&key.name)]].concat())?));
        }
        let key_field = inputs.first()?.schema().fields().last()?.as_ref().clone().with_nullable(true);
        let key_schema = DFSchema::from_unqualified_fields(vec![key_field].into(), Default::default()).ok()?;
        let schema = Arc::new(union.schema.join(&key_schema).ok()?);
        Some(Keyed { plan: LogicalPlan::Union(Union { inputs, schema }), key, copies })
    }
}

fn is_copy(expression: &Expr, copies: &[Column]) -> bool {
    match expression {
        Expr::Column(column) => copies.contains(column),
        Expr::Alias(alias) => is_copy(&alias.expr, copies),
        Expr::Cast(cast) if cast.field.data_type().is_string() => is_copy(&cast.expr, copies),
        _ => false,
    }
}

/// Those of the first columns of `schema` whose expressions are among `copies`.
fn copies_among(expressions: &[Expr], schema: &DFSchema, copies: &[Column]) -> Vec<Column> {
    let columns = expressions.iter().zip(schema.columns());
    columns.filter(|(expression, _)| is_copy(expression, copies)).map(|(_, column)| column).collect()
}

fn project(plan: LogicalPlan, expressions: Vec<Expr>) -> Option<LogicalPlan> {
    Projection::try_new(expressions, Arc::new(plan)).ok().map(LogicalPlan::Projection)
}

/// The same operator on other inputs.
fn with_inputs(node: &LogicalPlan, inputs: Vec<LogicalPlan>) -> Option<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    let replaced = node.clone().map_children(|old| Ok(Transformed::yes(inputs.next().unwrap_or(old))));
    replaced.and_then(|node| node.data.recompute_schema()).ok()
}
