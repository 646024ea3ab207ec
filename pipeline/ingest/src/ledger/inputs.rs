//! Recording in the ledger that an input has been read.

use std::sync::Arc;

use foldhash::HashSet;
use pagelake_parse::{Code, Fault, PageId};
use pagelake_source::{Checkpoint, Coverage, InputState, ReadOutcome};

use super::{BlockedFor, Change, Ledger, Reject};

/// A container with more bad members than this has one row in `rejects` for all the rest.
const MOST_REJECTS: usize = 10_000;
/// The member name of that row.
const THE_REST: &str = "!*";

/// The result of reading an input: what its source said, and what the workers found.
#[derive(Default)]
pub(crate) struct InputReport {
    /// `None` if the read was interrupted, in which case the old checkpoint stays.
    pub(crate) outcome: Option<ReadOutcome>,
    /// Whether its source may withdraw its page later.
    pub(crate) may_withdraw: bool,
    pub(crate) coverage: Coverage,
    /// As in [`InputState::edition`].
    pub(crate) edition: Option<i64>,
    /// Its pages that were skipped because `forget` blocked them.
    pub(crate) skipped_as_forgotten: Vec<PageId>,
    pub(crate) rejects: Vec<Reject>,
    pub(crate) unlisted_rejects: usize,
    /// The names of the rejects in the part that a resumed read skipped.
    pub(crate) earlier_rejects: Vec<String>,
    /// Whether the read began in an earlier epoch, and so must be done again.
    pub(crate) is_stale: bool,
}

impl InputReport {
    pub(crate) fn add_reject(&mut self, source: String, fault: Fault) {
        if self.rejects.len() + self.earlier_rejects.len() < MOST_REJECTS {
            self.rejects.push(Reject { source, fault })
        } else {
            self.unlisted_rejects += 1
        }
    }
}

/// The rejects of an input's members, each with its record number, or 0 if its name is no number.
pub(crate) fn numbered_rejects<'a>(name: &str, state: &'a InputState) -> impl Iterator<Item = (u64, &'a String)> {
    let number = move |source: &str| Some(source.strip_prefix(name)?.strip_prefix('!')?.parse().unwrap_or(0));
    state.rejected.iter().filter_map(move |source| Some((number(source)?, source)))
}

impl Ledger {
    /// Stores an input's checkpoint and rejects. Its pages must have been added already.
    pub(crate) fn record_input(&mut self, name: Arc<str>, input: InputReport, change: &mut Change) {
        let InputReport { outcome: Some(outcome), mut rejects, unlisted_rejects, mut earlier_rejects, .. } = input
        else {
            return;
        };
        if unlisted_rejects > 0 {
            let at_least = if earlier_rejects.iter().any(|name| name.ends_with(THE_REST)) { "at least " } else { "" };
            let message = format!(
                "{at_least}{unlisted_rejects} more members were rejected than are listed; mend those and load it again"
            );
            rejects.push(Reject { source: [&name, THE_REST].concat(), fault: Fault::new(Code::Malformed, message) });
        }
        rejects.sort_by(|a, b| a.source.cmp(&b.source));
        rejects.dedup_by(|a, b| a.source == b.source);
        earlier_rejects.retain(|name| rejects.binary_search_by(|reject| reject.source.cmp(name)).is_err());
        let new_page = outcome.page.filter(|page| change.added.contains_key(page) && !change.removed.contains(page));
        // A page that the lake already has for good does not become provisional again.
        let is_unconfirmed = |page| new_page.is_some() || self.inputs.is_provisional(page) || self.is_forgotten(page);
        let mut state = InputState {
            checkpoint: outcome.checkpoint.clone(),
            page: outcome.page,
            is_provisional: input.may_withdraw && outcome.page.is_some_and(is_unconfirmed),
            rejected: earlier_rejects.iter().chain(rejects.iter().map(|reject| &reject.source)).cloned().collect(),
            rejects_digest: digest(&rejects),
            coverage: input.coverage,
            edition: input.edition,
        };
        // A page that was blocked during the read may have been unblocked since.
        if input.is_stale
            || !outcome.page.iter().chain(&input.skipped_as_forgotten).all(|&page| self.is_accounted_for(page))
        {
            state.reset();
        }
        // If the user has forgotten a half-written page, the complete one is blocked too.
        if let Some((page, &forgotten)) = new_page.zip(outcome.withdrawn.iter().find(|&&old| self.is_forgotten(old))) {
            self.block_page(page, BlockedFor::GrowingFrom(forgotten), change);
        }
        let old = self.inputs.get(&name);
        if old == Some(&state) {
            return;
        }
        // Unchanged rejects keep their rows, and so their times.
        let has_same_rejects =
            old.is_some_and(|old| (old.rejects_digest, &old.rejected) == (state.rejects_digest, &state.rejected));
        let [renamed, replaced] = self.inputs.record(name, state, &outcome);
        let kept: HashSet<String> = earlier_rejects.into_iter().collect();
        let old_rejects =
            renamed.into_iter().chain(replaced.filter(|_| !has_same_rejects)).flat_map(|old| old.rejected);
        change.removed_rejects.extend(old_rejects.filter(|name| !kept.contains(name)));
        change.added_rejects.extend(rejects.into_iter().filter(|_| !has_same_rejects));
    }

