//! Removing pages from a lake for good, and lifting that.

use pagelake_parse::PageId;
use pagelake_schemas::{Table, forgotten, page_urls, pages};
use pagelake_store::{Family, Result, Version, Writer};

use crate::commit;
use crate::derive::page_id;
use crate::ledger::{Change, Ledger};

/// Which pages are meant.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// Those with any of these ids,
    pub ids: Vec<PageId>,
    /// and every capture of any of these addresses, with or without a fragment or a final `/`.
    pub urls: Vec<String>,
}

/// A page that is, or is to be, forgotten.
#[derive(Clone, Debug)]
pub struct ForgottenPage {
    /// Its id.
    pub id: PageId,
    /// Its address.
    pub url: Option<String>,
}

impl Selector {
    fn among(&self, version: &Version, family: Family, table: &Table) -> Result<Vec<ForgottenPage>> {
        let mut found = Vec::new();
        for segment in version.segments(family) {
            segment.for_each::<page_urls::Reader>(table, |row| {
                found.extend(self.select(page_id(&segment, row.page_id)?, row.url));
                Ok(())
            })?;
        }
        Ok(found)
    }

    fn select(&self, id: PageId, url: Option<&str>) -> Option<ForgottenPage> {
        fn bare(url: &str) -> &str {
            url.split('#').next().unwrap_or(url).trim_end_matches('/')
        }
        let has_url = url.is_some_and(|url| self.urls.iter().any(|wanted| bare(wanted) == bare(url)));
        (has_url || self.ids.contains(&id)).then(|| ForgottenPage { id, url: url.map(str::to_owned) })
    }
}

/// The selected pages that a version or a snapshot holds.
pub fn find_pages(version: &Version, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    selector.among(version, Family::Raw, &pages::TABLE)
}

/// The selected pages that a version blocks.
pub fn forgotten_pages(version: &Version, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    selector.among(version, Family::Forgotten, &forgotten::TABLE)
}

/// Removes the selected pages from every table and blocks their return, in one commit. The
/// next-best capture of each pull request takes over.
pub fn forget(writer: &Writer, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    let mut transaction = writer.begin()?;
    let found = find_pages(transaction.base(), selector)?;
    let (mut ledger, mut change) = (Ledger::load(transaction.base())?, Change::default());
    found.iter().for_each(|page| ledger.remove_page(page.id, &mut change));
    commit::apply(&mut transaction, writer, &ledger, &change, Vec::new())?;
    let ids: Vec<String> = found.iter().map(|page| page.id.to_string()).collect();
    let rows = found.iter().zip(&ids).map(|(page, page_id)| forgotten::Row { page_id, url: page.url.as_deref() });
    transaction.add_rows(Family::Forgotten, &rows.collect::<Vec<_>>())?;
    transaction.commit()?;
    Ok(found)
}

/// Lifts the block on the selected pages. They return when their inputs are next scanned.
pub fn undo_forget(writer: &Writer, selector: &Selector) -> Result<Vec<ForgottenPage>> {
    let mut transaction = writer.begin()?;
    let found = forgotten_pages(transaction.base(), selector)?;
    if !found.is_empty() {
        let (mut ledger, mut change) = (Ledger::load(transaction.base())?, Change::default());
        ledger.read_again(&found.iter().map(|page| page.id).collect(), &mut change);
        commit::apply(&mut transaction, writer, &ledger, &change, Vec::new())?;
        transaction.remove(Family::Forgotten, &found.iter().map(|page| page.id).collect())?;
        transaction.commit()?;
    }
    Ok(found)
}
