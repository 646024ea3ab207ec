//! Splits JSON into records without parsing them.
//!
//! A parser would give up on the whole stream at the first bad record. Counting brackets lets a bad
//! record spoil only itself: once one cannot be whole, the lines that it ran into are read again.

use std::io::{self, BufRead};

use super::firecrawl::{Crawls, Reply};
use super::rewind::Rewind;

/// The array that the records are in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum List {
    /// It is all of the file.
    Dumps,
    /// `{"data": [...]}`
    Reply,
    /// `{"log": {"entries": [...]}}`
    HarEntries,
}

pub(super) struct Splitter<'a> {
    input: Rewind<'a>,
    /// Of a longer record, only enough is kept to show that it is.
    most: usize,
    /// The line ends read so far.
    lines: usize,
    /// The white space that the current line starts with.
    indent: usize,
    list: Option<List>,
    /// An error that came while looking ahead.
    next_error: Option<io::Error>,
    /// Whether the input has ended inside a record.
    has_run_out: bool,
    /// In a reply's list: the fields before it, the records so far, and the line on which it starts.
    reply: (Reply, u64, usize),
    crawls: Crawls,
}

impl<'a> Splitter<'a> {
    /// `lines` is the number of line ends before `input`.
    pub(super) fn new(input: &'a mut dyn BufRead, most: usize, lines: usize) -> Self {
        let (list, next_error, reply, crawls) = Default::default();
        Self { input: Rewind::new(input), most, lines, indent: 0, list, next_error, has_run_out: false, reply, crawls }
    }

    /// The crawls of the replies whose ends have been read.
    pub(super) fn crawls(&self) -> &Crawls {
        &self.crawls
    }

    pub(super) fn has_run_out(&self) -> bool {
        self.has_run_out
    }

    /// Goes to where the next record starts or would start, and returns the number of bytes before that.
    /// `None` inside a list, and after a crawl that lacks pages: a reading that resumed there would not know of it.
    pub(super) fn place_of_next(&mut self) -> Option<u64> {
        if self.next_error.is_none() {
            self.next_error = self.skip_space().err();
        }
        (self.list.is_none() && !self.has_run_out && self.crawls.are_whole()).then(|| self.input.position())
    }

    pub(super) fn lines(&self) -> usize {
        self.lines
    }

    pub(super) fn list(&self) -> Option<List> {
        self.list
    }

    pub(super) fn is_at_end(&mut self) -> bool {
        self.skip_space().map_err(|error| self.next_error = Some(error)) == Ok(None)
    }

    /// Reads the next record, and returns the number of lines above it.
    pub(super) fn next(&mut self, record: &mut Vec<u8>) -> io::Result<Option<usize>> {
        // Whether the object that is about to be read again is a reply.
        let mut is_known_reply = false;
        loop {
            record.clear();
            self.next_error.take().map_or(Ok(()), Err)?;
            let Some(first) = self.skip_space()? else { return Ok(None) };
            let lines_above = self.lines;
            let mut scan = Scan {
                is_in_list: self.list.is_some(),
                indent: self.indent,
                line_indent: self.indent,
                ..Scan::default()
            };
            match (first, self.list) {
                (b']', Some(list)) => {
                    self.input.consume(1);
                    self.list = None;
                    // The rest of the object around the list.
                    scan.depth = if list == List::HarEntries { 2 } else { usize::from(list == List::Reply) };
                    while scan.depth > 0 && matches!(self.read(&mut scan, record)?, End::AtArray) {}
                    if list == List::Reply {
                        self.end_reply(record);
                    }
                    continue;
                }
                (b'[', None) => {
                    self.input.consume(1);
                    // A line of a log may start with a bracket too.
                    if matches!(self.skip_space()?, None | Some(b'{' | b']')) {
                        self.list = Some(List::Dumps);
                        continue;
                    }
                    record.push(first);
                    scan.is_text = true;
                }
                _ => scan.is_text = first != b'{' && self.list.is_none(),
            }
            self.reply.1 += 1;
            let mut has_data = false;
            while self.list.is_none() || scan.is_in_list {
                match self.read(&mut scan, record)? {
                    // Only the fields after `data` show that this is a reply.
                    End::Whole
                        if has_data
                            && !is_known_reply
                            && record.len() <= self.most
                            && is_reply(record)
                            && self.input.take_back(record) =>
                    {
                        (self.lines, self.indent, is_known_reply) = (lines_above, scan.indent, true);
                        break;
                    }
                    End::Whole => return Ok(Some(lines_above)),
                    End::Broken => {
                        self.take_back_later_records(record, &scan);
                        return Ok(Some(lines_above));
                    }
                    End::AtArray if scan.depth == 3 && is_at_har_entries(record) => self.list = Some(List::HarEntries),
                    End::AtArray
                        if scan.depth == 2
                            && !has_data
                            && let Some(before) = before_data(record) =>
                    {
                        has_data = true;
                        let reply = Reply::default().with_fields(&before).ok();
                        if let Some(reply) = reply.filter(|reply| reply.is_reply() || is_known_reply) {
                            (self.list, self.reply) = (Some(List::Reply), (reply, 0, self.lines + 1));
                            is_known_reply = false;
                        }
                    }
                    End::AtArray => {}
                }
            }
        }
    }

