//! zstd, whose first frame may carry the dictionary of the others, as in a `.warc.zst`.

use std::io::{self, BufRead, Cursor, Read};

use pagelake_parse::{Code, Fault, Limits};

use super::halt::Halt;
use super::meter::Exactly;

pub(super) const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const DICTIONARY_FRAME: &[u8] = b"\x5d\x2a\x4d\x18";

/// The largest window that the format allows, as `zstd --long=31` uses. The library's default is 27. A window takes
/// memory only as it fills, and the limits on a page's size and on expansion bound that.
const WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

/// The decompressed content of any number of frames.
pub(super) struct Frames<R: BufRead>(zstd::Decoder<'static, R>);

impl<R: BufRead> Frames<R> {
    pub(super) fn new(input: R, dictionary: &[u8]) -> io::Result<Self> {
        let mut decoder = zstd::Decoder::with_dictionary(input, dictionary)?;
        decoder.window_log_max(WINDOW_LOG)?;
        Ok(Self(decoder))
    }
}

impl<R: BufRead> Read for Frames<R> {
    /// Gives a cause of their own to the failures that do not mean damage. The library tells them only by their text.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let (code, message) = match &*error.to_string() {
                "Dictionary mismatch" => (
                    Code::UnknownEncoding,
                    "it is compressed with a zstd dictionary that it does not hold; unpack it with `zstd -d -D DICTIONARY`",
                ),
                "Allocation error : not enough memory" | "Frame requires too much memory for decoding" => (
                    Code::TooLarge,
                    "there is not enough memory for its zstd window; pack it again without `--long`",
                ),
                _ => return error,
            };
            io::Error::other(Fault::new(code, message))
        })
    }
}

pub(super) fn decoder<'a>(input: &'a mut dyn BufRead, limits: &Limits) -> Result<impl Read + use<'a>, Halt> {
    let mut start = Vec::new();
    input.take(8).read_to_end(&mut start)?;
    let mut dictionary = Vec::new();
    if let Some(length) = start.strip_prefix(DICTIONARY_FRAME).and_then(|length| length.try_into().ok()) {
        dictionary = read_dictionary(&mut Exactly(input.take(u32::from_le_bytes(length).into())), limits)?;
        if dictionary.starts_with(MAGIC) {
            dictionary = read_dictionary(&mut Frames::new(&dictionary[..], &[])?, limits)?;
        }
        start.clear();
    }
    Ok(Frames::new(Cursor::new(start).chain(input), &dictionary)?)
}

fn read_dictionary(input: &mut dyn Read, limits: &Limits) -> io::Result<Vec<u8>> {
    let mut dictionary = Vec::new();
    if input.take(limits.page_bytes as u64 + 1).read_to_end(&mut dictionary)? > limits.page_bytes {
        let message = "its zstd dictionary is larger than a page may be; raise limits.page_mb";
        return Err(io::Error::other(Fault::new(Code::TooLarge, message)));
    }
    Ok(dictionary)
}
