//! HTTrack's list of responses, as a container of fetches.

use std::io::Read;

use super::halt::Step;
use super::httrack::{Locations, PART_OF_CACHE, Run, fetches_in};
use super::unpacker::Unpacker;
use crate::{Body, Record};

/// Reads a list that is an input of its own.
pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn Read, run: Run) -> Step {
    let mut list = Vec::new();
    input.read_to_end(&mut list)?;
    // HTTrack writes a line before its entry in the archive, so the archive is read second.
    let locations = (unpacker.hooks.httrack_locations)();
    emit(unpacker, &list, run, locations)
}

/// Each fetch is named by the number of its line.
pub(super) fn emit(unpacker: &mut Unpacker, list: &[u8], run: Run, locations: Locations) -> Step {
    let fetches = fetches_in(list, run, locations, || unpacker.waits_for_more());
    if fetches.is_empty() && !unpacker.is_unfinished {
        return unpacker.emit(Record::Skipped(PART_OF_CACHE));
    }
    fetches.into_iter().try_for_each(|(number, fetch)| {
        unpacker.within(&number.to_string(), |unpacker| unpacker.emit(Record::Fetch(fetch, Body::NoPage)))
    })
}
