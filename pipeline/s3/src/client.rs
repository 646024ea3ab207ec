//! One bucket as an `object_store`.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3ConfigKey};
use object_store::client::{HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector, SpawnedReqwestConnector};
use object_store::path::Path as Key;
use object_store::signer::Signer;
use object_store::{ClientOptions, ObjectStoreExt, RetryConfig};

use crate::runtime::runtime;
use crate::settings;

/// The client of one bucket. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    store: Arc<AmazonS3>,
    options: Box<ClientOptions>,
    /// A server may quote a request in its error, and these must not reach a message.
    secrets: Vec<String>,
}

impl Client {
    /// Reads the AWS settings. It sends no request.
    pub fn new(bucket: &str) -> io::Result<Self> {
        let retry = RetryConfig { max_retries: 7, retry_timeout: Duration::from_secs(120), ..RetryConfig::default() };
        let (builder, options) = settings::configured()?;
        // A query's runtime ends with the query, and would take its pooled connections with it.
        let connector = SpawnedReqwestConnector::new(runtime()?.handle().clone());
        let builder = builder.with_bucket_name(bucket).with_retry(retry).with_http_connector(connector);
        let secret_keys =
            [AmazonS3ConfigKey::AccessKeyId, AmazonS3ConfigKey::SecretAccessKey, AmazonS3ConfigKey::Token];
        let secrets = secret_keys
            .iter()
            .filter_map(|key| builder.get_config_value(key))
            .filter(|secret| secret.len() > 3)
            .collect();
        let store = Arc::new(builder.build().map_err(io::Error::other)?);
        Ok(Self { store, options: options.into(), secrets })
    }

    /// The bucket. Its errors must pass through [`Client::without_secrets`] before they are shown.
    pub fn store(&self) -> &Arc<AmazonS3> {
        &self.store
    }

    /// Blocks until a request to [`Client::store`] is done.
    pub fn call<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        runtime()?.block_on(request).map_err(|error| self.without_secrets(&error))
    }

    /// The error with the credentials masked. Its kind is `NotFound` for a missing object.
    pub fn without_secrets(&self, error: &object_store::Error) -> io::Error {
        let is_missing = matches!(error, object_store::Error::NotFound { .. });
        let message = self.secrets.iter().fold(error.to_string(), |text, secret| text.replace(secret, "***"));
        let no_bucket =
            "the bucket does not exist (NoSuchBucket); check its name, and the endpoint in AWS_ENDPOINT_URL";
        let message = if message.contains("<Code>NoSuchBucket<") { no_bucket.to_owned() } else { message };
        io::Error::new(if is_missing { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, message)
    }

    /// Deletes an object, and blocks until that is done.
    pub fn delete(&self, key: &Key) -> io::Result<()> {
        // The library always asks for a bulk delete, which some servers lack.
        self.call(self.store.delete(key)).or_else(|error| {
            let is_deleted = !settings::is_anonymous() && self.call(self.delete_singly(key)).unwrap_or(false);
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
}
