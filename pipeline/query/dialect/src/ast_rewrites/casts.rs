//! Postgres's names of types, and the casts that mean more than a change of type.

use datafusion::sql::sqlparser::ast::{
    ArrayElemTypeDef, BinaryOperator, CharacterLength, DataType, ExactNumberInfo, Expr, UnaryOperator, Value,
};
use pagelake_functions::parse_array;

use crate::syntax::{expression, last_name, text, text_of, unwrapped};

/// The decimal places of a `numeric` that names none.
const PLACES: u64 = 10;

/// The name of a type that stands for a row of the system catalog, such as `regclass`.
pub(super) fn catalog_type(data_type: &DataType) -> Option<String> {
    match data_type {
        DataType::Regclass => Some("regclass".to_owned()),
        DataType::Custom(name, _) => {
            Some(last_name(name)).filter(|name| ["regclass", "regtype", "regnamespace"].contains(&name.as_str()))
        }
        _ => None,
    }
}

/// `'pages'::regclass` is an OID, but is displayed as a name in a result or when cast to text.
pub(super) fn shown_by_name(expr: &Expr) -> Option<Expr> {
    let Expr::Cast { data_type, .. } = unwrapped(expr) else { return None };
    Some(expression(&format!("pg_{}_name($1)", catalog_type(data_type)?), &[expr]))
}

/// Rewrites a cast whose operand has been rewritten.
pub(super) fn rewrite(cast: &mut Expr) {
    if let Expr::TypedString(typed) = cast {
        let operand = Expr::value(typed.value.value.clone());
        let data_type = typed.data_type.clone();
        *cast = expression("CAST($1 AS TEXT)", &[&operand]);
        if let Expr::Cast { data_type: target, .. } = cast {
            *target = data_type;
        }
    }
    let Expr::Cast { expr: operand, data_type, .. } = cast else { return };
    let literal = text_of(operand).map(str::to_owned);
    match data_type {
        _ if let Some(name) = catalog_type(data_type) => *cast = expression(&format!("pg_{name}($1)"), &[operand]),
        // A `regproc` is represented by the function's name.
        DataType::Custom(name, _) if last_name(name) == "regproc" => {
            *cast = literal.map_or_else(|| (**operand).clone(), |name| text(name.trim_start_matches("pg_catalog.")));
        }
        DataType::JSON | DataType::JSONB => *cast = expression("pg_json($1)", &[operand]),
        DataType::Varchar(size)
        | DataType::CharacterVarying(size)
        | DataType::Char(size)
        | DataType::Character(size)
            if let Some(CharacterLength::IntegerLength { length, .. }) = *size =>
        {
            *cast = expression(&format!("left(CAST($1 AS TEXT), {length})"), &[operand]);
        }
        // DataFusion's nanoseconds end in 2262, and people write '9999-12-31' for "never".
        DataType::Timestamp(precision @ None, _) if literal.is_some() || is_microsecond_cast(operand) => {
            *precision = Some(6)
        }
        DataType::Numeric(size) | DataType::Decimal(size) => {
            // Written digits are kept exactly, and do not pass through a float.
            if let Some(digits) = literal.or_else(|| written_fraction(operand)) {
                widen(size, [digits.as_str()]);
                **operand = text(digits);
            }
        }
        DataType::Array(ArrayElemTypeDef::SquareBracket(element, _)) if matches!(**element, DataType::Numeric(_)) => {
            if let (DataType::Numeric(size), Some(Ok(numbers))) = (&mut **element, literal.as_deref().map(parse_array))
            {
                widen(size, numbers.iter().flatten().map(String::as_str));
            }
        }
        DataType::Bytea if let Some(hex) = literal.as_deref().and_then(|text| text.strip_prefix(r"\x")) => {
            *cast = expression("decode($1, 'hex')", &[&text(hex)]);
        }
        other => rename(other),
    }
}

/// Whether it is a conversion to text, or may be one.
pub(super) fn makes_text(expr: &Expr) -> bool {
    match expr {
        Expr::Cast { data_type, .. } => matches!(data_type, DataType::Text | DataType::Varchar(_)),
        Expr::BinaryOp { op, .. } => *op == BinaryOperator::StringConcat,
        Expr::Function(function) => ["concat", "concat_ws", "format"].contains(&last_name(&function.name).as_str()),
        _ => false,
    }
}

/// The planner reads `1.50` as the float `1.5`. `round(1.5, 2)` has its two places again.
pub(super) fn keep_trailing_zeros(expr: &mut Expr) {
    if let Expr::Value(value) = expr
        && let Value::Number(digits, _) = &value.value
        && let Some((_, fraction)) = digits.split_once('.')
        && digits.len() <= 16
        && fraction.len() > 1
        && fraction.ends_with('0')
        && fraction.bytes().all(|digit| digit.is_ascii_digit())
    {
        *expr = expression(&format!("round($1, {})", fraction.len()), &[expr]);
    }
}

/// The digits and the sign of a number that is not whole.
fn written_fraction(expr: &Expr) -> Option<String> {
    match unwrapped(expr) {
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => {
            written_fraction(expr).filter(|digits| !digits.starts_with('-')).map(|digits| format!("-{digits}"))
        }
        Expr::Value(value)
            if let Value::Number(digits, _) = &value.value
                && digits.parse::<i64>().is_err() =>
        {
            Some(digits.replace('_', ""))
        }
        _ => None,
    }
}

/// Whether it is a cast to a timestamp in microseconds, as a bound timestamp parameter is.
fn is_microsecond_cast(expr: &Expr) -> bool {
    matches!(unwrapped(expr), Expr::Cast { data_type: DataType::Timestamp(Some(6), _), .. })
}

/// Gives a plain `numeric` as many decimal places as these numbers need.
fn widen<'a>(size: &mut ExactNumberInfo, numbers: impl IntoIterator<Item = &'a str>) {
    let places = numbers.into_iter().map(decimal_places).max().unwrap_or(0);
    if *size == ExactNumberInfo::None && places > PLACES {
        *size = ExactNumberInfo::PrecisionAndScale(38, places.min(38).cast_signed());
    }
}

pub(crate) fn decimal_places(number: &str) -> u64 {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.trim_end_matches('0').len() as u64);
    places.saturating_sub_signed(exponent.parse().unwrap_or(0))
}

fn rename(data_type: &mut DataType) {
    *data_type = match data_type {
        DataType::Array(ArrayElemTypeDef::SquareBracket(element, _)) => return rename(element),
        DataType::Float(ExactNumberInfo::None | ExactNumberInfo::Precision(25..)) => DataType::Float8,
        DataType::Character(_) | DataType::CharacterVarying(_) | DataType::JSON | DataType::JSONB => DataType::Text,
        DataType::Dec(size) => DataType::Decimal(*size),
        DataType::Regclass => DataType::Int(None),
        DataType::Custom(name, _) => match last_name(name).as_str() {
            "name" | "bpchar" | "char" | "text" | "varchar" => DataType::Text,
            "oid" | "xid" | "regclass" | "regtype" | "regnamespace" => DataType::Int(None),
            _ => return,
        },
        _ => return,
    };
}
