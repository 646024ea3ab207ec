//! Limits how much resolving its addresses can enlarge a page.

use pagelake_parse::Resolver;

const MAX_ADDED_BYTES: usize = 32 << 20;

/// Counts the bytes that resolving addresses adds: see [`Resolver::cost_of`]. All the pieces of one page's Markdown must
/// share one. Once it is spent, links are written as plain text, and `resources` gets no more rows.
#[derive(Default)]
pub struct AddressBudget {
    added_bytes: usize,
}

impl AddressBudget {
    /// Charges for an address, and returns whether it may still be resolved.
    pub(crate) fn pay_for(&mut self, address: &str, resolver: &Resolver) -> bool {
        self.added_bytes += resolver.cost_of(address);
        self.added_bytes <= MAX_ADDED_BYTES
    }
}
