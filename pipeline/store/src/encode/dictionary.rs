//! The distinct texts of one column chunk.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry as Slot;

#[derive(Default)]
pub(super) struct Dictionary {
    /// The page that will be written: each value after its 4-byte length.
    page: Vec<u8>,
    entries: Vec<Entry>,
    codes: HashTable<u16>,
    hasher: RandomState,
}

struct Entry {
    /// Where the value lies in the page.
    start: u32,
    len: u32,
    /// The value that last followed this one. A site's menus come in one order on every page, so
    /// for most of their links this saves the hash and the look-up.
    next: u16,
}

impl Entry {
    #[inline(always)]
    fn value<'p>(&self, page: &'p [u8]) -> &'p [u8] {
        &page[self.start as usize..][..self.len as usize]
    }

    #[inline(always)]
    fn is(&self, value: &[u8], page: &[u8]) -> bool {
        self.len as usize == value.len() && is_same(self.value(page), value)
    }
}

impl Dictionary {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn page(&self) -> &[u8] {
        &self.page
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.entries.iter().map(|entry| entry.value(&self.page))
    }

    /// The code of a value that follows the one with the code `before`, which is 0 for the first.
    #[inline]
    pub(super) fn code_after(&mut self, before: u16, value: &[u8]) -> u16 {
        match self.entries.get(usize::from(before)) {
            Some(&Entry { next, .. }) if self.entries[usize::from(next)].is(value, &self.page) => next,
            _ => self.look_up_after(before, value),
        }
    }

    fn look_up_after(&mut self, before: u16, value: &[u8]) -> u16 {
        let Self { page, entries, codes, hasher } = self;
        let slot = codes.entry(
            hash(hasher, value),
            |&code| entries[usize::from(code)].is(value, page),
            |&code| hash(hasher, entries[usize::from(code)].value(page)),
        );
        let code = match slot {
            Slot::Occupied(known) => *known.get(),
            Slot::Vacant(slot) => {
                let (code, len) = (entries.len() as u16, value.len() as u32);
                page.extend_from_slice(&len.to_le_bytes());
                entries.push(Entry { start: page.len() as u32, len, next: code });
                page.extend_from_slice(value);
                *slot.insert(code).get()
            }
        };
        entries[usize::from(before)].next = code;
        code
    }

    pub(super) fn clear(&mut self) {
        self.page.clear();
        self.entries.clear();
        self.codes.clear();
    }
}

#[inline(always)]
fn hash(state: &RandomState, value: &[u8]) -> u64 {
    let mut hasher = state.build_hasher();
    hasher.write(value);
    hasher.finish()
}

/// `a == b` for texts of one length, without a call for the short ones that most are.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    fn ends_match<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk::<N>() && a.last_chunk::<N>() == b.last_chunk::<N>()
    }
    match a.len() {
        0 => true,
        4..8 => ends_match::<4>(a, b),
        8..16 => ends_match::<8>(a, b),
        16..=32 => ends_match::<16>(a, b),
        _ => a == b,
    }
}
