//! One read of a file: where it starts, and the checkpoint that it ends with.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pagelake_parse::{Limits, PageId};

use super::digest::{Digest, Digester, DigestingReader};
use super::edition;
use super::growth::{Growth, state_before_rename};
use super::metadata::FileMetadata;
use super::position::{Position, Verification};
use super::shared::Folders;
use super::writers::files_being_written;
use crate::containers::httrack::Locations;
use crate::containers::{Hooks, Mark, Role, Unpack};
use crate::{Checkpoint, OpenInput, OpenOptions, ReadControl, ReadOutcome, Reader, RecordSink};

/// How long a daemon waits for the rest of the last record of a file that it has seen grow. A crawler's output is
/// buffered, so it ends in the middle of a record whenever the crawl is slow.
const RECORD_TIMEOUT_ONCE_GROWN: Duration = Duration::from_secs(60);

/// After verifying only a sample, a daemon verifies the whole file once it has been unchanged for one second per this
/// many bytes, within these bounds. Short pauses of its writer then do not cause a full read.
const BYTES_PER_QUIET_SECOND: u64 = 2 << 20;
const QUIET_SECONDS: std::ops::RangeInclusive<u64> = 1..=60;

pub(super) struct FileReader {
    file: File,
    path: PathBuf,
    /// As of opening. If the file changes during the read, the next scan sees another fingerprint.
    metadata: FileMetadata,
    role: Role,
    limits: Limits,
    resume: Option<Resume>,
    /// In a daemon: how much longer to wait for the rest of an incomplete last record.
    record_timeout: Option<Duration>,
    growth: Growth,
    /// These two are set by the read.
    is_container: bool,
    is_unfinished: bool,
}

/// Where a read starts, if not at the start of the file.
struct Resume {
    mark: Mark,
    /// Has hashed the bytes that earlier reads covered.
    digester: Digester,
    verification: Verification,
}

impl FileReader {
    pub(super) fn open(path: &Path, folders: &Folders, options: &OpenOptions<'_>) -> io::Result<OpenInput> {
        let mut file = File::open(path)?;
        let metadata = FileMetadata::of(&file.metadata()?);
        let renamed = state_before_rename(&metadata, options);
        let growth = Growth::new(&metadata, options.previous, renamed.as_ref());
        // Another file may have taken the name.
        let last = options.previous.map(|state| &state.checkpoint).filter(|last| last.identity == metadata.identity);
        let position = last.and_then(Position::of);
        let is_daemon = folders.record_timeout.is_some();
        let resume = position.as_ref().and_then(|position| try_resume(&file, &metadata, position, is_daemon, options));
        let start = resume.as_ref().map(|resume| resume.mark);
        // The row under the file's old name comes first, since the row under its new name is another file's.
        let earlier = renamed.iter().chain(options.previous);
        let edition = match start {
            Some(_) => options.previous.and_then(|state| state.edition),
            None => edition::continued(&file, &metadata, earlier, options.may_block),
        };
        if position.is_some() {
            file.seek(SeekFrom::Start(start.map_or(0, |mark| mark.offset)))?;
        }
        Ok(OpenInput {
            bytes: Some(metadata.size.saturating_sub(start.map_or(0, |mark| mark.offset))),
            skipped_records: start.map_or(0, |mark| mark.records),
            modified_at: metadata.modified_at,
            edition,
            identity: Some(metadata.identity),
            provisional: Some(growth.old_pages()),
            reader: Box::new(Self {
                file,
                path: path.to_owned(),
                metadata,
                role: folders.selection.role_of(path),
                limits: options.limits,
                resume,
                record_timeout: folders.record_timeout.map(|timeout| record_timeout_left(timeout, last, &metadata)),
                growth,
                is_container: false,
                is_unfinished: false,
            }),
        })
    }

    /// Whether more may be written, so that an incomplete last record is left for later and not rejected.
    fn may_grow(&self) -> bool {
        self.record_timeout.map_or_else(|| files_being_written().contains(&self.path), |left| !left.is_zero())
    }
}

