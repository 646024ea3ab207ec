//! `markdown_chunks`, which cuts Markdown into pieces for a search index or a language model.
//!
//! `blocks` finds the paragraphs, headings, code blocks and tables. `cuts` lists where a chunk may end, and what must
//! be repeated there to keep both sides valid Markdown. `split` picks among those cuts.

mod blocks;
mod cuts;
mod split;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, Int32Builder, ListArray, ListBuilder, NullBufferBuilder, StringViewBuilder, StructArray,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::DataType::{Int32, List, Struct, Utf8View};
use datafusion::arrow::datatypes::{Field, FieldRef, Fields};
use datafusion::common::Result;

use crate::{Call, Function, list_of};

pub(crate) fn functions() -> Vec<Function> {
    vec![Function::new("markdown_chunks(markdown)", [Utf8View], List(item()), chunk_lists)]
}

fn fields() -> Fields {
    let columns = [("position", Int32), ("headings", list_of(Utf8View)), ("markdown", Utf8View)];
    columns.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn item() -> FieldRef {
    Arc::new(Field::new_list_field(Struct(fields()), true))
}

fn chunk_lists(call: &Call) -> Result<ArrayRef> {
    let (mut positions, mut texts) = (Int32Builder::new(), StringViewBuilder::new());
    let mut headings = ListBuilder::new(StringViewBuilder::new());
    let (mut counts, mut nulls) = (Vec::new(), NullBufferBuilder::new(call.rows()));
    for chunks in call.each(1, |row| Ok(Some(split::chunks_of(row.text(0))))) {
        let chunks = chunks?;
        nulls.append(chunks.is_some());
        counts.push(chunks.as_ref().map_or(0, Vec::len));
        for (position, chunk) in (0..).zip(chunks.unwrap_or_default()) {
            positions.append_value(position);
            headings.append_value(chunk.headings.into_iter().map(Some));
            texts.append_value(chunk.markdown);
        }
    }
    let columns: Vec<ArrayRef> =
        vec![Arc::new(positions.finish()), Arc::new(headings.finish()), Arc::new(texts.finish())];
    let chunks = Arc::new(StructArray::try_new(fields(), columns, None)?);
    Ok(Arc::new(ListArray::try_new(item(), OffsetBuffer::from_lengths(counts), chunks, nulls.finish())?))
}
