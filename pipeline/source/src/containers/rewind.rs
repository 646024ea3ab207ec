//! A stream that can take bytes back, for a record that turns out to have run into the next ones.

use std::io::{self, BufRead, Read};

/// Bytes are read again at most this many times on average, which keeps the time linear.
const MOST_REREADS: usize = 8;

pub(super) struct Rewind<'a> {
    inner: &'a mut dyn BufRead,
    /// The bytes from `at` on come before the rest of `inner`.
    taken_back: Vec<u8>,
    at: usize,
    /// How many more bytes may be taken back.
    allowance: usize,
    /// The bytes that have been taken from `inner`.
    consumed: u64,
}

impl<'a> Rewind<'a> {
    pub(super) fn new(inner: &'a mut dyn BufRead) -> Self {
        Self { inner, taken_back: Vec::new(), at: 0, allowance: 1 << 20, consumed: 0 }
    }

    /// How many bytes come before the next one to be read.
    pub(super) fn position(&self) -> u64 {
        self.consumed - (self.taken_back.len() - self.at) as u64
    }

    /// Makes `bytes`, which were read last, the next to be read. False if too much was taken back already.
    pub(super) fn take_back(&mut self, bytes: &[u8]) -> bool {
        let Some(allowance) = self.allowance.checked_sub(bytes.len()) else { return false };
        self.allowance = allowance;
        match self.at.checked_sub(bytes.len()) {
            Some(start) => {
                self.taken_back[start..self.at].copy_from_slice(bytes);
                self.at = start;
            }
            None => (self.taken_back, self.at) = ([bytes, &self.taken_back[self.at..]].concat(), 0),
        }
        true
    }
}

impl BufRead for Rewind<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.at < self.taken_back.len() { Ok(&self.taken_back[self.at..]) } else { self.inner.fill_buf() }
    }

    fn consume(&mut self, count: usize) {
        if self.at < self.taken_back.len() {
            self.at += count;
        } else {
            self.allowance = self.allowance.saturating_add(count * MOST_REREADS);
            self.consumed += count as u64;
            self.inner.consume(count);
        }
    }
}

impl Read for Rewind<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}
