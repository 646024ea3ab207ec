//! JSON dumps that come alone, in an array, one to a line, or in a crawler's reply; and HAR files.

use std::io::BufRead;

use memchr::memmem;
use pagelake_parse::{Code, Envelope, Fault};

use super::halt::{Step, is_gap, lost_record};
use super::har;
use super::json_splitter::{List, Splitter};
use super::marks::RecordFormat;
use super::unpacker::Unpacker;
use crate::Record;

/// Whether this is a web archive's list of its pages, whose lines would pass for dumps.
pub(super) fn is_page_list(head: &[u8]) -> bool {
    let first_line = || head[..head.len().min(512)].split(|&byte| byte == b'\n').next().unwrap_or_default();
    head.starts_with(b"{") && memmem::find(first_line(), b"\"json-pages-1.").is_some()
}

pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn BufRead) -> Step {
    let (records_before, lines_before) = unpacker.marks.start.map_or((0, 0), |start| (start.records, start.lines));
    let mut splitter = Splitter::new(input, unpacker.limits.page_bytes, lines_before);
    // A damaged gzip member adds nothing to the stream, so a mark just after it would lie before it in the file.
    let (mut record, mut is_after_gap) = (Vec::new(), false);
    for number in records_before + 1.. {
        if let Some(position) = splitter.place_of_next().filter(|_| number > 1 && !is_after_gap) {
            unpacker.marks.note(RecordFormat::Json, position, number - 1, splitter.lines());
        }
        let next = splitter.next(&mut record);
        if splitter.has_run_out() && unpacker.waits_for_more() {
            return Ok(());
        }
        is_after_gap = next.as_ref().is_err_and(is_gap);
        let lines_above = match next {
            Ok(Some(lines_above)) => lines_above,
            Ok(None) => break,
            Err(_) if is_after_gap => {
                unpacker.within(&number.to_string(), |_| Err(lost_record().into()))?;
                continue;
            }
            Err(error) if number == 1 || record.is_empty() => return Err(error.into()),
            Err(error) => return unpacker.within(&number.to_string(), |_| Err(error.into())),
        };
        let list = splitter.list();
        let emit = |unpacker: &mut Unpacker| match list {
            Some(List::HarEntries) => har::emit(unpacker, &record, lines_above),
            _ if record.len() > unpacker.limits.page_bytes => {
                Err(unpacker.limits.page_too_large().at_line(lines_above + 1).into())
            }
            // The end of a record that was cut in two could pass for HTML.
            _ if !record.starts_with(b"{") => {
                let message = "this is no JSON object, as the records around it are; mend or delete it";
                Err(Fault::new(Code::UnknownFormat, message).at_line(lines_above + 1).into())
            }
            _ => unpacker.emit(Record::Dump { bytes: (&record).into(), envelope: Envelope::default(), lines_above }),
        };
        // A file that is one object is the dump itself, so that gets no member name.
        let is_first = number == 1 && list.is_none() && splitter.crawls().are_whole();
        if is_first && !(unpacker.hooks.is_quiet)() && splitter.is_at_end() {
            return emit(unpacker);
        }
        unpacker.within(&number.to_string(), emit)?;
    }
    let message = "the array has no end: the file is cut short, or its last record is damaged and hides the rest, \
                   which is not loaded; it loads once it is whole";
    let open_list = splitter.list().map(|_| Fault::new(Code::Truncated, message).at_line(splitter.lines() + 1));
    open_list.or_else(|| splitter.crawls().shortfall()).map_or(Ok(()), |fault| Err(fault.into()))
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;
    use std::ops::ControlFlow;

    use pagelake_parse::Limits;

    use super::*;
    use crate::containers::meter::Meter;

    /// Each entry as `member line: content`. It checks that the size of the reads makes no difference.
    fn entries_within(text: &str, limits: &Limits) -> Vec<String> {
        let in_chunks_of = |size| {
            let mut entries = Vec::new();
            let mut sink = |member: &str, entry: Record<'_>| {
                entries.push(match entry {
                    Record::Dump { bytes, lines_above, .. } => {
                        format!("{member} {}: {}", lines_above + 1, String::from_utf8_lossy(&bytes))
                    }
                    Record::Fault(fault) => format!("{member} {}: {}", fault.line.unwrap(), fault.code.name()),
                    Record::Skipped(_) | Record::Fetch(..) => unreachable!("only the parser looks into a record"),
                });
                ControlFlow::Continue(())
            };
            let (meter, marks) = (Meter::new(limits.expansion, &|| {}), Default::default());
            let mut unpacker = Unpacker::new(limits, &meter, &marks, &mut sink);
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
            let expected = ["!1 1: {}".to_owned(), format!("!2 2: {bad}"), "!3 3: {}".to_owned()];
            assert_eq!(entries(&format!("{{}}\n{bad}\n{{}}\n")), expected);
        }
        assert_eq!(entries("{}\nnot JSON\n{}"), ["!1 1: {}", "!2 2: unknown_format", "!3 3: {}"]);
    }

    #[test]
    fn whatever_follows_a_cut_line_the_next_records_are_read() {
        for cut in ["{\"a\": \"cut", "{\"a\": [", "{\"a\":", "{\"a\": [{},"] {
            for (between, rejects) in [("\n\n", 1), ("\r\n  ", 1), ("\n[12:00] \"GET\n", 2), (&format!("\n{cut}\n"), 2)]
            {
                let found = entries(&format!("{cut}{between}{{\"b\": 1}}\n{{\"b\": 2}}\n"));
                assert_eq!(found.len(), rejects + 2, "{found:?}");
                assert!(
                    found[rejects].ends_with(": {\"b\": 1}") && found[rejects + 1].ends_with(": {\"b\": 2}"),
                    "{found:?}"
                );
            }
        }
    }

    #[test]
    fn a_record_may_run_over_lines_and_a_cut_one_gives_none_of_its_parts() {
        let record = "{\"a\": [\n{},\n{}\n]}";
        assert_eq!(entries(record), [format!(" 1: {record}")]);
        let cut = " {\n  \"a\": [\n   {},\n   {\"b\": \"cut\n   {}";
        assert_eq!(entries(&format!("[\n{cut}\n {{\n }}\n]"))[1..], ["!2 7: {\n }"]);
    }

    #[test]
    fn the_pages_in_a_crawlers_reply_are_its_records() {
        let reply = r#"{"success": true, "data": [{"a": 1}, {"a": 2}], "next": {"b": ["}"]}}"#;
        assert_eq!(entries(&format!("{reply}\n{{}}")), ["!1 1: {\"a\": 1}", "!2 1: {\"a\": 2}", "!3 2: {}"]);
        let dump = r#"{"status": 200, "html": "<p>", "data": [{}]}"#;
        assert_eq!(entries(dump), [format!(" 1: {dump}")]);
    }

    #[test]
    fn a_replys_fields_may_follow_its_pages() {
        let reply = "{\"data\": [\n{\"a\": 1}], \"warnings\": [], \"total\": 2}";
        assert_eq!(entries(&format!("{{}}\n{reply}")), ["!1 1: {}", "!2 3: {\"a\": 1}", " 2: truncated"]);
        assert_eq!(entries(r#"{"success": true, "data": [{}], "ne"#), ["!1 1: {}", " 1: truncated"]);
        let dump = r#"{"data": [{}], "status": 200, "html": "<p>"}"#;
        assert_eq!(entries(dump), [format!(" 1: {dump}")]);
    }

    #[test]
    fn an_element_that_is_no_object_is_a_record_of_its_own() {
        assert_eq!(entries("[{},null,7]"), ["!1 1: {}", "!2 1: unknown_format", "!3 1: unknown_format"]);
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
