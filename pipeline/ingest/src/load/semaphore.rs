//! A fair counting semaphore. It blocks its thread without an async runtime, since a reader may be inside its own.

use std::sync::{Condvar, Mutex};

use crate::panics::unpoisoned;

#[derive(Default)]
pub(super) struct Semaphore<const CAPACITY: usize> {
    in_use: Mutex<usize>,
    released: Condvar,
    /// Held while waiting, so that small requests cannot starve a large one.
    line: Mutex<()>,
}

impl<const CAPACITY: usize> Semaphore<CAPACITY> {
    /// Waits until `amount` is free, and holds it until the result is dropped. More than the capacity counts as all of it.
    pub(super) fn acquire(&self, amount: usize) -> impl Drop {
        let (amount, _first_in_line) = (amount.min(CAPACITY), unpoisoned(self.line.lock()));
        *unpoisoned(self.released.wait_while(unpoisoned(self.in_use.lock()), |used| *used + amount > CAPACITY)) +=
            amount;
        scopeguard::guard(amount, |amount| {
            *unpoisoned(self.in_use.lock()) -= amount;
            self.released.notify_one();
        })
    }
}
