//! Single requests for the objects that others have put into a bucket.
//!
//! `object_store` cannot name a key that has `//`, `..` or a control character, and fails a whole listing that has one.
//! It also retries and resumes by its own rules. So inputs are read with these requests, which do neither.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use http_body_util::{BodyExt, Limited};
use hyper::header::{HeaderMap, HeaderValue};
use hyper::{Request, Response, StatusCode};
use object_store::RetryConfig;
use object_store::aws::{AmazonS3ConfigKey as Setting, AwsCredential, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequestBody, HttpResponse, ReqwestConnector};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::OnceCell;
use url::{Position, Url};

use crate::ErrorBody;
use crate::settings::{self, Identity, Settings, is_true};
use crate::signature::Unsigned;

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');
const LONGEST_ERROR_BODY: usize = 64 << 10;

/// Why a request got no answer.
#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    /// The settings or the credentials cannot be used.
    #[error("{0}")]
    Settings(String),
    /// The connection failed.
    #[error(transparent)]
    Network(#[from] HttpError),
}

/// Sends requests to one bucket, in whichever region that is.
///
/// If no credentials are configured, it asks without any. Only if the bucket refuses that does it look for the
/// machine's role, which takes seconds on a machine that has none.
pub struct Requests {
    bucket: String,
    /// `None` for AWS's own.
    endpoint: Option<String>,
    is_virtual_hosted: bool,
    requester_pays: bool,
    region: Mutex<String>,
    client: HttpClient,
    credentials: AwsCredentialProvider,
    identity: Identity,
    is_signing: AtomicBool,
    has_machine_role: OnceCell<bool>,
}

impl Requests {
    /// Reads the AWS settings. It sends no request.
    pub fn new(bucket: &str) -> io::Result<Self> {
        let Settings { builder, options, identity } = settings::load()?;
        let is_on = |setting| builder.get_config_value(&setting).is_some_and(|value| is_true(&value));
        let region = builder.get_config_value(&Setting::Region).unwrap_or_else(|| "us-east-1".to_owned());
        // This store only supplies the credentials, and renews them.
        let retry = RetryConfig { max_retries: 2, ..RetryConfig::default() };
        let store = builder.clone().with_bucket_name(bucket).with_retry(retry).build().map_err(io::Error::other)?;
        Ok(Self {
            bucket: bucket.to_owned(),
            endpoint: builder.get_config_value(&Setting::Endpoint),
            is_virtual_hosted: is_on(Setting::VirtualHostedStyleRequest),
            requester_pays: is_on(Setting::RequestPayer),
            region: region.into(),
            // A large object takes as long as it takes. The caller times out a stall.
            client: ReqwestConnector::default().connect(&options.with_timeout_disabled()).map_err(io::Error::other)?,
            credentials: Arc::clone(store.credentials()),
            identity,
            is_signing: (identity == Identity::Configured).into(),
            has_machine_role: OnceCell::new(),
        })
    }

    /// Whether its requests have credentials.
    pub fn is_signing(&self) -> bool {
        self.is_signing.load(Ordering::Relaxed)
    }

    /// Asks for an object. Any status is an answer.
    pub async fn get(&self, key: &str, headers: &HeaderMap) -> Result<HttpResponse, RequestError> {
        self.send(key, "", headers).await
    }

    /// Asks for a [`ListingPage`](crate::ListingPage) of at most so many of the keys that start with `prefix`.
    pub async fn list(&self, prefix: &str, most: usize, next: Option<&str>) -> Result<HttpResponse, RequestError> {
        let next = next.map(|next| format!("continuation-token={}&", utf8_percent_encode(next, IN_QUERY)));
        let (next, prefix) = (next.unwrap_or_default(), utf8_percent_encode(prefix, IN_QUERY));
        let query = format!("{next}encoding-type=url&list-type=2&max-keys={most}&prefix={prefix}");
        self.send("", &query, &HeaderMap::new()).await
    }

