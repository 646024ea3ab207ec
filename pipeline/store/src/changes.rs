//! Which rows of a table group a transaction has changed.

use pagelake_schemas::Table;

use crate::{Keys, Result, Segment};

#[derive(Default)]
pub(crate) struct Changes {
    /// Whether any row may have changed.
    pub(crate) is_all: bool,
    added: Vec<Segment>,
    keys: Keys,
}

impl Changes {
    pub(crate) fn all() -> Self {
        Self { is_all: true, ..Self::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.is_all && self.added.is_empty() && self.keys.is_empty()
    }

    pub(crate) fn add_segment(&mut self, segment: &Segment) {
        self.added.extend((!self.is_all).then(|| segment.clone()));
    }

    pub(crate) fn add_keys(&mut self, keys: &Keys) {
        if !self.is_all {
            self.keys.0.extend(keys.0.iter().cloned());
        }
    }

    pub(crate) fn may_touch(&self, table: &Table) -> bool {
        self.is_all || !self.keys.is_empty() || self.added.iter().any(|segment| segment.row_count(table) > 0)
    }

    pub(crate) fn all_keys(&self) -> Result<Keys> {
        let mut keys = self.keys.clone();
        for segment in &self.added {
            segment.for_each_key(|key| {
                keys.0.extend((!keys.contains(key)).then(|| key.to_owned()));
                Ok(())
            })?;
        }
        Ok(keys)
    }
}
