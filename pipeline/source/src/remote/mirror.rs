//! The files of HTTrack's cache that the reading of a mirror's other files needs.

use std::sync::{Arc, Mutex, PoisonError};

use super::address::Address;
use super::download::Download;
use super::error::{FailureKind, Result};
use super::stream::{Content, Stream};
use super::wait::wait;
use crate::containers::Seekable;
use crate::containers::httrack::{Locations, MirrorFiles, Run};
use crate::list_entry::LONGEST_LIST;

/// The list that was asked for last: its name, and what it says if it exists.
#[derive(Default)]
pub(super) struct HttrackLists(Mutex<(Box<str>, Option<Arc<MirrorFiles>>)>);

impl HttrackLists {
    /// The list for `file`, whose path ends in `mirror_path`.
    pub(super) fn around(
        &self,
        file: &Address,
        mirror_path: &str,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<Option<Arc<MirrorFiles>>> {
        let list = file.beside(mirror_path.split('/').count(), Run::Latest.list());
        let (name, files) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if *name != list.name {
            let bytes = match start_if_there(&list, should_stop)? {
                Some(mut download) => wait(download.whole(LONGEST_LIST), should_stop)?,
                None => None,
            };
            (*name, *files) = (list.name, bytes.map(|bytes| MirrorFiles::read(&bytes).into()));
        }
        Ok(files.clone())
    }
}

/// What the archive beside the list of a run says.
pub(super) fn locations(list: &Address, run: Run, should_stop: &dyn Fn() -> bool) -> Result<Locations> {
    let archive = list.beside(2, &run.list().replace(".txt", ".zip"));
    let Some(download) = start_if_there(&archive, should_stop)? else { return Ok(Locations::default()) };
    let version = download.version.clone();
    let stream = Stream::new(&archive, &version, Content::Started(download.into()), should_stop)?;
    let locations = Locations::of_stream(&stream as &dyn Seekable);
    stream.check().map(|()| locations)
}

/// Most mirrors are not HTTrack's, and a server may deny what it does not have.
fn start_if_there(address: &Address, should_stop: &dyn Fn() -> bool) -> Result<Option<Download>> {
    match wait(Download::start(address), should_stop) {
        Err(failure) if failure.is_of_object() || failure.kind == FailureKind::Denied => Ok(None),
        started => started.map(Some),
    }
}
