//! The distinct texts of one column chunk.
//!
//! A look-up is mostly a wait for memory. A general hash table waits for each in turn; this one
//! first asks for the slots of many values, so that the waits overlap. With `hashbrown`, dumps take 6% longer.

use std::hash::{BuildHasher, Hasher};
use std::hint::black_box;
use std::ptr;

use foldhash::fast::RandomState;

#[derive(Default)]
pub(super) struct Dictionary {
    /// The page that will be written: each value after its 4-byte length.
    page: Vec<u8>,
    /// By code.
    entries: Vec<Entry>,
    /// A table with linear probing. Its size is a power of two, and at most two thirds are taken.
    slots: Vec<Slot>,
    hasher: RandomState,
}

struct Entry {
    /// Where the value lies in the page.
    start: u32,
    len: u32,
    hash: u32,
}

impl Entry {
    fn value<'p>(&self, page: &'p [u8]) -> &'p [u8] {
        &page[self.start as usize..][..self.len as usize]
    }
}

/// A value that is being looked up, and that stands from `start` up to the next run.
struct Run<'a> {
    value: &'a [u8],
    start: u32,
    hash: u32,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    /// Some bits of the hash, which tell most values apart without reading them. 0 if it is free.
    tag: u16,
    code: u16,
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

    /// Appends the codes of `count` values to `codes`, and returns the values' total length. The
    /// caller must keep the distinct values to the 65,536 that a code can number.
    #[inline]
    pub(super) fn encode<'a>(
        &mut self,
        values: impl Iterator<Item = &'a str>,
        count: usize,
        codes: &mut Vec<u16>,
    ) -> usize {
        let mut runs = Vec::with_capacity(count);
        let (mut before, mut length) = (None::<&str>, 0);
        values.enumerate().for_each(|(start, value)| {
            // A page's id is the very same slice in row after row. Looking each up makes dumps take 4% longer.
            let is_repeat = before.is_some_and(|before| ptr::eq(before, value));
            before = Some(value);
            length += value.len();
            if !is_repeat {
                runs.push(Run { value: value.as_bytes(), start: start as u32, hash: 0 });
            }
        });
        self.encode_runs(&mut runs, count, codes);
        length
    }

    fn encode_runs(&mut self, runs: &mut [Run<'_>], count: usize, codes: &mut Vec<u16>) {
        self.make_room(runs.len());
        runs.iter_mut().for_each(|run| run.hash = self.hash(run.value));
        // This reads the slots only to bring them into the cache, all at once.
        black_box(runs.iter().fold(0, |tags, run| tags | self.slots[self.wrap(run.hash as usize)].tag));
        let (first, mut code) = (codes.len(), 0);
        for run in runs {
            if codes.len() < first + run.start as usize {
                codes.resize(first + run.start as usize, code);
            }
            code = self.code_of(run.value, run.hash);
            codes.push(code);
        }
        codes.resize(first + count, code);
    }

    /// Its top bit is set, so that its tag is never 0.
    fn hash(&self, value: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(value);
        hasher.finish() as u32 | 1 << 31
    }

    fn wrap(&self, slot: usize) -> usize {
        slot & (self.slots.len() - 1)
    }

    fn code_of(&mut self, value: &[u8], hash: u32) -> u16 {
        let found = self.find(hash, |code| self.entries[usize::from(code)].value(&self.page) == value);
        found.unwrap_or_else(|free| {
            let (code, len) = (self.entries.len() as u16, value.len() as u32);
            self.page.extend_from_slice(&len.to_le_bytes());
            self.entries.push(Entry { start: self.page.len() as u32, len, hash });
            self.page.extend_from_slice(value);
            self.slots[free] = Slot { tag: tag(hash), code };
            code
        })
    }

    /// The code that `is_wanted` accepts, or else the free slot for this hash.
    fn find(&self, hash: u32, is_wanted: impl Fn(u16) -> bool) -> Result<u16, usize> {
        let mut at = self.wrap(hash as usize);
        loop {
            match self.slots[at] {
                Slot { tag: 0, .. } => return Err(at),
                slot if slot.tag == tag(hash) && is_wanted(slot.code) => return Ok(slot.code),
                _ => at = self.wrap(at + 1),
            }
        }
    }

    #[inline]
    fn make_room(&mut self, values: usize) {
        let needed = (self.entries.len() + values) * 3 / 2 + 1;
        if needed <= self.slots.len() {
            return;
        }
        self.slots = vec![Slot::default(); needed.next_power_of_two()];
        for (entry, code) in self.entries.iter().zip(0..=u16::MAX) {
            if let Err(free) = self.find(entry.hash, |_| false) {
                self.slots[free] = Slot { tag: tag(entry.hash), code };
            }
        }
    }

    pub(super) fn clear(&mut self) {
        self.page.clear();
        self.entries.clear();
        self.slots.fill(Slot::default());
    }
}

fn tag(hash: u32) -> u16 {
    (hash >> 16) as u16
}
