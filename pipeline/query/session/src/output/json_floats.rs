//! NaN and the infinities in JSON, which has no numbers for them.

use datafusion::arrow::array::{Array, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::arrow::json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};

/// Writes them as the strings that Postgres's `to_json` gives. Arrow alone would write `null`.
#[derive(Debug)]
pub(super) struct NonFiniteAsText;

impl EncoderFactory for NonFiniteAsText {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        if !array.data_type().is_floating() {
            return Ok(None);
        }
        let doubles = cast(array, &DataType::Float64)?;
        let doubles = doubles.as_primitive::<Float64Type>().values();
        if doubles.iter().all(|number| number.is_finite()) {
            return Ok(None);
        }
        let options = EncoderOptions::default();
        let mut numbers = make_encoder(field, array, &options)?;
        let texts = doubles.iter().enumerate().map(|(row, &number)| {
            let mut json = Vec::new();
            match number {
                f64::INFINITY => json.extend(b"\"Infinity\""),
                f64::NEG_INFINITY => json.extend(b"\"-Infinity\""),
                _ if number.is_nan() => json.extend(b"\"NaN\""),
                _ => numbers.encode(row, &mut json),
            }
            json
        });
        Ok(Some(NullableEncoder::new(Box::new(Encoded(texts.collect())), array.nulls().cloned())))
    }
}

/// The JSON of each row.
struct Encoded(Vec<Vec<u8>>);

impl Encoder for Encoded {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        out.extend(&self.0[row]);
    }
}
