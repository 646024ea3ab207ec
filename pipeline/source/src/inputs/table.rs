//! The rows of `_inputs` with their indexes, and the changes that are not yet committed.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use pagelake_parse::PageId;

use super::state::InputState;

/// The state of every input that a lake has read, by the input's name.
#[derive(Default)]
pub struct InputTable {
    rows: HashMap<Arc<str>, InputState>,
    by_identity: HashMap<i64, Arc<str>>,
    /// The reference count of each provisional page: how many rows have it as their provisional page.
    pub(super) references: HashMap<PageId, u32>,
    /// The names whose rows have changed since the last commit, and whether the lake has a row for each.
    changed: HashMap<Arc<str>, bool>,
    /// The pages that sources have taken back since the last commit.
    pub(super) withdrawn: Vec<PageId>,
}

/// Whether a row's name is `PAGE_ID@NUMBER`. Such a row is no input: it only holds a reference to a provisional page.
pub fn is_placeholder(name: &str) -> bool {
    !name.starts_with('/') && name.split_once('@').is_some_and(|(page, _)| page.parse::<PageId>().is_ok())
}

impl InputTable {
    /// An empty table with room for so many rows.
    pub fn with_capacity(rows: usize) -> Self {
        let (by_identity, references) = (HashMap::with_capacity(rows), HashMap::with_capacity(rows));
        Self { rows: HashMap::with_capacity(rows), by_identity, references, ..Self::default() }
    }

    /// The row of an input.
    pub fn get(&self, name: &str) -> Option<&InputState> {
        self.rows.get(name)
    }

    /// The row of the input with this identity, under the name that it had when it was last read.
    pub fn get_by_identity(&self, identity: i64) -> Option<(&Arc<str>, &InputState)> {
        self.rows.get_key_value(self.by_identity.get(&identity)?)
    }

    /// All rows, placeholders included.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Arc<str>, &InputState)> {
        self.rows.iter()
    }

    /// Takes in a row that the lake has already. Returns whether it differs from the one in memory.
    pub fn load_row(&mut self, name: &str, state: InputState) -> bool {
        let is_different = self.get(name) != Some(&state);
        if is_different {
            self.replace(name.into(), Some(state));
        }
        is_different
    }

    /// Has the selected inputs read again from their starts, once this is committed. Placeholders are left alone.
    /// `select` may also take the list of rejects.
    pub fn reset_where(&mut self, mut select: impl FnMut(&mut InputState) -> bool) {
        for (name, state) in &mut self.rows {
            if !is_placeholder(name) && select(state) {
                state.reset();
                self.changed.entry(Arc::clone(name)).or_insert(true);
            }
        }
    }

    /// Makes the inputs that have rejects look changed, in memory only. They may still resume from their positions.
    pub fn retry_rejected(&mut self) {
        let rejected = self.rows.values_mut().filter(|state| !state.rejected.is_empty());
        rejected.for_each(|state| state.checkpoint.fingerprint = 0);
    }

    /// The names whose rows the next commit must write or delete, and whether the lake has a row for each.
    pub fn take_changes(&mut self) -> HashMap<Arc<str>, bool> {
        std::mem::take(&mut self.changed)
    }

    /// Sets or removes a row as part of the next commit, and returns the old one.
    pub(super) fn set(&mut self, name: Arc<str>, state: Option<InputState>) -> Option<InputState> {
        let old = self.replace(Arc::clone(&name), state);
        self.changed.entry(name).or_insert(old.is_some());
        old
    }

    /// Sets or removes a row, and keeps the indexes in step.
    fn replace(&mut self, name: Arc<str>, state: Option<InputState>) -> Option<InputState> {
        let old = self.rows.remove(&name);
        if let Some(old) = &old {
            if let Some(Entry::Occupied(mut count)) = old.provisional_page().map(|page| self.references.entry(page)) {
                *count.get_mut() -= 1;
                if *count.get() == 0 {
                    count.remove();
                }
            }
            if self.by_identity.get(&old.checkpoint.identity) == Some(&name) {
                self.by_identity.remove(&old.checkpoint.identity);
            }
        }
        if let Some(state) = state {
            if let Some(page) = state.provisional_page() {
                *self.references.entry(page).or_default() += 1;
            }
            if state.checkpoint.identity != 0 {
                self.by_identity.insert(state.checkpoint.identity, Arc::clone(&name));
            }
            self.rows.insert(name, state);
        }
        old
    }
}
