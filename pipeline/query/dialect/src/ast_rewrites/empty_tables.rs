//! Simplifies queries of the system tables that are always empty here, such as `pg_trigger`.
//!
//! Clients query them with SQL that DataFusion often cannot plan. A `SELECT` that inner-joins one returns no rows,
//! so its conditions and computed columns can be dropped.

use std::ops::ControlFlow;

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, GroupByExpr, JoinOperator, Query, Select, SelectItem, SetExpr, TableFactor, Value, VisitorMut,
};

use crate::SqlError;
use crate::syntax::{column_name, has_aggregate, item_expression, last_name, null, quoted, text, text_of};
use crate::walk::{Flow, each_own_expression};

#[rustfmt::skip]
pub(crate) const EMPTY_TABLES: [&str; 30] = [
    "pg_attrdef", "pg_auth_members", "pg_db_role_setting", "pg_default_acl", "pg_depend", "pg_enum", "pg_event_trigger", "pg_extension",
    "pg_foreign_data_wrapper", "pg_foreign_server", "pg_foreign_table", "pg_inherits", "pg_init_privs", "pg_matviews", "pg_partitioned_table",
    "pg_policy", "pg_publication", "pg_publication_namespace", "pg_publication_rel", "pg_rewrite", "pg_seclabel", "pg_sequence", "pg_shdepend",
    "pg_shdescription", "pg_statistic", "pg_statistic_ext", "pg_statistic_ext_data", "pg_subscription", "pg_trigger", "pg_user_mapping",
];

pub(super) struct EmptyTablePruner<'a>(pub(super) &'a SessionState);

/// The tables that must have a row for the `SELECT` to return any.
fn needed_tables(select: &Select) -> impl Iterator<Item = String> {
    let is_inner = |operator: &JoinOperator| {
        matches!(operator, JoinOperator::Join(_) | JoinOperator::Inner(_) | JoinOperator::CrossJoin(_))
    };
    let is_left = |operator: &JoinOperator| matches!(operator, JoinOperator::Left(_) | JoinOperator::LeftOuter(_));
    let plain = select.from.iter().filter(move |from| {
        from.joins.iter().all(|join| is_inner(&join.join_operator) || is_left(&join.join_operator))
    });
    let factors = plain.flat_map(move |from| {
        [&from.relation]
            .into_iter()
            .chain(from.joins.iter().filter(move |join| is_inner(&join.join_operator)).map(|join| &join.relation))
    });
    factors.filter_map(|factor| if let TableFactor::Table { name, .. } = factor { Some(last_name(name)) } else { None })
}

impl EmptyTablePruner<'_> {
    fn has_no_rows(&self, select: &mut Select) -> bool {
        if !needed_tables(select).any(|table| EMPTY_TABLES.contains(&table.as_str())) {
            return false;
        }
        let is_aggregated = select.having.is_some() || has_aggregate(&mut select.projection, self.0);
        !is_aggregated
            || matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.iter().any(|key| column_name(key).is_some()))
    }
}

impl VisitorMut for EmptyTablePruner<'_> {
    type Break = SqlError;

    fn pre_visit_query(&mut self, query: &mut Query) -> Flow {
        if let SetExpr::Select(select) = &mut *query.body
            && self.has_no_rows(select)
        {
            query.order_by = None;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> Flow {
        if needed_tables(select).any(|table| table == "pg_type") {
            each_own_expression(&mut select.selection, replace_zero_regproc);
            each_own_expression(&mut select.projection, drop_absent_kinds);
        }
        if self.has_no_rows(select) {
            for (at, item) in select.projection.iter_mut().enumerate() {
                item_expression(item)
                    .filter(|expr| column_name(expr).is_none())
                    .into_iter()
                    .for_each(|expr| *expr = null());
                if *item == SelectItem::UnnamedExpr(null()) {
                    *item = SelectItem::ExprWithAlias { expr: null(), alias: quoted(format!("column{}", at + 1)) };
                }
            }
            select.selection = Some(Expr::value(Value::Boolean(false)));
        }
        ControlFlow::Continue(())
    }
}

/// Columns such as `typreceive` hold function names here, so the OID 0 (no function) must be compared as `-`.
fn replace_zero_regproc(expr: &mut Expr) {
    if let Expr::BinaryOp { left, op: BinaryOperator::Eq | BinaryOperator::NotEq, right } = expr
        && column_name(left)
            .is_some_and(|name| ["typreceive", "typsend", "typinput", "typoutput"].contains(&name.as_str()))
        && right.to_string() == "0"
    {
        **right = text("-");
    }
}

/// No type is a domain or a composite, so a branch of `CASE` for one is never taken.
fn drop_absent_kinds(expr: &mut Expr) {
    let Expr::Case { operand: None, conditions, .. } = expr else { return };
    for branch in conditions {
        if let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = &branch.condition
            && column_name(left).as_deref() == Some("typtype")
            && matches!(text_of(right), Some("c" | "d"))
        {
            branch.result = null();
        }
    }
}
