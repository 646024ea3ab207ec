//! Zip archives, and WACZ, which is a zip of WARC files with their indexes.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufReader, Read, SeekFrom};

use pagelake_parse::{Code, Fault};
use zip::ZipReadOptions;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;

use super::halt::{Halt, Step};
use super::httrack::{Locations, MirrorFiles, Run};
use super::httrack_list;
use super::names::{as_text, reason_to_ignore_member};
use super::role::{PART_OF_SAVED_PAGE, Role, saved_pages_around};
use super::seekable::Seekable;
use super::unpacker::{ReadMember, Unpacker};
use crate::Record;

/// A zip archive is read from its end, so one that is not a `file` is first copied to one.
pub(super) fn read(
    unpacker: &mut Unpacker,
    input: &mut dyn Read,
    file: Option<&dyn Seekable>,
    read_member: ReadMember,
) -> Step {
    let spooled;
    let file: &dyn Seekable = match file {
        Some(file) => {
            unpacker.meter.set_read(file.seek_shared(SeekFrom::End(0))?);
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
    let is_in_cache = |path: &str| {
        path.contains("hts-cache/") && Role::of(path).is_in_httrack_cache() && reason_to_ignore_member(path).is_none()
    };
    let (cache, members): (Vec<_>, Vec<_>) = entries
        .into_iter()
        .zip(&paths)
        .filter(|(_, path)| !path.ends_with('/'))
        .partition(|(_, path)| is_in_cache(path));
    let (mut lists, mut archives) = (Vec::new(), HashMap::new());
    for (entry, path) in cache {
        if let Some((run, project)) = Run::of_list(path) {
            lists.push((entry, path, run, project));
        } else {
            unpacker.within_file(path, None, |_| Ok(()))?;
            archives.extend(path.strip_suffix(".zip").map(|stem| (stem, entry)));
        }
    }
    for (entry, path, run, project) in lists {
        let meter = unpacker.meter;
        unpacker.within(path, |unpacker| {
            buffer.clear();
            let list = entry.with_reader(&mut reader, ZipReadOptions::default()).map_err(zip_error)?;
            // The lines before any damage, or before the limit, still hold.
            let read = unpacker.read_page(&mut meter.output(list), &mut buffer);
            if run == Run::Latest {
                projects.insert(project, MirrorFiles::read(&buffer));
            }
            let archive = path.strip_suffix(".txt").and_then(|stem| archives.remove(stem));
            let archive = archive.and_then(|archive| archive.with_reader(&mut reader, ZipReadOptions::default()).ok());
            let locations = archive.map(|archive| Locations::of_stream(meter.output(archive)));
            httrack_list::emit(unpacker, &buffer, run, locations.unwrap_or_default()).and(read)
        })?;
    }
    for (entry, path) in members {
        let reason = if is_wacz && !is_crawl(path) {
            Some("in a WACZ, and no WARC file")
        } else {
            saved_pages_around(path).any(|page| all.contains(&*page)).then_some(PART_OF_SAVED_PAGE)
        };
        unpacker.within_file(path, reason, |unpacker| {
            let project = unpacker.role.mirror_path.as_ref().and_then(|inside| path.strip_suffix(inside));
            if let Some(files) = project.and_then(|project| projects.get(project)) {
                unpacker.role.apply(files);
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
    let message = format!("cannot copy a zip archive to the temporary folder: {error}; set TMPDIR, or unpack it");
    Fault::new(Code::Unreadable, message).into()
}
