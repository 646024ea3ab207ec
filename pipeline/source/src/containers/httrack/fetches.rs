//! Makes a fetch of each response in HTTrack's list that gave no page: a redirect, an error or an asset.

use std::collections::HashMap;

use pagelake_parse::{Envelope, Micros};

use super::cache::Run;
use super::clock::Clock;
use super::list::{Line, lines};
use super::locations::Locations;

/// The fetches, each with the number of its line. `waits_for_more` tells whether to stop at a redirect that the archive
/// does not have yet.
pub(in crate::containers) fn fetches_in(
    list: &[u8],
    run: Run,
    mut locations: Locations,
    mut waits_for_more: impl FnMut() -> bool,
) -> Vec<(usize, Envelope)> {
    let (list, mut clock) = (String::from_utf8_lossy(list), Clock::default());
    let lines = lines(&list).map(|line| (clock.time_of(&line), line));
    let lines: Vec<(Option<Micros>, Line<'_>)> = lines.collect();
    let pages = lines.iter().filter(|(_, line)| line.has_page());
    let last_pages: HashMap<_, _> = pages.map(|(time, line)| (line.url, (line.number, *time))).collect();
    let mut fetches = Vec::new();
    for &(captured_at, ref line) in lines.iter().filter(|(_, line)| !line.has_page()) {
        let location = if (300..400).contains(&line.status) { locations.take(line.url) } else { Some(None) };
        // The location is part of a fetch's id, so the line would later give a second fetch.
        if location.is_none() && line.was_requested() && waits_for_more() {
            break;
        }
        // Unless its time shows that it came first, a fetch would hide a page that HTTrack got afterwards. An undated
        // one has the time of the input, which may be a copy or an archive that was made after the update.
        let hides_later_page = last_pages.get(line.url).is_some_and(|&(number, page_time)| {
            number > line.number && (captured_at.is_none() || captured_at == page_time)
        });
        if !line.was_requested() || hides_later_page || (run == Run::Previous && captured_at.is_none()) {
            continue;
        }
        let mut exchange = line.exchange();
        location.flatten().inspect(|location| exchange.set_location(location));
        let (url, exchange) = (Some(line.url.to_owned()), Some(exchange.into()));
        fetches.push((line.number, Envelope { url, captured_at, exchange, ..Envelope::default() }));
    }
    fetches
}
