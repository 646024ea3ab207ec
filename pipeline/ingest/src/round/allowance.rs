//! A bound on what all threads together may hold.

use std::sync::{Condvar, Mutex};

use crate::panics::unpoisoned;

pub(super) struct Allowance {
    capacity: usize,
    left: Mutex<usize>,
    returned: Condvar,
    /// Held while waiting, so that small requests cannot overtake a large one for ever.
    turn: Mutex<()>,
}

/// A part of an allowance, until this is dropped.
pub(super) struct Permit<'a>(&'a Allowance, usize);

impl Allowance {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, left: Mutex::new(capacity), returned: Condvar::new(), turn: Mutex::default() }
    }

    /// Waits until so much is left. More than the capacity counts as all of it.
    pub(super) fn take(&self, amount: usize) -> Permit<'_> {
        let (amount, _turn) = (amount.min(self.capacity), unpoisoned(self.turn.lock()));
        *unpoisoned(self.returned.wait_while(unpoisoned(self.left.lock()), |left| *left < amount)) -= amount;
        Permit(self, amount)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *unpoisoned(self.0.left.lock()) += self.1;
        self.0.returned.notify_one();
    }
}
