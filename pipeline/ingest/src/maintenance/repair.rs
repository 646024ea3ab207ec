//! `repair`: making a damaged lake consistent again, in one commit.
//!
//! The store drops the segments that cannot be read. This makes the other tables agree with what is
//! left: it derives the extractors' tables again, logs the pages that went, and has their inputs read again.

use foldhash::{HashMap, HashSet};
use pagelake_parse::{Micros, PageId};
use pagelake_schemas::{
    Definitions, FORGOTTEN, FORGOTTEN_URLS, INPUTS, Origin, PAGE_LOG, RAW, REJECTS, fetch_group, forgotten, page_ids,
    pages, rejects,
};
use pagelake_source::remote::is_remote;
use pagelake_source::{Coverage, InputTable};
use pagelake_store::{Progress, Repair, Result, Segment, Survey, Transaction, Version};

use super::backfill::Backfill;
use super::census::Census;
use crate::derive::parse_id;
use crate::fetches::fetches_in;
use crate::ledger::{Change, load_inputs};
use crate::page_log::{self, PageChange};
use crate::{IngestSettings, commit};

/// Looks up an input by its name. If it still exists, this gives what `pages.modified_at` would be for its pages now.
type FindInput<'a> = &'a dyn Fn(&str) -> Option<Option<Micros>>;

/// What a repair would lose, and what it would do.
#[derive(Default)]
pub struct RepairPlan {
    /// The pages that leave the lake.
    pub lost: u64,
    /// How many of those load again, since an input that held them still exists.
    pub returning: u64,
    /// The others, as far as they are known: each one's address and source, or else its id.
    pub gone: Vec<String>,
    /// Whether some of those may load again after all: the lake no longer says which input they came from.
    pub may_return: bool,
    /// Whether the lake has lost the checkpoints of some inputs, which are then read once more.
    pub rereads_inputs: bool,
    /// Whether rows of `page_log` are lost. Their pages are logged as added once more.
    pub loses_log: bool,
    /// Whether rows of `fetches` are lost. Those of inputs that still exist load again, and each page keeps a fetch.
    pub loses_fetches: bool,
    /// Whether some addresses that `forget --url` blocked are no longer blocked.
    pub loses_blocked_urls: bool,
    /// Whether rows may be lost that cannot be derived again, since the lake has not kept their pages' HTML.
    pub needs_reparse: bool,
    /// The data tables that are emptied. Nothing in the lake can give their rows again.
    pub lost_data_tables: Vec<String>,
    /// If the list of forgotten pages is damaged: how many pages that the log shows as removed are blocked.
    pub blocked_again: Option<usize>,

    census: Census,
    removed: HashSet<PageId>,
    to_block: Vec<PageId>,
    inputs: InputTable,
}

impl RepairPlan {
    /// Works out the plan. It writes nothing.
    pub fn new(survey: &Survey, settings: &IngestSettings, find_input: FindInput<'_>) -> Result<Self> {
        let inputs = load_inputs(&survey.sound_segments(&INPUTS))?;
        let mut plan = Self {
            rereads_inputs: survey.has_lost_rows(&INPUTS),
            loses_fetches: survey.has_lost_rows(fetch_group(survey.version.groups())),
            loses_blocked_urls: survey.has_lost_rows(&FORGOTTEN_URLS),
            loses_log: survey.has_lost_rows(&PAGE_LOG),
            census: Census::of(survey, &inputs, settings.memory_bytes)?,
            inputs,
            ..Self::default()
        };
        let lost_data =
            survey.version.groups().iter().filter(|it| it.origin == Origin::Data && survey.has_lost_rows(it));
        plan.lost_data_tables = lost_data.flat_map(|group| &group.tables).map(|table| table.name.clone()).collect();
        plan.count_losses(&survey.version, find_input);
        let extractors = settings.extractors.for_lake(survey.version.groups());
        let mut of_html = extractors.all.iter().filter(|it| it.reads_html()).flat_map(|it| it.groups());
        plan.needs_reparse = plan.census.lacks_html && of_html.any(|group| survey.has_lost_rows(group));
        if survey.has_lost_rows(&FORGOTTEN) {
            plan.find_pages_to_block(&survey.sound_segments(&FORGOTTEN))?;
        }
        Ok(plan)
    }