    /// `rest` is what follows the reply's list, up to the end of its object.
    fn end_reply(&mut self, rest: &[u8]) {
        let (reply, pages, line) = std::mem::take(&mut self.reply);
        match reply.with_fields(&format!("{{\"data\": null{}", String::from_utf8_lossy(rest))) {
            Ok(reply) => self.crawls.add(reply, pages, line),
            Err(_) => self.crawls.add_unreadable(line),
        }
    }

    /// Skips white space and commas, and returns the next byte.
    fn skip_space(&mut self) -> io::Result<Option<u8>> {
        while let Some(&byte) = self.input.fill_buf()?.first() {
            match byte {
                b'\n' => (self.lines, self.indent) = (self.lines + 1, 0),
                b' ' | b'\t' => self.indent += 1,
                // The last three are a byte order mark, which joined files have in the middle too.
                b'\r' | b',' | 0xef | 0xbb | 0xbf => {}
                _ => return Ok(Some(byte)),
            }
            self.input.consume(1);
        }
        Ok(None)
    }

    fn read(&mut self, scan: &mut Scan, record: &mut Vec<u8>) -> io::Result<End> {
        loop {
            let chunk = self.input.fill_buf()?;
            self.has_run_out |= chunk.is_empty();
            let found = if chunk.is_empty() { Some((0, End::Broken)) } else { scan.find_end(chunk) };
            let taken = &chunk[..found.as_ref().map_or(chunk.len(), |(length, _)| *length)];
            self.lines += memchr::memchr_iter(b'\n', taken).count();
            if record.len() <= self.most {
                record.extend_from_slice(taken);
            }
            let count = taken.len();
            self.input.consume(count);
            if let Some((_, end)) = found {
                self.indent = scan.line_indent;
                return Ok(end);
            }
        }
    }

    /// Cuts a broken record back to where the next may start: its second line or, if it is laid out
    /// with indentation, the first `{` that is indented no more than its own.
    fn take_back_later_records(&mut self, record: &mut Vec<u8>, scan: &Scan) {
        let starts_record = |&end: &usize| {
            let indent = record[end + 1..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            !scan.is_laid_out
                || (scan.is_indented && indent <= scan.indent && record.get(end + 1 + indent) == Some(&b'{'))
        };
        let next = memchr::memchr_iter(b'\n', record).find(starts_record).filter(|_| record.len() <= self.most);
        if let Some(end) = next
            && self.input.take_back(&record[end..])
        {
            self.lines -= memchr::memchr_iter(b'\n', &record[end..]).count();
            record.truncate(end);
        }
    }
}

/// `start`, the start of an object up to a `[`, without that `[` and the name before it, if that is `name`.
fn before_array<'a>(start: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let key = start.strip_suffix(b"[")?.trim_ascii_end().strip_suffix(b":")?.trim_ascii_end();
    key.strip_suffix(b"\"")?.strip_suffix(name.as_bytes())?.strip_suffix(b"\"")
}

