//! Finding the response that a revisit refers to.

use std::collections::BTreeMap;

use foldhash::HashMap;
use pagelake_parse::Micros;

use super::row::FetchEvent;

/// Responses that gave a page, by each way in which a revisit can name one.
///
/// Where several fit, the choice depends only on the set of responses, and not on the order in which they were added.
#[derive(Default)]
pub(crate) struct Originals<'a> {
    by_record_id: HashMap<&'a str, &'a FetchEvent>,
    by_url_and_time: BTreeMap<(&'a str, Micros), &'a FetchEvent>,
    /// By the digest and the address, or `None` for any address; then by time.
    by_digest: HashMap<(&'a str, Option<&'a str>), BTreeMap<Micros, &'a FetchEvent>>,
}

const SECOND: Micros = 1_000_000;

impl<'a> Originals<'a> {
    /// Ignores the fetches that have no page of their own.
    pub(crate) fn new(fetches: impl Iterator<Item = &'a FetchEvent>) -> Self {
        let mut fetches: Vec<_> = fetches.filter(|fetch| fetch.page.is_some() && fetch.revisit.is_none()).collect();
        // Of two with one key the later is inserted last, and so stays.
        fetches.sort_unstable_by_key(|fetch| (!fetch.is_cut, fetch.seen_at, fetch.position, fetch.id));
        let mut originals = Self::default();
        for fetch in fetches {
            originals.by_record_id.extend(fetch.record_id.as_deref().map(|id| (id, fetch)));
            // A page from another kind of input is not the record that a revisit means.
            let time = fetch.captured_at.filter(|_| fetch.record_id.is_some() || fetch.status.is_some());
            originals.by_url_and_time.extend(time.map(|time| ((&*fetch.url, time), fetch)));
            for key in fetch.payload_digest.iter().flat_map(|digest| [(&**digest, Some(&*fetch.url)), (digest, None)]) {
                originals.by_digest.entry(key).or_default().insert(fetch.seen_at, fetch);
            }
        }
        originals
    }

    /// The response that a revisit names by its record id.
    pub(crate) fn with_id_in(&self, fetch: &FetchEvent) -> Option<&'a FetchEvent> {
        self.by_record_id.get(fetch.revisit.as_ref()?.record_id.as_deref()?).copied()
    }

    /// The same, or else the one that it names by its address and time.
    pub(crate) fn named_by(&self, fetch: &FetchEvent) -> Option<&'a FetchEvent> {
        self.with_id_in(fetch).or_else(|| {
            let revisit = fetch.revisit.as_ref()?;
            let (url, time) = (revisit.url.as_deref()?, revisit.captured_at?);
            // Some crawlers' indexes keep only the second.
            let second = time - time.rem_euclid(SECOND);
            let mut in_second = self.by_url_and_time.range((url, second)..(url, second + SECOND));
            self.by_url_and_time.get(&(url, time)).or_else(|| Some(in_second.next_back()?.1)).copied()
        })
    }

    /// The response that a revisit names, or else one with the same payload: at the same address if there is one, and
    /// the last before the revisit if there is one.
    pub(crate) fn of(&self, fetch: &FetchEvent) -> Option<&'a FetchEvent> {
        self.named_by(fetch).or_else(|| {
            let (digest, url) = (fetch.payload_digest.as_deref()?, fetch.revisit.as_ref()?.url.as_deref());
            let by_time =
                [url.or(Some(&fetch.url)), None].into_iter().find_map(|url| self.by_digest.get(&(digest, url)))?;
            let (_, &original) = by_time.range(..=fetch.seen_at).next_back().or(by_time.first_key_value())?;
            Some(original)
        })
    }
}

#[cfg(test)]
mod tests {
    use pagelake_parse::Revisit;

    use super::*;

    #[test]
    fn a_named_record_beats_the_same_payload_at_the_same_address_which_beats_any() {
        let original = |url, seconds, page: u32| FetchEvent {
            record_id: Some(format!("id{page}")),
            payload_digest: Some("sha1:A".into()),
            ..FetchEvent::example(url, seconds * SECOND + 7, page)
        };
        let mut stored = vec![
            original("b", 1, 1),
            original("a", 9, 2),
            original("a", 4, 3),
            original("a", 2, 4),
            original("c", 3, 5),
        ];
        let revisit = Revisit { record_id: Some("id5".into()), url: Some("a".into()), captured_at: Some(2 * SECOND) };
        let fetch = FetchEvent { revisit: Some(revisit.into()), page: None, ..original("a", 5, 6) };
        while let Some(best) = stored.last() {
            assert_eq!(Originals::new(stored.iter().chain([&fetch])).of(&fetch), Some(best));
            stored.pop();
        }
        assert_eq!(Originals::default().of(&fetch), None);
    }

    #[test]
    fn an_exact_time_beats_another_in_the_same_second() {
        let stored = [1, 5, 9].map(|micros| FetchEvent::example("a", micros, 1));
        let revisit = Revisit { record_id: None, url: Some("a".into()), captured_at: Some(5) };
        let fetch = FetchEvent { revisit: Some(revisit.into()), ..FetchEvent::example("a", SECOND, 0) };
        assert_eq!(Originals::new(stored.iter()).of(&fetch), Some(&stored[1]));
    }
}
