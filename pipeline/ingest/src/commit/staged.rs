//! Pages that are written to disk but not yet part of a version.

use std::sync::Arc;

use pagelake_extractor::{Extractors, Registered};
use pagelake_parse::PageId;
use pagelake_store::{Result, Segment, Writer};

use crate::derive::{Derived, from_stored};

/// The segments that a worker wrote for some pages. The commit may leave some of the pages out.
pub(crate) struct StagedPages {
    pub(crate) ids: Vec<PageId>,
    pub(crate) raw: Segment,
    pub(crate) derived: Vec<Derived>,
}

impl StagedPages {
    /// Drops and derives segments so that there is one set for each of these extractors. A user may have added or
    /// dropped a table since the pages were staged.
    pub(crate) fn match_to(&mut self, extractors: &Extractors, writer: &Writer) -> Result<()> {
        self.derived.retain(|derived| extractors.all.iter().any(|extractor| derived.is_of(extractor)));
        let mut lacking = extractors.all.clone();
        lacking.retain(|extractor| self.of(extractor).next().is_none());
        if !lacking.is_empty() {
            self.derived.extend(from_stored(writer, &lacking, &[], &self.raw, None)?.derived);
        }
        Ok(())
    }

    pub(super) fn of(&self, extractor: &Arc<Registered>) -> impl Iterator<Item = &Derived> + Clone {
        self.derived.iter().filter(|derived| derived.is_of(extractor))
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.derived.iter().flat_map(|derived| [&derived.every, &derived.best]).chain([&self.raw])
    }
}
