//! HTTrack's cache: the folder `hts-cache` beside the hosts' folders of a mirror.
//!
//! Each run writes a `list` of its responses, `new.txt`, and an archive that has their `locations`, `new.zip`. An update
//! first renames both to `old.*`. The list says what the mirror's `files` are, and gives the `fetches` that have no page.

mod cache;
mod clock;
mod fetches;
mod files;
mod list;
mod locations;

pub(super) use cache::PART_OF_CACHE;
pub(crate) use cache::Run;
pub(super) use fetches::fetches_in;
pub(crate) use files::MirrorFiles;
pub(super) use list::is_list;
pub(crate) use locations::Locations;