    fn count_losses(&mut self, version: &Version, find_input: FindInput<'_>) {
        // Each lost page, with how to name it and whether its source still has it, if that is known.
        let mut lost: HashMap<PageId, (String, Option<bool>)> =
            self.census.unlogged_removals.iter().map(|&page| (page, (page.to_string(), None))).collect();
        let (listed, mut has_containers) = (version.rows(&pages::TABLE.name), false);
        for segment in &self.census.dropped {
            // The file of `pages` may be the damaged one.
            let _ = segment.for_each::<pages::Reader>(&pages::TABLE, |row| {
                let page = parse_id(segment, row.page_id)?;
                if self.census.absent.contains(&page) {
                    let name = format!("{} from {}", row.url.unwrap_or(row.page_id), row.source);
                    // A member's source is `INPUT!member`, and the input's own name may have a `!` too.
                    let inputs = row.source.match_indices('!').map(|(end, _)| &row.source[..end]).chain([row.source]);
                    // Inputs that are one dump are handled below, by their rows.
                    let mut containers = inputs.filter(|name| self.inputs.get(name).is_none_or(|it| it.page.is_none()));
                    let is_back = match containers.find_map(find_input) {
                        // If it has been modified since, it may or may not still have the page.
                        Some(modified_at) => (modified_at == row.modified_at).then_some(true),
                        // A bucket or a server is not asked, so its page may or may not return.
                        None => (!is_remote(row.source)).then_some(false),
                    };
                    has_containers |= is_back.is_none();
                    lost.insert(page, (name, is_back));
                }
                Ok(())
            });
        }
        self.removed = lost.keys().copied().collect();
        self.lost = listed.saturating_sub(self.census.present).max(lost.len() as u64);
        for (name, input) in self.inputs.iter().filter(|_| self.lost > 0) {
            match input.page.map(|page| lost.get_mut(&page)) {
                _ if is_remote(name) => has_containers = true,
                Some(Some((_, is_back))) if find_input(name).is_some() => *is_back = Some(true),
                None if !has_containers && input.coverage != Coverage::NoPages => {
                    has_containers = find_input(name).is_some()
                }
                _ => {}
            }
        }
        let has_unknown_sources = self.lost > lost.len() as u64 || lost.values().any(|(_, is_back)| is_back.is_none());
        self.may_return = has_unknown_sources && (has_containers || self.rereads_inputs);
        self.returning = lost.values().filter(|(_, is_back)| *is_back == Some(true)).count() as u64;
        self.gone = lost.into_values().filter(|(_, is_back)| *is_back != Some(true)).map(|(name, _)| name).collect();
        self.gone.sort_unstable();
    }

    /// The list of forgotten pages is damaged, so every page that the log shows as removed is blocked, to be safe.
    fn find_pages_to_block(&mut self, still_listed: &[Segment]) -> Result<()> {
        let mut removed = std::mem::take(&mut self.census.logged_removals);
        for segment in still_listed {
            segment.for_each::<page_ids::Reader>(&forgotten::TABLE, |row| {
                removed.remove(&parse_id(segment, row.page_id)?);
                Ok(())
            })?;
        }
        self.blocked_again = Some(removed.len());
        self.to_block = removed.into_iter().collect();
        Ok(())
    }

