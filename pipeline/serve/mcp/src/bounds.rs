//! The limits on a result's size, which keep it small enough for an assistant's context.

use std::borrow::Cow;

/// No result is longer.
pub(crate) const MAX_RESULT_BYTES: usize = 40_000;
/// What a result's data may take. The rest is for its notes.
pub(crate) const MAX_DATA_BYTES: usize = MAX_RESULT_BYTES - 1000;
/// The limit for one value of a row, and for an error's message.
pub(crate) const MAX_VALUE_BYTES: usize = 4000;
/// The limit for a page's title.
pub(crate) const MAX_TITLE_BYTES: usize = 300;

/// `text`, or its first `max_bytes` and a marker that says that it was cut.
pub(crate) fn truncated(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…[truncated]", &text[..text.floor_char_boundary(max_bytes)]).into()
}
