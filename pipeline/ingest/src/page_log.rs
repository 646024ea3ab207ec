//! Writing and reading `page_log`.

use pagelake_parse::PageId;
use pagelake_schemas::{PAGE_LOG, page_log};
use pagelake_store::{Result, Segment, Transaction};

use crate::derive::parse_id;

/// What a version did to a page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PageChange {
    Added,
    Replaced,
    Removed,
}

impl PageChange {
    fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Replaced => "replaced",
            Self::Removed => "removed",
        }
    }
}

/// Logs the changes that a transaction makes.
pub(crate) fn write(transaction: &mut Transaction<'_>, mut changes: Vec<(PageId, PageChange)>) -> Result<()> {
    changes.sort_unstable();
    let (version, committed_at) = (transaction.next_number().cast_signed(), transaction.time());
    for changes in changes.chunks(PAGE_LOG.segment_keys as usize) {
        let ids: Vec<String> = changes.iter().map(|(page, _)| page.to_string()).collect();
        let rows = ids.iter().zip(changes);
        let rows =
            rows.map(|(page_id, (_, change))| page_log::Row { version, page_id, change: change.name(), committed_at });
        transaction.add_rows(&PAGE_LOG, &rows.collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Hands each entry of some segments to `take`: its version, its page, and whether the lake then had that.
pub(crate) fn for_each(segments: &[Segment], mut take: impl FnMut(u64, PageId, bool)) -> Result<()> {
    segments.iter().try_for_each(|segment| {
        segment.for_each::<page_log::Reader>(&page_log::TABLE, |row| {
            take(
                row.version.cast_unsigned(),
                parse_id(segment, row.page_id)?,
                row.change != PageChange::Removed.name(),
            );
            Ok(())
        })
    })
}

/// The pages that changed after a version, oldest change first, each with whether the lake then had it.
pub(crate) fn read_after(segments: &[Segment], after: u64) -> Result<Vec<(PageId, bool)>> {
    let mut changes = Vec::new();
    for_each(segments, |version, page, is_present| {
        changes.extend((version > after).then_some((version, page, is_present)))
    })?;
    changes.sort_unstable();
    Ok(changes.into_iter().map(|(_, page, is_present)| (page, is_present)).collect())
}