    /// Carries the plan out, and returns the new version's number. `repair` must have the survey that it was made from.
    pub fn apply(mut self, repair: Repair<'_>, settings: &IngestSettings, progress: Progress<'_>) -> Result<u64> {
        let mut groups = Definitions::for_lake(repair.survey.version.groups()).groups;
        let derived = settings.extractors.all.iter().flat_map(|extractor| extractor.groups());
        groups.extend(derived.map(|group| group.for_lake(repair.survey.version.groups())));
        let mut transaction = repair.without_damage(&groups)?;
        transaction.writer().failpoint("repair.dropped")?;
        transaction.drop_segments(&RAW, &self.census.inconsistent)?;
        self.match_fetches(&mut transaction)?;
        let extractors = settings.extractors.for_lake(transaction.base().groups());
        Backfill::new(transaction.writer(), settings, extractors.all.clone()).run_within(&mut transaction, progress)?;
        commit::carry_unknown_tables(&mut transaction, &extractors, &self.removed.iter().collect())?;
        transaction.writer().failpoint("repair.derived")?;

        let unlogged = self.census.unlogged.iter();
        let left = self.removed.iter().map(|&page| (page, PageChange::Removed));
        page_log::write(&mut transaction, unlogged.map(|&page| (page, PageChange::Added)).chain(left).collect())?;
        let ids: Vec<String> = self.to_block.iter().map(PageId::to_string).collect();
        let rows: Vec<_> = ids.iter().map(|page_id| forgotten::Row { page_id, url: None, fetches: None }).collect();
        transaction.add_rows(&FORGOTTEN, &rows)?;

        let mut change = Change::default();
        if self.lost > 0 || self.loses_fetches {
            // Any container may hold a lost page, and any input a lost fetch.
            self.inputs.reset_where(|input| {
                self.loses_fetches || input.page.is_none_or(|page| self.census.absent.contains(&page))
            });
        }
        self.match_rejects(&transaction.segments(&REJECTS), &mut change)?;
        change.inputs = self.inputs.take_changes();
        commit::write_inputs(&mut transaction, &self.inputs, &change)?;
        let number = transaction.next_number();
        transaction.commit()?;
        Ok(number)
    }

    /// Makes `fetches` and `pages` agree: the fetches of lost pages are removed, and a page that has none gets one.
    fn match_fetches(&self, transaction: &mut Transaction<'_>) -> Result<()> {
        let (group, mut orphans) = (commit::fetch_group_of(transaction), Vec::new());
        let is_lost = |page: &str| page.parse().is_ok_and(|page| self.census.absent.contains(&page));
        for segment in transaction.parts(group)? {
            orphans.extend(fetches_in(group, &segment, |row| row.page_id.is_some_and(is_lost))?);
        }
        transaction.remove(group, &orphans.iter().map(|fetch| fetch.event.id).collect())?;
        // A revisit is from another input than its page, and gets that back if it loads again.
        orphans.retain(|fetch| fetch.event.revisit.is_some());
        orphans.iter_mut().for_each(|fetch| (fetch.event.page, fetch.event.is_cut) = (None, false));
        commit::add_fetches(transaction, &orphans)?;
        commit::infer_fetches(transaction, |page| self.census.unfetched.contains(&page))
    }

    /// Makes `rejects` and `_inputs` agree: an input that has lost a reject is read again, and a reject that no input
    /// lists is removed.
    fn match_rejects(&mut self, segments: &[Segment], change: &mut Change) -> Result<()> {
        let mut stored = HashSet::default();
        for segment in segments {
            segment.for_each::<rejects::Reader>(&rejects::TABLE, |row| {
                stored.insert(row.source.to_owned());
                Ok(())
            })?;
        }
        self.inputs.reset_where(|input| {
            let has_lost_reject = input.rejected.iter().any(|name| !stored.contains(name));
            if has_lost_reject {
                input.rejected = Box::default();
            }
            has_lost_reject
        });
        for name in self.inputs.iter().flat_map(|(_, input)| &input.rejected) {
            stored.remove(name);
        }
        change.removed_rejects.extend(stored);
        Ok(())
    }
}