impl Reader for FileReader {
    fn read(&mut self, control: &ReadControl<'_>, sink: &mut RecordSink<'_>) -> io::Result<Checkpoint> {
        std::thread::sleep(self.metadata.until_next_tick());
        let is_sampled = self.resume.as_ref().is_some_and(|resume| resume.verification == Verification::Sample);
        let (start, digester) = self.resume.take().map(|resume| (resume.mark, resume.digester)).unzip();
        let (file, offset) = (&self.file, start.map_or(0, |mark| mark.offset));
        let mut input = DigestingReader::new(file, &self.role.extension, offset, digester);
        let hooks = Hooks {
            may_grow: &|| self.may_grow(),
            before_expanding: control.before_expanding,
            httrack_locations: &|| {
                File::open(self.path.with_extension("zip")).map(Locations::of_file).unwrap_or_default()
            },
            ..Hooks::default()
        };
        let (mut records, mut has_members) = (0_u64, false);
        let unpack = Unpack { file: Some(file), role: self.role.clone(), start, hooks };
        let read = unpack.run(&mut input, &self.limits, &mut |member, record| {
            (records, has_members) = (records + 1, has_members || !member.is_empty());
            // Asking for the offset is a system call.
            if records.is_multiple_of(32) {
                (control.progress)((&*file).stream_position().unwrap_or(0).saturating_sub(offset));
            }
            sink(member, record)
        })?;

        let size = offset + read.bytes;
        // If the file grew during the read, its time at opening is not that of the bytes that were read.
        let has_grown = size > self.metadata.size;
        let modified_at = if has_grown { FileMetadata::of(&file.metadata()?) } else { self.metadata }.modified_at;
        let digest = input.digest();
        let mark = read.mark.filter(|_| digest.is_some());
        let position = mark.and_then(|mark| Position::new(mark, file, &self.metadata, &self.limits));
        self.is_unfinished = read.is_unfinished;
        // Anything with members or a position, or with no record at all, is a container. It withdraws no page.
        self.is_container = has_members || position.is_some() || (records == 0 && !read.is_unfinished);
        let recheck_in = if read.is_unfinished {
            Some(self.record_timeout.unwrap_or_default())
        } else {
            let seconds = (size / BYTES_PER_QUIET_SECOND).clamp(*QUIET_SECONDS.start(), *QUIET_SECONDS.end());
            is_sampled.then(|| Duration::from_secs(seconds))
        };
        Ok(Checkpoint {
            fingerprint: self.metadata.fingerprint,
            identity: self.metadata.identity,
            size,
            position: position.map(|position| position.to_json()),
            modified_at,
            digest: digest.filter(|_| self.is_container).map(Digest::to_json),
            recheck_at: recheck_in.map(|wait| (chrono::Utc::now() + wait).timestamp_micros()),
        })
    }

    fn finish(&self, mut checkpoint: Checkpoint, page: Option<PageId>) -> ReadOutcome {
        // A file that gave nothing gets size 0, so that the next `ingest` tries it again.
        if !(self.is_container || self.is_unfinished || page.is_some()) {
            checkpoint.size = 0;
        }
        let (fingerprint_before_rename, is_unfinished) = (self.growth.fingerprint_before_rename, self.is_unfinished);
        let mut outcome =
            ReadOutcome { checkpoint, page, withdrawn: Vec::new(), fingerprint_before_rename, is_unfinished };
        if !self.is_container {
            self.growth.withdraw_old_pages(&self.file, &self.limits, &mut outcome);
        }
        outcome
    }
}

/// `None` if the file must be read from its start.
fn try_resume(
    file: &File,
    metadata: &FileMetadata,
    position: &Position,
    is_daemon: bool,
    options: &OpenOptions<'_>,
) -> Option<Resume> {
    if position.mark.records > options.max_skipped_records {
        return None;
    }
    let verification = match position.is_slow_to_verify() {
        // Hashing all of a large file after each append would take quadratic time.
        true if is_daemon && !position.is_of(metadata) => Verification::Sample,
        true if !options.may_block => return None,
        _ => Verification::Full,
    };
    let digester = position.verify(file, metadata, &options.limits, verification)?;
    Some(Resume { mark: position.mark, digester, verification })
}

/// How much longer to wait for the rest of the file's last record. `timeout` is for a file that was not seen to grow.
fn record_timeout_left(timeout: Duration, last: Option<&Checkpoint>, metadata: &FileMetadata) -> Duration {
    match last {
        // This is the recheck after the timeout. The file's age is no guide if its file system has another clock.
        Some(last) if last.fingerprint == metadata.fingerprint => Duration::ZERO,
        // A pending recheck counts as growth too, since the last read may already have included the appended bytes.
        Some(last) if last.size > 0 && (last.size < metadata.size || last.recheck_at.is_some()) => {
            RECORD_TIMEOUT_ONCE_GROWN.max(timeout).saturating_sub(metadata.age())
        }
        _ => timeout.saturating_sub(metadata.age()),
    }
}
