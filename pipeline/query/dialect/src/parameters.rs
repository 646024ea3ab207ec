//! Values for a statement's `$1` and `$name`.
//!
//! Each value replaces its placeholder in the syntax tree as a typed literal. The statement is then planned as if
//! the literal had been written there. A value is never parsed as SQL.

use std::collections::{BTreeMap, HashMap};

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{self, LogicalPlan};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{self, Expr};
use postgres_types::{Kind, Type};

use crate::pg_types::{postgres_type, sql_name};
use crate::syntax::{expression, null, placeholder, text};
use crate::walk::each_expression;
use crate::{Result, SqlError};

/// Each parameter by its name or number, without the `$`.
pub type Parameters = HashMap<String, Parameter>;

/// One value.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Without a type, the value behaves like a quoted literal, whose type is inferred from the context.
    pub data_type: Option<Type>,
    /// The value as Postgres writes it, or `None` for NULL.
    pub text: Option<String>,
}

impl Parameter {
    fn literal(&self) -> Result<Expr> {
        let literal = self.text.as_ref().map_or_else(null, text);
        let Some(data_type) = &self.data_type else { return Ok(literal) };
        let (element, brackets) =
            if let Kind::Array(element) = data_type.kind() { (element, "[]") } else { (data_type, "") };
        let name = match *element {
            Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::CHAR | Type::UNKNOWN => "text",
            Type::UUID | Type::JSON | Type::JSONB => "text",
            Type::INT2 | Type::INT4 | Type::INT8 | Type::FLOAT4 | Type::FLOAT8 | Type::NUMERIC => &sql_name(element),
            Type::DATE | Type::TIME | Type::TIMESTAMP | Type::TIMESTAMPTZ | Type::INTERVAL => &sql_name(element),
            Type::BOOL | Type::BYTEA | Type::OID | Type::REGCLASS => &sql_name(element),
            _ => return Err(SqlError::unsupported(format!("a parameter of type {data_type}"), "send it as text")),
        };
        let is_plain_text = name == "text" && brackets.is_empty() && self.text.is_some();
        Ok(if is_plain_text { literal } else { expression(&format!("CAST($1 AS {name}{brackets})"), &[&literal]) })
    }
}

/// Replaces placeholders with values, and returns the names of the parameters that have no value.
pub fn bind(statement: &mut Statement, parameters: &Parameters) -> Result<Vec<String>> {
    let mut unbound = Vec::new();
    // The parameters of a `PREPARE` are bound later, by `EXECUTE`.
    if matches!(statement, Statement::Statement(statement) if matches!(**statement, ast::Statement::Prepare { .. })) {
        return Ok(unbound);
    }
    each_expression(statement, |expr| {
        if let Some(name) = placeholder(expr) {
            match parameters.get(name) {
                Some(parameter) => *expr = parameter.literal()?,
                None => unbound.push(name.to_owned()),
            }
        }
        Ok(())
    })?;
    Ok(unbound)
}

/// The parameter types that DataFusion inferred in an analyzed plan.
pub fn inferred_types(plan: &LogicalPlan) -> BTreeMap<String, Type> {
    let mut types = BTreeMap::new();
    let mut look = |expr: &logical_expr::Expr| {
        let (operand, target) = match expr {
            logical_expr::Expr::Cast(cast) => (&*cast.expr, Some(cast.field.data_type())),
            other => (other, None),
        };
        if let logical_expr::Expr::Placeholder(parameter) = operand
            && let Some(data_type) =
                parameter.field.as_ref().map(|field| field.data_type()).filter(|own| **own != DataType::Null).or(target)
        {
            types.entry(parameter.id[1..].to_owned()).or_insert_with(|| postgres_type(data_type));
        }
        Ok(TreeNodeRecursion::Continue)
    };
    let _ = plan.apply_with_subqueries(|node| node.apply_expressions(|expr| expr.apply(&mut look)));
    types
}

/// The parameters that are cast to `oid` or `oid[]`. Plans have no such type, so this reads the syntax tree. Drivers
/// use `oid[]` in their type introspection query, and cannot encode any other array type until it is answered.
pub fn id_types(statement: &mut Statement) -> Result<BTreeMap<String, Type>> {
    let mut types = BTreeMap::new();
    each_expression(statement, |expr| {
        if let Expr::Cast { expr, data_type, .. } = expr
            && let Some(name) = placeholder(expr)
        {
            let is_written = |id_type: &Type| sql_name(id_type).eq_ignore_ascii_case(&data_type.to_string());
            types.extend(
                [Type::OID, Type::OID_ARRAY].into_iter().find(is_written).map(|id_type| (name.to_owned(), id_type)),
            );
        }
        Ok(())
    })?;
    Ok(types)
}
