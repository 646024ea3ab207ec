//! `ANY` and `ALL` with a list.

use datafusion::sql::sqlparser::ast::{ArrayElemTypeDef, BinaryOperator, CastKind, DataType, Expr};
use pagelake_functions::parse_array;

use crate::syntax::{arguments_of, call, expression, is_volatile, joined, last_name, null, text, text_of, unwrapped};
use crate::{Result, SqlError, translate_error};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantifier {
    Any,
    All,
}

impl Quantifier {
    fn connective(self) -> BinaryOperator {
        if self == Self::All { BinaryOperator::And } else { BinaryOperator::Or }
    }
}

/// The elements of a list literal, written as `ARRAY[...]` or as `'{...}'`.
fn written_elements(list: &Expr) -> Result<Option<Vec<Expr>>> {
    Ok(match unwrapped(list) {
        Expr::Array(array) => Some(array.elem.clone()),
        Expr::Cast { expr, data_type: DataType::Array(ArrayElemTypeDef::SquareBracket(element_type, _)), .. } => {
            let cast = |element| Expr::Cast {
                kind: CastKind::Cast,
                expr: Box::new(element),
                data_type: (**element_type).clone(),
                array: false,
                format: None,
            };
            written_elements(expr)?.map(|elements| elements.into_iter().map(cast).collect())
        }
        other => {
            let elements =
                text_of(other).map(parse_array).transpose().map_err(|error| translate_error(&error, "", &[]))?;
            elements.map(|elements| elements.into_iter().map(|element| element.map_or_else(null, text)).collect())
        }
    })
}

/// `value OPERATOR ANY (list)` and `ALL`. DataFusion's versions give false instead of NULL for a NULL element.
/// Returns `None` for a subquery that the plan rewrites will handle.
pub(super) fn quantified(
    value: &Expr,
    operator: &BinaryOperator,
    list: &Expr,
    quantifier: Quantifier,
) -> Result<Option<Expr>> {
    let negated = quantifier == Quantifier::All;
    let is_membership = *operator == if negated { BinaryOperator::NotEq } else { BinaryOperator::Eq };
    let expr = Box::new(value.clone());
    if let Expr::Subquery(query) = list {
        return Ok(is_membership.then(|| Expr::InSubquery { expr, subquery: query.clone(), negated }));
    }
    Ok(Some(match written_elements(list)? {
        Some(list) if is_membership && !list.is_empty() => Expr::InList { expr, list, negated },
        Some(list) if list.is_empty() || !is_volatile(value) => {
            let compare =
                |element| Expr::BinaryOp { left: expr.clone(), op: operator.clone(), right: Box::new(element) };
            joined(list.into_iter().map(compare).collect(), &quantifier.connective())
        }
        _ => {
            let symbol = operator.to_string();
            let opposite = opposite(&symbol).ok_or_else(|| not_written_out(&symbol))?;
            let any = call("pg_any", &[value, &text(if negated { opposite } else { &symbol }), list]);
            if negated { expression("NOT $1", &[&any]) } else { any }
        }
    }))
}

/// The comparison that holds when this one does not.
pub(crate) fn opposite(comparison: &str) -> Option<&'static str> {
    let pairs = [("=", "<>"), ("<>", "="), ("!=", "="), ("<", ">="), (">=", "<"), (">", "<="), ("<=", ">")];
    pairs.iter().find(|(one, _)| *one == comparison).map(|&(_, other)| other)
}

fn not_written_out(operator: &str) -> SqlError {
    SqlError::unsupported(
        format!("{operator} ANY or ALL with a list that is computed"),
        "write the list out, as in ANY (ARRAY['a%', 'b%']), or use EXISTS (SELECT 1 FROM unnest(list) p WHERE x LIKE p)",
    )
}

/// `LIKE` with an escape of its own, or with a list of patterns.
pub(super) fn like(expr: &mut Expr) -> Result<()> {
    let (Expr::Like { any, pattern, escape_char, .. } | Expr::ILike { any, pattern, escape_char, .. }) = expr else {
        return Ok(());
    };
    if let Some(escape) = escape_char.take() {
        **pattern = call("pg_like_pattern", &[pattern, &Expr::value(escape.value)]);
    }
    let (list, quantifier) = match &**pattern {
        list if *any => (list, Quantifier::Any),
        Expr::Function(all)
            if last_name(&all.name) == "all"
                && let Some([list]) = arguments_of(all).as_deref() =>
        {
            (*list, Quantifier::All)
        }
        _ => return Ok(()),
    };
    let patterns = written_elements(list)?.ok_or_else(|| not_written_out("LIKE"))?;
    (*any, **pattern) = (false, null());
    let with_pattern = |one| {
        let mut like = expr.clone();
        if let Expr::Like { pattern, .. } | Expr::ILike { pattern, .. } = &mut like {
            **pattern = one;
        }
        like
    };
    *expr = Expr::Nested(Box::new(joined(patterns.into_iter().map(with_pattern).collect(), &quantifier.connective())));
    Ok(())
}
