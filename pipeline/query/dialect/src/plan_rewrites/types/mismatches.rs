//! Refuses operands of unrelated types, which DataFusion would convert in silence.
//!
//! `opened_on > 2026-01-01` compares a date with the number 2024, and `lower(labels)` works on a list's text.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, ExprSchemable, Operator, Subquery};

use crate::SqlError;

/// Types that convert to one another without a cast.
#[derive(Clone, Copy, PartialEq)]
enum Category {
    Number,
    Text,
    Boolean,
    Date,
    Time,
    Interval,
    List,
}

/// The functions whose first argument must be text.
#[rustfmt::skip]
const OF_TEXT: &[&str] = &[
    "ascii", "bit_length", "btrim", "character_length", "initcap", "left", "lower", "lpad", "ltrim", "md5",
    "octet_length", "repeat", "replace", "reverse", "right", "rpad", "rtrim", "split_part", "starts_with", "strpos",
    "substr", "translate", "upper", "regexp_count", "regexp_instr", "regexp_like", "regexp_match", "regexp_replace",
];

impl Category {
    fn of_type(data_type: &DataType) -> Option<Self> {
        Some(match data_type {
            DataType::Boolean => Self::Boolean,
            DataType::Date32 | DataType::Date64 | DataType::Timestamp(..) => Self::Date,
            DataType::Time32(_) | DataType::Time64(_) => Self::Time,
            DataType::Interval(_) | DataType::Duration(_) => Self::Interval,
            DataType::List(_) | DataType::LargeList(_) => Self::List,
            _ if data_type.is_numeric() => Self::Number,
            _ => return data_type.is_string().then_some(Self::Text),
        })
    }

    /// `None` for what takes the type of its surroundings: a quoted literal, NULL or a parameter.
    fn of(expr: &Expr, schema: &DFSchema) -> Option<Self> {
        let category = Self::of_type(&expr.get_type(schema).ok()?)?;
        match expr {
            Expr::Placeholder(_) => None,
            Expr::Literal(..) if category == Self::Text => None,
            Expr::Cast(cast) if matches!(&*cast.expr, Expr::Literal(value, _) if value.is_null()) => {
                Some(category).filter(|&category| category != Self::Text)
            }
            _ => Some(category),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Text => "text",
            Self::Boolean => "a boolean",
            Self::Date => "a date or timestamp",
            Self::Time => "a time of day",
            Self::Interval => "an interval",
            Self::List => "a list",
        }
    }
}

