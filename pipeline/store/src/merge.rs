//! The sources and the output of a merge. Which rows it keeps is not the store's business.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::contents::Contents;
use crate::destination::{Destination, PARTS, delete_export};
use crate::error::Context;
use crate::layout::{MANIFEST, UNFINISHED};
use crate::location::Location;
use crate::manifest::Manifest;
use crate::{
    Error, Exported, Lake, MergeKey, Progress, Result, Transaction, Version, lake_around, map_in_parallel, real_path,
};

/// How many manifests are read, or parts deleted, at once.
const PARTS_AT_ONCE: usize = 8;

/// One lake or export that is merged.
#[derive(Clone, Debug)]
pub struct Part {
    /// Its folder or URL, for messages.
    pub name: PathBuf,
    /// Its rows.
    pub version: Arc<Version>,
}

/// An export that grows by merges, which need not exist yet, and the exports in its folder `_parts`.
pub struct GrowingExport {
    location: Location,
    manifest: Option<Vec<u8>>,
    /// The export itself, if it exists, and then its finished parts.
    parts: Vec<Part>,
    /// The names of all parts, with those that failed attempts have left unfinished.
    part_names: BTreeSet<String>,
}

impl GrowingExport {
    /// Reads its manifests.
    pub fn open(path: &Path) -> Result<Self> {
        let location = Location::at(path)?;
        let (manifest, folder) = (location.read_if_present(MANIFEST)?, location.child(PARTS));
        let listing = folder.list()?;
        let having = |file: &'static str| {
            listing.keys().filter_map(move |name| name.split_once('/').filter(|&(_, it)| it == file)).map(|(it, _)| it)
        };
        let part = |location: Location, bytes: &[u8]| -> Result<Part> {
            let manifest = Manifest::parse(bytes, &location.path.join(MANIFEST))?;
            Ok(Part { name: location.path.clone(), version: Version::unpinned(manifest, location).into() })
        };
        let finished: Vec<&str> = having(MANIFEST).collect();
        let parts = map_in_parallel(&finished, PARTS_AT_ONCE, |name| {
            let location = folder.child(name);
            let bytes = location.read(MANIFEST).cannot("read", &location.path.join(MANIFEST))?;
            part(location, &bytes)
        });
        let parts = manifest.iter().map(|bytes| part(location.clone(), bytes)).chain(parts).collect::<Result<_>>()?;
        let part_names = having(MANIFEST).chain(having(UNFINISHED)).map(str::to_owned).collect();
        Ok(Self { location, manifest, parts, part_names })
    }

    /// The [`MergeKey::Input`] of each input that it or a finished part has read.
    pub fn inputs(&self) -> Result<HashSet<MergeKey>> {
        let of_parts = map_in_parallel(&self.parts, PARTS_AT_ONCE, |part| -> Result<_> {
            let mut inputs = Vec::new();
            part.version.for_each_merge_key(|key| {
                inputs.extend(matches!(key, MergeKey::Input(..)).then_some(key));
                Ok(())
            })?;
            Ok(inputs)
        });
        Ok(of_parts.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Deletes the parts that it had when it was opened. One that has been finished since then stays.
    fn delete_parts(&self) -> Result<()> {
        let (folder, names) = (self.location.child(PARTS), Vec::from_iter(&self.part_names));
        let merged: BTreeSet<&PathBuf> = self.parts.iter().map(|part| &part.name).collect();
        let deleted = map_in_parallel(&names, PARTS_AT_ONCE, |name| {
            let part = folder.child(name);
            let may_delete = merged.contains(&part.path) || part.read_if_present(MANIFEST)?.is_none();
            if may_delete { delete_export(&part) } else { Ok(()) }
        });
        folder.remove_empty_folders();
        deleted.into_iter().collect()
    }
}

/// The parts of a merge, pinned, and where their rows go.
pub struct Sources {
    parts: Vec<Part>,
    destination: Destination,
    /// The output, if it is one of the sources.
    growing: Option<GrowingExport>,
}

impl Sources {
    /// Fails if the output is neither empty, nor an earlier try's, nor one of the sources. It writes nothing.
    pub fn open(sources: &[PathBuf], output: &Path) -> Result<Self> {
        let output_key = Location::key_of(output)?;
        let is_in_lake = |around: &PathBuf| *around != output_key || !around.join(MANIFEST).is_file();
        if let Some(lake) = lake_around(&output_key).filter(|lake| output_key.is_absolute() && is_in_lake(lake)) {
            // A part of a growing export may be made by a merge too.
            if output_key.parent() != Some(&lake.join(PARTS)) {
                return Err(Error::InsideLake { path: output.to_owned(), lake });
            }
        }
        let (mut seen, mut others) = (BTreeSet::new(), Vec::new());
        for source in sources {
            let key = Location::key_of(source)?;
            others.extend((key != output_key && !seen.contains(&key)).then_some(source));
            seen.insert(key);
        }
        let growing = seen.contains(&output_key).then(|| GrowingExport::open(output)).transpose()?;
        let pinned = map_in_parallel(&others, PARTS_AT_ONCE, |&source| {
            Ok(Part { name: source.clone(), version: Lake::open(source)?.pin()?.into() })
        });
        let own = growing.iter().flat_map(|growing| &growing.parts).cloned().map(Ok);
        let parts: Vec<Part> = own.chain(pinned).collect::<Result<_>>()?;
        let destination = match &growing {
            _ if parts.is_empty() => return Err(Error::NoLake(output.display().to_string())),
            Some(growing) => Destination::updating(growing.location.clone(), growing.manifest.clone())?,
            None => Destination::new(Location::at(output)?)?,
        };
        Ok(Self { parts, destination, growing })
    }

    /// Each source once. There is at least one.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Whether the first part is an export that the output replaces.
    pub fn is_update(&self) -> bool {
        self.growing.as_ref().is_some_and(|growing| growing.manifest.is_some())
    }

    /// Whether the output is the only part, and no earlier merge into it is unfinished.
    pub fn is_merged(&self) -> Result<bool> {
        Ok(self.is_update() && self.parts.len() == 1 && !self.destination.is_unfinished()?)
    }

    /// Writes the table groups of a [scratch](crate::Scratch) lake's transaction, which may have the parts' own segments.
    pub fn write_output(&self, mut tables: Transaction<'_>, progress: Progress<'_>) -> Result<Exported> {
        let exported = self.destination.write(&Contents::of(&mut tables)?, &[], progress)?;
        self.growing.iter().try_for_each(GrowingExport::delete_parts)?;
        Ok(exported)
    }
}

impl Location {
    /// The same for every way to write one folder or prefix.
    fn key_of(path: &Path) -> Result<PathBuf> {
        if crate::bucket::is_url(path) { Ok(path.components().collect()) } else { real_path(path).cannot("open", path) }
    }
}
