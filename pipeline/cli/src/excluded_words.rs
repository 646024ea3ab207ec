//! Lets `pagelake search` take `-word` as a word, with flags before or after it.
//!
//! clap reads `-word` as short flags. Its `allow_hyphen_values` would take every later flag as a word too.

use std::ffi::OsString;

/// Puts a space before each `-word` of a search. clap then takes it as a value, and the search ignores the space.
pub(crate) fn protect(mut arguments: Vec<OsString>) -> Vec<OsString> {
    // Only the common options can come before the command, and each has a value.
    let mut command = 1;
    while let Some(option) = arguments.get(command).map(|it| it.as_encoded_bytes()).filter(|it| it.starts_with(b"--")) {
        command += if option.contains(&b'=') { 1 } else { 2 };
    }
    if arguments.get(command).is_some_and(|name| name == "search") {
        for argument in &mut arguments[command..] {
            if let Some(word) =
                argument.to_str().filter(|it| it.starts_with('-') && !it.starts_with("--") && *it != "-h")
            {
                *argument = format!(" {word}").into();
            }
        }
    }
    arguments
}
