//! WARC files, split into records. A damaged record spoils only itself.

use std::io::{self, BufRead, Read};

use memchr::memmem;
use pagelake_parse::{Code, Fault};

use super::halt::{Halt, Step, is_gap, lost_record, truncated};
use super::headers::{Headers, LONGEST_HEADER};
use super::marks::RecordFormat;
use super::rewind::Rewind;
use super::unpacker::Unpacker;
use super::warc_captures::{Assembler, WarcHeader};

const RECORD_START: &[u8] = b"WARC/";

struct RecordSplitter<'a> {
    input: Rewind<'a>,
    line: Vec<u8>,
    /// The record's content, as far as a page may be long.
    block: Vec<u8>,
    /// Whether the text up to the next record belongs to one that has been reported.
    is_in_damaged_record: bool,
    /// Whether a record of a fetch has been seen. Common Crawl's WAT and WET files have none.
    has_fetches: bool,
    /// An error that came while the end of a whole record was looked at.
    next_error: Option<io::Error>,
    /// Whether the input has ended inside a record's content.
    has_run_out: bool,
}

enum Next {
    End,
    /// `is_cut` if it does not end where its header says. The text after it is then reported.
    Record {
        headers: Headers,
        is_cut: bool,
    },
    /// This part of the file is lost, and the next record may be sound.
    Damage(Fault),
}

pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn BufRead) -> Step {
    let (input, line, block) = (Rewind::new(input), Vec::new(), Vec::new());
    let start = unpacker.marks.start;
    let (has_fetches, next_error) = (start.is_some(), None);
    let mut reader =
        RecordSplitter { input, line, block, is_in_damaged_record: false, has_fetches, next_error, has_run_out: false };
    let (mut captures, mut number) = (Assembler::default(), start.map_or(0, |start| start.records));
    loop {
        // The next record of a pipe may be long in coming, and the last page must not wait for it.
        if captures.may_get_first_request() && (unpacker.hooks.is_quiet)() {
            captures.release_whole(unpacker)?;
        }
        let (resume_point, records_before) = (reader.resume_point(), number);
        let mark = |unpacker: &Unpacker, position: Option<u64>| {
            position.inspect(|&position| unpacker.marks.note(RecordFormat::Warc, position, records_before, 0));
        };
        mark(unpacker, resume_point.filter(|_| captures.can_resume_here()));
        let was_damaged = reader.is_in_damaged_record;
        let next = reader.next(unpacker.limits.page_bytes);
        let has_ended = next.as_ref().map_or_else(|error| !is_gap(error), |found| matches!(found, Next::End));
        if has_ended || reader.has_run_out {
            if !captures.expects_more() {
                captures.release_whole(unpacker)?;
                let is_at_end = matches!(next, Ok(Next::End)) && !reader.has_run_out;
                let resume_point = if is_at_end { reader.resume_point() } else { resume_point };
                mark(unpacker, resume_point.filter(|_| captures.can_resume_here()));
            }
            if (reader.has_run_out || captures.expects_more()) && unpacker.waits_for_more() {
                return Ok(());
            }
        }
        if has_ended {
            captures.release_all(unpacker)?;
        }
        let found = match next {
            Ok(found) => found,
            Err(error) if is_gap(&error) && was_damaged && reader.is_in_damaged_record => continue,
            Err(error) if is_gap(&error) => Next::Damage(lost_record()),
            Err(error) => return unpacker.within(&(number + 1).to_string(), |_| Err(error.into())),
        };
        number += 1;
        match found {
            Next::End => return Ok(()),
            Next::Damage(fault) => {
                reader.is_in_damaged_record = true;
                unpacker.within(&number.to_string(), |_| Err(fault.into()))?;
            }
            Next::Record { headers, is_cut } => {
                reader.refuse_extracts(&headers)?;
                let record = WarcHeader::new(number, headers, is_cut);
                captures.add(unpacker, record, &mut reader.block, |unpacker| mark(unpacker, resume_point))?;
            }
        }
    }
}

impl RecordSplitter<'_> {
    /// The present position, if a reader that started there would be in the same state as this one.
    fn resume_point(&self) -> Option<u64> {
        (self.has_fetches && !self.is_in_damaged_record).then(|| self.input.position())
    }

    fn next(&mut self, page_bytes: usize) -> io::Result<Next> {
        self.next_error.take().map_or(Ok(()), Err)?;
        loop {
            self.line.clear();
            if (&mut self.input).take(LONGEST_HEADER).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(Next::End);
            }
            if self.line.starts_with(RECORD_START) {
                break;
            }
            if !self.is_in_damaged_record && !self.line.trim_ascii().is_empty() {
                let is_cut = RECORD_START.starts_with(&self.line);
                return Ok(Next::Damage(if is_cut { truncated() } else { damaged("has no valid header") }));
            }
        }
        self.is_in_damaged_record = false;
        let headers = Headers::read(&mut self.input, &mut self.line)?;
        let Some(length) = headers.get("content-length").and_then(|length| length.parse::<u64>().ok()) else {
            return Ok(Next::Damage(damaged("has no valid length")));
        };
        self.block.clear();
        let mut content = (&mut self.input).take(length);
        content.by_ref().take(page_bytes as u64 + 1).read_to_end(&mut self.block)?;
        io::copy(&mut content, &mut io::sink())?;
        let missing = content.limit();
        self.has_run_out |= missing > 0;
        if missing == 0 && self.is_at_record_end() {
            return Ok(Next::Record { headers, is_cut: false });
        }
        // A writer that was killed left this record short, so its length took in the records after it.
        let is_all_kept = self.block.len() as u64 + missing == length;
        let next = memmem::find(&self.block, b"WARC/1.").filter(|_| is_all_kept);
        Ok(Next::Damage(match next {
            Some(next) if self.input.take_back(&self.block[next..]) => damaged("is shorter than its header says"),
            _ if missing > 0 => truncated(),
            None => return Ok(Next::Record { headers, is_cut: true }),
            _ => damaged("does not end where its header says"),
        }))
    }

    /// Whether two line ends follow, as they do any record, or else the next record or nothing.
    fn is_at_record_end(&mut self) -> bool {
        let mut line_ends = 0;
        while line_ends < 2 {
            match self.input.fill_buf() {
                Ok([b'\n', ..]) => line_ends += 1,
                Ok([b'\r', ..]) => {}
                Ok(rest) => return rest.iter().zip(RECORD_START).all(|(found, wanted)| found == wanted),
                Err(error) => {
                    self.next_error = Some(error);
                    return true;
                }
            }
            self.input.consume(1);
        }
        true
    }

    /// Fails at the first record of a file that has only what was extracted from pages.
    fn refuse_extracts(&mut self, headers: &Headers) -> Result<(), Halt> {
        let what = match headers.get("warc-type").unwrap_or_default() {
            "warcinfo" => return Ok(()),
            _ if self.has_fetches => return Ok(()),
            "metadata" if memmem::find(&self.block[..self.block.len().min(1024)], b"\"Envelope\"").is_some() => {
                "a WAT file, with only the metadata of pages"
            }
            "conversion" if headers.get("content-type") == Some("text/plain") => {
                "a WET file, with only the text of pages"
            }
            _ => {
                self.has_fetches = true;
                return Ok(());
            }
        };
        Err(Fault::new(Code::UnknownFormat, format!("this is {what}; load the WARC file that it was made from")).into())
    }
}

fn damaged(how: &str) -> Fault {
    Fault::new(Code::Malformed, format!("a WARC record {how}; the whole records around it are loaded"))
}
