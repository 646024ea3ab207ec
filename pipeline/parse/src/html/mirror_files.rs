//! Looks up the files that a mirrored page refers to in the mirroring tool's log. The results are stored with the page,
//! because the log is not available when a stored page is read again.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::tag::{Attribute, Tag};
use super::walk::Visitor;
use crate::{Envelope, Fault, Limits, Page, mirror};

#[derive(Default)]
struct References<'a>(Vec<Cow<'a, str>>);

impl<'a> Visitor<'a> for References<'a> {
    fn open(&mut self, tag: &Tag<'a>) {
        self.0.extend([Attribute::Href, Attribute::Src].into_iter().filter_map(|attribute| tag.text(attribute)));
    }
}

/// The entries of [`Delivery::mirror_files`](crate::Delivery::mirror_files) for a page whose links are still as written.
pub(super) fn of(page: &Page<'_>, envelope: &Envelope, limits: &Limits) -> Result<Vec<Cow<'static, str>>, Fault> {
    let Some(html) = page.html.as_ref().filter(|_| envelope.mirror_addresses.is_some()) else { return Ok(Vec::new()) };
    let mut references = References::default();
    html.walk(&mut references);
    let written = references.0.iter().chain(page.links.iter().map(|link| &link.url));
    let (mut entries, mut room) = (Vec::new(), limits.page_bytes);
    for file in written.filter_map(|url| mirror::file_of(url)).collect::<BTreeSet<_>>() {
        if let Some(address) = mirror::listed_address(envelope, file) {
            room = room.checked_sub(address.as_str().len()).ok_or_else(|| limits.page_too_large())?;
            entries.push(format!("{address} {file}").into());
        }
    }
    Ok(entries)
}
