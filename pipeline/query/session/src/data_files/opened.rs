//! The data files that a session's running statement has opened.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use pagelake_dialect::SqlError;

use super::file::DataFile;
use crate::guard::{self, Origin};

/// A statement opens each file once, so that its plan and all its scans see the same content.
#[derive(Debug)]
pub(crate) struct OpenedFiles {
    memory_limit: usize,
    statement: Mutex<(Origin, HashMap<String, Arc<DataFile>>)>,
}

impl OpenedFiles {
    /// Refuses every file until a local statement starts.
    pub(super) fn new(memory_limit: usize) -> Self {
        Self { memory_limit, statement: Mutex::new((Origin::Network, HashMap::new())) }
    }

    /// Closes the files of the last statement, and returns whether it had any.
    pub(crate) fn start_statement(&self, origin: Origin) -> bool {
        let mut statement = self.statement.lock().unwrap_or_else(PoisonError::into_inner);
        let (_, files) = std::mem::replace(&mut *statement, (origin, HashMap::new()));
        !files.is_empty()
    }

    pub(super) fn open(&self, path: &str) -> Result<Arc<DataFile>, SqlError> {
        let (origin, files) = &mut *self.statement.lock().unwrap_or_else(PoisonError::into_inner);
        guard::check_file(path, *origin)?;
        if let Some(file) = files.get(path) {
            return Ok(Arc::clone(file));
        }
        let file = Arc::new(DataFile::open(path, self.memory_limit).map_err(|fault| fault.in_file(path))?);
        files.insert(path.to_owned(), Arc::clone(&file));
        Ok(file)
    }
}
