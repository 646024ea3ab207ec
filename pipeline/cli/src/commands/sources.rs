//! The sources that the arguments of `ingest` and `table try` name.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use pagelake_session::printable;
use pagelake_source::folder::{Filter, FolderSource, path_of, source_name};
use pagelake_source::remote::{self, RemoteSource, is_remote};
use pagelake_source::{Description, Input, InputList, PipeSource, Source, SourceContext};

use crate::config::Config;
use crate::exit::{failure, usage};
use crate::words;

/// One source for each kind of argument. For a new kind, add a field, take its arguments in `new` before `folder` does,
/// and list it in `all`.
pub(super) struct Sources {
    pipes: PipeSource,
    remote: RemoteSource,
    pub(super) folder: FolderSource,
    /// The local files of a list. `after_load` leaves them, as it does those that are named.
    listed_files: FolderSource,
    /// The name of each file that was met and is no input, and the reason.
    pub(super) skipped: Vec<(String, &'static str)>,
    /// A message for each argument that names nothing, and each folder that cannot be listed.
    pub(super) unreachable: Vec<String>,
}

impl Sources {
    pub(super) fn new(arguments: &[PathBuf], list: InputList, filter: Filter, config: &Config) -> Result<Self> {
        let mut paths: Vec<_> = arguments.iter().cloned().chain(list.folders.iter().map(|it| path_of(it))).collect();
        let addresses = take_addresses(&mut paths, config)?;
        let (objects, files): (Vec<_>, Vec<_>) = list.entries.into_iter().partition(|entry| is_remote(&entry.input));
        if !objects.is_empty() {
            refuse_after_load(config)?;
        }
        let mut remote = RemoteSource::scan(&addresses, &objects, &filter, config.remote())?;
        let pipes = PipeSource::take_from(&mut paths);
        let lake = config.lake.canonicalize().unwrap_or_else(|_| config.lake.clone());
        let mut folder = FolderSource::scan(&paths, filter, &lake, config.after_load());

        let skipped = folder.skipped.drain(..).map(|(path, reason)| (source_name(&path).into_owned(), reason));
        let skipped = skipped.chain(remote.skipped.drain(..)).chain(list.skipped).collect();
        let paths =
            folder.unreachable.iter().map(|(path, error)| format!("cannot read {}: {error}", words::path(path)));
        let missing = |name: &String| {
            let also = if name.contains('*') { " (for a pattern, name the prefix and use --include)" } else { "" };
            format!("cannot read {}: no object has this key or prefix{also}", printable(name))
        };
        let unreachable = paths.chain(remote.missing.iter().map(missing)).collect();
        Ok(Self { pipes, remote, folder, listed_files: FolderSource::listed(&files), skipped, unreachable })
    }

    fn all(&self) -> [&dyn Source; 3] {
        [&self.pipes, &self.remote, &self.folder]
    }

    /// Each input that a load would read.
    pub(super) fn describe(&self) -> Result<Vec<Description>> {
        if !self.pipes.list()?.is_empty() {
            return Err(usage("a pipe can be read only once, so no list can name it", "save what it gives to a file"));
        }
        let mut lines = HashSet::new();
        let files = self.folder.describe().chain(self.listed_files.describe());
        Ok(self.remote.describe()?.into_iter().chain(files.filter(|file| lines.insert(file.input.clone()))).collect())
    }
}

impl Source for Sources {
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>> {
        let listed = self.all().into_iter().map(Source::list).collect::<io::Result<Vec<_>>>()?;
        let (mut inputs, mut files): (Vec<_>, _) = (listed.into_iter().flatten().collect(), self.listed_files.list()?);
        if !files.is_empty() {
            let mut names: HashSet<String> = inputs.iter().map(|input| input.name().to_owned()).collect();
            files.retain(|file| names.insert(file.name().to_owned()));
            inputs.append(&mut files);
        }
        Ok(inputs)
    }

    fn after_commit(&self, context: &dyn SourceContext) -> io::Result<()> {
        self.all().into_iter().try_for_each(|source| source.after_commit(context))
    }
}

/// Takes the addresses out of some arguments, and checks them.
pub(super) fn take_addresses(arguments: &mut Vec<PathBuf>, config: &Config) -> Result<Vec<String>> {
    let addresses = arguments.extract_if(.., |argument| is_remote(&source_name(argument)));
    let addresses: Vec<_> = addresses.map(|address| source_name(&address).into_owned()).collect();
    for address in &addresses {
        check_address(address)?;
        refuse_after_load(config)?;
    }
    Ok(addresses)
}

fn check_address(address: &str) -> Result<()> {
    remote::check(address).map_err(|fault| usage(fault, "write s3://BUCKET/PREFIX or https://HOST/FILE"))
}

fn refuse_after_load(config: &Config) -> Result<()> {
    if config.after_load().is_some() {
        return Err(usage(
            "ingest.after_load is set, and pagelake never deletes or moves what is in a bucket or on a server",
            "set PAGELAKE_INGEST_AFTER_LOAD=keep; a bucket's lifecycle rule can expire its objects",
        ));
    }
    Ok(())
}

/// Reads the list that `--list` names.
pub(super) fn read_list(file: &Path, base: Option<&str>, filter: &Filter, config: &Config) -> Result<InputList> {
    let (name, base) = (source_name(file), base.filter(|base| !base.is_empty()));
    [Some(&*name), base].into_iter().flatten().filter(|text| is_remote(text)).try_for_each(check_address)?;
    let (list, shown) = match &*name {
        "-" => (InputList::read(io::stdin().lock(), base, filter), "on standard input".to_owned()),
        address if is_remote(address) => {
            let bytes = RemoteSource::fetch_list(address, config.remote())?;
            (InputList::read(&*bytes, base, filter), "at that address".to_owned())
        }
        _ => (File::open(file).and_then(|file| InputList::read(file, base, filter)), words::path(file)),
    };
    list.map_err(|error| {
        failure(
            format!("cannot read the list {shown}: {error}"),
            "name a text file, plain or gzipped, with one input on each line",
        )
    })
}
