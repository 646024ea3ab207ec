//! What a lake of format 1 or 2 needs besides new definitions, as a part of the commit that upgrades it.

use pagelake_schemas::{INPUTS, inputs};
use pagelake_store::{Result, Transaction};

use crate::commit;
use crate::ledger::{Change, Ledger};

/// Has every container read once more. The releases that wrote those formats could miss records in one and still
/// count it as loaded whole, and `after_load` must not delete it on their word.
pub(crate) fn reread_containers(transaction: &mut Transaction<'_>) -> Result<()> {
    if !transaction.base().has_old_files(&inputs::TABLE.name) {
        return Ok(());
    }
    let (mut ledger, mut change) = (Ledger::of_files(&transaction.segments(&INPUTS))?, Change::default());
    ledger.read_again(|file| file.page.is_none(), &mut change);
    commit::apply_files(transaction, &ledger, &change)
}
