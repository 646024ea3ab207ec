//! Zip archives, and WACZ, which is a zip of WARC files with their indexes.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufReader, Read};

use pagelake_parse::{Code, Fault};
use zip::ZipReadOptions;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;

use super::halt::{Halt, Step};
use super::httrack;
use super::names::as_text;
use super::role::saved_pages_around;
use super::unpacker::{ReadMember, Unpacker};
use crate::Record;

/// A zip archive is read from its end, so one that is not a `file` is first copied to one.
pub(super) fn read(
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
    let no_index = |error| match error {
        ZipError::InvalidArchive(_) => {
            let message = "the zip archive has no readable index at its end, so none of it is loaded; it loads once it is complete";
            Fault::new(Code::Truncated, message).into()
        }
        other => zip_error(other),
    };
    // Unlike `ZipArchive`, this lists every member of a name that is there twice.
    let mut archive = ZipIterable::try_new(BufReader::new(file), Default::default()).map_err(no_index)?;
    let entries: Vec<_> = archive.files().map_err(no_index)?.collect::<Result<_, _>>().map_err(no_index)?;
    // Old Windows programs write backslashes.
    let paths: Vec<String> = entries.iter().map(|entry| as_text(entry.name_raw()).replace('\\', "/")).collect();
    let all: HashSet<&str> = paths.iter().map(String::as_str).collect();
    let is_wacz = all.contains("datapackage.json") && all.iter().any(|path| is_crawl(path));
    let (mut reader, mut buffer) = (BufReader::new(file), Vec::new());
    let mut projects = HashMap::new();
    let (lists, members): (Vec<_>, Vec<_>) =
        entries.into_iter().zip(&paths).partition(|(_, path)| path.ends_with(httrack::LIST));
    for (entry, path) in lists {
        unpacker.within_file(path, false, |_| Ok(()))?;
        if let Some(project) = path.strip_suffix(httrack::LIST)
            && let Ok(member) = entry.with_reader(&mut reader, ZipReadOptions::default())
        {
            // The lines before any damage, or before the limit, still hold.
            buffer.clear();
            let _ = unpacker.read_page(&mut unpacker.meter.output(member), &mut buffer);
            projects.insert(project, httrack::Fetches::read(&buffer));
        }
    }
    for (entry, path) in members.into_iter().filter(|(_, path)| !path.ends_with('/')) {
        let is_part_of_page = saved_pages_around(path).any(|page| all.contains(&*page));
        let is_wanted = !is_part_of_page && (!is_wacz || is_crawl(path));
        unpacker.within_file(path, is_wanted, |unpacker| {
            let project = unpacker.role.mirror_path.as_ref().and_then(|inside| path.strip_suffix(inside));
            if let Some(fetches) = project.and_then(|project| projects.get(project)) {
                unpacker.role.apply(fetches);
            }
            let member = entry.with_reader(&mut reader, ZipReadOptions::default()).map_err(zip_error)?;
            if member.is_symlink() {
                return unpacker.emit(Record::Skipped("a symlink"));
            }
            let meter = unpacker.meter;
            read_member(unpacker, &mut meter.output(member), &mut buffer)
        })?;
    }
    Ok(())
}

/// Whether a member of a WACZ holds what was crawled. One of several crawls has a WACZ for each.
fn is_crawl(path: &str) -> bool {
    (path.starts_with("archive/") && path.contains(".warc")) || path.ends_with(".wacz")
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
    let message =
        format!("cannot copy a nested zip archive to the temporary folder: {error}; set TMPDIR, or unpack it");
    Fault::new(Code::Unreadable, message).into()
}
