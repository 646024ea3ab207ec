//! Promoting a stored capture to be the best of its entity, after a better one was removed or its page came back.

use std::slice;
use std::sync::Arc;

use foldhash::HashMap;
use pagelake_extractor::Registered;
use pagelake_parse::PageId;
use pagelake_schemas::RAW;
use pagelake_store::{Keys, Result, Transaction};

use crate::derive::from_stored;
use crate::derive::saved_rows;

/// Adds the rows of stored captures to the tables that keep the best capture: the rows that they saved, or else
/// those derived from the raw tables. A page that comes with an address is derived as if that were its own.
///
/// Returns the captures that get no rows because the lake has neither saved rows nor HTML for them.
pub(crate) fn promote(
    transaction: &mut Transaction<'_>,
    extractor: &Arc<Registered>,
    mut pages: HashMap<PageId, Option<String>>,
) -> Result<Vec<PageId>> {
    for restored in saved_rows::restore(transaction, extractor, &pages)? {
        pages.remove(&restored);
    }
    let (keys, mut underivable): (Keys, _) = (pages.keys().collect(), Vec::new());
    let address_of = |page| pages.get(&page).cloned().flatten();
    for raw in transaction.search(&RAW, &RAW.key_column, &keys)? {
        let made =
            from_stored(transaction.writer(), slice::from_ref(extractor), &[], &raw, Some((&keys, &address_of)))?;
        let left_out: Keys = made.without_html.iter().collect();
        transaction.add_without(made.derived.into_iter().map(|derived| (derived.best, left_out.clone())).collect())?;
        underivable.extend(made.without_html);
    }
    Ok(underivable)
}

/// Logs what [`promote`] could not do, for a commit that must go ahead anyway.
pub(crate) fn warn_of_missing_rows(underivable: &[PageId]) {
    if let Some(page) = underivable.first() {
        tracing::warn!(
            pages = underivable.len(),
            first = %page,
            "some best captures have no rows, since their HTML is not stored; `ingest --reparse` reads their files again"
        );
    }
}
