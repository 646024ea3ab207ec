//! Undoes the chunking and the compression of an HTTP body.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, MultiGzDecoder, ZlibDecoder};
use pagelake_parse::{Code, Fault, Limits, has_html, is_binary, utf16_as_utf8};

use super::zstd::Frames;

/// More layers of compression than any server applies.
const MOST_LAYERS: usize = 4;

/// A body without its compression, and whether its end is missing. `codings` is its `Content-Encoding`.
///
/// Some crawlers store the plain body under the headers of the encoded one, and some servers compress
/// without saying so. So the content decides wherever it can, and the header elsewhere.
pub(crate) fn decompress<'a>(
    mut body: Cow<'a, [u8]>,
    codings: &str,
    limits: &Limits,
) -> Result<(Cow<'a, [u8]>, bool), Fault> {
    let codings = codings.to_ascii_lowercase();
    let mut codings =
        codings.rsplit(',').map(str::trim).filter(|coding| !matches!(*coding, "" | "identity" | "chunked"));
    let mut is_cut = false;
    for _ in 0..MOST_LAYERS {
        let is_text = is_text(&body);
        let decoder: Box<dyn Read> = match (&*body, codings.next()) {
            ([0x1f, 0x8b, ..], _) => Box::new(MultiGzDecoder::new(&*body)),
            ([0x28, 0xb5, 0x2f, 0xfd, ..], _) => Box::new(Frames::new(&*body, &[]).map_err(damaged)?),
            ([0x78, 0x01 | 0x5e | 0x9c | 0xda, ..], _) => Box::new(ZlibDecoder::new(&*body)),
            (_, None) => break,
            _ if is_text && body.trim_ascii_start().starts_with(b"<") => break,
            // The standard's "deflate" has a zlib header, which many servers leave out.
            (&[first, second, ..], Some("deflate"))
                if first & 15 == 8 && u16::from_be_bytes([first, second]) % 31 == 0 =>
            {
                Box::new(ZlibDecoder::new(&*body))
            }
            (_, Some("deflate")) => Box::new(DeflateDecoder::new(&*body)),
            (_, Some("br")) => Box::new(brotli_decompressor::Decompressor::new(body.chain(EarlyEnd), 4096)),
            _ if is_text => break,
            (_, Some("gzip" | "x-gzip" | "zstd")) => return Err(damaged("its first bytes are wrong")),
            (_, Some(other)) => {
                let name: String = other.chars().take(20).collect();
                let message = format!(
                    "the response is compressed with \"{name}\", which pagelake does not read; fetch it with gzip"
                );
                return Err(Fault::new(Code::UnknownEncoding, message));
            }
        };
        let mut plain = Vec::new();
        match decoder.take(limits.page_bytes as u64 + 1).read_to_end(&mut plain) {
            _ if plain.len() > limits.page_bytes => return Err(limits.page_too_large()),
            Ok(_) => {}
            Err(error) => {
                // Crawlers cut long bodies short.
                let ends_early = error.kind() == ErrorKind::UnexpectedEof;
                if is_stored_plain(&body) && !(ends_early && has_html(&plain)) {
                    break;
                } else if ends_early && plain.is_empty() {
                    let message = "the response's compressed body ends before any of the page; fetch the page again";
                    return Err(Fault::new(Code::Truncated, message));
                } else if !ends_early && !is_gzip_before_other_bytes(&body, plain.len()) {
                    return Err(error.downcast().unwrap_or_else(damaged));
                }
                is_cut |= ends_early;
            }
        }
        body = Cow::Owned(plain);
    }
    // Brotli and deflate have no signature, so any bytes may pass for the start of a stream.
    if is_cut && !is_text(&body) {
        return Err(damaged("it ends early, and what it holds is not text"));
    }
    Ok((body, is_cut))
}

fn is_text(body: &[u8]) -> bool {
    !is_binary(body) || is_utf16(body)
}

fn is_utf16(body: &[u8]) -> bool {
    utf16_as_utf8(&body[..body.len().min(8)]).is_some()
}

/// Whether a body that cannot be decoded was not compressed. A few compressed bytes may lack control characters.
fn is_stored_plain(body: &[u8]) -> bool {
    is_utf16(body) || (!is_binary(body) && (has_html(body) || std::str::from_utf8(body).is_ok()))
}

/// Stands after a Brotli stream, whose decoder would give one error for a stream that is cut and one that is damaged.
struct EarlyEnd;

impl Read for EarlyEnd {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::UnexpectedEof.into())
    }
}

/// Browsers ignore what a server appends to a whole gzip member of `length` bytes.
fn is_gzip_before_other_bytes(body: &[u8], length: usize) -> bool {
    io::copy(&mut GzDecoder::new(body).take(length as u64 + 1), &mut io::sink())
        .is_ok_and(|count| count == length as u64)
}

fn damaged(cause: impl std::fmt::Display) -> Fault {
    Fault::new(Code::Malformed, format!("the response's compressed body is damaged ({cause}); fetch the page again"))
}

/// A body without its chunks' headers, and whether its end is missing. `None` if it does not start with a chunk.
pub(super) fn join_chunks(mut body: &[u8]) -> Option<(Vec<u8>, bool)> {
    let mut joined = None;
    while let Ok(httparse::Status::Complete((start, size))) = httparse::parse_chunk_size(body) {
        let rest = &body[start..];
        let (chunk, after) = rest.split_at(usize::try_from(size).map_or(rest.len(), |size| size.min(rest.len())));
        if joined.is_none() && !body[0].is_ascii_hexdigit() {
            break;
        }
        joined.get_or_insert_with(Vec::new).extend_from_slice(chunk);
        if size == 0 {
            return Some((joined?, false));
        }
        body = after.strip_prefix(b"\r\n").unwrap_or(after);
    }
    Some((joined?, true))
}
