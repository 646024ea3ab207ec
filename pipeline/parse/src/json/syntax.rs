//! JSON parsing that tolerates lone surrogates, and its error messages.

use serde::de::DeserializeOwned;

use crate::{Code, Fault};

/// Reads a JSON value. Half a surrogate pair, which JavaScript and Python write for a string that
/// was cut inside an emoji, becomes U+FFFD.
pub fn read_json<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text))).map_err(malformed)
}

fn without_lone_surrogates(text: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (kept, len) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (&rest[..12], 12),
            (Some(0xd800..=0xdfff), _) => ("\\ufffd", 6),
            _ if rest.starts_with("\\\\") => (&rest[..2], 2),
            _ => (&rest[..1], 1),
        };
        mended.push_str(kept);
        rest = &rest[len..];
    }
    mended + rest
}

pub(super) fn malformed(error: serde_json::Error) -> Fault {
    let described = error.to_string();
    let cause = described.rsplit_once(" at line ").map_or(&*described, |(cause, _)| cause);
    // The library quotes a string of the wrong type, which may be a token or a password.
    let quoted = cause.find(" \"").zip(cause.rfind('"'));
    let cause = quoted.map_or_else(|| cause.to_owned(), |(start, end)| [&cause[..start], &cause[end + 1..]].concat());
    let fault = if error.is_eof() {
        Fault::new(Code::Truncated, "the JSON ends before its object does; it loads once it is complete")
    } else {
        Fault::new(
            Code::Malformed,
            format!("bad JSON at column {}: {cause}; mend or delete the record", error.column()),
        )
    };
    fault.at_line(error.line().max(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_quotes_no_value() {
        let message = read_json::<Vec<u8>>(r#"["secret \" at line 1"]"#).unwrap_err().message;
        assert!(message.contains("invalid type: string, expected u8") && !message.contains("secret"), "{message}");
    }

    #[test]
    fn only_half_a_surrogate_pair_is_replaced() {
        let text: String = read_json(r#""\ud83d \ude00\ud83d\ude00 \\ud83d \ud83d\n""#).unwrap();
        assert_eq!(text, "\u{fffd} \u{fffd}😀 \\ud83d \u{fffd}\n");
    }
}
