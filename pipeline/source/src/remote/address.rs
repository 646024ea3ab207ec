//! Where an object is.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use pagelake_s3::Requests;
use percent_encoding::percent_decode_str;
use reqwest::Response;
use reqwest::header::HeaderMap;
use url::Url;

use super::error::{Failure, FailureKind, Result};
use super::location::Location;
use super::presigned::{without_signature, without_tokens};
use super::service::{RemoteSettings, Service};
use super::web::WebClient;

/// An object, or a prefix of a bucket.
#[derive(Clone)]
pub(super) struct Address {
    /// Without any secret. It is `s3://BUCKET/KEY` for a bucket.
    pub(super) name: Box<str>,
    pub(super) service: Arc<Service>,
    route: Route,
}

#[derive(Clone)]
enum Route {
    Bucket(Arc<Requests>),
    /// The URL has its secrets.
    Web(Arc<WebClient>, Box<Url>),
}

/// Makes addresses. Those of one bucket or server share their connections and their [`Service`].
pub(super) struct Addresses {
    settings: RemoteSettings,
    services: HashMap<String, Arc<Service>>,
    buckets: HashMap<String, Arc<Requests>>,
    web: Option<Arc<WebClient>>,
}

impl Addresses {
    pub(super) fn new(settings: RemoteSettings) -> Self {
        Self { settings, services: HashMap::new(), buckets: HashMap::new(), web: None }
    }

    pub(super) fn parse(&mut self, text: &str) -> Result<Address> {
        let location = Location::parse(text).map_err(|fault| Failure::new(FailureKind::Unreadable, fault))?;
        let (name, service, route) = match location {
            Location::Bucket { bucket, key } => {
                if !self.buckets.contains_key(bucket) {
                    let requests = Requests::new(bucket).map_err(|error| Failure::new(FailureKind::Refused, error))?;
                    self.buckets.insert(bucket.to_owned(), requests.into());
                }
                let route = Route::Bucket(Arc::clone(&self.buckets[bucket]));
                (format!("s3://{bucket}/{key}"), format!("s3://{bucket}"), route)
            }
            Location::Web(url) => {
                let client = self.web.clone().map_or_else(|| WebClient::new().map(Arc::new), Ok)?;
                self.web = Some(Arc::clone(&client));
                (name_of(&url, &self.settings), url.origin().ascii_serialization(), Route::Web(client, url.into()))
            }
        };
        let service = self.services.entry(service).or_insert_with_key(|it| Service::new(it, self.settings).into());
        Ok(Address { name: name.into(), service: Arc::clone(service), route })
    }
}

/// All of a URL that says which file is meant.
fn identity_of(url: &Url) -> Url {
    let (mut url, _) = without_signature(url);
    let _ = (url.set_username(""), url.set_password(None));
    url.set_fragment(None);
    url
}

/// The identity, without its tokens.
fn name_of(url: &Url, settings: &RemoteSettings) -> String {
    (settings.without_secrets)(without_tokens(identity_of(url)).as_str())
}

impl Address {
    /// The text that gives this address, with its secrets.
    pub(super) fn text(&self) -> &str {
        match &self.route {
            Route::Bucket(_) => &self.name,
            Route::Web(_, url) => url.as_str(),
        }
    }

    /// Equal for two addresses of one object. Unlike the name, it has any token that may say which file is meant.
    pub(super) fn identity(&self) -> String {
        match &self.route {
            Route::Bucket(_) => self.name.to_string(),
            Route::Web(_, url) => identity_of(url).into(),
        }
    }

    /// Whether another file may have the same name, so that the checkpoint under that name says nothing of this one.
    pub(super) fn is_ambiguous(&self) -> bool {
        *self.name != self.identity()
    }

    /// Its key, or its decoded path without the first `/`.
    pub(super) fn path(&self) -> Cow<'_, str> {
        match &self.route {
            Route::Bucket(_) => self.name.splitn(4, '/').nth(3).unwrap_or_default().into(),
            Route::Web(_, url) => percent_decode_str(&url.path()[1..]).decode_utf8_lossy(),
        }
    }

    /// The address at which `path` takes the place of the last so many segments of this one's.
    pub(super) fn beside(&self, segments: usize, path: &str) -> Self {
        let in_place = |text: &str| format!("{}/{path}", text.rsplitn(segments + 1, '/').last().unwrap_or_default());
        let mut address = Self { name: in_place(&self.name).into(), ..self.clone() };
        if let Route::Web(_, url) = &mut address.route {
            url.set_path(&in_place(url.path()));
            address.name = name_of(url, &self.service.settings).into();
        }
        address
    }

    /// Another key of the same bucket.
    pub(super) fn with_key(&self, key: &str) -> Self {
        Self { name: format!("{}/{key}", self.service.name).into(), ..self.clone() }
    }

    /// Sends one GET.
    pub(super) async fn get(&self, headers: &HeaderMap) -> Result<Response> {
        match &self.route {
            Route::Bucket(requests) => self.service.ask_bucket(requests, requests.get(&self.path(), headers)).await,
            Route::Web(client, url) => {
                self.service.ask_server(client.get(url, headers), without_signature(url).1).await
            }
        }
    }

    /// Sends one request for a page of the keys that start with this one.
    pub(super) async fn list(&self, most: usize, next: Option<&str>) -> Result<Response> {
        let Route::Bucket(requests) = &self.route else {
            return Err(Failure::new(FailureKind::Unreadable, "only a bucket can be listed"));
        };
        self.service.ask_bucket(requests, requests.list(&self.path(), most, next)).await
    }
}
