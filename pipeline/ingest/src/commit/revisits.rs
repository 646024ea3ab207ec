//! Giving revisits their pages, whether the revisit or its original is loaded first.

use foldhash::HashMap;
use pagelake_parse::Revisit;
use pagelake_store::{Keys, Result, Transaction};

use super::fetches::{FetchChange, SearchColumn};
use crate::fetches::{FetchEvent, Originals};

/// Sets the pages of the revisits that `change` adds, and changes the stored ones that refer to a response that it adds.
pub(super) fn resolve_revisits(transaction: &mut Transaction<'_>, change: &mut FetchChange) -> Result<()> {
    let stored = stored_revisits_of_added(transaction, change)?;
    let revisits: Vec<&FetchEvent> =
        change.added_events().chain(&stored).filter(|fetch| fetch.borrows_page()).collect();
    if revisits.is_empty() {
        return Ok(());
    }
    // A later search may read many more segments than an earlier one, so it is only for the revisits that are left.
    let (mut candidates, mut left) = (Vec::new(), revisits.clone());
    let mut search = |column: SearchColumn, keys: Keys, candidates: &mut Vec<FetchEvent>| {
        let found = column.events(transaction, &keys, |row| !row.is_revisit)?;
        candidates.extend(found.into_iter().filter(|it| !change.removed.contains_key(&it.id)));
        Result::Ok(())
    };
    let references = |left: &[&FetchEvent], key: fn(&Revisit) -> &Option<String>| {
        left.iter().flat_map(|it| &it.revisit).flat_map(|it| key(it)).collect()
    };
    search(SearchColumn::RECORD_ID, references(&left, |it| &it.record_id), &mut candidates)?;
    let originals = Originals::new(change.added_events().chain(&candidates));
    left.retain(|revisit| originals.with_id_in(revisit).is_none());
    drop(originals);
    search(SearchColumn::URL, references(&left, |it| &it.url), &mut candidates)?;
    let originals = Originals::new(change.added_events().chain(&candidates));
    left.retain(|revisit| originals.named_by(revisit).is_none());
    drop(originals);
    search(SearchColumn::PAYLOAD_DIGEST, left.iter().flat_map(|it| &it.payload_digest).collect(), &mut candidates)?;
    let originals = Originals::new(change.added_events().chain(&candidates));
    let new_page = |revisit: &&FetchEvent| {
        let original = originals.of(revisit).filter(|original| original.page != revisit.page)?;
        Some((revisit.id, (original.page, original.is_cut)))
    };
    let pages: HashMap<_, _> = revisits.iter().filter_map(new_page).collect();

    let changed = stored.iter().map(|revisit| revisit.id).filter(|id| pages.contains_key(id));
    for fetch in SearchColumn::FETCH_ID.fetches(transaction, &changed.collect())? {
        change.remove([fetch.event.clone()]);
        change.added.push(fetch);
    }
    for event in change.added.iter_mut().map(|fetch| &mut fetch.event) {
        if let Some(&page) = pages.get(&event.id) {
            (event.page, event.is_cut) = page;
        }
    }
    Ok(())
}

/// The stored revisits for which an added response may be the original.
fn stored_revisits_of_added(transaction: &mut Transaction<'_>, change: &FetchChange) -> Result<Vec<FetchEvent>> {
    let added = || change.added_events().filter(|it| it.page.is_some() && it.revisit.is_none());
    let searches: [(SearchColumn, Keys); 3] = [
        (SearchColumn::REFERS_TO_ID, added().flat_map(|fetch| &fetch.record_id).collect()),
        (SearchColumn::REFERS_TO_URL, added().map(|fetch| &fetch.url).collect()),
        (SearchColumn::PAYLOAD_DIGEST, added().flat_map(|fetch| &fetch.payload_digest).collect()),
    ];
    let mut revisits = HashMap::default();
    for (column, keys) in searches {
        let found =
            column.events(transaction, &keys, |row| row.is_revisit)?.into_iter().filter(FetchEvent::borrows_page);
        revisits.extend(found.filter(|it| !change.removed.contains_key(&it.id)).map(|revisit| (revisit.id, revisit)));
    }
    Ok(revisits.into_values().collect())
}
