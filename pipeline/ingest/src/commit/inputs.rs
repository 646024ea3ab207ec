//! Writing the tables that describe inputs: `_inputs`, `rejects` and `_forgotten`.

use foldhash::HashMap;
use pagelake_schemas::{FORGOTTEN, INPUTS, REJECTS, forgotten, inputs, rejects};
use pagelake_source::InputTable;
use pagelake_store::{Keys, Result, Transaction};

use crate::ledger::{BlockedFor, Change};

/// Writes all of a change but its pages. `table` must have the change already.
pub(crate) fn write_inputs(transaction: &mut Transaction<'_>, table: &InputTable, change: &Change) -> Result<()> {
    write_checkpoints(transaction, table, change)?;
    write_blocked(transaction, change)?;
    write_rejects(transaction, change)
}

fn write_checkpoints(transaction: &mut Transaction<'_>, table: &InputTable, change: &Change) -> Result<()> {
    let replaced = change.inputs.iter().filter(|&(_, &had_row)| had_row).map(|(name, _)| name);
    transaction.remove(&INPUTS, &replaced.collect())?;
    let states = change.inputs.keys().filter_map(|name| Some((name, table.get(name)?)));
    let mut states: Vec<_> = states.map(|(name, state)| (name, state, state.page.map(|id| id.to_string()))).collect();
    states.sort_unstable_by_key(|&(name, ..)| name);
    let rows = states.iter().map(|(name, state, page_id)| inputs::Row {
        path: name,
        fingerprint: state.checkpoint.fingerprint,
        identity: state.checkpoint.identity,
        size: state.checkpoint.size.cast_signed(),
        page_id: page_id.as_deref(),
        is_provisional: state.is_provisional,
        rejected: state.rejected.iter().map(String::as_str).collect(),
        rejects_digest: state.rejects_digest,
        holds: state.coverage.to_stored(),
        bookmark: state.checkpoint.position.as_deref(),
        recheck_at: state.checkpoint.recheck_at,
        modified_at: state.checkpoint.modified_at,
        digest: state.checkpoint.digest.as_deref(),
        edition: state.edition,
    });
    transaction.add_rows(&INPUTS, &rows.collect::<Vec<_>>())
}

/// A page that replaces a forgotten half-written one gets that one's URL, so that `forget --undo --url` finds both.
fn write_blocked(transaction: &mut Transaction<'_>, change: &Change) -> Result<()> {
    let old_page =
        |(_, cause): &(_, BlockedFor)| if let BlockedFor::GrowingFrom(old) = cause { Some(*old) } else { None };
    let (old_pages, mut urls) =
        (change.newly_forgotten.iter().filter_map(old_page).collect::<Keys>(), HashMap::default());
    for segment in transaction.search(&FORGOTTEN, &FORGOTTEN.key_column, &old_pages)? {
        segment.for_each::<forgotten::Reader>(&forgotten::TABLE, |row| {
            urls.extend(row.url.map(|url| (row.page_id.to_owned(), url.to_owned())));
            Ok(())
        })?;
    }
    let ids: Vec<String> = change.newly_forgotten.iter().map(|(page, _)| page.to_string()).collect();
    let rows = ids.iter().zip(&change.newly_forgotten).map(|(page_id, (_, cause))| {
        let url = match cause {
            BlockedFor::GrowingFrom(old) => urls.get(&old.to_string()),
            BlockedFor::Address(url) => Some(url),
        };
        forgotten::Row { page_id, url: url.map(String::as_str), fetches: None }
    });
    transaction.add_rows(&FORGOTTEN, &rows.collect::<Vec<_>>())
}

fn write_rejects(transaction: &mut Transaction<'_>, change: &Change) -> Result<()> {
    transaction.remove(&REJECTS, &change.removed_rejects.iter().collect())?;
    let rejected_at = transaction.time();
    let rows = change.added_rejects.iter().map(|reject| rejects::Row {
        source: &reject.source,
        code: reject.fault.code.name(),
        message: &reject.fault.message,
        line: reject.fault.line.and_then(|line| line.try_into().ok()),
        rejected_at,
    });
    transaction.add_rows(&REJECTS, &rows.collect::<Vec<_>>())
}
