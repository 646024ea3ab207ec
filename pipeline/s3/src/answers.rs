//! The XML with which S3 answers a listing, or refuses a request.

use percent_encoding::percent_decode_str;
use serde::Deserialize;

/// One page of a listing.
#[derive(Debug, PartialEq)]
pub struct ListingPage {
    /// In the order of their keys.
    pub objects: Vec<ListedObject>,
    /// What asks for the next page, if there is one.
    pub next: Option<String>,
}

/// An object as a listing shows it.
#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "PascalCase")]
pub struct ListedObject {
    /// The whole key, not encoded.
    pub key: String,
    /// In bytes.
    pub size: u64,
    /// With or without its quotes.
    pub e_tag: Option<String>,
    /// In ISO 8601.
    pub last_modified: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct ListBucketResult {
    #[serde(default)]
    contents: Vec<ListedObject>,
    is_truncated: bool,
    next_continuation_token: Option<String>,
    encoding_type: Option<String>,
}

impl ListingPage {
    /// Reads the answer to [`Requests::list`](crate::Requests::list). `None` if that is no page of such a listing.
    pub fn parse(xml: &[u8]) -> Option<Self> {
        let mut result: ListBucketResult = quick_xml::de::from_reader(xml).ok()?;
        if result.encoding_type.as_deref() == Some("url") {
            for object in &mut result.contents {
                object.key = percent_decode_str(&object.key.replace('+', " ")).decode_utf8_lossy().into_owned();
            }
        }
        let token = result.next_continuation_token.filter(|token| !token.is_empty());
        Some(Self { objects: result.contents, next: if result.is_truncated { Some(token?) } else { None } })
    }
}

/// What the body of an error says. Its message is left out, since that may quote the request's credentials.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ErrorBody {
    /// Such as `NoSuchKey`: letters only.
    pub code: Option<String>,
    pub(crate) region: Option<String>,
}

impl ErrorBody {
    /// A body of another kind says nothing.
    pub fn parse(xml: &[u8]) -> Self {
        let Self { code, region } = quick_xml::de::from_reader(xml).unwrap_or_default();
        let is_word = |code: &String| (1..64).contains(&code.len()) && code.bytes().all(|it| it.is_ascii_alphabetic());
        Self { code: code.filter(is_word), region }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(rest: &str) -> Option<Vec<String>> {
        let xml = format!("<R><Contents><Key>a+b%2B&amp;</Key><Size>1</Size></Contents>{rest}</R>");
        Some(ListingPage::parse(xml.as_bytes())?.objects.into_iter().map(|object| object.key).collect())
    }

    #[test]
    fn keys_are_decoded_only_if_the_server_has_encoded_them() {
        assert_eq!(keys("<IsTruncated>false</IsTruncated>").unwrap(), ["a+b%2B&"]);
        assert_eq!(keys("<IsTruncated>false</IsTruncated><EncodingType>url</EncodingType>").unwrap(), ["a b+&"]);
    }

    #[test]
    fn a_page_that_does_not_say_how_to_go_on_is_not_taken_for_the_last() {
        assert_eq!((keys(""), keys("<IsTruncated>true</IsTruncated>")), (None, None));
    }
}
