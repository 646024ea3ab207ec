//! An input that can be read out of order, as a zip archive must be.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// Like a `&File`: all references share one position.
pub(crate) trait Seekable {
    fn read_shared(&self, buffer: &mut [u8]) -> io::Result<usize>;
    fn seek_shared(&self, to: SeekFrom) -> io::Result<u64>;
}

impl Seekable for File {
    fn read_shared(mut self: &Self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer)
    }

    fn seek_shared(mut self: &Self, to: SeekFrom) -> io::Result<u64> {
        self.seek(to)
    }
}

impl Read for &dyn Seekable {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_shared(buffer)
    }
}

impl Seek for &dyn Seekable {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.seek_shared(to)
    }
}