/// Checks one operation, and not those in its operands.
pub(super) fn check(expr: &Expr, schema: &DFSchema) -> Result<()> {
    let category = |expr: &Expr| Category::of(expr, schema);
    let column_of = |query: &Subquery| Category::of_type(query.subquery.schema().fields().first()?.data_type());
    let alike = |operands: &mut dyn Iterator<Item = &Expr>| all_alike(operands.map(category));
    // As in DuckDB, text that is tested for equality is converted, which fails if it is no such value.
    let not_text = |category: Option<Category>| category.filter(|&category| category != Category::Text);
    let equatable = |operands: &mut dyn Iterator<Item = &Expr>| all_alike(operands.map(category).map(not_text));
    match expr {
        Expr::BinaryExpr(BinaryExpr { left, op, right }) => match op {
            Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq => alike(&mut [&**left, right].into_iter()),
            Operator::Eq | Operator::NotEq | Operator::IsDistinctFrom | Operator::IsNotDistinctFrom => {
                equatable(&mut [&**left, right].into_iter())
            }
            Operator::RegexMatch | Operator::RegexIMatch | Operator::RegexNotMatch | Operator::RegexNotIMatch => {
                is_text("a pattern match", category(left))
            }
            _ => Ok(()),
        },
        Expr::Between(between) => alike(&mut [&*between.expr, &between.low, &between.high].into_iter()),
        Expr::InList(within) => equatable(&mut within.list.iter().chain([&*within.expr])),
        Expr::InSubquery(test) => {
            all_alike([category(&test.expr), column_of(&test.subquery)].into_iter().map(not_text))
        }
        Expr::SetComparison(test) => all_alike([category(&test.expr), column_of(&test.subquery)].into_iter()),
        Expr::WindowFunction(call) if matches!(call.fun.name(), "lag" | "lead") => {
            if matches!(call.params.args.get(1), Some(Expr::Literal(offset, _)) if offset.is_null()) {
                return Err(SqlError::unsupported("an offset of NULL", "give a number of rows, as in lag(x, 1)").into());
            }
            alike(&mut call.params.args.iter().step_by(2))
        }
        Expr::Like(like) => is_text("LIKE", category(&like.expr)),
        Expr::Case(case) => {
            if let Some(tested) = &case.expr {
                equatable(&mut case.when_then_expr.iter().map(|(when, _)| &**when).chain([&**tested]))?;
            }
            alike(&mut case.when_then_expr.iter().map(|(_, then)| &**then).chain(case.else_expr.as_deref()))
        }
        Expr::ScalarFunction(call) => match call.name() {
            "coalesce" | "greatest" | "least" | "make_array" => alike(&mut call.args.iter()),
            "nullif" => equatable(&mut call.args.iter()),
            "character_length" if call.args.first().and_then(category) == Some(Category::List) => Ok(()),
            name if OF_TEXT.contains(&name) => {
                is_text(name.trim_start_matches("character_"), call.args.first().and_then(category))
            }
            _ => Ok(()),
        },
        Expr::Cast(Cast { expr, field }) => {
            expr.get_type(schema).map_or(Ok(()), |from| castable(&from, field.data_type()))
        }
        _ => Ok(()),
    }
}

/// Arrow would convert between a number and a time through the time's unit, whichever that is.
fn castable(from: &DataType, to: &DataType) -> Result<()> {
    let (Some(source), Some(target)) = (Category::of_type(from), Category::of_type(to)) else { return Ok(()) };
    let hint = match (source, target) {
        (Category::Number, Category::Date | Category::Time) => {
            "a date goes in quotes, as in '2026-01-01'; to_timestamp(x) reads seconds since 1970"
        }
        // DataFusion's own form for the days or microseconds since 1970, which the built-in views use.
        (Category::Date, _) if to.is_integer() => return Ok(()),
        (Category::Date | Category::Time | Category::Interval, Category::Number) => {
            "extract(epoch FROM x) gives seconds"
        }
        _ => return Ok(()),
    };
    Err(SqlError::new("42846", format!("{} cannot be cast to {}", source.name(), target.name()), hint).into())
}

/// Checks the types that the branches of a set operation give one column. Text may stand beside any, as in DuckDB.
pub(super) fn check_branches<'a>(types: impl Iterator<Item = &'a DataType>) -> Result<()> {
    all_alike(types.map(|own| Category::of_type(own).filter(|&category| category != Category::Text)))
}

fn all_alike(categories: impl Iterator<Item = Option<Category>>) -> Result<()> {
    let mut known = categories.flatten();
    let Some(first) = known.next() else { return Ok(()) };
    let Some(other) = known.find(|&other| other != first) else { return Ok(()) };
    let hint = match (first, other) {
        (Category::Date, Category::Number) | (Category::Number, Category::Date) => {
            "a date goes in quotes, as in '2026-01-01'; extract(year FROM x) gives a number"
        }
        (Category::Interval, _) | (_, Category::Interval) => "write an interval as in INTERVAL '7 days'",
        _ => "cast one of them, as in x::text or x::numeric",
    };
    Err(SqlError::new("42804", format!("{} cannot be compared or mixed with {}", first.name(), other.name()), hint)
        .into())
}

fn is_text(operation: &str, operand: Option<Category>) -> Result<()> {
    let Some(other) = operand.filter(|&category| category != Category::Text) else { return Ok(()) };
    let hint = if other == Category::List {
        "cardinality(x) counts its elements, and array_to_string(x, ', ') joins them"
    } else {
        "cast it, as in x::text"
    };
    Err(SqlError::new("42883", format!("{operation} takes text, not {}", other.name()), hint).into())
}
