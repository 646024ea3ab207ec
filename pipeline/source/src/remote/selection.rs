//! The rules of a scan of a folder, for files of which only the paths are known.

use crate::containers::httrack::Run;
use crate::containers::{PART_OF_SAVED_PAGE, Role, saved_pages_around};
use crate::folder::Filter;

/// The role of a file at a path that starts with the name of the folder that is read.
pub(super) fn role_of(path: &str) -> Role {
    let mut role = Role::of(path);
    role.httrack_list = Run::of_list(path).map(|(run, _)| run).filter(|_| role.is_in_httrack_cache());
    role
}

/// Why the file at `path`, below a folder of this name, is skipped whatever it holds. `exists` is asked of other paths.
pub(crate) fn reason_to_skip(
    folder: &str,
    path: &str,
    filter: &Filter,
    exists: impl Fn(&str) -> bool,
) -> Option<&'static str> {
    filter.reason_to_skip(path).or_else(|| {
        let role = role_of(&format!("{folder}/{path}"));
        let is_part_of_page = role.mirror_path.is_none() && saved_pages_around(path).any(|page| exists(&page));
        role.as_clutter().filter(|_| role.httrack_list.is_none()).or(is_part_of_page.then_some(PART_OF_SAVED_PAGE))
    })
}
