//! The objects under a prefix of a bucket, or the one with that key.

use std::collections::HashSet;
use std::sync::Arc;

use pagelake_s3::{ListedObject, ListingPage};

use super::address::Address;
use super::backoff::Backoff;
use super::error::{Failure, FailureKind, Result};
use super::object::{Object, Origin};
use super::selection::reason_to_skip;
use super::shared::Shared;
use super::version::Version;
use crate::folder::Filter;
use crate::{InputState, SourceContext};

/// The most that S3 gives.
const KEYS_PER_PAGE: usize = 1000;
const LONGEST_PAGE: usize = 32 << 20;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) objects: Vec<Arc<Object>>,
    /// The name of each other object, and the reason.
    pub(super) skipped: Vec<(String, &'static str)>,
    /// Whether there is any key, if only that of an empty folder.
    pub(super) exists: bool,
    /// What the names of the objects under it start with, if those are all known.
    prefix: Option<String>,
}

impl Listing {
    /// `crawl` stands for the object `crawl` and those under `crawl/`, and `crawl/` for only the latter.
    pub(super) async fn of(address: &Address, filter: &Filter, shared: &Arc<Shared>) -> Result<Self> {
        let key = address.path();
        let is_folder = key.is_empty() || key.ends_with('/');
        let folder = if is_folder { address.clone() } else { address.with_key(&format!("{key}/")) };
        let (prefix, mut keys) = (folder.path(), all_pages(&folder).await?);
        let exists = key.is_empty() || !keys.is_empty();
        let mut listing = Self { exists, prefix: Some(folder.name.to_string()), ..Self::default() };
        // Consoles and Hadoop make empty objects that stand for folders.
        let is_marker = |it: &ListedObject| it.size == 0 && (it.key.ends_with('/') || it.key.ends_with("_$folder$"));
        keys.retain(|listed| listed.key.starts_with(&*prefix) && !is_marker(listed));
        let paths: HashSet<&str> = keys.iter().map(|listed| &listed.key[prefix.len()..]).collect();
        let folder_name = prefix.rsplit('/').nth(1).unwrap_or_default();
        let object = |listed: &ListedObject, origin| {
            Object::new(address.with_key(&listed.key), origin, Some(Version::listed(listed)), shared)
        };
        for listed in &keys {
            let path = &listed.key[prefix.len()..];
            match reason_to_skip(folder_name, path, filter, |page| paths.contains(page)) {
                Some(reason) => listing.skipped.push((format!("{}{path}", folder.name), reason)),
                None => listing.objects.push(object(listed, Origin::Found { depth: path.split('/').count() })),
            }
        }
        // A key comes before all others that start with it.
        if !is_folder && let Some(listed) = page(address, 1, None).await?.objects.iter().find(|it| it.key == key) {
            listing.exists = true;
            listing.objects.push(object(listed, Origin::Named));
        }
        Ok(listing)
    }

    pub(super) fn of_one(object: Arc<Object>) -> Self {
        Self { objects: vec![object], exists: true, ..Self::default() }
    }

    /// The rows of the objects that have left the prefix.
    pub(super) fn gone(&self, context: &dyn SourceContext) -> Vec<(Arc<str>, InputState)> {
        let Some(prefix) = &self.prefix else { return Vec::new() };
        let skipped = self.skipped.iter().map(|(name, _)| &**name);
        let listed: HashSet<&str> = self.objects.iter().map(|object| &*object.address.name).chain(skipped).collect();
        let inputs = context.inputs();
        let gone = inputs.iter().filter(|(name, _)| name.starts_with(prefix) && !listed.contains(&***name));
        gone.map(|(name, state)| (Arc::clone(name), state.clone())).collect()
    }
}

async fn all_pages(folder: &Address) -> Result<Vec<ListedObject>> {
    let (mut objects, mut token, mut tokens) = (Vec::new(), None::<String>, HashSet::new());
    loop {
        let ListingPage { objects: more, next } = page(folder, KEYS_PER_PAGE, token.as_deref()).await?;
        objects.extend(more);
        match &next {
            None => return Ok(objects),
            Some(next) if tokens.insert(next.clone()) => {}
            Some(_) => return Err(Failure::new(FailureKind::Refused, "the server's listing goes round in a circle")),
        }
        token = next;
    }
}

pub(super) async fn page(prefix: &Address, most: usize, next: Option<&str>) -> Result<ListingPage> {
    let mut backoff = Backoff::new();
    loop {
        match async { prefix.service.body(&mut prefix.list(most, next).await?, LONGEST_PAGE).await }.await {
            Ok(xml) => {
                let no_listing = || Failure::new(FailureKind::Refused, "the server's answer is no listing of a bucket");
                return ListingPage::parse(&xml).ok_or_else(no_listing);
            }
            Err(failure) => backoff.after(failure, &prefix.service).await?,
        }
    }
}
