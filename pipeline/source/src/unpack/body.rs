//! Undoes the chunking and the compression of an HTTP body.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use flate2::bufread::{DeflateDecoder, GzDecoder, MultiGzDecoder, ZlibDecoder};
use pagelake_parse::{Code, Fault, Limits, is_binary, utf16_as_utf8};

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
        let is_text = !is_binary(&body) || utf16_as_utf8(&body[..body.len().min(8)]).is_some();
        let decoder: Box<dyn Read> = match (&*body, codings.next()) {
            ([0x1f, 0x8b, ..], _) => Box::new(MultiGzDecoder::new(&*body)),
            ([0x28, 0xb5, 0x2f, 0xfd, ..], _) => Box::new(zstd::Decoder::with_buffer(&*body).map_err(damaged)?),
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
            (_, Some("br")) => Box::new(brotli_decompressor::Decompressor::new(&*body, 4096)),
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
            Err(_) if is_text && !body.starts_with(&[0x1f, 0x8b]) => break,
            // Crawlers cut long bodies short.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof && !plain.is_empty() => is_cut = true,
            Err(_) if is_gzip_before_other_bytes(&body, plain.len()) => {}
            Err(error) => return Err(damaged(error)),
        }
        body = Cow::Owned(plain);
    }
    Ok((body, is_cut))
}

/// Browsers ignore what a server appends to a whole gzip member of `length` bytes.
fn is_gzip_before_other_bytes(body: &[u8], length: usize) -> bool {
    std::io::copy(&mut GzDecoder::new(body).take(length as u64 + 1), &mut std::io::sink())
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
