//! Splits JSON dumps that come in an array or one to a line, without parsing them.
//!
//! A parser would give up on the whole stream at the first bad record. Counting brackets lets a
//! bad line spoil only itself.

use std::io::BufRead;

use pagelake_parse::Envelope;

use super::entry::Entry;
use super::halt::{Step, truncated};
use super::unpacker::Unpacker;

pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn BufRead) -> Step {
    let mut splitter = Splitter { input, lines: 0, is_in_array: false, has_array: false };
    let mut record = Vec::new();
    for number in 1_u64.. {
        let has_record = splitter.skip_to_record()?;
        if !has_record {
            break;
        }
        let lines_above = splitter.lines;
        let read = splitter.read_record(&mut record, unpacker.limits.page_bytes);
        let is_broken = read.is_err();
        let has_more = if is_broken { false } else { splitter.skip_to_record().unwrap_or(true) };
        let emit = |unpacker: &mut Unpacker| {
            read?;
            if record.len() > unpacker.limits.page_bytes {
                return Err(unpacker.limits.page_too_large().at_line(lines_above + 1).into());
            }
            unpacker.emit(Entry::Dump { bytes: &record, envelope: Envelope::default(), lines_above })
        };
        // A file that is one object is the dump itself, so that gets no member name.
        if number == 1 && !has_more && !splitter.has_array {
            return emit(unpacker);
        }
        unpacker.within(&number.to_string(), emit)?;
        if is_broken {
            return Ok(());
        }
    }
    if splitter.is_in_array { Err(truncated().at_line(splitter.lines + 1).into()) } else { Ok(()) }
}

struct Splitter<'a> {
    input: &'a mut dyn BufRead,
    /// The line ends read so far.
    lines: usize,
    is_in_array: bool,
    has_array: bool,
}

impl Splitter<'_> {
    /// Skips white space, commas and the brackets of an outer array. False at the end of the stream.
    fn skip_to_record(&mut self) -> std::io::Result<bool> {
        while let Some(&byte) = self.input.fill_buf()?.first() {
            match byte {
                b'\n' => self.lines += 1,
                b'[' if !self.is_in_array => (self.is_in_array, self.has_array) = (true, true),
                b']' if self.is_in_array => self.is_in_array = false,
                // The last three are a byte order mark, which joined files have in the middle too.
                b' ' | b'\t' | b'\r' | b',' | 0xef | 0xbb | 0xbf => {}
                _ => return Ok(true),
            }
            self.input.consume(1);
        }
        Ok(false)
    }

    /// Reads one record. Of one that is longer than `most`, it keeps only enough to show that.
    fn read_record(&mut self, record: &mut Vec<u8>, most: usize) -> std::io::Result<()> {
        record.clear();
        let mut record_end = RecordEnd { is_in_array: self.is_in_array, ..RecordEnd::default() };
        loop {
            let chunk = self.input.fill_buf()?;
            let end = record_end.find_in(chunk);
            let taken = &chunk[..end.unwrap_or(chunk.len())];
            self.lines += memchr::memchr_iter(b'\n', taken).count();
            if record.len() <= most {
                record.extend_from_slice(taken);
            }
            let (count, is_done) = (taken.len(), end.is_some() || chunk.is_empty());
            self.input.consume(count);
            if is_done {
                return Ok(());
            }
        }
    }
}

/// The state of the search for a record's end, kept from one chunk of input to the next.
#[derive(Default)]
struct RecordEnd {
    is_in_array: bool,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    lines: usize,
    is_at_line_start: bool,
}

