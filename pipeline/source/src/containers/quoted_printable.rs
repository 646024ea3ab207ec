//! Quoted-printable text as tools really write it. The `quoted_printable` crate drops each byte that should have been
//! escaped and was not, which takes every letter outside ASCII out of such a page.

/// Decodes `=XX` and soft line breaks, and keeps all other bytes. Lines end in CRLF.
pub(super) fn decode(text: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        // White space at the end of a line is padding.
        let trimmed = line.trim_ascii_end();
        let mut rest = trimmed.strip_suffix(b"=").unwrap_or(trimmed);
        let has_line_break = rest.len() == trimmed.len() && line.ends_with(b"\n");
        while let Some(at) = memchr::memchr(b'=', rest) {
            decoded.extend_from_slice(&rest[..at]);
            let digit = |offset: usize| char::from(*rest.get(at + offset)?).to_digit(16);
            let escaped = digit(1).zip(digit(2)).map(|(high, low)| (high * 16 + low) as u8);
            decoded.push(escaped.unwrap_or(b'='));
            rest = &rest[at + if escaped.is_some() { 3 } else { 1 }..];
        }
        decoded.extend_from_slice(rest);
        if has_line_break {
            decoded.extend_from_slice(b"\r\n");
        }
    }
    decoded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_decoded_and_every_other_byte_is_kept() {
        for (text, expected) in [
            (&b"Caf=C3= \r\n=a9 \t\r\nb\n"[..], &b"Caf\xc3\xa9\r\nb\r\n"[..]),
            (b"\xe9=\xe9\x1b$B\x0c\xa0\n", b"\xe9=\xe9\x1b$B\x0c\xa0\r\n"),
            (b"a==3D=x=41=4", b"a===xA=4"),
            (b"a=", b"a"),
        ] {
            assert_eq!(decode(text), expected, "{}", text.escape_ascii());
        }
    }
}
