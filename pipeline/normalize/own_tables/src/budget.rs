//! A limit on the work for one page. Work is counted, not timed, so a page gives the same rows on any machine.

use std::cell::Cell;

use pagelake_parse::TooCostly;

pub(crate) struct Budget {
    /// `None` once it is overdrawn.
    left: Cell<Option<usize>>,
    when_spent: TooCostly,
}

impl Budget {
    pub(crate) fn new(amount: usize, when_spent: &'static str) -> Self {
        Self { left: Cell::new(Some(amount)), when_spent: TooCostly(when_spent) }
    }

    /// Fails if too little is left, and on every later call.
    #[inline]
    pub(crate) fn spend(&self, amount: usize) -> Result<(), TooCostly> {
        self.left.update(|left| left?.checked_sub(amount));
        self.left.get().map(drop).ok_or(self.when_spent)
    }
}