    /// Stores the edition of an input that is still being read, in the commit that has its first undated fetches. If the
    /// read is interrupted and the input then grows, the next read knows those fetches for repeats.
    pub(crate) fn record_edition(&mut self, name: &Arc<str>, identity: i64, edition: i64) {
        let old = self.inputs.get(name).cloned().unwrap_or_default();
        let before_rename = self.inputs.get_by_identity(identity).and_then(|(_, state)| state.edition);
        if ![old.edition, before_rename].contains(&Some(edition)) {
            let outcome =
                ReadOutcome { checkpoint: Checkpoint { identity, ..Checkpoint::default() }, ..Default::default() };
            let (checkpoint, edition) = (outcome.checkpoint.clone(), Some(edition));
            let state = InputState { checkpoint, edition, page: None, is_provisional: false, ..old };
            self.inputs.record(Arc::clone(name), state, &outcome);
        }
    }

    /// Ends a change, after all its inputs are recorded: removes the pages that sources have withdrawn.
    pub(crate) fn finish_change(&mut self, change: &mut Change) {
        self.inputs.take_withdrawn().into_iter().for_each(|page| self.remove_page(page, change));
        change.inputs = self.inputs.take_changes();
    }
}

fn digest(rejects: &[Reject]) -> i64 {
    if rejects.is_empty() {
        return 0;
    }
    let mut hasher = blake3::Hasher::new();
    for Reject { source, fault } in rejects {
        hasher.update(format!("{source}\0{}\0{:?}\0", fault.message, fault.line).as_bytes());
    }
    i64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(number: u32) -> PageId {
        format!("{number:032x}").parse().unwrap()
    }

    fn report(fingerprint: i64) -> InputReport {
        let outcome =
            ReadOutcome { checkpoint: Checkpoint { fingerprint, ..Default::default() }, ..Default::default() };
        InputReport { outcome: Some(outcome), may_withdraw: true, ..Default::default() }
    }

    /// One commit, in which the input with an identity gave a page, and withdrew some.
    fn read(ledger: &mut Ledger, name: &str, identity: i64, number: u32, withdrawn: &[u32]) -> Change {
        let mut change = Change::default();
        if !ledger.has_page(page(number)) {
            ledger.add_page(page(number), false, 0, &mut change);
        }
        let earlier_name = ledger.inputs.iter().find(|(old, it)| it.checkpoint.identity == identity && &***old != name);
        let mut input = report(identity * 100 + i64::from(number));
        let outcome = input.outcome.as_mut().unwrap();
        (outcome.checkpoint.identity, outcome.page) = (identity, Some(page(number)));
        outcome.fingerprint_before_rename = earlier_name.map(|(_, state)| state.checkpoint.fingerprint);
        outcome.withdrawn = withdrawn.iter().copied().map(page).collect();
        ledger.record_input(name.into(), input, &mut change);
        ledger.finish_change(&mut change);
        change
    }

    fn pages(ledger: &Ledger) -> Vec<u32> {
        (1..10).filter(|&number| ledger.has_page(page(number))).collect()
    }

    #[test]
    fn a_page_leaves_when_the_last_input_that_gave_it_withdraws_it() {
        let ledger = &mut Ledger::default();
        read(ledger, "a", 1, 1, &[]);
        read(ledger, "copy", 2, 1, &[]);
        assert!(read(ledger, "a", 1, 2, &[1]).removed.is_empty());
        assert!(read(ledger, "copy", 2, 2, &[1]).removed.contains(&page(1)));
        assert_eq!(pages(ledger), [2]);
    }

    #[test]
    fn a_page_stays_if_its_input_was_overwritten_or_a_container_has_it() {
        let ledger = &mut Ledger::default();
        read(ledger, "a", 1, 1, &[]);
        read(ledger, "copy", 2, 1, &[]);
        read(ledger, "a", 1, 2, &[]);
        read(ledger, "copy", 2, 3, &[1]);
        ledger.inputs.confirm_page(page(3));
        read(ledger, "copy", 2, 4, &[3]);
        assert_eq!(pages(ledger), [1, 2, 3, 4]);
    }

    #[test]
    fn a_renamed_input_keeps_one_row_and_can_still_grow() {
        let ledger = &mut Ledger::default();
        read(ledger, "a", 1, 1, &[]);
        read(ledger, "b", 1, 1, &[]);
        assert!(ledger.inputs.get("a").is_none());
        read(ledger, "c", 1, 2, &[1]);
        assert_eq!((pages(ledger), ledger.inputs.iter().len()), (vec![2], 1));
    }

    #[test]
    fn what_a_forgotten_page_grows_into_is_blocked_too() {
        let ledger = &mut Ledger::default();
        read(ledger, "a", 1, 1, &[]);
        ledger.pages.remove(&page(1));
        ledger.forgotten.insert(page(1));
        for number in [2, 3] {
            let blocked = read(ledger, "a", 1, number, &[number - 1]).newly_forgotten;
            assert_eq!(blocked, [(page(number), BlockedFor::GrowingFrom(page(number - 1)))]);
        }
        read(ledger, "a", 1, 4, &[]);
        assert_eq!(pages(ledger), [4]);
    }

    #[test]
    fn a_container_is_read_again_if_a_page_of_it_was_unblocked_before_its_commit() {
        let ledger = &mut Ledger::default();
        ledger.forgotten.insert(page(1));
        for (blocked, fingerprint) in [(1, 7), (2, 0)] {
            let input = InputReport { skipped_as_forgotten: vec![page(blocked)], ..report(7) };
            ledger.record_input("all.zip".into(), input, &mut Change::default());
            assert_eq!(ledger.inputs.get("all.zip").unwrap().checkpoint.fingerprint, fingerprint);
        }
    }

    #[test]
    fn rejects_are_rewritten_only_when_they_differ() {
        let ledger = &mut Ledger::default();
        let mut reject = |fingerprint, message: &str| {
            let rejects = vec![Reject { source: "a".to_owned(), fault: Fault::new(Code::Malformed, message) }];
            let mut change = Change::default();
            ledger.record_input("a".into(), InputReport { rejects, ..report(fingerprint) }, &mut change);
            (change.removed_rejects.len(), change.added_rejects.len())
        };
        assert_eq!([reject(1, "cut"), reject(3, "cut"), reject(5, "garbled")], [(0, 1), (0, 0), (1, 1)]);
    }
}
