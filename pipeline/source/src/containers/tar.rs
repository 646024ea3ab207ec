//! Tar archives. The library's reader would take in a long name of any size, and stops at a damaged header.

use std::collections::HashSet;
use std::io::{self, Read};

use pagelake_parse::{Code, Fault};
use tar::{Header, PaxExtensions};

use super::halt::Step;
use super::meter::{EndAtError, Exactly};
use super::names::as_text;
use super::role::{PART_OF_SAVED_PAGE, Role, saved_pages_around};
use super::unpacker::{ReadMember, Unpacker};

const BLOCK: u64 = 512;
const LONGEST_EXTENSION: u64 = 1 << 20;

/// What the headers before a member's own say about it.
#[derive(Default)]
struct Extension {
    path: Option<Vec<u8>>,
    size: Option<u64>,
}

/// Files in what may be a saved page's folder wait for the end of the archive, since that page may come later.
#[derive(Default)]
struct Waiting {
    files: Vec<(String, Vec<u8>)>,
    bytes: u64,
    /// The names of the archive's pages, hashed.
    pages: HashSet<u64>,
}

pub(super) fn read(unpacker: &mut Unpacker, input: &mut dyn Read, read_member: ReadMember) -> Step {
    let mut waiting = Waiting::default();
    let read = read_members(unpacker, &mut EndAtError { inner: input, has_failed: false }, read_member, &mut waiting);
    unpacker.report_fault(read)?;
    for (path, bytes) in &waiting.files {
        let reason = waiting.has_page_around(path).then_some(PART_OF_SAVED_PAGE);
        unpacker.within_file(path, reason, |unpacker| read_member(unpacker, &mut &bytes[..], &mut Vec::new()))?;
    }
    Ok(())
}

fn read_members(unpacker: &mut Unpacker, input: &mut dyn Read, read_member: ReadMember, waiting: &mut Waiting) -> Step {
    let (mut buffer, mut extension) = (Vec::new(), Extension::default());
    let mut damaged = 0;
    loop {
        let (header, has_skipped) = next_header(input)?;
        if has_skipped {
            damaged += 1;
            extension = Extension::default();
            let message = "a header of the tar archive is damaged, and its member is lost; the others are loaded";
            unpacker.within(&format!("damaged-{damaged}"), |_| Err(Fault::new(Code::Malformed, message).into()))?;
        }
        let Some(header) = header else { break };
        let kind = header.entry_type();
        let is_extension = kind.is_gnu_longname()
            || kind.is_gnu_longlink()
            || kind.is_pax_local_extensions()
            || kind.is_pax_global_extensions();
        let size = extension.size.filter(|_| !is_extension).map_or_else(|| header.entry_size(), Ok)?;
        let mut content = Exactly(input.take(size));
        if is_extension {
            extension.read(&header, &mut content)?;
        } else {
            let name = std::mem::take(&mut extension).path.unwrap_or_else(|| header.path_bytes().into_owned());
            let path = as_text(name.strip_prefix(b"./").unwrap_or(&name));
            let reason = if kind.is_file() || kind.is_contiguous() {
                waiting.has_page_around(&path).then_some(PART_OF_SAVED_PAGE)
            } else {
                Some("a link or a special file")
            };
            waiting.note(&path);
            let waits = reason.is_none() && waiting.takes(&path, &mut content, unpacker)?;
            if !kind.is_dir() && !waits {
                let mut is_cut = false;
                unpacker.within_file(&path, reason, |unpacker| {
                    let read = read_member(unpacker, &mut content, &mut buffer);
                    // One more read tells a bad member from an archive that ends inside the member.
                    is_cut = read.is_err() && content.read(&mut [0]).is_err();
                    read
                })?;
                if is_cut {
                    break;
                }
            }
        }
        io::copy(&mut content, &mut io::sink())?;
        io::copy(&mut Exactly(input.take(size.wrapping_neg() % BLOCK)), &mut io::sink())?;
    }
    Ok(())
}

/// The next header whose checksum is right, and whether anything but zeros came before it. Zeros
/// end an archive, and another may follow.
fn next_header(input: &mut dyn Read) -> io::Result<(Option<Header>, bool)> {
    let (mut block, mut has_skipped) = (Vec::new(), false);
    loop {
        block.clear();
        let is_whole = input.take(BLOCK).read_to_end(&mut block)? as u64 == BLOCK;
        let is_blank = block.iter().all(|&byte| byte == 0);
        match (is_whole, is_blank) {
            (false, true) => return Ok((None, has_skipped)),
            (false, false) => return Err(io::ErrorKind::UnexpectedEof.into()),
            (true, true) => {}
            (true, false) => {
                let header = Header::from_byte_slice(&block).clone();
                let mut summed = header.clone();
                summed.set_cksum();
                if header.cksum().ok() == summed.cksum().ok() {
                    return Ok((Some(header), has_skipped));
                }
                has_skipped = true;
            }
        }
    }
}

impl Extension {
    fn read(&mut self, header: &Header, content: &mut dyn Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        content.take(LONGEST_EXTENSION).read_to_end(&mut bytes)?;
        if header.entry_type().is_gnu_longname() {
            self.path = bytes.split(|&byte| byte == 0).next().map(<[u8]>::to_vec);
        } else if header.entry_type().is_pax_local_extensions() {
            for field in PaxExtensions::new(&bytes).flatten() {
                match field.key_bytes() {
                    b"path" => self.path = Some(field.value_bytes().to_vec()),
                    b"size" => self.size = field.value().ok().and_then(|size| size.parse().ok()),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

impl Waiting {
    fn hash(&self, path: &str) -> u64 {
        std::hash::BuildHasher::hash_one(self.pages.hasher(), path)
    }

    fn note(&mut self, path: &str) {
        if path.ends_with("html") || path.ends_with(".htm") {
            self.pages.insert(self.hash(path));
        }
    }

    fn has_page_around(&self, path: &str) -> bool {
        saved_pages_around(path).any(|page| self.pages.contains(&self.hash(&page)))
    }

    /// Reads a file that should wait, while all that wait are no larger than a page may be.
    fn takes(&mut self, path: &str, content: &mut Exactly<impl Read>, unpacker: &Unpacker) -> io::Result<bool> {
        let bytes = content.0.limit().saturating_add(self.bytes + BLOCK + path.len() as u64);
        let may_be_frame = saved_pages_around(path).next().is_some() && Role::of(path).as_asset().is_none();
        if !may_be_frame || bytes > unpacker.limits.page_bytes as u64 {
            return Ok(false);
        }
        let mut file = Vec::new();
        content.read_to_end(&mut file)?;
        self.files.push((path.to_owned(), file));
        self.bytes = bytes;
        Ok(true)
    }
}
