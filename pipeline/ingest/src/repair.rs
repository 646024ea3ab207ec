//! Making a damaged lake sound, in one commit.
//!
//! The store drops the segments that cannot be read. This makes the other tables agree with what is
//! left: it derives the extractors' tables again, logs the pages that went, and has their files read again.

use foldhash::{HashMap, HashSet};
use pagelake_parse::{Format, PageId};
use pagelake_schemas::{
    FORGOTTEN, INPUTS, PAGE_LOG, RAW, REJECTS, forgotten, links, meta, page_html, page_ids, pages, rejects,
};
use pagelake_source::{Input, path_of};
use pagelake_store::{Error, Lake, Progress, Repair, Result, Segment, Survey, Version, failpoint};

use crate::ledger::{Change, Holds, InputFile, Ledger, is_real_name};
use crate::page_log::{self, PageChange};
use crate::refill::Refill;
use crate::stored::parse_id;
use crate::upgrade::refuse_beside_older_ingester;
use crate::{Settings, commit};

/// What a repair would lose, and what it would do.
#[derive(Default)]
pub struct RepairPlan {
    /// The pages that leave the lake.
    pub lost: u64,
    /// How many of those load again, since a file that held them is still there.
    pub returning: u64,
    /// The others, as far as they are known: each one's address and source, or else its id.
    pub gone: Vec<String>,
    /// Whether some of those may be in a file that is still there all the same, since the lake no longer says.
    pub may_return: bool,
    /// Whether the lake has lost what it knew of some input files, which are then read once more.
    pub rereads_files: bool,
    /// Whether rows of `page_log` are lost. Their pages are logged as added once more.
    pub loses_log: bool,
    /// Whether rows may be lost that cannot be derived again, since the lake has not kept their pages' HTML.
    pub needs_reparse: bool,
    /// If the list of forgotten pages is damaged: how many pages that the log shows as removed are blocked.
    pub blocked_again: Option<usize>,

    present: HashSet<PageId>,
    /// Whether some of those are HTML that is not stored.
    lacks_html: bool,
    /// Raw segments whose files are intact and whose rows disagree.
    inconsistent: Vec<Segment>,
    removed: HashSet<PageId>,
    /// Whether the lake had each page, by the last entry that is left of it in the log.
    logged: HashMap<PageId, bool>,
    to_block: Vec<PageId>,
    ledger: Ledger,
}

impl RepairPlan {
    /// Works out the plan. It writes nothing.
    pub fn new(lake: &Lake, survey: &Survey, settings: &Settings) -> Result<Self> {
        // A version without any table is not outdated, but stands in for one that cannot be read.
        if survey.version.stored_tables().next().is_some() {
            refuse_beside_older_ingester(lake, &survey.version, settings)?;
        }
        let mut plan = Self {
            rereads_files: survey.has_lost_rows(&INPUTS),
            loses_log: survey.has_lost_rows(&PAGE_LOG),
            logged: page_log::read_after(&survey.sound_segments(&PAGE_LOG), 0)?.into_iter().collect(),
            ledger: Ledger::of_files(&survey.sound_segments(&INPUTS))?,
            ..Self::default()
        };
        for segment in survey.sound_segments(&RAW) {
            plan.keep_if_consistent(segment)?;
        }
        plan.count_losses(&survey.version);
        let extractors = settings.extractors.for_lake(survey.version.groups());
        let mut of_html = extractors.all.iter().filter(|it| it.reads_html()).flat_map(|it| it.groups());
        plan.needs_reparse = plan.lacks_html && of_html.any(|group| survey.has_lost_rows(group));
        if survey.has_lost_rows(&FORGOTTEN) {
            plan.find_pages_to_block(&survey.sound_segments(&FORGOTTEN))?;
        }
        Ok(plan)
    }

    fn keep_if_consistent(&mut self, segment: Segment) -> Result<()> {
        let (mut ids, mut counts, mut html_pages) = (HashSet::default(), [0; 2], 0);
        segment.for_each::<pages::Reader>(&pages::TABLE, |row| {
            ids.insert(parse_id(&segment, row.page_id)?);
            counts = [counts[0] + row.n_meta as u64, counts[1] + row.n_links as u64];
            html_pages += u64::from(row.format == Format::Html.name());
            Ok(())
        })?;
        let rows = [&pages::TABLE, &meta::TABLE, &links::TABLE].map(|table| segment.row_count(table));
        if rows == [ids.len() as u64, counts[0], counts[1]] && ids.is_disjoint(&self.present) {
            self.present.extend(ids);
            self.lacks_html |= segment.row_count(&page_html::TABLE) < html_pages;
        } else {
            self.inconsistent.push(segment);
        }
        Ok(())
    }

