//! The `Location` of each redirect, from the archive in HTTrack's cache.
//!
//! An entry is named after its address, and its local header's extra field has a few HTTP headers. The entries are read
//! in order, since the archive has no index until HTTrack ends.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, BufReader, Read};

use percent_encoding::percent_decode;

use crate::containers::headers::Headers;

/// The redirects of each address in order, each with its `Location` if it had one. The list escapes characters that the
/// archive does not, so the addresses are unescaped.
#[derive(Default)]
pub(crate) struct Locations(HashMap<Vec<u8>, VecDeque<Option<String>>>);

impl Locations {
    /// Reads an archive on disk.
    pub(crate) fn of_file(archive: File) -> Self {
        Self::read(BufReader::new(archive), |archive, bytes| archive.seek_relative(bytes.into()))
    }

    /// Reads one that can only be read in order.
    pub(crate) fn of_stream(archive: impl Read) -> Self {
        Self::read(BufReader::new(archive), |archive, bytes| {
            io::copy(&mut archive.take(bytes.into()), &mut io::sink()).map(drop)
        })
    }

    /// Reads up to the end of the entries, or to any damage. `skip` passes over so many bytes.
    fn read<R: Read>(mut archive: R, skip: fn(&mut R, u32) -> io::Result<()>) -> Self {
        let (mut locations, mut header, mut rest) = (Self::default(), [0; 30], Vec::new());
        while archive.read_exact(&mut header).is_ok() && header.starts_with(b"PK\x03\x04") {
            let [.., a, b, c, d, _, _, _, _, name_low, name_high, extra_low, extra_high] = header;
            let [name_length, extra_length] =
                [[name_low, name_high], [extra_low, extra_high]].map(|bytes| usize::from(u16::from_le_bytes(bytes)));
            rest.resize(name_length + extra_length, 0);
            if archive.read_exact(&mut rest).is_err() {
                break;
            }
            let (name, head) = rest.split_at(name_length);
            locations.add(name, head);
            if skip(&mut archive, u32::from_le_bytes([a, b, c, d])).is_err() {
                break;
            }
        }
        locations
    }

    fn add(&mut self, url: &[u8], head: &[u8]) {
        let Some(status_line_end) = memchr::memchr(b'\n', head) else { return };
        let (headers, _) = Headers::parse(&head[status_line_end + 1..]);
        if headers.get("x-statuscode").is_some_and(|status| status.starts_with('3')) {
            let location = headers.get("location").map(str::to_owned);
            self.0.entry(percent_decode(url).collect()).or_default().push_back(location);
        }
    }

    /// Takes the next redirect of an address, if the archive has one.
    pub(super) fn take(&mut self, url: &str) -> Option<Option<String>> {
        self.0.get_mut(&percent_decode(url.as_bytes()).collect::<Vec<u8>>())?.pop_front()
    }
}
