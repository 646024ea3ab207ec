//! Tells a page from the other records that look like dumps.

/// What a dump turns out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// A page.
    Page,
    /// A crawler's record of a fetch that gave no page, such as a redirect or an error. The envelope describes it.
    NoPage,
    /// A crawler's record of the response to a method other than GET. The envelope describes it.
    FormReply,
    /// A file that a mirroring tool adds to the pages, such as its own index.
    MadeByTool,
}
