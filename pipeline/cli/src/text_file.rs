//! The text of a file that a user has typed.

use std::path::Path;

use anyhow::Result;

use crate::exit::usage;

/// Decodes UTF-8 or UTF-16, with or without a byte order mark.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let text = pagelake_parse::utf16_as_utf8(bytes).map_or_else(|| std::str::from_utf8(bytes).map(str::to_owned), Ok);
    let text = text.map_err(|error| {
        let line = 1 + bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        usage(format!("{}, line {line}: the text is not UTF-8", path.display()), "save the file as UTF-8")
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
