//! `COPY ... TO STDOUT`, in its text, CSV and binary formats.

use datafusion::sql::sqlparser::ast::{CopyLegacyCsvOption, CopyLegacyOption, CopyOption};
use futures::SinkExt;
use pagelake_session::{Rows, csv_quoted};
use pgwire::messages::PgWireBackendMessage as Backend;
use pgwire::messages::copy::{CopyData, CopyDone, CopyOutResponse};

use crate::cursor::{Cursor, EncodedRow, FormatCodes};
use crate::error::{ClientError, Result};
use crate::socket::Socket;

/// The signature, no flags and no extension.
const BINARY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const BINARY_TRAILER: &[u8] = b"\xff\xff";

#[derive(Clone, Copy, Default, PartialEq)]
enum CopyFormat {
    #[default]
    Text,
    Csv,
    Binary,
}

#[derive(Default)]
struct CopyLayout {
    format: CopyFormat,
    has_header: bool,
    delimiter: Option<char>,
    null: Option<String>,
    quote: Option<char>,
}

/// Sends all the rows, and returns how many there were.
pub(crate) async fn copy_out(
    rows: Rows,
    options: &[CopyOption],
    legacy_options: &[CopyLegacyOption],
    socket: &mut Socket,
) -> Result<usize> {
    let layout = CopyLayout::new(options, legacy_options)?;
    let (is_binary, data) =
        (layout.format == CopyFormat::Binary, |bytes: Vec<u8>| Backend::CopyData(CopyData::new(bytes.into())));
    let mut cursor = Cursor::new(rows, None, FormatCodes(vec![is_binary.into()]))?;
    let names =
        EncodedRow(cursor.columns.fields().iter().map(|field| Some(field.name().clone().into_bytes())).collect());
    let response = CopyOutResponse::new(is_binary.into(), names.0.len() as i16, vec![is_binary.into(); names.0.len()]);
    socket.feed(Backend::CopyOutResponse(response)).await?;
    if layout.has_header && !is_binary {
        socket.feed(data(layout.line(&names))).await?;
    }
    // Drivers expect the binary header in one message with the first row, or with the trailer.
    let (mut count, mut header) = (0, BINARY_HEADER);
    while let Some(row) = cursor.next().await? {
        let bytes = if is_binary { [header, &row.tuple()].concat() } else { layout.line(&row) };
        header = &[];
        socket.feed(data(bytes)).await?;
        count += 1;
    }
    if is_binary {
        socket.feed(data([header, BINARY_TRAILER].concat())).await?;
    }
    socket.feed(Backend::CopyDone(CopyDone::new())).await?;
    Ok(count)
}

impl CopyLayout {
    fn new(options: &[CopyOption], legacy_options: &[CopyLegacyOption]) -> Result<Self> {
        let unsupported = |option: &dyn std::fmt::Display| {
            let hint = "it takes FORMAT text, csv or binary, HEADER, DELIMITER, NULL and QUOTE";
            ClientError::with_hint("0A000", format!("pagelake does not support the COPY option {option}"), hint)
        };
        let mut layout = Self::default();
        for option in options {
            match option {
                CopyOption::Format(name) if name.value.eq_ignore_ascii_case("text") => layout.format = CopyFormat::Text,
                CopyOption::Format(name) if name.value.eq_ignore_ascii_case("csv") => layout.format = CopyFormat::Csv,
                CopyOption::Format(name) if name.value.eq_ignore_ascii_case("binary") => {
                    layout.format = CopyFormat::Binary
                }
                CopyOption::Header(has_header) => layout.has_header = *has_header,
                CopyOption::Delimiter(delimiter) => layout.delimiter = Some(*delimiter),
                CopyOption::Null(null) => layout.null = Some(null.clone()),
                CopyOption::Quote(quote) if quote.is_ascii() => layout.quote = Some(*quote),
                CopyOption::Encoding(name) if name.replace('-', "").eq_ignore_ascii_case("utf8") => {}
                other => return Err(unsupported(other)),
            }
        }
        for option in legacy_options {
            match option {
                CopyLegacyOption::Binary => layout.format = CopyFormat::Binary,
                CopyLegacyOption::Header => layout.has_header = true,
                CopyLegacyOption::Delimiter(delimiter) => layout.delimiter = Some(*delimiter),
                CopyLegacyOption::Null(null) => layout.null = Some(null.clone()),
                CopyLegacyOption::Csv(options) => {
                    layout.format = CopyFormat::Csv;
                    for option in options {
                        match option {
                            CopyLegacyCsvOption::Header => layout.has_header = true,
                            CopyLegacyCsvOption::Quote(quote) if quote.is_ascii() => layout.quote = Some(*quote),
                            other => return Err(unsupported(other)),
                        }
                    }
                }
                other => return Err(unsupported(other)),
            }
        }
        Ok(layout)
    }

    fn line(&self, row: &EncodedRow) -> Vec<u8> {
        let is_csv = self.format == CopyFormat::Csv;
        let (delimiter, quote) = (self.delimiter.unwrap_or(if is_csv { ',' } else { '\t' }), self.quote.unwrap_or('"'));
        let null = self.null.as_deref().unwrap_or(if is_csv { "" } else { r"\N" });
        let cell = |value: &Option<Vec<u8>>| match value.as_deref().map(String::from_utf8_lossy) {
            None => null.to_owned(),
            Some(text) if !is_csv => escaped(&text, delimiter),
            // `\.` alone on a line would end the data.
            Some(text) if text == null || text == r"\." || text.contains([delimiter, quote, '\n', '\r']) => {
                String::from_utf8_lossy(&csv_quoted(text.as_bytes(), quote as u8)).into_owned()
            }
            Some(text) => text.into_owned(),
        };
        (row.0.iter().map(cell).collect::<Vec<_>>().join(&delimiter.to_string()) + "\n").into_bytes()
    }
}

fn escaped(text: &str, delimiter: char) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match "\u{8}\u{c}\n\r\t\u{b}".find(c) {
            Some(at) => escaped.extend(['\\', char::from(b"bfnrtv"[at])]),
            None if c == '\\' || c == delimiter => escaped.extend(['\\', c]),
            None => escaped.push(c),
        }
    }
    escaped
}