fn is_at_har_entries(start: &[u8]) -> bool {
    before_array(start, "entries").is_some() && start[1..].trim_ascii_start().starts_with(b"\"log\"")
}

/// If `start` ends where the array `data` opens, the fields before that as an object.
fn before_data(start: &[u8]) -> Option<String> {
    let before = std::str::from_utf8(before_array(start, "data").filter(|before| before.len() < 4096)?).ok()?;
    Some(format!("{before}\"data\": null}}"))
}

fn is_reply(object: &[u8]) -> bool {
    std::str::from_utf8(object).is_ok_and(|text| Reply::default().with_fields(text).is_ok_and(|it| it.is_reply()))
}

enum End {
    Whole,
    /// It cannot be JSON.
    Broken,
    /// Just after the `[` of a field, which may be a list of records.
    AtArray,
}

/// The state of the search for a record's end, kept from one chunk of input to the next.
#[derive(Default)]
struct Scan {
    is_in_list: bool,
    /// A line that is no object. It ends with that line, whatever it holds.
    is_text: bool,
    /// That of the record's first line.
    indent: usize,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    /// The last byte that is not white space, and how many there were.
    last: u8,
    marks: usize,
    /// Whether the first line is only `{`.
    is_laid_out: bool,
    /// Whether, besides, the second is indented more, so that indentation shows where the next record starts.
    is_indented: bool,
    is_at_line_start: bool,
    line_indent: usize,
}

impl Scan {
    /// The length of the part of `chunk` that ends the record, if the record ends in it.
    fn find_end(&mut self, chunk: &[u8]) -> Option<(usize, End)> {
        if self.is_text {
            return memchr::memchr(b'\n', chunk).map(|at| (at, End::Whole));
        }
        let mut at = 0;
        while at < chunk.len() {
            if self.is_in_string && !self.is_escaped {
                at += memchr::memchr3(b'"', b'\\', b'\n', &chunk[at..])?;
            }
            let (byte, was_escaped) = (chunk[at], std::mem::take(&mut self.is_escaped));
            match byte {
                b'\n' if self.depth == 0 => return Some((at, End::Whole)),
                // No string holds a line end, so this one lost its closing quote.
                b'\n' if self.is_in_string && !self.is_laid_out => return Some((at, End::Broken)),
                b'\n' => {
                    self.is_laid_out |= self.marks == 1;
                    (self.is_at_line_start, self.line_indent, self.is_in_string) = (true, 0, false);
                }
                _ if was_escaped => {}
                b' ' | b'\t' | b'\r' => self.line_indent += usize::from(self.is_at_line_start),
                b'{' if self.is_at_line_start && self.starts_another_record() => return Some((at, End::Broken)),
                b',' | b']' if self.depth == 0 && self.is_in_list => return Some((at, End::Whole)),
                _ => {
                    if let Some(end) = self.take(byte) {
                        return Some((at + 1, end));
                    }
                }
            }
            at += 1;
        }
        None
    }

    /// Whether a `{` at the start of a line cannot be a part of this record.
    fn starts_another_record(&self) -> bool {
        let is_allowed = matches!(self.last, b'[' | b',' | b':');
        !is_allowed && (!self.is_indented || self.line_indent <= self.indent)
    }

    fn take(&mut self, byte: u8) -> Option<End> {
        self.is_indented |= self.is_laid_out && self.marks == 1 && self.line_indent > self.indent;
        let before = std::mem::replace(&mut self.last, byte);
        (self.marks, self.is_at_line_start) = (self.marks + 1, false);
        match byte {
            b'"' => self.is_in_string = !self.is_in_string,
            b'\\' => self.is_escaped = self.is_in_string,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        match byte {
            b'}' | b']' if self.depth == 0 => Some(End::Whole),
            b'[' if before == b':' && self.depth <= 3 && !self.is_in_list => Some(End::AtArray),
            _ => None,
        }
    }
}
