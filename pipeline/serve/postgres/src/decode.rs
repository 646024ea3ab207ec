//! Converts parameters from Postgres's binary format to its text format, which loses nothing for any type.

use std::error::Error;
use std::sync::Arc;

use bytes::Buf;
use datafusion::arrow::array::{ArrayRef, BinaryArray, Date32Array, Time64MicrosecondArray, TimestampMicrosecondArray};
use fallible_iterator::FallibleIterator;
use pagelake_functions::{ColumnValues, quote_element};
use pgwire::api::Type;
use postgres_protocol::types as read;
use postgres_types::Kind;

use crate::encode::{EPOCH_DAYS, EPOCH_MICROS};
use crate::error::{ClientError, Result};

/// 0001-01-01 and 9999-12-31, in days since 1970. asyncpg sends Python's first and last date or time as `-infinity`
/// and `infinity`, which Arrow lacks, so those are read as the values that they stand for.
const FIRST_DAY: i32 = -719_162;
const LAST_DAY: i32 = 2_932_896;
const DAY_MICROS: i64 = 86_400_000_000;

type DecodeResult = std::result::Result<String, Box<dyn Error + Send + Sync>>;

/// `binary` is the parameter's type, if it came in binary form.
pub(crate) fn decode(bytes: &[u8], binary: Option<&Type>) -> Result<String> {
    text(bytes, binary.unwrap_or(&Type::TEXT)).map_err(|cause| {
        ClientError::with_hint("22P03", format!("cannot read a parameter: {cause}"), "send it as UTF-8 text")
    })
}

fn text(mut bytes: &[u8], data_type: &Type) -> DecodeResult {
    let shown = |array: ArrayRef| Ok(ColumnValues::new(&array)?.text(0)?);
    let timestamp = |bytes| {
        let micros = read::timestamp_from_sql(bytes).map(|micros| match micros {
            i64::MIN => i64::from(FIRST_DAY) * DAY_MICROS,
            i64::MAX => i64::from(LAST_DAY + 1) * DAY_MICROS - 1,
            _ => micros.saturating_add(EPOCH_MICROS),
        });
        micros.map(|micros| TimestampMicrosecondArray::from(vec![micros]))
    };
    Ok(match *data_type {
        _ if let Kind::Array(element_type) = data_type.kind() => {
            let array = read::array_from_sql(bytes)?;
            if array.dimensions().count()? > 1 {
                return Err("an array has more than one dimension".into());
            }
            let element = |bytes: Option<&[u8]>| {
                bytes.map_or_else(
                    || Ok("NULL".to_owned()),
                    |bytes| Ok(quote_element(&text(bytes, element_type)?).into_owned()),
                )
            };
            format!("{{{}}}", array.values().map(element).collect::<Vec<_>>()?.join(","))
        }
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::CHAR | Type::JSON => {
            read::text_from_sql(bytes)?.to_owned()
        }
        Type::JSONB => read::text_from_sql(bytes.get(1..).unwrap_or_default())?.to_owned(),
        Type::BOOL => read::bool_from_sql(bytes)?.to_string(),
        Type::INT2 => read::int2_from_sql(bytes)?.to_string(),
        Type::INT4 => read::int4_from_sql(bytes)?.to_string(),
        Type::INT8 => read::int8_from_sql(bytes)?.to_string(),
        Type::OID | Type::REGCLASS => read::oid_from_sql(bytes)?.to_string(),
        Type::FLOAT4 => format!("{:?}", read::float4_from_sql(bytes)?),
        Type::FLOAT8 => format!("{:?}", read::float8_from_sql(bytes)?),
        Type::NUMERIC => return numeric(bytes),
        Type::BYTEA => return shown(Arc::new(BinaryArray::from(vec![bytes]))),
        Type::DATE => {
            let day = match read::date_from_sql(bytes)? {
                i32::MIN => FIRST_DAY,
                i32::MAX => LAST_DAY,
                day => day.saturating_add(EPOCH_DAYS),
            };
            return shown(Arc::new(Date32Array::from(vec![day])));
        }
        Type::TIME => return shown(Arc::new(Time64MicrosecondArray::from(vec![read::time_from_sql(bytes)?]))),
        Type::TIMESTAMP => return shown(Arc::new(timestamp(bytes)?)),
        Type::TIMESTAMPTZ => return shown(Arc::new(timestamp(bytes)?.with_timezone_utc())),
        Type::INTERVAL => format!(
            "{} microseconds {} days {} months",
            bytes.try_get_i64()?,
            bytes.try_get_i32()?,
            bytes.try_get_i32()?
        ),
        _ => return Err(format!("pagelake has no binary form of the type {data_type}").into()),
    })
}

fn numeric(mut bytes: &[u8]) -> DecodeResult {
    let (count, power, sign, places) =
        (bytes.try_get_u16()?, bytes.try_get_i16()?, bytes.try_get_u16()?, bytes.try_get_u16()?);
    let groups = (0..count).map(|_| bytes.try_get_u16()).collect::<std::result::Result<Vec<_>, _>>()?;
    if !matches!(sign, 0 | 0x4000) {
        return Err("a numeric is NaN or infinite".into());
    }
    let group = |at: i32| {
        format!("{:04}", usize::try_from(i32::from(power) - at).ok().and_then(|at| groups.get(at)).unwrap_or(&0))
    };
    let whole: String = (0..=i32::from(power)).rev().map(group).collect();
    let fraction: String = (1..=i32::from(places.div_ceil(4))).map(|at| group(-at)).collect();
    let (sign, point) = (if sign == 0 { "" } else { "-" }, if places > 0 { "." } else { "" });
    Ok(format!("{sign}{:0>1}{point}{}", whole.trim_start_matches('0'), &fraction[..places.into()]))
}
