//! A prefix in an S3 bucket. Its calls block, as the rest of the store's do.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3ConfigKey};
use object_store::client::{HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector, SpawnedReqwestConnector};
use object_store::path::Path as Key;
use object_store::signer::Signer;
use object_store::{ClientOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;

use crate::aws;

const SCHEME: &str = "s3://";

/// Connections belong to the runtime that opened them, so it lives as long as the process.
static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build());

fn runtime() -> io::Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| io::Error::other(error.to_string()))
}

/// Where an export lies in object storage.
#[derive(Clone)]
pub struct Bucket {
    name: String,
    prefix: Key,
    store: Arc<AmazonS3>,
    options: Box<ClientOptions>,
    /// A server may quote a request in its error, and these must not reach a message.
    secrets: Vec<String>,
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
        let retry = RetryConfig { max_retries: 7, retry_timeout: Duration::from_secs(120), ..RetryConfig::default() };
        let (builder, options) = aws::configured()?;
        // A query's runtime ends with the query, and would take its pooled connections with it.
        let connector = SpawnedReqwestConnector::new(runtime()?.handle().clone());
        let builder = builder.with_bucket_name(name).with_retry(retry).with_http_connector(connector);
        let secret_keys =
            [AmazonS3ConfigKey::AccessKeyId, AmazonS3ConfigKey::SecretAccessKey, AmazonS3ConfigKey::Token];
        let secrets = secret_keys
            .iter()
            .filter_map(|key| builder.get_config_value(key))
            .filter(|secret| secret.len() > 3)
            .collect();
        let store = Arc::new(builder.build().map_err(io::Error::other)?);
        Ok(Self {
            name: name.to_owned(),
            prefix: Key::parse(prefix).map_err(io::Error::other)?,
            store,
            options: options.into(),
            secrets,
        })
    }

    /// `s3://BUCKET`.
    pub fn url(&self) -> String {
        format!("{SCHEME}{}", self.name)
    }

    /// The bucket's client.
    pub fn store(&self) -> Arc<dyn ObjectStore> {
        Arc::clone(&self.store) as _
    }

    /// The key of a file under the prefix.
    pub fn key(&self, relative_path: &str) -> Key {
        self.prefix.parts().chain(Key::from(relative_path).parts()).collect()
    }

    fn call<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        runtime()?.block_on(request).map_err(|error| self.without_secrets(&error))
    }

    fn without_secrets(&self, error: &object_store::Error) -> io::Error {
        let is_missing = matches!(error, object_store::Error::NotFound { .. });
        let message = self.secrets.iter().fold(error.to_string(), |text, secret| text.replace(secret, "***"));
        io::Error::new(if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, message)
    }

    /// Parts of a file, for a query. Unlike the other calls, it does not block.
    pub(crate) async fn get_ranges(&self, relative_path: &str, ranges: &[Range<u64>]) -> io::Result<Vec<Bytes>> {
        self.store.get_ranges(&self.key(relative_path), ranges).await.map_err(|error| self.without_secrets(&error))
    }

    pub(crate) fn get(&self, relative_path: &str) -> io::Result<Bytes> {
        self.call(async { self.store.get(&self.key(relative_path)).await?.bytes().await })
    }

    pub(crate) fn put(&self, relative_path: &str, bytes: Vec<u8>) -> io::Result<()> {
        self.call(self.store.put(&self.key(relative_path), bytes.into())).map(drop)
    }

    pub(crate) fn delete(&self, relative_path: &str) -> io::Result<()> {
        let key = self.key(relative_path);
        // The library always asks for a bulk delete, which some servers lack.
        self.call(self.store.delete(&key)).or_else(|error| {
            let is_deleted = !aws::is_anonymous() && self.call(self.delete_singly(&key)).unwrap_or(false);
            if is_deleted { Ok(()) } else { Err(error) }
        })
    }

    async fn delete_singly(&self, key: &Key) -> object_store::Result<bool> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        let Ok(method) = "DELETE".parse() else { return Ok(false) };
        *request.method_mut() = method;
        let url = self.store.signed_url(request.method().clone(), key, Duration::from_secs(600)).await?;
        let Ok(uri) = url.as_str().parse() else { return Ok(false) };
        *request.uri_mut() = uri;
        let response = ReqwestConnector::default().connect(&self.options)?.execute(request).await;
        Ok(response.is_ok_and(|response| response.status().is_success()))
    }

    /// The objects under the prefix, by their paths below it. Empty ones are left out: consoles make
    /// them to stand for folders.
    pub(crate) fn list(&self) -> io::Result<Vec<(String, ObjectMeta)>> {
        let objects: Vec<ObjectMeta> = self.call(self.store.list(Some(&self.prefix)).try_collect())?;
        let relative =
            |object: &ObjectMeta| Some(object.location.prefix_match(&self.prefix)?.collect::<Key>().to_string());
        Ok(objects
            .into_iter()
            .filter(|object| object.size > 0)
            .filter_map(|object| Some((relative(&object)?, object)))
            .collect())
    }
}
