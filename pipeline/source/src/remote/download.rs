//! The bytes of one version of an object, in order, across broken connections.

use blake3::Hasher;
use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, StatusCode};

use super::address::Address;
use super::backoff::Backoff;
use super::error::{Failure, FailureKind, Result};
use super::version::{Version, text_header};

pub(super) struct Download {
    address: Address,
    pub(super) version: Version,
    /// The offset of the next byte to return.
    offset: u64,
    connection: Option<Connection>,
    /// Only without a strong ETag: a hash of the bytes that were returned.
    returned: Option<Hasher>,
}

struct Connection {
    response: Response,
    /// The offset of its next byte. It is behind the download's while it repeats what was returned.
    offset: u64,
    repeated: Hasher,
}

fn headers<const N: usize>(pairs: [(HeaderName, Option<&str>); N]) -> HeaderMap {
    pairs.into_iter().filter_map(|(name, value)| Some((name, HeaderValue::from_str(value?).ok()?))).collect()
}

async fn get_with_retries(address: &Address, headers: &HeaderMap) -> Result<Response> {
    let mut backoff = Backoff::new();
    loop {
        match address.get(headers).await {
            Ok(response) => return Ok(response),
            Err(failure) => backoff.after(failure, &address.service).await?,
        }
    }
}

/// An object's version, for the price of one byte. A presigned address allows no HEAD, and nor do some servers.
pub(super) async fn look_up(address: &Address) -> Result<Version> {
    let mut response = get_with_retries(address, &headers([(header::RANGE, Some("bytes=0-0"))])).await?;
    match response.status() {
        // It has no first byte.
        StatusCode::RANGE_NOT_SATISFIABLE => Ok(Download::start(address).await?.version),
        StatusCode::PARTIAL_CONTENT => {
            // A connection whose body was read can be used again.
            let _ = address.service.chunk(&mut response).await;
            Ok(Version::of(&response))
        }
        _ => Ok(Version::of(&response)),
    }
}

impl Download {
    /// Downloads whichever version the object has now.
    pub(super) async fn start(address: &Address) -> Result<Self> {
        Self::of(address, get_with_retries(address, &HeaderMap::new()).await?)
    }

    /// The same, unless the server says that it still has this ETag.
    pub(super) async fn start_unless(address: &Address, etag: Option<&str>) -> Result<Option<Self>> {
        let response = get_with_retries(address, &headers([(header::IF_NONE_MATCH, etag)])).await?;
        let is_unchanged = etag.is_some() && response.status() == StatusCode::NOT_MODIFIED;
        (!is_unchanged).then(|| Self::of(address, response)).transpose()
    }

    fn of(address: &Address, response: Response) -> Result<Self> {
        let version = Version::of(&response);
        Ok(Self { connection: Some(Connection::new(response, 0)?), ..Self::at(address, version, 0) })
    }

    /// Downloads a known version from an offset, which must be 0 unless its ETag is strong.
    pub(super) fn at(address: &Address, version: Version, offset: u64) -> Self {
        let returned = (!version.is_strong()).then(Hasher::new);
        Self { address: address.clone(), version, offset, connection: None, returned }
    }

    /// The next bytes, of which there is at least one. `None` at the end.
    pub(super) async fn next(&mut self) -> Result<Option<Bytes>> {
        let mut backoff = Backoff::new();
        loop {
            match self.try_next().await {
                Ok(chunk) => return Ok(chunk),
                Err(failure) => backoff.after(failure, &self.address.service).await?,
            }
        }
    }

    /// The rest of the object, unless that is more than `most` bytes.
    pub(super) async fn whole(&mut self, most: u64) -> Result<Option<Bytes>> {
        let expected = self.version.size.unwrap_or(0);
        let mut bytes = Vec::with_capacity(expected.min(most) as usize);
        while expected.max(bytes.len() as u64) <= most {
            let Some(chunk) = self.next().await? else { return Ok(Some(bytes.into())) };
            bytes.extend_from_slice(&chunk);
        }
        Ok(None)
    }

    async fn try_next(&mut self) -> Result<Option<Bytes>> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None if self.version.size.is_some_and(|size| self.offset >= size) => return Ok(None),
            None => self.reconnect().await?,
        };
        while let Some(mut chunk) = self.address.service.chunk(&mut connection.response).await? {
            let repeated = chunk.split_to((self.offset - connection.offset).min(chunk.len() as u64) as usize);
            connection.offset += repeated.len() as u64;
            if let Some(returned) = &mut self.returned {
                connection.repeated.update(&repeated);
                let has_caught_up = !repeated.is_empty() && connection.offset == self.offset;
                if has_caught_up && connection.repeated.finalize() != returned.finalize() {
                    return Err(Failure::replaced());
                }
                returned.update(&chunk);
            }
            if !chunk.is_empty() {
                self.offset += chunk.len() as u64;
                self.connection = Some(Connection { offset: self.offset, ..connection });
                return Ok(Some(chunk));
            }
        }
        match self.version.size {
            // A server may send less of a range than was asked for.
            Some(size) if self.offset < size => Err(Failure::new(FailureKind::Disconnected, "the response ends early")),
            _ if connection.offset < self.offset => Err(Failure::replaced()),
            _ => Ok(None),
        }
    }

    async fn reconnect(&self) -> Result<Connection> {
        let (old, range) = (&self.version, format!("bytes={}-", self.offset));
        let etag = old.etag.as_deref().filter(|_| old.is_strong());
        let response =
            self.address.get(&headers([(header::IF_MATCH, etag), (header::RANGE, etag.and(Some(&*range)))])).await?;
        // A server may ignore the condition.
        let new = Version::of(&response);
        let has_other_size = old.size.zip(new.size).is_some_and(|(old, new)| old != new);
        let has_other_etag = etag.is_some() && old.etag != new.etag;
        if !response.status().is_success() || has_other_size || has_other_etag || old.encoding != new.encoding {
            return Err(Failure::replaced());
        }
        Connection::new(response, if etag.is_some() { self.offset } else { 0 })
    }
}

impl Connection {
    /// The response must start at `latest` or before.
    fn new(response: Response, latest: u64) -> Result<Self> {
        let start = |range: &str| range.strip_prefix("bytes ")?.split('-').next()?.parse().ok();
        let offset = match response.status() {
            StatusCode::PARTIAL_CONTENT => text_header(&response, header::CONTENT_RANGE).and_then(start),
            status if status.is_success() => Some(0),
            status => return Err(Failure::of_answer(status, None)),
        };
        let wrong = || Failure::new(FailureKind::Unreadable, "the server sends another range than was asked for");
        Ok(Self { offset: offset.filter(|&it| it <= latest).ok_or_else(wrong)?, response, repeated: Hasher::new() })
    }
}