impl RecordEnd {
    /// The length of the part of `chunk` that ends the record, if the record ends in it.
    fn find_in(&mut self, chunk: &[u8]) -> Option<usize> {
        let mut at = 0;
        while at < chunk.len() {
            if self.is_in_string && !self.is_escaped {
                at += memchr::memchr3(b'"', b'\\', b'\n', &chunk[at..])?;
            }
            let byte = chunk[at];
            let was_at_line_start = std::mem::take(&mut self.is_at_line_start);
            // If a record's second line starts with `{`, the input is JSON Lines and the first line was cut.
            if was_at_line_start && byte == b'{' && self.lines == 1 {
                return Some(at);
            }
            let was_escaped = std::mem::take(&mut self.is_escaped);
            match byte {
                b'\n' if self.depth == 0 => return Some(at),
                // No string holds a line end, so this one lost its closing quote.
                b'\n' => (self.lines, self.is_at_line_start, self.is_in_string) = (self.lines + 1, true, false),
                _ if was_escaped => {}
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' => self.is_escaped = self.is_in_string,
                b'{' | b'[' => self.depth += 1,
                b',' | b']' if self.depth == 0 && self.is_in_array => return Some(at),
                b'}' | b']' if self.depth == 1 => return Some(at + 1),
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            at += 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;
    use std::ops::ControlFlow;

    use pagelake_parse::Limits;

    use super::*;
    use crate::unpack::meter::Meter;

    /// Each entry as `member line: content`. It checks that the size of the reads makes no difference.
    fn entries_within(text: &str, limits: &Limits) -> Vec<String> {
        let in_chunks_of = |size| {
            let mut entries = Vec::new();
            let mut sink = |member: &str, entry: Entry<'_>| {
                entries.push(match entry {
                    Entry::Dump { bytes, lines_above, .. } => {
                        format!("{member} {}: {}", lines_above + 1, String::from_utf8_lossy(bytes))
                    }
                    Entry::Fault(fault) => format!("{member} {}: {}", fault.line.unwrap(), fault.code.name()),
                    Entry::Skipped => unreachable!("no JSON record is skipped"),
                });
                ControlFlow::Continue(())
            };
            let meter = Meter::new(limits.expansion);
            let mut unpacker = Unpacker::new(limits, &meter, None, &mut sink);
            let result = read(&mut unpacker, &mut BufReader::with_capacity(size, text.as_bytes()));
            assert!(unpacker.report_fault(result).is_ok());
            entries
        };
        let whole = in_chunks_of(text.len());
        for size in 1..text.len() {
            assert_eq!(in_chunks_of(size), whole, "in chunks of {size} bytes");
        }
        whole
    }

    fn entries(text: &str) -> Vec<String> {
        entries_within(text, &Limits::default())
    }

    #[test]
    fn a_lone_object_has_no_member_name_unless_it_is_in_an_array() {
        assert_eq!(entries("\n{\"a\": 1}\n"), [" 2: {\"a\": 1}"]);
        assert_eq!(entries("[{\"a\": 1}]"), ["!1 1: {\"a\": 1}"]);
        assert!(entries("[ ]").is_empty());
    }

    #[test]
    fn records_are_numbered_and_know_their_line() {
        assert_eq!(entries("{}\r\n\r\n\u{feff}{}{}"), ["!1 1: {}", "!2 3: {}", "!3 3: {}"]);
        assert_eq!(entries("[\n {\n  \"a\": [{}]\n },\n {}\n]"), ["!1 2: {\n  \"a\": [{}]\n }", "!2 5: {}"]);
    }

    #[test]
    fn brackets_and_quotes_in_strings_do_not_count() {
        for record in [r#"{"a": "}],{"}"#, r#"{"a": "\"}"}"#, r#"{"a": "\\"}"#] {
            assert_eq!(entries(&format!("[{record},{{}}]")), [format!("!1 1: {record}"), "!2 1: {}".to_owned()]);
        }
    }

    #[test]
    fn a_bad_line_spoils_only_itself() {
        for bad in ["{\"a\": \"cut", "{\"a\": [1,", "{\"a\": \"cut\\"] {
            let expected = ["!1 1: {}".to_owned(), format!("!2 2: {bad}\n"), "!3 3: {}".to_owned()];
            assert_eq!(entries(&format!("{{}}\n{bad}\n{{}}\n")), expected);
        }
        assert_eq!(entries("{}\nnot JSON\n{}"), ["!1 1: {}", "!2 2: not JSON", "!3 3: {}"]);
    }

    #[test]
    fn an_element_that_is_no_object_is_a_record_of_its_own() {
        assert_eq!(entries("[{},null,7]"), ["!1 1: {}", "!2 1: null", "!3 1: 7"]);
    }

    #[test]
    fn an_array_that_was_cut_gives_its_records_and_then_a_fault() {
        assert_eq!(entries("[{},\n{},"), ["!1 1: {}", "!2 2: {}", " 2: truncated"]);
    }

    #[test]
    fn a_record_past_the_limit_is_a_fault_and_the_next_is_read() {
        let limits = Limits { page_bytes: 8, ..Limits::default() };
        let found = entries_within("{\"a\": 1}\n{\"a\": 12}\n{}", &limits);
        assert_eq!(found, ["!1 1: {\"a\": 1}", "!2 2: too_large", "!3 3: {}"]);
    }
}
