//! A prefix in an S3 bucket. Its calls block, as the rest of the store's do.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use pagelake_s3::Client;

const SCHEME: &str = "s3://";

/// Where an export lies in object storage.
#[derive(Clone)]
pub struct Bucket {
    name: String,
    prefix: Key,
    client: Arc<Client>,
}

impl std::fmt::Debug for Bucket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.url(), self.prefix)
    }
}

/// Whether a lake's or an export's location is a URL, and so no folder.
pub(crate) fn is_url(location: &Path) -> bool {
    let scheme = location.to_str().and_then(|text| text.split_once("://"));
    scheme.is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

impl Bucket {
    pub(crate) fn open(location: &Path) -> io::Result<Self> {
        let rest =
            location.to_str().and_then(|text| text.strip_prefix(SCHEME)).filter(|rest| rest.starts_with(|c| c != '/'));
        let rest = rest.ok_or_else(|| io::Error::other("the only URLs that pagelake takes are s3://BUCKET/PREFIX"))?;
        let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        Ok(Self {
            name: name.to_owned(),
            prefix: Key::parse(prefix).map_err(io::Error::other)?,
            client: Client::new(name)?.into(),
        })
    }

    /// `s3://BUCKET`.
    pub fn url(&self) -> String {
        format!("{SCHEME}{}", self.name)
    }

    /// The bucket's client.
    pub fn store(&self) -> Arc<dyn ObjectStore> {
        Arc::clone(self.client.store()) as _
    }

    /// The key of a file under the prefix.
    pub fn key(&self, relative_path: &str) -> Key {
        self.prefix.parts().chain(Key::from(relative_path).parts()).collect()
    }

    /// A prefix below this one.
    pub(crate) fn child(&self, name: &str) -> Self {
        Self { prefix: self.key(name), ..self.clone() }
    }

    /// `TABLE/NAME.parquet`, from the URL of a table's file.
    pub(crate) fn table_file(url: &Path) -> String {
        let export = url.ancestors().nth(2).unwrap_or(url);
        url.strip_prefix(export).unwrap_or(url).to_string_lossy().into_owned()
    }

    /// Parts of a file, for a query. Unlike the other calls, it does not block.
    pub(crate) async fn get_ranges(&self, relative_path: &str, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        self.client
            .store()
            .get_ranges(&self.key(relative_path), ranges)
            .await
            .map_err(|error| self.client.without_secrets(&error))
    }

    pub(crate) fn get(&self, relative_path: &str) -> io::Result<Bytes> {
        self.client.call(async { self.client.store().get(&self.key(relative_path)).await?.bytes().await })
    }

    pub(crate) fn get_range(&self, relative_path: &str, range: Range<u64>) -> io::Result<Bytes> {
        self.client.call(self.client.store().get_range(&self.key(relative_path), range))
    }

    pub(crate) fn put(&self, relative_path: &str, bytes: Vec<u8>) -> io::Result<()> {
        self.client.call(self.client.store().put(&self.key(relative_path), bytes.into())).map(drop)
    }

    /// Has the server copy a file from another prefix of the same bucket.
    pub(crate) fn copy_from(&self, other: &Self, from: &str, to: &str) -> io::Result<()> {
        self.client.call(self.client.store().copy(&other.key(from), &self.key(to)))
    }

    pub(crate) fn delete(&self, relative_path: &str) -> io::Result<()> {
        self.client.delete(&self.key(relative_path))
    }

    /// The objects under the prefix, by their paths below it. Empty ones are left out: consoles make
    /// them to stand for folders.
    pub(crate) fn list(&self) -> io::Result<Vec<(String, ObjectMeta)>> {
        let objects: Vec<ObjectMeta> = self.client.call(self.client.store().list(Some(&self.prefix)).try_collect())?;
        let relative =
            |object: &ObjectMeta| Some(object.location.prefix_match(&self.prefix)?.collect::<Key>().to_string());
        Ok(objects
            .into_iter()
            .filter(|object| object.size > 0)
            .filter_map(|object| Some((relative(&object)?, object)))
            .collect())
    }
}
