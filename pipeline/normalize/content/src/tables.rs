//! The tables of a page's content.

use pagelake_schemas::table;

table! {
    /// One row per capture of an HTML page, with its text and what it states about itself.
    page_content "page_content", key(page_id) {
        /// The page.
        page_id: Text,
        /// The language that the page states, as in `de` or `pt-BR`.
        lang: Nullable<Text>,
        /// The target of its canonical link.
        canonical_url: Nullable<Text>,
        /// The author that its metadata or its byline names. Several are joined by commas.
        author: Nullable<Text>,
        /// The day of publication that its metadata or its byline states. NULL if they disagree.
        published_on: Nullable<Date>,
        /// All the text that is visible, with a line for each block.
        text: Text,
        /// The lines of `text` without menus, adverts and readers' comments. NULL if there is nothing else.
        main_text: Nullable<Text>,
        /// The first 128 bits, in hex, of BLAKE3 over `text`.
        text_hash: Text,
        /// Its title without the site's name.
        headline: Nullable<Text>,
        /// `main_text` as CommonMark with GitHub's tables, with its links and images.
        markdown: Nullable<Text>,
        /// The first 128 bits, in hex, of BLAKE3 over `main_text`.
        main_text_hash: Nullable<Text>,
        /// The number of words in `main_text`. Each Chinese character counts as one.
        word_count: Nullable<Int32>,
        /// The language that its text is in, as an ISO 639-1 code such as `de`. NULL if unsure.
        detected_lang: Nullable<Text>,
    }
}

table! {
    /// One row per heading of an HTML page, whether shown or hidden.
    headings "headings", key(page_id, position) {
        /// The page.
        page_id: Text,
        /// The heading's place in the page, from 0.
        position: Int32,
        /// From 1, for `<h1>`, to 6.
        level: Int32,
        /// Its text, trimmed, with runs of white space made one space. Empty if it has none.
        text: Text,
    }
}

table! {
    /// One row per `link`, `img`, `script` or `iframe` tag of an HTML page that has an address.
    resources "resources", key(page_id, position) {
        /// The page.
        page_id: Text,
        /// The tag's place in the page, from 0.
        position: Int32,
        /// `link`, `img`, `script` or `iframe`.
        tag: Text,
        /// Its `rel` attribute, in lower case, as in `stylesheet` or `alternate`.
        rel: Nullable<Text>,
        /// Its `type` attribute, as in `application/rss+xml`.
        r#type: Nullable<Text>,
        /// Its `href` or `src`, or a lazy image's real address. A relative one stays as written if the page's address is unknown, or if it names a
        /// browser's local copy, as `Page_files/logo.png` does.
        url: Text,
        /// The host of `url`, in lower case and in Punycode.
        host: Nullable<Text>,
        /// Its `alt` attribute.
        alt: Nullable<Text>,
    }
}

table! {
    /// One row per top-level item of an HTML page's JSON-LD, or item of a `@graph`. A node that only wraps a graph has no row.
    json_ld "json_ld", key(page_id, position) {
        /// The page.
        page_id: Text,
        /// The item's place in the page, from 0.
        position: Int32,
        /// Its `@type`s, as written.
        types: TextList,
        /// The item, as valid JSON. `json_get_str(json, 'name')` reads a field.
        json: Text,
    }
}

table! {
    /// One row per top-level item of an HTML page's microdata, whether shown or hidden.
    microdata "microdata", key(page_id, position) {
        /// The page.
        page_id: Text,
        /// The item's place in the page, from 0.
        position: Int32,
        /// Its `itemtype`s without their vocabulary, as in `Product`.
        types: TextList,
        /// The item, in the shape of JSON-LD. `json_get_str(json, 'name')` reads a property.
        json: Text,
    }
}

table! {
    /// One row per product or variant for which an HTML page gives a price or an availability.
    page_offers "page_offers", key(page_id, position) {
        /// The page.
        page_id: Text,
        /// From 0. The page's own product comes first.
        position: Int32,
        /// The product's name.
        name: Nullable<Text>,
        /// Its brand.
        brand: Nullable<Text>,
        /// The seller's code for it.
        sku: Nullable<Text>,
        /// The digits of its barcode: an EAN, a UPC or an ISBN-13.
        gtin: Nullable<Text>,
        /// Its current price, or the lowest of several. NULL if that is 0, or could be read in two ways.
        price: Nullable<Float64>,
        /// An ISO 4217 code, as in `EUR`. NULL if there is only a sign that several currencies share, such as `$`.
        currency: Nullable<Text>,
        /// schema.org's word, as in `InStock`, `OutOfStock` or `PreOrder`.
        availability: Nullable<Text>,
        /// The row's sources, among `json_ld`, `microdata`, `open_graph` and `text`.
        found_in: TextList,
    }
}

table! {
    /// One row per row of an HTML page's visible tables. Tables that only lay the page out have none.
    page_table_rows "page_table_rows", key(page_id, table_position, position) {
        /// The page.
        page_id: Text,
        /// The table's place among the page's tables that have rows here, from 0.
        table_position: Int32,
        /// The row's place in the table, from 0.
        position: Int32,
        /// The text of the table's `<caption>`.
        caption: Nullable<Text>,
        /// Whether the row holds the columns' headers.
        is_header: Bool,
        /// The text in each column, with runs of white space made one space. A cell that spans is repeated.
        cells: TextList,
    }
}

table! {
    /// One row per capture of an HTML page, with the signature from which `near_duplicates` is computed.
    page_signatures "page_signatures", key(page_id) {
        /// The page.
        page_id: Text,
        /// The MinHash signature of its `main_text`, in Base64. NULL if that has no word.
        minhash: Nullable<Text>,
    }
}
