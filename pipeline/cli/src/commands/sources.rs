//! The sources that the arguments of `ingest` and `table try` name.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use pagelake_source::folder::{Filter, FolderSource};
use pagelake_source::{Input, PipeSource, Source, SourceContext};

use crate::config::Config;

/// One source for each kind of argument. For a new kind, add a field, take its arguments in `new` before `folder` does,
/// and list it in `all`.
pub(super) struct Sources {
    pipes: PipeSource,
    pub(super) folder: FolderSource,
}

impl Sources {
    pub(super) fn new(arguments: &[PathBuf], filter: Filter, config: &Config) -> Self {
        let (mut paths, lake) =
            (arguments.to_vec(), config.lake.canonicalize().unwrap_or_else(|_| config.lake.clone()));
        let pipes = PipeSource::take_from(&mut paths);
        Self { pipes, folder: FolderSource::scan(&paths, filter, &lake, config.after_load()) }
    }

    fn all(&self) -> [&dyn Source; 2] {
        [&self.pipes, &self.folder]
    }
}

impl Source for Sources {
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>> {
        let listed = self.all().into_iter().map(Source::list).collect::<io::Result<Vec<_>>>()?;
        Ok(listed.into_iter().flatten().collect())
    }

    fn after_commit(&self, context: &dyn SourceContext) -> io::Result<()> {
        self.all().into_iter().try_for_each(|source| source.after_commit(context))
    }
}
