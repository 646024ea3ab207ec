//! `merge`: one export with the rows that one lake would have, had it loaded the inputs of several *parts*.
//!
//! It first decides, from keys and ranks alone, which rows must change. Each decision groups small records by one key
//! in an external sort (`groups`), and passes records on to the next:
//!
//! ```text
//! fetches: by id -> revisits: by reference -> pages: by id -+-> best:   by entity
//!                                                           `-> latest: by address, then by page
//! ```
//!
//! The decisions are `edits`. Only the segments that they fall in go through `rewrite`, and the others are copied. The rules themselves are those that a commit
//! applies, in `derive` and `fetches`.

mod best;
mod edits;
mod fetches;
mod groups;
mod latest;
mod pages;
mod parts;
mod rejects;
mod revisits;
mod rewrite;
mod upgrade;

use std::sync::Arc;

use pagelake_schemas::{PAGE_LOG, TableGroup};
use pagelake_store::{Exported, MergeKey, MergeKeyWriter, Part, Progress, Result, Scratch, Sources, Transaction};

use self::edits::Edits;
use self::fetches::Fetches;
use self::groups::Groups;
use self::latest::Latest;
pub use self::pages::PageCounts;
use self::pages::Pages;
use self::parts::Parts;
use self::rejects::Rejects;
use crate::{IngestSettings, Selected};

/// What a merge did.
#[derive(Debug)]
pub struct Merged {
    /// What became of the parts' pages.
    pub pages: PageCounts,
    /// The output's files.
    pub exported: Exported,
}

/// Adds the tables that these groups define by SQL to the output, which has all other tables. This crate runs no SQL.
pub type AddSqlTables<'a> = &'a dyn Fn(&mut Transaction<'_>, &[Arc<TableGroup>]) -> Result<()>;

/// Fails, as [`merge`] would, if the parts define a table differently. It reads only their manifests.
pub fn check_merge(sources: &Sources, settings: &IngestSettings) -> Result<()> {
    parts::extractors_of(sources.parts(), settings).map(drop)
}

/// Writes the parts' rows to the output. `progress` counts the bytes that are copied.
pub fn merge(
    sources: &Sources,
    settings: &IngestSettings,
    add_sql_tables: AddSqlTables<'_>,
    progress: Progress<'_>,
) -> Result<Merged> {
    merge_without(sources, settings, &[], add_sql_tables, progress)
}

/// Removes what `forget` has selected from an export, by merging it into itself.
pub fn forget_in_export(
    sources: &Sources,
    settings: &IngestSettings,
    selected: &Selected,
    add_sql_tables: AddSqlTables<'_>,
    progress: Progress<'_>,
) -> Result<()> {
    let pages = selected.pages.iter().map(|page| MergeKey::ForgottenPage(page.id.into()));
    let urls = selected.urls.iter().map(|url| MergeKey::ForgottenUrl(MergeKey::hash(url)));
    merge_without(sources, settings, &pages.chain(urls).collect::<Vec<_>>(), add_sql_tables, progress).map(drop)
}

/// `forgotten` counts as if a part had these keys.
fn merge_without(
    sources: &Sources,
    settings: &IngestSettings,
    forgotten: &[MergeKey],
    add_sql_tables: AddSqlTables<'_>,
    progress: Progress<'_>,
) -> Result<Merged> {
    let parts = Parts::prepare(sources, settings)?;
    let scratch = Scratch::at_version(sources.parts().iter().map(|part| part.version.number()).max().unwrap_or(0))?;
    let mut output = scratch.writer().begin()?;
    for group in parts.groups.iter().chain([&*PAGE_LOG]) {
        output.clear(group);
    }

    let (edits, keys) = (Edits::new(&parts), Groups::new());
    let (latest, mut rejects) = (Latest::new(&parts, &edits), Rejects::read(&parts)?);
    let (mut pages, fetches) = (Pages::new(&parts, &edits, &latest), Fetches::new(&parts, &edits));
    let mut note = |key: MergeKey| {
        pages.note_forgotten(&key)?;
        fetches.note_forgotten(&key)?;
        rejects.note_read(&key);
        keys.add(&key, &())
    };
    forgotten.iter().copied().try_for_each(&mut note)?;
    sources.parts().iter().try_for_each(|part| part.version.for_each_merge_key(&mut note))?;
    pages.read(&rejects)?;
    rejects.decide(&edits)?;
    fetches.decide(&latest, &pages)?;
    let pages = pages.decide(&mut output, |key| keys.add(&key, &()))?;
    latest.decide()?;
    edits.apply(&mut output)?;
    write_keys(keys, &mut output)?;
    let sql_groups = copy_data_tables(sources.parts(), &mut output);
    add_sql_tables(&mut output, &sql_groups)?;
    Ok(Merged { pages, exported: sources.write_output(output, progress)? })
}

/// Adds each data table to `output`, from the first part that has it. Returns the groups that are defined by SQL.
fn copy_data_tables(parts: &[Part], output: &mut Transaction<'_>) -> Vec<Arc<TableGroup>> {
    let mut groups: Vec<Arc<TableGroup>> = Vec::new();
    for Part { version, .. } in parts {
        for (group, table) in version.groups().iter().filter_map(|group| Some((group, group.result_table()?))) {
            if groups.iter().any(|known| known.name == group.name) {
                continue;
            }
            groups.push(Arc::clone(group));
            match version.freshness(&table.name).error {
                _ if group.sql().is_some() => {}
                Some(cause) => output.empty_table(group, cause),
                None => output.set_rows(group, version.number(), version.segments(group)),
            }
        }
    }
    groups.retain(|group| group.sql().is_some());
    groups
}

fn write_keys(keys: Groups<MergeKey, ()>, output: &mut Transaction<'_>) -> Result<()> {
    let mut writer = MergeKeyWriter::new(output);
    keys.for_each(|key, _| writer.push(key))?;
    writer.flush()
}
