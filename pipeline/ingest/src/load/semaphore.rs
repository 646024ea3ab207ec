//! A fair counting semaphore, which bounds the memory that all threads together may use for one purpose.

use std::sync::{Condvar, Mutex};

use crate::panics::unpoisoned;

pub(super) struct Semaphore {
    capacity: usize,
    left: Mutex<usize>,
    released: Condvar,
    /// Held while waiting, so that small requests cannot starve a large one.
    line: Mutex<()>,
}

/// Releases its amount when it is dropped.
pub(super) struct Permit<'a>(&'a Semaphore, usize);

impl Semaphore {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, left: Mutex::new(capacity), released: Condvar::new(), line: Mutex::default() }
    }

    /// Waits until so much is left. More than the capacity counts as all of it.
    pub(super) fn acquire(&self, amount: usize) -> Permit<'_> {
        let (amount, _first_in_line) = (amount.min(self.capacity), unpoisoned(self.line.lock()));
        *unpoisoned(self.released.wait_while(unpoisoned(self.left.lock()), |left| *left < amount)) -= amount;
        Permit(self, amount)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *unpoisoned(self.0.left.lock()) += self.1;
        self.0.released.notify_one();
    }
}
