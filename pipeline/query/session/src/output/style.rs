//! Options for writing a result.

/// Options for the text formats.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// The width that a table must fit.
    pub width: Option<usize>,
    /// Where the text goes, which decides the control characters that CSV escapes.
    pub destination: Destination,
    /// Write CSV cells exactly, even those that a spreadsheet would run as formulas.
    pub is_raw: bool,
    /// Start CSV with a byte order mark, by which Excel knows that it is UTF-8.
    pub has_bom: bool,
}

/// Where a result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Destination {
    /// A file or a download.
    #[default]
    File,
    /// Another program, which may pass the text on to a terminal.
    Pipe,
    /// A terminal.
    Terminal,
}
