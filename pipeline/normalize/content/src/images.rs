//! Finds the address of the picture that an `<img>` shows.

use std::borrow::Cow;

use pagelake_parse::AttributeList;

/// The address as written, not resolved.
pub(crate) fn address_of(attributes: AttributeList<'_>) -> Option<Cow<'_, str>> {
    attributes.get("src").filter(|address| !address.trim().is_empty())
}
