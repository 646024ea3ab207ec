//! What the user asked to have read.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use pagelake_parse::FILES_SUFFIXES;

use super::filter::{Filter, LEFT_OUT};
use super::metadata::FileMetadata;
use super::paths::source_name;
use crate::containers::httrack::{MirrorFiles, Run};
use crate::containers::{PART_OF_SAVED_PAGE, Role, SAVED_PAGE_EXTENSIONS, reason_to_ignore, saved_pages_around};

/// Folders, with a filter for what is in them, and files that were named explicitly.
#[derive(Debug, Default)]
pub struct Selection {
    /// Absolute paths, as are those of `named`.
    pub(super) folders: Vec<PathBuf>,
    pub(super) named: HashSet<PathBuf>,
    filter: Filter,
    httrack_lists: HttrackLists,
}

impl Selection {
    /// What `filter` admits of some folders, given as absolute paths.
    pub fn new(folders: Vec<PathBuf>, filter: Filter) -> Self {
        Self { folders, filter, ..Self::default() }
    }

    /// The outermost of its folders that a path is in.
    pub(super) fn folder_around(&self, path: &Path) -> Option<&Path> {
        self.folders.iter().filter(|folder| path.starts_with(folder)).min().map(PathBuf::as_path)
    }

    /// Whether a file that has been loaded may leave its folder. A scan must be able to find it. Its path must have no
    /// symlink, since the file is then kept elsewhere. And it must not be a saved page with a folder of frames, which
    /// would then be loaded as pages, nor HTTrack's list, which the mirror's pages need.
    pub(super) fn may_remove(&self, path: &Path) -> bool {
        let Some(inbox) = self.folder_around(path) else { return false };
        let mut below_inbox = path.ancestors().take_while(|&step| step != inbox);
        !self.named.contains(path)
            && below_inbox.all(|step| self.admits(step, step != path))
            && path.canonicalize().is_ok_and(|real| real == path)
            && !has_files_folder(path)
            && Run::of_list(&source_name(path)).is_none()
    }

    /// Whether a file or folder that is met in one of the folders is to be looked at.
    pub(super) fn admits(&self, path: &Path, is_folder: bool) -> bool {
        self.reason_to_skip(path, is_folder).is_none()
    }

    /// Why it is not [admitted](Self::admits).
    pub(super) fn reason_to_skip(&self, path: &Path, is_folder: bool) -> Option<&'static str> {
        let mut relative = self.folders.iter().filter_map(|folder| path.strip_prefix(folder).ok());
        path.file_name().and_then(|name| reason_to_ignore(name.as_bytes())).or_else(|| {
            let is_admitted =
                self.filter.is_empty() || relative.any(|relative| self.filter.admits(relative, is_folder));
            (!is_admitted).then_some(LEFT_OUT)
        })
    }

    /// What the path says about a file. The names above the folder that was asked for do not count: `/srv/example.org/dumps` is no mirror.
    pub(super) fn role_of(&self, path: &Path) -> Role {
        let folder = self.folder_around(path).or(path.parent()).unwrap_or(path);
        let below = |folder: &Path| source_name(path.strip_prefix(folder).unwrap_or(path));
        let mut role = Role::of(&below(folder.parent().unwrap_or(folder)));
        if let Some(files) = role.mirror_path.as_deref().and_then(|inside| self.httrack_lists.around(path, inside)) {
            role.apply(&files);
        }
        if role.is_in_httrack_cache() {
            role.httrack_list = Run::of_list(&source_name(path)).map(|(run, _)| run);
        }
        if self.named.contains(path) {
            return role.named_by_user();
        }
        let is_part_of_page =
            role.mirror_path.is_none() && saved_pages_around(&below(folder)).any(|page| folder.join(page).is_file());
        if is_part_of_page { Role::clutter(PART_OF_SAVED_PAGE) } else { role }
    }
}

/// Whether the file is a saved page with a folder of pictures and frames beside it.
fn has_files_folder(page: &Path) -> bool {
    let beside = |suffix: &str| {
        let mut folder = page.with_extension("").into_os_string();
        folder.push(suffix);
        Path::new(&folder).is_dir()
    };
    page.extension().is_some_and(|extension| SAVED_PAGE_EXTENSIONS.iter().any(|known| extension == *known))
        && FILES_SUFFIXES.split(' ').any(beside)
}

/// Finds HTTrack's list of a mirror on disk, and remembers the one that was read last with its path and fingerprint.
#[derive(Debug, Default)]
struct HttrackLists(Mutex<(PathBuf, i64, Arc<MirrorFiles>)>);

impl HttrackLists {
    /// The list for `file`, whose path ends in `mirror_path`.
    fn around(&self, file: &Path, mirror_path: &str) -> Option<Arc<MirrorFiles>> {
        let path = file.ancestors().nth(mirror_path.split('/').count())?.join(Run::Latest.list());
        let fingerprint = FileMetadata::at(&path)?.fingerprint;
        let (last_path, last_fingerprint, files) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if (&*last_path, *last_fingerprint) != (&path, fingerprint) {
            *files = MirrorFiles::read(&std::fs::read(&path).ok()?).into();
            (*last_path, *last_fingerprint) = (path, fingerprint);
        }
        Some(Arc::clone(files))
    }
}
