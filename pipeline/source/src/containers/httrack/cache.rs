//! The files of HTTrack's cache.

/// Why the cache's other files are skipped.
pub(in crate::containers) const PART_OF_CACHE: &str = "part of HTTrack's cache";

/// Which of a mirror's runs a list is of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Run {
    Latest,
    Previous,
}

impl Run {
    /// The path of its list in the folder that holds the hosts' folders.
    pub(crate) fn list(self) -> &'static str {
        match self {
            Self::Latest => "hts-cache/new.txt",
            Self::Previous => "hts-cache/old.txt",
        }
    }

    /// If `path` is that of a list: its run, and the path of the mirror's folder, empty or with a final `/`.
    pub(crate) fn of_list(path: &str) -> Option<(Self, &str)> {
        let found =
            [Self::Latest, Self::Previous].into_iter().find_map(|run| Some((run, path.strip_suffix(run.list())?)));
        found.filter(|(_, folder)| folder.is_empty() || folder.ends_with('/'))
    }
}
