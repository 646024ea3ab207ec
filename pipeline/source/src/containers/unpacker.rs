//! The state that every format shares while one file is unpacked.

use std::io::Read;

use pagelake_parse::{Code, Limits};

use super::halt::{Halt, Step};
use super::hooks::Hooks;
use super::marks::Marks;
use super::meter::Meter;
use super::names::reason_to_ignore_member;
use super::role::Role;
use super::seekable::Seekable;
use crate::{Record, RecordSink};

/// Reads one member of an archive, which may be a container itself, with a buffer to reuse.
pub(super) type ReadMember = fn(&mut Unpacker, &mut dyn Read, &mut Vec<u8>) -> Step;

pub(super) struct Unpacker<'a, 's> {
    pub(super) limits: &'a Limits,
    pub(super) meter: &'a Meter<'a>,
    pub(super) marks: &'a Marks,
    pub(super) hooks: Hooks<'a>,
    /// Whether the input's last record is unfinished, and was left for a later read.
    pub(super) is_unfinished: bool,
    /// How many containers are around what is being read.
    pub(super) depth: usize,
    /// The input as a file, until the outermost container takes it.
    pub(super) file: Option<&'a dyn Seekable>,
    /// What the name of the current file or member says about it.
    pub(super) role: Role,
    sink: &'a mut RecordSink<'s>,
    /// The name of the member being read.
    member: String,
}

impl<'a, 's> Unpacker<'a, 's> {
    pub(super) fn new(
        limits: &'a Limits,
        meter: &'a Meter<'a>,
        marks: &'a Marks,
        sink: &'a mut RecordSink<'s>,
    ) -> Self {
        let (hooks, file, role, member) = Default::default();
        Self { limits, meter, marks, hooks, is_unfinished: false, depth: 0, file, role, sink, member }
    }

    /// For a stream that ends inside a record: whether to leave that for later, since the rest may come.
    pub(super) fn waits_for_more(&mut self) -> bool {
        self.marks.end();
        self.is_unfinished = self.is_unfinished || (self.meter.has_ended() && (self.hooks.may_grow)());
        self.is_unfinished
    }

    /// Turns the fault that ended a file or member into a record, so that reading can go on after it.
    /// It cannot go on after an I/O error of the file itself, or past the limit on expansion.
    pub(super) fn report_fault(&mut self, read: Step) -> Step {
        match read {
            Err(Halt::Fault(_)) if self.meter.has_failed() => Err(Halt::Stop),
            Err(Halt::Fault(fault))
                if fault.code == Code::Truncated && self.meter.has_ended() && self.waits_for_more() =>
            {
                Ok(())
            }
            Err(Halt::Fault(fault)) => {
                self.emit(Record::Fault(fault))?;
                if self.meter.is_exceeded() { Err(Halt::Stop) } else { Ok(()) }
            }
            other => other,
        }
    }

    /// Runs `read` for the member of this name. Its records, and its fault if any, carry that name.
    pub(super) fn within(&mut self, name: &str, read: impl FnOnce(&mut Self) -> Step) -> Step {
        /// Every row of the member repeats its name.
        const LONGEST_NAME: usize = 1024;
        let outer = self.member.len();
        self.member.push('!');
        self.member.push_str(&name[..name.floor_char_boundary(LONGEST_NAME)]);
        let result = read(self);
        let result = self.report_fault(result);
        self.member.truncate(outer);
        result
    }

    /// As [`within`](Self::within), for a file in an archive. It is skipped if the archive gives a `reason` for that,
    /// or if it would be in a folder.
    pub(super) fn within_file(
        &mut self,
        path: &str,
        reason: Option<&'static str>,
        read: impl FnOnce(&mut Self) -> Step,
    ) -> Step {
        self.role = reason_to_ignore_member(path).or(reason).map_or_else(|| Role::of(path), Role::clutter);
        self.within(path, |unpacker| match unpacker.role.as_clutter() {
            Some(reason) => unpacker.emit(Record::Skipped(reason)),
            None => read(unpacker),
        })
    }

    pub(super) fn emit(&mut self, record: Record<'_>) -> Step {
        if (self.sink)(&self.member, record).is_break() { Err(Halt::Stop) } else { Ok(()) }
    }

    /// Appends the rest of `input` to `page`, unless that makes it larger than a page may be.
    pub(super) fn read_page(&self, input: &mut dyn Read, page: &mut Vec<u8>) -> Step {
        let room = (self.limits.page_bytes + 1).saturating_sub(page.len());
        input.take(room as u64).read_to_end(page)?;
        if page.len() > self.limits.page_bytes { Err(self.limits.page_too_large().into()) } else { Ok(()) }
    }
}
