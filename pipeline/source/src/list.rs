//! A file that names inputs, one to a line, as Common Crawl's `warc.paths.gz` does.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use pagelake_parse::utf16_as_utf8;
use percent_encoding::percent_decode_str;

use crate::containers::as_text;
use crate::folder::{Filter, path_of};
use crate::list_entry::{LONGEST_LIST, ListEntry};
use crate::remote::{is_bucket, is_remote, reason_to_skip, shown_if_malformed};

/// What a list names.
#[derive(Debug, Default, PartialEq)]
pub struct InputList {
    /// Single files, objects and addresses.
    pub entries: Vec<ListEntry>,
    /// Folders, and prefixes in buckets, which end in `/`. They are read as if they were arguments.
    pub folders: Vec<String>,
    /// The lines below a base that a scan of that folder would skip, each with the reason.
    pub skipped: Vec<(String, &'static str)>,
}

impl InputList {
    /// Reads a list, plain or gzipped. A line that is not a whole address is below `base`, if there is one.
    pub fn read(input: impl Read, base: Option<&str>, filter: &Filter) -> io::Result<Self> {
        let text = text_of(input)?;
        let lines = || text.split(['\n', '\r']).map(|line| unquoted(line.trim_start_matches('\u{feff}').trim()));
        let is_web = base.is_some_and(|base| is_remote(base) && !is_bucket(base));
        // The query of a base, such as a signature for a whole container, goes after each line.
        let (base, query) = base.map(|it| it.split_at(it.find('?').filter(|_| is_web).unwrap_or(it.len()))).unzip();
        let (base, query) = (base.map(|base| base.trim_end_matches('/')), query.unwrap_or_default());
        let folder = base.and_then(|base| base.split_once("://").map_or(Some(("", base)), |it| it.1.split_once('/')));
        let folder = folder.and_then(|(_, path)| path.rsplit('/').next()).unwrap_or_default();
        let paths: HashSet<_> = lines().filter(|_| base.is_some()).map(|line| path_below(line, is_web)).collect();

        let mut list = Self::default();
        for line in lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
            if let Some((input, depth)) = line.starts_with("[\"").then(|| serde_json::from_str(line).ok()).flatten() {
                list.entries.push(ListEntry { input, depth: usize::max(depth, 1) });
                continue;
            }
            let (input, depth) = match base.filter(|_| !is_remote(line)) {
                // It will be rejected under its name, which must have no secret of an address in it.
                None if line.contains("://") && !is_remote(line) && !path_of(line).exists() => {
                    (shown_if_malformed(line), 1)
                }
                None => (line.to_owned(), 1),
                Some(base) => {
                    let (line, path) = (relative(line), path_below(line, is_web));
                    if let Some(reason) = reason_to_skip(folder, &path, filter, |page| paths.contains(page)) {
                        list.skipped.push((path.into_owned(), reason));
                        continue;
                    }
                    let query = if line.contains('?') { query.replacen('?', "&", 1) } else { query.to_owned() };
                    (format!("{base}/{line}{query}"), path.split('/').count())
                }
            };
            if if is_remote(&input) { is_bucket(&input) && input.ends_with('/') } else { path_of(&input).is_dir() } {
                list.folders.push(input);
            } else {
                list.entries.push(ListEntry { input, depth });
            }
        }
        Ok(list)
    }
}

/// Spreadsheets and "Copy as path" put a line in quotes.
fn unquoted(line: &str) -> &str {
    line.strip_prefix('"').and_then(|line| line.strip_suffix('"')).unwrap_or(line)
}

fn relative(line: &str) -> &str {
    line.strip_prefix("./").unwrap_or(line).trim_start_matches('/')
}

/// The path that a line has below its base.
fn path_below(line: &str, is_web: bool) -> Cow<'_, str> {
    let line = relative(line);
    if is_web {
        percent_decode_str(line.split(['?', '#']).next().unwrap_or(line)).decode_utf8_lossy()
    } else {
        line.into()
    }
}

fn text_of(input: impl Read) -> io::Result<String> {
    let mut bytes = read_all(input)?;
    if bytes.starts_with(b"\x1f\x8b") {
        bytes = read_all(MultiGzDecoder::new(&*bytes))?;
    }
    let text = utf16_as_utf8(&bytes).unwrap_or_else(|| as_text(&bytes).into_owned());
    let is_dump = ["WARC/", "<", "{"].iter().any(|start| text.trim_start_matches('\u{feff}').starts_with(start));
    if is_dump || text.contains('\0') {
        return Err(io::Error::other("it does not have a path or an address on each line"));
    }
    Ok(text)
}

fn read_all(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(LONGEST_LIST + 1).read_to_end(&mut bytes)? as u64 > LONGEST_LIST {
        return Err(io::Error::other("it is larger than 1 GB"));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::containers::Role;

    fn entries(text: &str, base: Option<&str>) -> Vec<(String, usize)> {
        let list = InputList::read(text.as_bytes(), base, &Filter::default()).unwrap();
        list.entries.into_iter().map(|entry| (entry.input, entry.depth)).collect()
    }

    #[test]
    fn a_line_is_joined_to_its_base_by_one_slash() {
        for (base, line, input, depth) in [
            ("s3://b", "a/x.gz", "s3://b/a/x.gz", 2),
            ("s3://b/p/", "./x?#.gz", "s3://b/p/x?#.gz", 1),
            ("s3://b/", "s3://c/a/x.gz", "s3://c/a/x.gz", 1),
            ("https://h.example/c/?sig=1", "/a/x.gz", "https://h.example/c/a/x.gz?sig=1", 2),
            ("https://h.example?sig=1", "x.gz?v=a/b", "https://h.example/x.gz?v=a/b&sig=1", 1),
        ] {
            assert_eq!(entries(line, Some(base)), [(input.to_owned(), depth)]);
        }
    }

    #[test]
    fn a_printed_line_is_read_back_as_the_same_input() {
        for key in ["a.html", "a\nb", "a ", "a/", "[\"a\",1]", "c/example.org/d/a.html"] {
            let (input, depth) = (format!("s3://b/{key}"), key.split('/').count());
            let line = ListEntry::line(&input, depth, &Role::of(key)).unwrap();
            assert_eq!(entries(&line, None), [(input, depth)]);
        }
    }
}
