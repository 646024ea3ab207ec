//! Which of an entity's captures is the best.

use foldhash::{HashMap, HashSet};
use pagelake_parse::{Micros, PageId};

/// The capture with the greatest rank is the best. Ranks are compared field by field, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize)]
pub(crate) struct Rank {
    pub(crate) is_complete: bool,
    pub(crate) captured_at: Option<Micros>,
    pub(crate) links: i32,
    pub(crate) page: PageId,
}

/// One capture of an entity.
#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
pub(crate) struct Capture {
    pub(crate) entity: String,
    pub(crate) rank: Rank,
}

/// What a commit does to the tables that hold only the best captures.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct BestChange {
    /// The pages whose rows leave them.
    pub(crate) removed: HashSet<PageId>,
    /// The pages whose rows enter them. One that was read again is in both.
    pub(crate) added: HashSet<PageId>,
}

impl BestChange {
    /// The effect of removing some pages and adding some captures. `stored` must have every stored
    /// capture of each entity that gains or loses one.
    pub(crate) fn of<'a>(
        stored: &'a [Capture],
        removed: &HashSet<PageId>,
        added: impl Iterator<Item = &'a Capture>,
    ) -> Self {
        let before = best_of(stored.iter());
        let after = best_of(stored.iter().filter(|capture| !removed.contains(&capture.rank.page)).chain(added));
        let unlike = |these: &HashMap<&str, Rank>, others: &HashMap<&str, Rank>| {
            let stays = |entity, rank: &Rank| others.get(entity) == Some(rank) && !removed.contains(&rank.page);
            these.iter().filter(|&(&entity, rank)| !stays(entity, rank)).map(|(_, rank)| rank.page).collect()
        };
        Self { removed: unlike(&before, &after), added: unlike(&after, &before) }
    }
}

fn best_of<'a>(captures: impl Iterator<Item = &'a Capture>) -> HashMap<&'a str, Rank> {
    let mut best = HashMap::<&str, Rank>::default();
    for Capture { entity, rank } in captures {
        best.entry(entity).and_modify(|best| *best = *rank.max(best)).or_insert(*rank);
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(number: u32) -> PageId {
        format!("{number:032x}").parse().unwrap()
    }

    fn capture(entity: &str, number: u32, captured_at: Option<Micros>) -> Capture {
        Capture {
            entity: entity.to_owned(),
            rank: Rank { is_complete: true, captured_at, links: 5, page: page(number) },
        }
    }

    /// The numbers of the pages that leave, and of those that enter.
    fn assert_change(stored: &[Capture], removed: &[u32], added: &[Capture], (leave, enter): (&[u32], &[u32])) {
        let pages = |numbers: &[u32]| numbers.iter().copied().map(page).collect();
        let expected = BestChange { removed: pages(leave), added: pages(enter) };
        assert_eq!(BestChange::of(stored, &pages(removed), added.iter()), expected);
    }

    #[test]
    fn completeness_beats_time_which_beats_links() {
        let rank = |is_complete, captured_at, links| Rank { is_complete, captured_at, links, page: page(1) };
        assert!(
            [rank(false, Some(9), 9), rank(true, None, 9), rank(true, Some(1), 8), rank(true, Some(2), 1)].is_sorted()
        );
    }

    #[test]
    fn only_a_better_capture_replaces_the_best() {
        let stored = [capture("a", 1, Some(10)), capture("a", 2, Some(20))];
        assert_change(&stored, &[], &[capture("a", 3, Some(15))], (&[], &[]));
        assert_change(&stored, &[], &[capture("a", 3, Some(30)), capture("a", 4, Some(25))], (&[2], &[3]));
        assert_change(&stored, &[], &[capture("b", 3, None)], (&[], &[3]));
    }

    #[test]
    fn the_next_best_takes_over_from_a_removed_one() {
        let stored = [capture("a", 1, Some(10)), capture("a", 2, Some(20))];
        assert_change(&stored, &[1], &[], (&[], &[]));
        assert_change(&stored, &[2], &[], (&[2], &[1]));
        assert_change(&stored, &[1, 2], &[], (&[2], &[]));
    }

    #[test]
    fn a_page_that_is_read_again_is_replaced_even_under_another_entity() {
        let stored = [capture("a", 1, Some(10)), capture("a", 2, Some(20))];
        assert_change(&stored, &[2], &[capture("a", 2, Some(20))], (&[2], &[2]));
        assert_change(&stored, &[2], &[capture("b", 2, Some(20))], (&[2], &[1, 2]));
    }
}
