//! WARC files: the HTML of successful responses and of `resource` records is dumps, and every other
//! record is skipped.

use std::io::{self, BufRead, Read};

use memchr::memmem;
use pagelake_parse::{Code, Envelope, Fault, parse_time};

use super::entry::Entry;
use super::halt::{Halt, Step, is_gap, lost_record, truncated};
use super::headers::{Headers, LONGEST_HEADER};
use super::http::Response;
use super::marks::Records;
use super::rewind::Rewind;
use super::unpacker::Unpacker;

const RECORD_START: &[u8] = b"WARC/";

struct Reader<'a> {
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

enum Found {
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
        Reader { input, line, block, is_in_damaged_record: false, has_fetches, next_error, has_run_out: false };
    let mut number = start.map_or(0, |start| start.records);
    loop {
        reader.mark(unpacker, number);
        let was_damaged = reader.is_in_damaged_record;
        let next = reader.next(unpacker.limits.page_bytes);
        if reader.has_run_out && unpacker.waits_for_more() {
            return Ok(());
        }
        let found = match next {
            Ok(found) => found,
            Err(error) if is_gap(&error) && was_damaged && reader.is_in_damaged_record => continue,
            Err(error) if is_gap(&error) => Found::Damage(lost_record()),
            Err(error) => return unpacker.within(&(number + 1).to_string(), |_| Err(error.into())),
        };
        number += 1;
        match found {
            Found::End => {
                reader.mark(unpacker, number - 1);
                return Ok(());
            }
            Found::Damage(fault) => {
                reader.is_in_damaged_record = true;
                unpacker.within(&number.to_string(), |_| Err(fault.into()))?;
            }
            Found::Record { headers, is_cut } => {
                reader.refuse_extracts(&headers)?;
                unpacker.within(&number.to_string(), |unpacker| emit(unpacker, &headers, &reader.block, is_cut))?;
            }
        }
    }
}

impl Reader<'_> {
    /// Notes that a later reading can start here, if it would be in the same state as this one.
    fn mark(&self, unpacker: &Unpacker, records: u64) {
        if self.has_fetches && !self.is_in_damaged_record {
            unpacker.marks.note(Records::Warc, self.input.position(), records, 0);
        }
    }

    fn next(&mut self, page_bytes: usize) -> io::Result<Found> {
        self.next_error.take().map_or(Ok(()), Err)?;
        loop {
            self.line.clear();
            if (&mut self.input).take(LONGEST_HEADER).read_until(b'\n', &mut self.line)? == 0 {
                return Ok(Found::End);
            }
            if self.line.starts_with(RECORD_START) {
                break;
            }
            if !self.is_in_damaged_record && !self.line.trim_ascii().is_empty() {
                let is_cut = RECORD_START.starts_with(&self.line);
                return Ok(Found::Damage(if is_cut { truncated() } else { damaged("has no valid header") }));
            }
        }
        self.is_in_damaged_record = false;
        let headers = Headers::read(&mut self.input, &mut self.line)?;
        let Some(length) = headers.get("content-length").and_then(|length| length.parse::<u64>().ok()) else {
            return Ok(Found::Damage(damaged("has no valid length")));
        };
        self.block.clear();
        let mut content = (&mut self.input).take(length);
        content.by_ref().take(page_bytes as u64 + 1).read_to_end(&mut self.block)?;
        io::copy(&mut content, &mut io::sink())?;
        let missing = content.limit();
        self.has_run_out |= missing > 0;
        if missing == 0 && self.is_at_record_end() {
            return Ok(Found::Record { headers, is_cut: false });
        }
        // A writer that was killed left this record short, so its length took in the records after it.
        let is_all_kept = self.block.len() as u64 + missing == length;
        let next = memmem::find(&self.block, b"WARC/1.").filter(|_| is_all_kept);
        Ok(Found::Damage(match next {
            Some(next) if self.input.take_back(&self.block[next..]) => damaged("is shorter than its header says"),
            _ if missing > 0 => truncated(),
            None => return Ok(Found::Record { headers, is_cut: true }),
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

fn emit(unpacker: &mut Unpacker, headers: &Headers, block: &[u8], is_cut: bool) -> Step {
    // WARC 1.0 shows the address in angle brackets, and some writers follow that.
    let url = headers.get("warc-target-uri").map(|url| url.trim_matches(['<', '>'])).filter(|url| !url.is_empty());
    // Crawlers keep their own reports and renderings under such addresses.
    let is_crawlers_own = url.is_some_and(|url| url.starts_with("urn:") || url.starts_with("metadata:"));
    let response = match &*headers.get("warc-type").unwrap_or_default().to_ascii_lowercase() {
        "response" if block.starts_with(b"HTTP/") => Response::of_page(block),
        "response" | "resource" if !is_crawlers_own => headers.get("content-type").and_then(Response::of_body),
        _ => None,
    };
    let Some(response) = response else { return unpacker.emit(Entry::Skipped) };
    if block.len() > unpacker.limits.page_bytes {
        return Err(unpacker.limits.page_too_large().into());
    }
    let envelope = Envelope {
        url: url.map(str::to_owned),
        captured_at: headers.get("warc-date").and_then(parse_time),
        is_cut: is_cut || headers.get("warc-truncated").or(headers.get("warc-segment-number")).is_some(),
        ..Envelope::default()
    };
    response.emit(unpacker, block, envelope)
}

fn damaged(how: &str) -> Fault {
    Fault::new(Code::Malformed, format!("a WARC record {how}; the whole records around it are loaded"))
}
