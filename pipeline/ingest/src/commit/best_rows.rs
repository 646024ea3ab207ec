//! Choosing the pages that enter and leave the tables that keep only one capture of each entity or address.

use foldhash::{HashMap, HashSet};
use pagelake_extractor::Registered;
use pagelake_parse::PageId;
use pagelake_store::{Keys, Result, Transaction};

use super::latest::LatestChange;
use super::rivals::{captures_of_pages, rival_captures};
use crate::derive::{BestChange, Capture};
use crate::fetches::Rows;
use crate::ledger::Change;

/// What a ledger knows of the lake, to spare a commit some searches. Each answer may be a false positive.
pub(crate) struct LakeHints<'a> {
    pub(crate) may_have_entity: &'a dyn Fn(&Registered, &str) -> bool,
    pub(crate) may_have_revisits: bool,
}

/// What a commit does to one extractor's tables of best captures.
pub(super) struct BestRows {
    pub(super) leaving: Keys,
    /// The added pages whose staged rows enter them.
    pub(super) staged: HashSet<PageId>,
    /// The pages whose rows are derived again to enter them, as for [`promote`](super::promote).
    pub(super) promoted: HashMap<PageId, Option<String>>,
}

/// For tables that keep the best capture of each entity. `removed` has the pages that `change` removes.
pub(super) fn best_rows(
    transaction: &mut Transaction<'_>,
    extractor: &Registered,
    hints: &LakeHints<'_>,
    (change, removed): (&Change, &Keys),
    added: &[&Capture],
) -> Result<BestRows> {
    let entities = added.iter().map(|capture| capture.entity.as_str());
    let recaptured = entities.filter(|entity| (hints.may_have_entity)(extractor, entity));
    let stored = rival_captures(transaction, extractor, removed, recaptured)?;
    let best = BestChange::of(&stored, &change.removed, added.iter().copied());
    // A stored capture becomes the best if the one that beat it is removed.
    let promoted =
        best.added.iter().filter(|page| !change.added.contains_key(page)).map(|&page| (page, None)).collect();
    Ok(BestRows { leaving: best.removed.iter().collect(), staged: best.added, promoted })
}

/// For tables that keep each address's latest page.
pub(super) fn latest_rows(
    transaction: &mut Transaction<'_>,
    extractor: &Registered,
    latest: &LatestChange,
    change: &Change,
    added: &[&Capture],
) -> Result<BestRows> {
    let (leaving, entering) = latest.for_tables_of(extractor, change);
    let returning = entering.keys().filter(|page| !change.added.contains_key(page));
    let stored = captures_of_pages(transaction, extractor, &returning.collect())?;
    let (mut staged, mut promoted) = (HashSet::default(), HashMap::default());
    for Capture { entity, rank } in added.iter().copied().chain(&stored) {
        match entering.get(&rank.page).map_or(Rows::None, |placement| placement.rows(entity)) {
            Rows::None => {}
            Rows::Own if change.added.contains_key(&rank.page) => _ = staged.insert(rank.page),
            Rows::Own => _ = promoted.insert(rank.page, None),
            Rows::As(url) => _ = promoted.insert(rank.page, Some(url)),
        }
    }
    Ok(BestRows { leaving, staged, promoted })
}
