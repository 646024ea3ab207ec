//! The objects that some addresses name, listed once.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use super::address::{Address, Addresses};
use super::download::{Download, look_up};
use super::error::{Failure, FailureKind, Result};
use super::listing::Listing;
use super::location::{is_bucket, shown_if_malformed};
use super::object::{Object, Origin};
use super::service::RemoteSettings;
use super::shared::Shared;
use super::wait::wait;
use crate::folder::Filter;
use crate::list_entry::LONGEST_LIST;
use crate::{Description, Input, ListEntry, OpenInput, OpenOptions, Source, SourceContext, Unavailable};

/// How many listings or look-ups run at once.
const AT_ONCE: usize = 16;

/// The buckets and HTTP addresses that `pagelake ingest` is given.
#[derive(Default)]
pub struct RemoteSource {
    /// The objects under a prefix that a scan of a folder would skip, each with the reason.
    pub skipped: Vec<(String, &'static str)>,
    /// The addresses in buckets that have no object.
    pub missing: Vec<String>,
    objects: Vec<Arc<Object>>,
    malformed: Vec<Arc<Malformed>>,
    listings: Vec<Listing>,
}

impl RemoteSource {
    /// Lists the buckets among the `arguments`. Each other argument, and each of the `entries` of a list, is one object.
    pub fn scan(
        arguments: &[String],
        entries: &[ListEntry],
        filter: &Filter,
        settings: RemoteSettings,
    ) -> std::result::Result<Self, Unavailable> {
        let (mut source, mut addresses, shared) = (Self::default(), Addresses::new(settings), Shared::new());
        let (mut to_list, mut single) = (Vec::new(), Vec::new());
        let named = arguments.iter().map(|text| (text, Origin::Named));
        for (text, origin) in named.chain(entries.iter().map(|it| (&it.input, Origin::Found { depth: it.depth }))) {
            match addresses.parse(text) {
                Ok(address) if origin == Origin::Named && is_bucket(text) => to_list.push(address),
                Ok(address) => single.push((address, origin)),
                Err(failure) if failure.is_of_object() => {
                    source.malformed.push(Malformed { name: shown_if_malformed(text), failure }.into());
                }
                Err(failure) => return Err(failure.during(format!("read {}", shown_if_malformed(text)))),
            }
        }
        source.malformed.sort_by(|a, b| a.name.cmp(&b.name));
        source.malformed.dedup_by(|a, b| a.name == b.name);
        let list = async |address: &Address| {
            list_or_look_up(address, filter, &shared).await.map_err(|it| it.during(format!("list {}", address.name)))
        };
        source.listings = all_of(to_list.iter().map(&list))?;
        for (address, listing) in to_list.iter().zip(&source.listings) {
            source.missing.extend((!listing.exists).then(|| address.name.to_string()));
            source.skipped.extend_from_slice(&listing.skipped);
        }
        let mut names = HashSet::new();
        let listed = source.listings.iter().flat_map(|listing| &listing.objects);
        let mut objects: Vec<_> = listed.filter(|object| names.insert(&*object.address.name)).cloned().collect();
        single.retain(|(address, _)| !names.contains(&*address.name));
        objects.extend(distinct(single).map(|(address, origin)| Object::new(address, origin, None, &shared)));
        Ok(Self { objects, ..source })
    }

    /// Downloads a list of inputs.
    pub fn fetch_list(text: &str, settings: RemoteSettings) -> std::result::Result<Bytes, Unavailable> {
        let fetch = |address: Address| async move {
            let too_large = || Failure::new(FailureKind::Unreadable, "it is larger than 1 GB");
            Download::start(&address).await?.whole(LONGEST_LIST).await?.ok_or_else(too_large)
        };
        let fetched = Addresses::new(settings).parse(text).and_then(|address| wait(fetch(address), &|| false));
        fetched.map_err(|failure| failure.during(format!("read the list {}", shown_if_malformed(text))))
    }

    /// Its objects, but for those that are skipped whatever they hold. Each that no listing has shown costs a request.
    pub fn describe(&self) -> std::result::Result<Vec<Description>, Unavailable> {
        let describe = async |object: &Object| {
            object.describe().await.map_err(|failure| failure.during(format!("read {}", object.address.name)))
        };
        let described = all_of(self.objects.iter().map(|object| describe(object)))?;
        let malformed =
            self.malformed.iter().map(|it| Description { input: it.name.clone(), ..Description::default() });
        Ok(described.into_iter().flatten().chain(malformed).collect())
    }
}

/// Runs several of the steps at once, and gives their results in order.
fn all_of<T>(
    steps: impl ExactSizeIterator<Item: Future<Output = std::result::Result<T, Unavailable>>>,
) -> std::result::Result<Vec<T>, Unavailable> {
    // A load of local files starts no runtime.
    if steps.len() == 0 {
        return Ok(Vec::new());
    }
    let results = stream::iter(steps).buffered(AT_ONCE).try_collect();
    wait(async { Ok(results.await) }, &|| false).map_err(|failure| failure.during("send requests"))?
}

/// One may be allowed to read an object, and not to list its bucket.
async fn list_or_look_up(address: &Address, filter: &Filter, shared: &Arc<Shared>) -> Result<Listing> {
    match Listing::of(address, filter, shared).await {
        Err(failure) if matches!(failure.kind, FailureKind::Denied | FailureKind::Unreadable) => {
            if address.name.ends_with('/') {
                return Err(failure);
            }
            let version = look_up(address).await.map_err(|_| failure)?;
            Ok(Listing::of_one(Object::new(address.clone(), Origin::Named, Some(version), shared)))
        }
        listing => listing,
    }
}

/// Drops repeats. Addresses that differ only in a token may be different files, and get names that end in `#2`, `#3`.
fn distinct(addresses: Vec<(Address, Origin)>) -> impl Iterator<Item = (Address, Origin)> {
    let (mut identities, mut counts) = (HashSet::new(), HashMap::<Box<str>, u32>::new());
    addresses.into_iter().filter(move |(address, _)| identities.insert(address.identity())).map(
        move |(mut address, origin)| {
            let count = counts.entry(address.name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                address.name = format!("{}#{count}", address.name).into();
            }
            (address, origin)
        },
    )
}

impl Source for RemoteSource {
    fn list(&self) -> io::Result<Vec<Arc<dyn Input>>> {
        let objects = self.objects.iter().map(|object| Arc::clone(object) as _);
        Ok(objects.chain(self.malformed.iter().map(|line| Arc::clone(line) as _)).collect())
    }

    fn after_commit(&self, context: &dyn SourceContext) -> io::Result<()> {
        context.remove_checkpoints(self.listings.iter().flat_map(|listing| listing.gone(context)).collect())
    }
}

/// A line of a list that is no valid address. It becomes a row of `rejects`.
struct Malformed {
    name: String,
    failure: Failure,
}

impl Input for Malformed {
    fn name(&self) -> &str {
        &self.name
    }

    fn open(&self, _: &OpenOptions<'_>) -> io::Result<OpenInput> {
        Err(self.failure.clone().into())
    }
}