    async fn send(&self, key: &str, query: &str, headers: &HeaderMap) -> Result<HttpResponse, RequestError> {
        let mut has_moved = false;
        loop {
            let region = self.region.lock().unwrap_or_else(PoisonError::into_inner).clone();
            let credential = if self.is_signing() { Some(self.credential().await?) } else { None };
            let request = self.request(key, query, headers, &region, credential.as_deref())?;
            let response = self.client.execute(request).await?;
            let status = response.status();
            if !matches!(status, StatusCode::MOVED_PERMANENTLY | StatusCode::BAD_REQUEST | StatusCode::FORBIDDEN) {
                return Ok(response);
            }
            let (head, body) = response.into_parts();
            let body = Limited::new(body, LONGEST_ERROR_BODY).collect().await.unwrap_or_default().to_bytes();
            let in_header = head.headers.get("x-amz-bucket-region").and_then(|value| value.to_str().ok());
            let is_other = |other: &String| *other != region && is_region(other) && !has_moved;
            if let Some(other) = in_header.map(str::to_owned).or(ErrorBody::parse(&body).region).filter(is_other) {
                (*self.region.lock().unwrap_or_else(PoisonError::into_inner), has_moved) = (other, true);
            } else if status == StatusCode::FORBIDDEN && credential.is_none() && self.has_machine_role().await {
                self.is_signing.store(true, Ordering::Relaxed);
            } else {
                return Ok(Response::from_parts(head, body.into()));
            }
        }
    }

    async fn credential(&self) -> Result<Arc<AwsCredential>, RequestError> {
        // The library's error may quote what the service of credentials answered.
        let unavailable = |_| RequestError::Settings("the credentials of the role cannot be fetched".to_owned());
        self.credentials.get_credential().await.map_err(unavailable)
    }

    async fn has_machine_role(&self) -> bool {
        let look = || async { self.identity == Identity::MachineRole && self.credential().await.is_ok() };
        *self.has_machine_role.get_or_init(look).await
    }

    fn request(
        &self,
        key: &str,
        query: &str,
        headers: &HeaderMap,
        region: &str,
        credential: Option<&AwsCredential>,
    ) -> Result<Request<HttpRequestBody>, RequestError> {
        let bucket = &self.bucket;
        let root = match (&self.endpoint, self.is_virtual_hosted) {
            (Some(endpoint), true) => endpoint.clone(),
            (Some(endpoint), false) => format!("{}/{bucket}", endpoint.trim_end_matches('/')),
            (None, true) => format!("https://{bucket}.s3.{region}.amazonaws.com"),
            (None, false) => format!("https://s3.{region}.amazonaws.com/{bucket}"),
        };
        let wrong = |what: &str| RequestError::Settings(format!("{what} in the AWS settings is malformed"));
        let no_url = || wrong("the region, or the endpoint (AWS_ENDPOINT_URL, which starts with http:// or https://),");
        let root = Url::parse(&root).ok().filter(Url::has_host).ok_or_else(no_url)?;
        let (host, folder) = (&root[Position::BeforeHost..Position::AfterPort], root.path().trim_end_matches('/'));
        let path_with = |encoded| match key {
            "" if !folder.is_empty() => folder.to_owned(),
            _ => format!("{folder}/{}", utf8_percent_encode(key, encoded)),
        };
        // The HTTP client would resolve `..`, unless the slashes are encoded. The server decodes them before it signs.
        let has_dots = key.split('/').any(|segment| matches!(segment, "." | ".."));
        let sent_path = path_with(if has_dots { IN_QUERY } else { IN_PATH });
        let uri = format!("{}://{host}{sent_path}{}{query}", root.scheme(), if query.is_empty() { "" } else { "?" });
        let mut request = Request::get(uri).body(HttpRequestBody::empty()).map_err(|_| wrong("the endpoint"))?;
        request.headers_mut().clone_from(headers);
        if let Some(credential) = credential {
            let mut headers = vec![("host", host.to_owned())];
            headers.extend(self.requester_pays.then(|| ("x-amz-request-payer", "requester".to_owned())));
            let unsigned = Unsigned { path: &path_with(IN_PATH), query, headers };
            for (name, value) in unsigned.sign(credential, region, chrono::Utc::now()) {
                request.headers_mut().insert(name, HeaderValue::try_from(value).map_err(|_| wrong("a credential"))?);
            }
        }
        Ok(request)
    }
}

/// It becomes part of a host's name.
fn is_region(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
