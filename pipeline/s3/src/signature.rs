//! AWS Signature Version 4, for a GET.
//!
//! `object_store`'s signer parses the path as a URL, which drops the segments `.` and `..` of a key.

use chrono::{DateTime, Utc};
use object_store::aws::AwsCredential;
use ring::{digest, hmac};

/// The parts of a GET that are signed. The path and the query are percent-encoded, and the query is sorted.
pub(crate) struct Unsigned<'a> {
    pub(crate) path: &'a str,
    pub(crate) query: &'a str,
    /// `host` and any others, with their names in lower case.
    pub(crate) headers: Vec<(&'static str, String)>,
}

impl Unsigned<'_> {
    /// The headers to send: the given ones, and those of the signature.
    pub(crate) fn sign(self, key: &AwsCredential, region: &str, now: DateTime<Utc>) -> Vec<(&'static str, String)> {
        let Self { path, query, mut headers } = self;
        let (time, no_body) = (now.format("%Y%m%dT%H%M%SZ").to_string(), sha256(""));
        headers.extend([("x-amz-content-sha256", no_body.clone()), ("x-amz-date", time.clone())]);
        headers.extend(key.token.clone().map(|token| ("x-amz-security-token", token)));
        headers.sort();
        let names = headers.iter().map(|&(name, _)| name).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{}\n", value.trim())).collect();
        let request = sha256(&format!("GET\n{path}\n{query}\n{lines}\n{names}\n{no_body}"));
        let scope = format!("{}/{region}/s3/aws4_request", now.format("%Y%m%d"));
        let text = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{request}");
        let chain = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let signature = hex(&scope.split('/').chain([&*text]).fold(format!("AWS4{}", key.secret_key).into(), chain));
        let id = &key.key_id;
        let value = format!("AWS4-HMAC-SHA256 Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}");
        headers.push(("authorization", value));
        headers
    }
}

fn sha256(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
