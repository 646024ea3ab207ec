//! Reading the ledger from a version.

use foldhash::HashMap;
use pagelake_parse::PageId;
use pagelake_schemas::{PR_HISTORY, forgotten, inputs, page_pulls, page_ranks, pages, pull_requests};
use pagelake_store::{Family, Result, Version, map_in_parallel};

use super::{InputFile, Ledger};
use crate::capture::{Capture, PullKey, Rank};
use crate::derive::page_id;

impl Ledger {
    /// Reads the pages and the files at the same time.
    pub(crate) fn load(version: &Version) -> Result<Self> {
        let mut halves = map_in_parallel(&[Self::of_pages, Self::of_files], 2, |load| load(version));
        let Self { files, by_identity, holders, .. } = halves.remove(1)?;
        let Self { pages, captures, forgotten, .. } = halves.remove(0)?;
        let content_number = Some(version.content_number());
        Ok(Self { content_number, pages, captures, forgotten, files, by_identity, holders })
    }

    fn of_pages(version: &Version) -> Result<Self> {
        let mut pulls: HashMap<PageId, PullKey> = HashMap::default();
        pulls.reserve(version.rows(&PR_HISTORY) as usize);
        for segment in version.segments(Family::History) {
            segment.for_each::<page_pulls::Reader>(&PR_HISTORY, |row| {
                pulls.insert(page_id(&segment, row.page_id)?, PullKey::new(row.repo, row.number));
                Ok(())
            })?;
        }
        let mut ledger = Self::default();
        ledger.pages.reserve(version.rows(&pages::TABLE) as usize);
        ledger.captures.reserve(version.rows(&pull_requests::TABLE) as usize);
        for segment in version.segments(Family::Raw) {
            segment.for_each::<page_ranks::Reader>(&pages::TABLE, |row| {
                let page = page_id(&segment, row.page_id)?;
                let rank = Rank {
                    is_complete: row.is_complete == Some(true),
                    captured_at: row.captured_at,
                    links: row.n_links as usize,
                    page,
                };
                ledger.insert_page(page, pulls.get(&page).map(|&pull| Capture { pull, rank }));
                Ok(())
            })?;
        }
        for segment in version.segments(Family::Forgotten) {
            segment.for_each::<forgotten::Reader>(&forgotten::TABLE, |row| {
                ledger.forgotten.insert(page_id(&segment, row.page_id)?);
                Ok(())
            })?;
        }
        Ok(ledger)
    }

    fn of_files(version: &Version) -> Result<Self> {
        let (mut ledger, count) = (Self::default(), version.rows(&inputs::TABLE) as usize);
        ledger.files.reserve(count);
        ledger.by_identity.reserve(count);
        ledger.holders.reserve(count);
        for segment in version.segments(Family::Inputs) {
            segment.for_each::<inputs::Reader>(&inputs::TABLE, |row| {
                let file = InputFile {
                    fingerprint: row.fingerprint,
                    identity: row.identity,
                    size: row.size.cast_unsigned(),
                    page: row.page_id.map(|id| page_id(&segment, id)).transpose()?,
                    is_provisional: row.is_provisional,
                    rejected: row.rejected.into_iter().map(str::to_owned).collect(),
                    rejects_digest: row.rejects_digest,
                };
                ledger.insert_file(row.path.into(), file);
                Ok(())
            })?;
        }
        Ok(ledger)
    }
}
