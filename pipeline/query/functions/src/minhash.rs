//! `minhash`, which gives the signature that loading stores in `page_signatures`.

use datafusion::arrow::array::StringViewArray;
use datafusion::arrow::datatypes::DataType::Utf8View;
use pagelake_minhash::{encode, signature_of};

use crate::Function;

pub(crate) fn functions() -> Vec<Function> {
    vec![Function::new("minhash(text)", [Utf8View], Utf8View, |call| {
        call.map::<StringViewArray, _>(|row| Ok(signature_of(row.text(0)).as_ref().map(encode)))
    })]
}
