//! The query parameters by which S3, Google Cloud Storage, Azure and CloudFront sign an address, and other tokens.

use url::Url;

/// These start the names of all parameters of a version 4 signature.
const PREFIXES: [&str; 2] = ["x-amz-", "x-goog-"];
/// The parameter that has a signature, and those that come with it. Without it they may say which file is meant.
const SCHEMES: [(&str, &str); 2] = [
    ("signature", "awsaccesskeyid googleaccessid expires policy key-pair-id hash-algorithm keyname urlprefix"),
    ("sig", "sv ss srt sp se st spr sip si sr sdd ses skoid sktid skt ske sks skv skdutid saoid suoid sduoid scid"),
];

/// The address without its signature, and whether it had one. Every signature of one object gives the same address.
pub(super) fn without_signature(url: &Url) -> (Url, bool) {
    let name_of = |pair: &str| pair.split('=').next().unwrap_or(pair).to_ascii_lowercase();
    let pairs: Vec<&str> = url.query().into_iter().flat_map(|query| query.split('&')).collect();
    let used = SCHEMES.iter().filter(|(signature, _)| pairs.iter().any(|pair| name_of(pair) == *signature));
    let names: Vec<&str> = used.flat_map(|&(signature, others)| others.split(' ').chain([signature])).collect();
    let is_signing = |name: &str| names.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let kept: Vec<&str> = pairs.iter().copied().filter(|pair| !is_signing(&name_of(pair))).collect();
    let mut url = url.clone();
    url.set_query((!kept.is_empty()).then(|| kept.join("&")).as_deref());
    (url, kept.len() < pairs.len())
}

/// Blanks the parameters that authorise a download. In a page's own address, redaction keeps a name such as `token`,
/// since that may be a public id there.
pub(super) fn without_tokens(mut url: Url) -> Url {
    let blanked = |pair: &str| {
        let name = pair.split('=').next().unwrap_or(pair);
        let is_token = ["token", "auth"].iter().any(|ending| name.to_ascii_lowercase().ends_with(ending));
        if is_token && name != pair { format!("{name}=") } else { pair.to_owned() }
    };
    let query = url.query().map(|query| query.split('&').map(blanked).collect::<Vec<_>>().join("&"));
    url.set_query(query.as_deref());
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_parameters_of_a_signature_are_removed() {
        for (query, kept) in [
            ("?X-Amz-Credential=a&X-Amz-Date=1&X-Amz-Security-Token=t&versionId=7&X-Amz-Signature=s", "?versionId=7"),
            ("?AWSAccessKeyId=a&Expires=1&Signature=s", ""),
            ("?x-goog-signature=s&X-Goog-Expires=9&generation=3", "?generation=3"),
            ("?sv=2024&sp=r&se=2030&sr=b&sig=s&snapshot=2", "?snapshot=2"),
            ("?Policy=p&Signature=s&Key-Pair-Id=k&lang=fr", "?lang=fr"),
            ("?st=ca&sp=2&expires=1&a=%20+", "?st=ca&sp=2&expires=1&a=%20+"),
        ] {
            let (url, was_signed) = without_signature(&Url::parse(&format!("https://h.example/a{query}")).unwrap());
            assert_eq!((url.to_string(), was_signed), (format!("https://h.example/a{kept}"), query != kept));
        }
    }
}
