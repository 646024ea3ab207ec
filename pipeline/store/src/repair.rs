//! Starting a transaction from what is sound of a damaged lake.

use std::collections::HashSet;
use std::sync::Arc;

use pagelake_schemas::TableGroup;

use crate::changes::Changes;
use crate::error::Context;
use crate::layout::{self, CURRENT};
use crate::lock::CommitLock;
use crate::next_version::Draft;
use crate::verify::broken_link;
use crate::{Fallback, Progress, Result, Segment, Survey, Transaction, Writer, disk};

const LOST_ROWS: &str = "its files were damaged, and `pagelake repair` has emptied it; add it again";

/// A survey under the commit lock, so that it stays true. Nothing has been changed yet.
pub struct Repair<'w> {
    /// What was found.
    pub survey: Survey,
    writer: &'w Writer,
    lock: CommitLock,
}

impl Writer {
    /// Waits for the commit lock, and surveys the lake.
    pub fn begin_repair(&self, progress: Progress<'_>) -> Result<Repair<'_>> {
        let lock = CommitLock::acquire(self.lake.root())?;
        Ok(Repair { survey: self.lake.survey(progress)?, writer: self, lock })
    }
}

impl<'w> Repair<'w> {
    /// A transaction that has only the sound segments. Its commit also mends the manifest and the links.
    /// `groups` are the definitions to use in place of the manifest's.
    pub fn without_damage(self, groups: &[Arc<TableGroup>]) -> Result<Transaction<'w>> {
        let Self { survey, writer, lock } = self;
        let root = writer.lake.root();
        if let Some((_, Fallback::OlderVersion(aside) | Fallback::Nothing(aside))) = &survey.fallback {
            // Their Parquet files may be sound, and the only copy of some pages.
            for number in layout::versions(root)?.into_iter().filter(|&number| number > survey.version.number()) {
                disk::create_folder(aside)?;
                disk::rename(&root.join(layout::version_folder(number)), &aside.join(number.to_string()))?;
            }
        }
        let links = survey.version.stored_tables().filter_map(|table| broken_link(root, table)).map(|link| link.path);
        for link in links.chain(Some(root.join(CURRENT)).filter(|link| !link.is_symlink())) {
            if link.is_symlink() {
                std::fs::remove_file(&link).cannot("delete", &link)?;
            } else if link.exists() {
                disk::rename(&link, &link.with_extension(format!("before-{}", survey.next_number)))?;
            }
        }
        let is_other = |stored: &&Arc<TableGroup>| groups.iter().all(|own| own.name != stored.name);
        let all = groups.iter().chain(survey.version.groups().iter().filter(is_other));
        let sound: Vec<_> = all.map(|group| (Arc::clone(group), survey.sound_segments(group))).collect();
        let is_lost = |group: &&Arc<TableGroup>| group.result_table().is_some() && survey.has_lost_rows(group);
        let lost: Vec<_> = survey.version.groups().iter().filter(is_lost).cloned().collect();
        let mut transaction = Transaction::new(writer, survey.version, survey.next_number, lock);
        transaction.is_repair = true;
        for (group, segments) in sound {
            transaction.clear(&group);
            segments.into_iter().for_each(|segment| transaction.add(segment));
        }
        // Some of a result's rows would pass for all of them.
        lost.iter().for_each(|group| transaction.empty_table(group, LOST_ROWS.to_owned()));
        Ok(transaction)
    }
}

impl Transaction<'_> {
    /// Removes some of a table group's segments, or parts of its packs, without reading their rows.
    pub fn drop_segments(&mut self, group: &Arc<TableGroup>, dropped: &[Segment]) -> Result<()> {
        let ids: HashSet<&str> = dropped.iter().map(|segment| segment.id.as_str()).collect();
        let packs: HashSet<&str> = dropped.iter().filter_map(|part| Some(part.pack.as_ref()?.id.as_str())).collect();
        let Draft { segments, changes, .. } = self.draft(group);
        *changes = Changes::all();
        let opened: Vec<Segment> = segments.extract_if(.., |segment| packs.contains(segment.id.as_str())).collect();
        segments.extend(Segment::parts_of(&opened)?);
        segments.retain(|segment| !ids.contains(segment.id.as_str()));
        Ok(())
    }
}
