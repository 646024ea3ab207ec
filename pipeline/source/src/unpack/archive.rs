//! Tar and zip archives.

use std::fs::File;
use std::io::{self, BufReader, Read};

use pagelake_parse::{Code, Fault};
use zip::result::ZipError;

use super::entry::Entry;
use super::halt::{Halt, Step, truncated};
use super::meter::Exactly;
use super::unpacker::Unpacker;
use crate::names::{as_text, is_ignored};

/// Reads one member, which may be a container itself, with a buffer to reuse.
type ReadMember = fn(&mut Unpacker, &mut dyn Read, &mut Vec<u8>) -> Step;

/// Whether a scan would have skipped the member, had it been a file.
fn is_skipped(name: &[u8]) -> bool {
    name.split(|&byte| byte == b'/')
        .any(|part| !matches!(part, b"." | b"..") && (is_ignored(part) || part == b"__MACOSX"))
}

pub(super) fn read_tar(unpacker: &mut Unpacker, input: &mut dyn Read, read_member: ReadMember) -> Step {
    /// A long name is a member of its own, which the library would read whole, whatever its size.
    const LONGEST_HEADER: u64 = 1 << 20;
    let mut archive = tar::Archive::new(input);
    let mut buffer = Vec::new();
    let mut long_name = None;
    for member in archive.entries()?.raw(true) {
        let mut member = member.map_err(tar_error)?;
        let (entry_type, size) = (member.header().entry_type(), member.size());
        if entry_type.is_gnu_longname() || entry_type.is_pax_local_extensions() {
            let mut header = Vec::new();
            member.by_ref().take(LONGEST_HEADER).read_to_end(&mut header)?;
            long_name = if entry_type.is_gnu_longname() {
                header.split(|&byte| byte == 0).next().map(<[u8]>::to_vec)
            } else {
                pax_path(&header)
            };
            continue;
        }
        if entry_type.is_gnu_longlink() || entry_type.is_pax_global_extensions() {
            continue;
        }
        let name = long_name.take().unwrap_or_else(|| member.path_bytes().into_owned());
        if entry_type.is_dir() {
            continue;
        }
        let mut content = Exactly(member.take(size));
        let mut is_cut = false;
        unpacker.within(&as_text(name.strip_prefix(b"./").unwrap_or(&name)), |unpacker| {
            if !(entry_type.is_file() || entry_type.is_contiguous()) || is_skipped(&name) {
                return unpacker.emit(Entry::Skipped);
            }
            let read = read_member(unpacker, &mut content, &mut buffer);
            if read.is_err() {
                // One more read tells a bad member from an archive that ends inside the member.
                is_cut = content.read(&mut [0]).is_err();
            }
            read
        })?;
        if is_cut {
            break;
        }
    }
    Ok(())
}

/// A zip archive is read from its end, so one that is not a `file` is first copied to one.
pub(super) fn read_zip(
    unpacker: &mut Unpacker,
    input: &mut dyn Read,
    file: Option<&File>,
    read_member: ReadMember,
) -> Step {
    let spooled;
    let file = match file {
        Some(file) => {
            unpacker.meter.set_read(file.metadata()?.len());
            file
        }
        None => {
            spooled = tempfile::tempfile().map_err(cannot_spool)?;
            io::copy(input, &mut &spooled).map_err(|error| {
                if error.kind() == io::ErrorKind::StorageFull { cannot_spool(error) } else { error.into() }
            })?;
            &spooled
        }
    };
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(|error| match error {
        ZipError::InvalidArchive(_) => Fault::new(
            Code::Truncated,
            "the zip archive has no readable index at its end; it loads once it is complete",
        )
        .into(),
        other => zip_error(other),
    })?;
    let names: Vec<Vec<u8>> = archive.file_names_raw().map(<[u8]>::to_vec).collect();
    let mut buffer = Vec::new();
    for (index, name) in names.iter().enumerate().filter(|(_, name)| !name.ends_with(b"/")) {
        unpacker.within(&as_text(name), |unpacker| {
            if is_skipped(name) {
                return unpacker.emit(Entry::Skipped);
            }
            let member = archive.by_index(index).map_err(zip_error)?;
            if member.is_symlink() {
                return unpacker.emit(Entry::Skipped);
            }
            let meter = unpacker.meter;
            read_member(unpacker, &mut meter.output(member), &mut buffer)
        })?;
    }
    Ok(())
}

fn pax_path(header: &[u8]) -> Option<Vec<u8>> {
    let mut extensions = tar::PaxExtensions::new(header).flatten();
    extensions.find(|extension| extension.key_bytes() == b"path").map(|path| path.value_bytes().to_vec())
}

/// The library reports an early end as any other error.
fn tar_error(error: io::Error) -> Halt {
    let text = error.to_string();
    if text.contains("unexpected EOF") || text.contains("failed to read entire block") {
        truncated().into()
    } else {
        error.into()
    }
}

fn zip_error(error: ZipError) -> Halt {
    match error {
        ZipError::Io(error) => error.into(),
        other => {
            Fault::new(Code::Malformed, format!("{other}; pack it again, with deflate and without a password")).into()
        }
    }
}

fn cannot_spool(error: io::Error) -> Halt {
    Fault::new(
        Code::Unreadable,
        format!("cannot copy a nested zip archive to the temporary folder: {error}; set TMPDIR, or unpack it"),
    )
    .into()
}
