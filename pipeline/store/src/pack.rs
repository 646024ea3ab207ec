//! Packing full segments, so that a large lake has few files for each commit to link.

use crate::error::Context;
use crate::pack_plan::{PACK_BYTES, plan};
use crate::repack::write_pack;
use crate::{Compaction, Result, Segment, Writer, disk, failpoint};

/// Old versions keep the packed files on disk for a while, so packing waits unless this many times its bytes are free.
const FREE_SPACE_FACTOR: u64 = 10;

impl Writer {
    /// Makes packs of up to 128 MB in all, in one commit, and returns their size. Call it until that is 0. Rows stay as
    /// they are, and the copying happens outside the commit lock. If a pack cannot be made, the others still are.
    pub fn pack(&self, compaction: Compaction) -> Result<u64> {
        let version = self.lake.pin()?;
        let mut runs = Vec::new();
        for group in version.groups().iter().filter(|group| group.has_key()) {
            let mut segments = version.segments(group);
            segments.retain(|segment| !self.checkup.has_found_damage_in(segment));
            runs.extend(plan(group, segments, compaction, disk::now()));
        }
        let mut room = PACK_BYTES.min(disk::free_bytes(self.lake.root())? / FREE_SPACE_FACTOR);
        runs.retain(|run| room.checked_sub(run.iter().map(Segment::bytes).sum()).map(|left| room = left).is_some());
        if runs.is_empty() {
            return Ok(0);
        }
        let write = |run: &Vec<Segment>| write_pack(&self.staging, run).inspect_err(|_| self.checkup.examine(run));
        let packs: Vec<Result<Segment>> = runs.iter().map(write).collect();
        Segment::sync(packs.iter().flatten())?;
        failpoint("pack.written").cannot("compact", self.lake.root())?;

        let mut transaction = self.begin()?;
        let (mut bytes, mut failure) = (0, None);
        for (run, pack) in runs.iter().zip(packs) {
            let is_packed = |it: &Segment| run.iter().any(|old| old.is_same_as(it));
            match pack {
                // If its group was defined anew meanwhile, or lost some of these rows, the pack is dropped.
                Ok(pack) if transaction.base().groups().contains(&pack.group) => {
                    let segments = &mut transaction.draft(&pack.group).segments;
                    if segments.iter().filter(|segment| is_packed(segment)).count() == run.len() {
                        segments.retain(|segment| !is_packed(segment));
                        bytes += pack.bytes();
                        segments.push(pack);
                    }
                }
                Ok(_) => {}
                Err(error) => failure = Some(error),
            }
        }
        let content_version = transaction.base().content_number();
        transaction.commit_as(content_version)?;
        failure.map_or(Ok(bytes), Err)
    }
}
