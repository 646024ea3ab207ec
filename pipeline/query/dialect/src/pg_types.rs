//! The Postgres type that stands for each of Arrow's.

use datafusion::arrow::datatypes::DataType;
use postgres_types::{Kind, Type};

/// Postgres's own types have ids below this.
pub(crate) const FIRST_USER_OID: u32 = 16_384;

/// The Postgres type that clients see for an Arrow type. Types that Postgres lacks are sent as text.
pub fn postgres_type(data_type: &DataType) -> Type {
    pair(data_type).0
}

/// The type, and that of a list of it.
fn pair(data_type: &DataType) -> (Type, Type) {
    match data_type {
        DataType::Dictionary(_, values) => pair(values),
        DataType::List(element) | DataType::LargeList(element) | DataType::FixedSizeList(element, _) => {
            let (_, list) = pair(element.data_type());
            (list.clone(), list)
        }
        DataType::Boolean => (Type::BOOL, Type::BOOL_ARRAY),
        DataType::Int8 | DataType::UInt8 | DataType::Int16 => (Type::INT2, Type::INT2_ARRAY),
        DataType::UInt16 | DataType::Int32 => (Type::INT4, Type::INT4_ARRAY),
        DataType::UInt32 | DataType::Int64 | DataType::UInt64 => (Type::INT8, Type::INT8_ARRAY),
        DataType::Float16 | DataType::Float32 => (Type::FLOAT4, Type::FLOAT4_ARRAY),
        DataType::Float64 => (Type::FLOAT8, Type::FLOAT8_ARRAY),
        exact if exact.is_numeric() => (Type::NUMERIC, Type::NUMERIC_ARRAY),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView | DataType::FixedSizeBinary(_) => {
            (Type::BYTEA, Type::BYTEA_ARRAY)
        }
        DataType::Date32 | DataType::Date64 => (Type::DATE, Type::DATE_ARRAY),
        DataType::Time32(_) | DataType::Time64(_) => (Type::TIME, Type::TIME_ARRAY),
        DataType::Timestamp(_, None) => (Type::TIMESTAMP, Type::TIMESTAMP_ARRAY),
        DataType::Timestamp(_, Some(_)) => (Type::TIMESTAMPTZ, Type::TIMESTAMPTZ_ARRAY),
        DataType::Interval(_) | DataType::Duration(_) => (Type::INTERVAL, Type::INTERVAL_ARRAY),
        _ => (Type::TEXT, Type::TEXT_ARRAY),
    }
}

/// A type's name in the SQL standard's words, such as `double precision`.
pub(crate) fn sql_name(data_type: &Type) -> String {
    let name = match *data_type {
        _ if let Kind::Array(element) = data_type.kind() => return format!("{}[]", sql_name(element)),
        Type::BOOL => "boolean",
        Type::INT2 => "smallint",
        Type::INT4 => "integer",
        Type::INT8 => "bigint",
        Type::FLOAT4 => "real",
        Type::FLOAT8 => "double precision",
        Type::VARCHAR => "character varying",
        Type::TIME => "time without time zone",
        Type::TIMESTAMP => "timestamp without time zone",
        Type::TIMESTAMPTZ => "timestamp with time zone",
        _ => data_type.name(),
    };
    name.to_owned()
}

/// The type of a name, such as `int4`, `integer` or `integer[]`.
pub fn type_named(name: &str) -> Option<Type> {
    (0..FIRST_USER_OID)
        .filter_map(Type::from_oid)
        .find(|known| known.name() == name || sql_name(known) == name || format!("{}[]", &known.name()[1..]) == name)
}
