//! Tells a stream's type from its first bytes.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum StreamType {
    Gzip,
    Zstd,
    Zip,
    Tar,
    Warc,
    Mhtml,
    /// One JSON dump or many.
    Json,
    /// None of those. The parser finds its format.
    Dump,
}

impl StreamType {
    pub(super) fn of(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // A zstd frame, or a skippable frame, which may come first.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ if matches!(head.get(257..263), Some(b"ustar\0" | b"ustar ")) && head[..257].contains(&0) => Self::Tar,
            _ if head.trim_ascii_start().starts_with(b"WARC/") => Self::Warc,
            _ if pagelake_parse::is_json(head) => Self::Json,
            _ if is_mhtml(head) => Self::Mhtml,
            _ => Self::Dump,
        }
    }
}

/// MHTML starts as an e-mail does, and says that its parts belong together.
fn is_mhtml(head: &[u8]) -> bool {
    let head = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head);
    let name = head.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'-').count();
    if name == 0 || head.get(name) != Some(&b':') {
        return false;
    }
    let mut headers = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).take_while(|line| !line.is_empty());
    headers.any(|line| line.to_ascii_lowercase().starts_with(b"content-type: multipart/related"))
}