    fn count_losses(&mut self, version: &Version) {
        let is_there = |name: &str| is_real_name(name) && path_of(name).is_file();
        let logged = self.logged.iter().filter(|&(page, &is_in)| is_in && !self.present.contains(page));
        // Each lost page, with how to name it and whether its source still has it, if that is known.
        let mut lost: HashMap<PageId, (String, Option<bool>)> =
            logged.map(|(&page, _)| (page, (page.to_string(), None))).collect();
        let (listed, mut has_containers) = (version.rows(&pages::TABLE.name), false);
        for segment in version.segments(&RAW).iter().filter(|_| listed > self.present.len() as u64) {
            // The file of `pages` may be the damaged one.
            let _ = segment.for_each::<pages::Reader>(&pages::TABLE, |row| {
                let page = parse_id(segment, row.page_id)?;
                if !self.present.contains(&page) {
                    let mut files =
                        row.source.match_indices('!').map(|(end, _)| &row.source[..end]).chain([row.source]);
                    let name = format!("{} from {}", row.url.unwrap_or(row.page_id), row.source);
                    // Its file may have been written since. If it is a single dump, the ledger knows.
                    let is_container = |name| self.ledger.file(name).is_none_or(|file| file.page.is_none());
                    let stamp = files.find(|name| is_there(name) && is_container(name)).map(path_of);
                    let is_back = match stamp.and_then(|path| Input::stamp_at(&path)) {
                        Some(stamp) => (stamp.modified_at == row.modified_at).then_some(true),
                        None => Some(false),
                    };
                    has_containers |= is_back.is_none();
                    lost.insert(page, (name, is_back));
                }
                Ok(())
            });
        }
        self.removed = lost.keys().copied().collect();
        self.lost = listed.saturating_sub(self.present.len() as u64).max(lost.len() as u64);
        for (name, file) in self.ledger.files().filter(|_| self.lost > 0) {
            match file.page.map(|page| lost.get_mut(&page)) {
                Some(Some((_, is_back))) if is_there(name) => *is_back = Some(true),
                None if !has_containers && file.holds != Some(Holds::Nothing) => has_containers = is_there(name),
                _ => {}
            }
        }
        let has_unknown_sources = self.lost > lost.len() as u64 || lost.values().any(|(_, is_back)| is_back.is_none());
        self.may_return = has_unknown_sources && (has_containers || self.rereads_files);
        self.returning = lost.values().filter(|(_, is_back)| *is_back == Some(true)).count() as u64;
        self.gone = lost.into_values().filter(|(_, is_back)| *is_back != Some(true)).map(|(name, _)| name).collect();
        self.gone.sort_unstable();
    }

    /// A page that someone had removed must not return because the list of such pages is damaged.
    fn find_pages_to_block(&mut self, still_listed: &[Segment]) -> Result<()> {
        let removed = self.logged.iter().filter(|&(page, &is_in)| !is_in && !self.present.contains(page));
        let mut removed: HashSet<PageId> = removed.map(|(&page, _)| page).collect();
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
    pub fn apply(mut self, repair: Repair<'_>, settings: &Settings, progress: Progress<'_>) -> Result<u64> {
        let mut transaction = repair.without_damage(&settings.extractors.definitions.groups)?;
        let root = transaction.writer().lake().root().to_owned();
        let step = |name| failpoint(name).map_err(|source| Error::Io { action: "repair", path: root.clone(), source });
        step("repair.dropped")?;
        transaction.drop_segments(&RAW, &self.inconsistent);
        let extractors = settings.extractors.for_lake(transaction.base().groups());
        Refill::new(transaction.writer(), settings, extractors.all.clone()).run_within(&mut transaction, progress)?;
        commit::carry_unknown_tables(&mut transaction, &extractors, &self.removed.iter().collect())?;
        step("repair.derived")?;

        let unlogged = self.present.iter().filter(|page| self.logged.get(page) != Some(&true));
        let left = self.removed.iter().map(|&page| (page, PageChange::Removed));
        page_log::write(&mut transaction, unlogged.map(|&page| (page, PageChange::Added)).chain(left).collect())?;
        let ids: Vec<String> = self.to_block.iter().map(PageId::to_string).collect();
        let rows: Vec<_> = ids.iter().map(|page_id| forgotten::Row { page_id, url: None }).collect();
        transaction.add_rows(&FORGOTTEN, &rows)?;

        let mut change = Change::default();
        if self.lost > 0 {
            // Any container may hold a lost page.
            self.ledger.read_again(|file| file.page.is_none_or(|page| !self.present.contains(&page)), &mut change);
        }
        self.match_rejects(&transaction.segments(&REJECTS), &mut change)?;
        commit::apply_files(&mut transaction, &self.ledger, &change)?;
        let number = transaction.next_number();
        transaction.commit()?;
        Ok(number)
    }

    /// A reject is needed only if its file's row lists it, and a file whose rejects are lost is read again.
    fn match_rejects(&mut self, segments: &[Segment], change: &mut Change) -> Result<()> {
        let mut stored = HashSet::default();
        for segment in segments {
            segment.for_each::<rejects::Reader>(&rejects::TABLE, |row| {
                stored.insert(row.source.to_owned());
                Ok(())
            })?;
        }
        self.ledger.clear_rejects(|file: &InputFile| file.rejected.iter().any(|name| !stored.contains(name)), change);
        for name in self.ledger.files().flat_map(|(_, file)| &file.rejected) {
            stored.remove(name);
        }
        change.removed_rejects.extend(stored);
        Ok(())
    }
}
