//! Giving revisits their pages, whether the revisit or its original is loaded first.

use foldhash::HashMap;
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
    type KeyOf = fn(&FetchEvent) -> Option<&String>;
    let searches: [(SearchColumn, KeyOf); 3] = [
        (SearchColumn::RECORD_ID, |fetch| fetch.revisit.as_ref()?.record_id.as_ref()),
        (SearchColumn::URL, |fetch| fetch.revisit.as_ref()?.url.as_ref()),
        (SearchColumn::PAYLOAD_DIGEST, |fetch| fetch.payload_digest.as_ref()),
    ];
    let (mut candidates, mut left) = (Vec::new(), revisits.clone());
    for (column, key_of) in searches {
        let found = column.events(transaction, &left.iter().copied().filter_map(key_of).collect())?;
        candidates.extend(found.into_iter().filter(|it| it.revisit.is_none() && !change.removed.contains_key(&it.id)));
        let originals = Originals::new(change.added_events().chain(&candidates));
        left.retain(|revisit| originals.named_by(revisit).is_none());
    }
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
        let found = column.events(transaction, &keys)?.into_iter().filter(FetchEvent::borrows_page);
        revisits.extend(found.filter(|it| !change.removed.contains_key(&it.id)).map(|revisit| (revisit.id, revisit)));
    }
    Ok(revisits.into_values().collect())
}
