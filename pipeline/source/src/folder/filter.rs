//! The user's choice of files, by `--include` and `--exclude`.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::containers::reason_to_ignore_member;

pub(super) const LEFT_OUT: &str = "left out by an include or exclude glob";

/// Globs for paths relative to the folder that is read. As in `.gitignore`, one without a `/` matches
/// a name at any depth, and one that matches a folder covers all that is in it.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    include: GlobSet,
    exclude: GlobSet,
}

impl Filter {
    /// With no `include`, all is included. `exclude` wins. An error names the glob that is wrong.
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self, globset::Error> {
        let set = |texts: &[String]| GlobSet::new(texts.iter().map(|text| glob(text)).collect::<Result<Vec<_>, _>>()?);
        Ok(Self { include: set(include)?, exclude: set(exclude)? })
    }

    /// Why a scan of a folder would not find the file at this path below it, if it would not.
    pub(crate) fn reason_to_skip(&self, relative: &str) -> Option<&'static str> {
        let is_admitted = || self.is_empty() || self.admits(Path::new(relative), false);
        reason_to_ignore_member(relative).or_else(|| (!is_admitted()).then_some(LEFT_OUT))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty()
    }

    pub(super) fn admits(&self, relative: &Path, is_folder: bool) -> bool {
        let covers =
            |set: &GlobSet| relative.ancestors().any(|path| !path.as_os_str().is_empty() && set.is_match(path));
        !covers(&self.exclude) && (is_folder || self.include.is_empty() || covers(&self.include))
    }
}

fn glob(text: &str) -> Result<Glob, globset::Error> {
    Glob::new(text)?;
    let text = text.trim_end_matches('/');
    let anchored = text.strip_prefix("./").or_else(|| text.strip_prefix('/')).or(text.contains('/').then_some(text));
    GlobBuilder::new(&anchored.map_or_else(|| format!("**/{text}"), str::to_owned)).literal_separator(true).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_as_in_gitignore() {
        let files = ["a.html", "b.txt", "old/a.html", "old/deep/a.html", "new/old/b.txt"];
        for (glob, matched) in [
            ("*.html", vec![0, 2, 3]),
            ("/*.html", vec![0]),
            ("old/", vec![2, 3, 4]),
            ("old/*.html", vec![2]),
            ("./old/**", vec![2, 3]),
            ("**/*.{txt,csv}", vec![1, 4]),
        ] {
            let globs = [glob.to_owned()];
            let (only, without) = (Filter::new(&globs, &[]).unwrap(), Filter::new(&[], &globs).unwrap());
            for (at, file) in files.iter().enumerate() {
                assert_eq!(only.admits(Path::new(file), false), matched.contains(&at), "{glob} {file}");
                assert_eq!(without.admits(Path::new(file), false), !matched.contains(&at), "{glob} {file}");
            }
        }
    }
}
