//! One read of an object, and the checkpoint that it ends with.

use std::cell::RefCell;
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::sync::Arc;

use pagelake_parse::{Code, Limits, PageId};

use super::address::Address;
use super::loaded::Loaded;
use super::mirror;
use super::shared::Shared;
use super::stream::{Content, Stream};
use super::version::{Version, hash};
use crate::containers::{Hooks, Role, Seekable, Unpack, decompress};
use crate::{Checkpoint, OpenInput, OpenOptions, ReadControl, ReadOutcome, Reader, Record, RecordSink};

/// The size that a large object counts as if its server does not say.
const ASSUMED_BYTES: u64 = 256 << 20;

pub(super) struct ObjectReader {
    pub(super) address: Address,
    pub(super) version: Version,
    /// The read takes it.
    pub(super) content: Option<Content>,
    pub(super) role: Role,
    pub(super) is_named: bool,
    pub(super) conditions: i64,
    pub(super) limits: Limits,
    pub(super) shared: Arc<Shared>,
    /// Set by the read.
    pub(super) is_container: bool,
}

impl ObjectReader {
    pub(super) fn open(self, options: &OpenOptions<'_>) -> io::Result<OpenInput> {
        let (modified_at, bytes) = (self.version.modified_at, self.version.size.unwrap_or(ASSUMED_BYTES));
        // Without a time, a replaced object still needs an edition that it has not had.
        let before = options.previous.and_then(|state| state.edition).filter(|_| modified_at.is_none());
        let edition = self.edition(options)?.or(before.map(|before| hash(&format!("after {before}"))));
        Ok(OpenInput { modified_at, edition, ..OpenInput::new(self, Some(bytes)) })
    }

    /// The previous edition, if the object is the same or has been replaced by a longer one with the same start.
    fn edition(&self, options: &OpenOptions<'_>) -> io::Result<Option<i64>> {
        let Some(previous) = options.previous.filter(|state| state.edition.is_some()) else { return Ok(None) };
        let (last, version) = (&previous.checkpoint, &self.version);
        let is_same = match Loaded::of(previous).map_or(0, |loaded| loaded.fingerprint) {
            before if before != 0 && version.fingerprint != 0 => before == version.fingerprint,
            _ => {
                last.modified_at.is_some() && (version.size, version.modified_at) == (Some(last.size), last.modified_at)
            }
        };
        if is_same {
            return Ok(previous.edition);
        }
        let content = match &self.content {
            _ if last.digest.is_none() || version.size.is_some_and(|size| size < last.size) => return Ok(None),
            Some(Content::Whole(bytes)) => Content::Whole(bytes.clone()),
            _ if options.may_block => Content::NotStarted,
            _ => return Ok(None),
        };
        let (stream, mut hasher) =
            (Stream::new(&self.address, version, content, options.should_stop)?, blake3::Hasher::new());
        hasher.update_reader((&stream as &dyn Seekable).take(last.size))?;
        Ok(previous.edition.filter(|_| last.digest.as_deref() == Some(&*digest_text(hasher.finalize()))))
    }

    fn role(&self, should_stop: &dyn Fn() -> bool) -> io::Result<Role> {
        let mut role = self.role.clone();
        if let Some(inside) = &self.role.mirror_path
            && let Some(files) = self.shared.httrack_lists.around(&self.address, inside, should_stop)?
        {
            role.apply(&files);
        }
        Ok(if self.is_named { role.named_by_user() } else { role })
    }

    /// The `Content-Encoding`, if its first bytes do not give it away, as those of gzip and zstd do.
    fn hidden_encoding(&self) -> Option<&str> {
        let is_hidden = |coding: &str| ["br", "deflate"].iter().any(|it| coding.trim().eq_ignore_ascii_case(it));
        self.version.encoding.as_deref().filter(|codings| codings.split(',').any(is_hidden))
    }
}

fn digest_text(digest: blake3::Hash) -> Box<str> {
    digest.to_hex()[..32].into()
}

impl Reader for ObjectReader {
    fn read(&mut self, control: &ReadControl<'_>, sink: &mut RecordSink<'_>) -> io::Result<Checkpoint> {
        let (content, should_stop) = (self.content.take().unwrap_or(Content::NotStarted), control.should_stop);
        let (role, limits) = (self.role(should_stop)?, &self.limits);
        let stream = Stream::new(&self.address, &self.version, content, should_stop)?;
        let locations = role.httrack_list.map(|run| mirror::locations(&self.address, run, should_stop)).transpose()?;
        let (locations, mut has_members) = (RefCell::new(locations.unwrap_or_default()), false);
        // Whether a fault of this machine, such as a full temporary folder, makes another read worthwhile.
        let mut may_differ = false;
        let sink = &mut |member: &str, record: Record<'_>| {
            // What follows a failed read is no fault of the content, and may be a record that the failure has cut short.
            if stream.check().is_err() {
                return ControlFlow::Break(());
            }
            has_members |= !member.is_empty();
            may_differ |= matches!(&record, Record::Fault(fault) if fault.code == Code::Unreadable);
            (control.progress)(stream.position());
            sink(member, record)
        };
        let httrack_locations = &|| locations.take();
        let hooks = Hooks { before_expanding: control.before_expanding, httrack_locations, ..Hooks::default() };
        let (mut input, unpack) = (&stream as &dyn Seekable, Unpack { role, hooks, ..Unpack::default() });
        let read = if let Some(codings) = self.hidden_encoding() {
            let mut bytes = Vec::new();
            input.take(limits.page_bytes as u64 + 1).read_to_end(&mut bytes)?;
            let is_whole = bytes.len() <= limits.page_bytes;
            match if is_whole { decompress(bytes.into(), codings, limits) } else { Err(limits.page_too_large()) } {
                Ok((plain, _)) => unpack.run(&mut &*plain, limits, sink).map(drop),
                Err(fault) => {
                    let _ = sink("", Record::Fault(fault));
                    Ok(())
                }
            }
        } else {
            Unpack { file: stream.is_seekable().then_some(input), ..unpack }.run(&mut input, limits, sink).map(drop)
        };
        stream.check()?;
        read?;
        self.is_container = has_members;
        let (&Version { fingerprint, modified_at, size, .. }, digest) = (&self.version, stream.digest());
        let loaded = Loaded { fingerprint, etag: self.version.etag.clone(), conditions: self.conditions };
        Ok(Checkpoint {
            fingerprint,
            size: size.or(digest.map(|(size, _)| size)).unwrap_or(stream.position()),
            position: loaded.to_position().filter(|_| !may_differ),
            modified_at,
            digest: digest.map(|(_, hash)| digest_text(hash)),
            ..Checkpoint::default()
        })
    }

    fn finish(&self, checkpoint: Checkpoint, page: Option<PageId>) -> ReadOutcome {
        // An object that gave nothing gets size 0, so that it is read again once it is named.
        let size = if self.is_container || page.is_some() { checkpoint.size } else { 0 };
        ReadOutcome { checkpoint: Checkpoint { size, ..checkpoint }, page, ..ReadOutcome::default() }
    }
}
