//! zstd, whose first frame may carry the dictionary of the others, as in a `.warc.zst`.

use std::io::{self, BufRead, Cursor, Read};

use pagelake_parse::{Code, Fault, Limits};
use zstd::Decoder;

use super::halt::Halt;
use super::meter::Exactly;

pub(super) const MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const DICTIONARY_FRAME: &[u8] = b"\x5d\x2a\x4d\x18";

pub(super) fn decoder<'a>(input: &'a mut dyn BufRead, limits: &Limits) -> Result<impl Read + use<'a>, Halt> {
    let mut start = Vec::new();
    input.take(8).read_to_end(&mut start)?;
    let mut dictionary = Vec::new();
    if let Some(length) = start.strip_prefix(DICTIONARY_FRAME).and_then(|length| length.try_into().ok()) {
        dictionary = read_dictionary(&mut Exactly(input.take(u32::from_le_bytes(length).into())), limits)?;
        if dictionary.starts_with(MAGIC) {
            dictionary = read_dictionary(&mut Decoder::with_buffer(&dictionary[..])?, limits)?;
        }
        start.clear();
    }
    Ok(Decoder::with_dictionary(Cursor::new(start).chain(input), &dictionary)?)
}

fn read_dictionary(input: &mut dyn Read, limits: &Limits) -> io::Result<Vec<u8>> {
    let mut dictionary = Vec::new();
    if input.take(limits.page_bytes as u64 + 1).read_to_end(&mut dictionary)? > limits.page_bytes {
        let message = "its zstd dictionary is larger than a page may be; raise limits.page_mb";
        return Err(io::Error::other(Fault::new(Code::TooLarge, message)));
    }
    Ok(dictionary)
}
