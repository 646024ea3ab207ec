//! What a lake of format 1 or 2 needs besides new definitions, as a part of the commit that upgrades it.

use pagelake_schemas::{INPUTS, inputs};
use pagelake_store::{Result, Transaction};

use crate::commit;
use crate::ledger::{Change, InputFile, Ledger};

/// The releases that wrote those formats could miss parts of a file and still count it as loaded whole, and
/// `after_load` must not delete it on their word.
///
/// A single dump is read again at once, and a corrected page replaces the old one. In a container it would be added
/// beside the old one, so a container is read again only before `after_load` takes it, or if it has an old bookmark.
pub(crate) fn recheck_inputs(transaction: &mut Transaction<'_>) -> Result<()> {
    if !transaction.base().has_old_files(&inputs::TABLE.name) {
        return Ok(());
    }
    let (mut ledger, mut change) = (Ledger::of_files(&transaction.segments(&INPUTS))?, Change::default());
    let recheck = |file: InputFile| match file.page {
        Some(_) => InputFile { recheck_at: Some(0), ..file },
        None => InputFile { holds: None, ..file },
    };
    ledger.update_files(|_| true, recheck, &mut change);
    commit::apply_files(transaction, &ledger, &change)
}
