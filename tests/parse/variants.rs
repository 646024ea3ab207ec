//! A dump that was saved again in another way gives the clean file's rows, or a message.

use crate::harness::{Pull, Sandbox};

const ROWS: &str = "
    SELECT source, 'page' AS part, 0 AS position, concat(url, title, is_complete, captured_at) AS content FROM pages
    UNION ALL SELECT source, 'meta', position, concat(key, '=', value) FROM meta JOIN pages USING (page_id)
    UNION ALL SELECT source, 'link', position, concat(text, '=', l.url) FROM links l JOIN pages USING (page_id)
    ORDER BY 1, 2, 3";

/// The rows of each file, loaded apart so that equal ids hide none.
fn rows(bytes: &[u8]) -> Vec<String> {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/Any Name (1).csv", bytes);
    sandbox.ok(&["ingest"]);
    sandbox.lines(ROWS)
}

fn resaved(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    vec![
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("CR", text.replace('\n', "\r").into()),
        ("BOM", format!("\u{feff}{text}").into()),
        ("UTF-16LE", utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)),
        ("UTF-16BE without a mark", utf16(text, u16::to_be_bytes)),
        ("Windows-1252", text.chars().map(|c| if c == '’' { 0x92 } else { u8::try_from(c).unwrap() }).collect()),
        ("blank lines", format!("\n\n{}\n\n", text.replace('\n', "\n\n")).into()),
        ("trailing spaces", text.replace('\n', " \t\n").into()),
    ]
}

fn page() -> crate::harness::Page {
    let mut pull = Pull::new(1);
    pull.timeline.link("Zoë’s café | menu", "https://example.com/menu");
    pull.page()
}

#[test]
fn the_table_layout() {
    let mut page = page();
    page.meta.insert(0, ("og:image:alt".to_owned(), "First line\nSecond | line".to_owned()));
    let text = page.table();
    let mut variants = resaved(&text);
    variants.extend([
        ("title line", format!("Pull request 1, saved on Monday\n\n{text}").into()),
        ("rule row", text.replacen(" |\n", " |\n|---|---|\n", 1).into()),
        ("heading row", format!("| Key | Value |\n| :-- | --- |\n{text}").into()),
        (
            "escaped pipes",
            text.replace("café | menu", r"café \| menu").replace("Second | line", r"Second \| line").into(),
        ),
        (
            "no-break spaces",
            text.replace("| ", "|\u{a0}")
                .replace(" |", "\u{a0}|")
                .replace("\u{a0}|\u{a0}menu", " | menu")
                .replace("\u{a0}|\u{a0}line", " | line")
                .into(),
        ),
        ("padded cells", text.replace(" | https", "    |   https").into()),
    ]);
    let clean = rows(text.as_bytes());
    variants.iter().for_each(|(name, bytes)| assert_eq!(rows(bytes), clean, "{name}"));
}

#[test]
fn the_plain_layout() {
    let text = page().plain();
    let clean = rows(text.as_bytes());
    let mut variants = resaved(&text);
    variants.extend([
        ("no blank lines", text.replace("\n\n\n", "\n").replace("\n\n", "\n").into()),
        (
            "no-break spaces",
            text.replace("Title: ", "Title\u{a0}:\u{a0}")
                .replace("Links:", "Links:\u{a0}")
                .replace("Domain: ", "Domain:\u{a0}")
                .into(),
        ),
        ("labels in capitals", text.replace("Links:", "LINKS:").replace("Title:", "TITLE:").into()),
    ]);
    variants.iter().for_each(|(name, bytes)| assert_eq!(rows(bytes), clean, "{name}"));
}

#[test]
fn html_and_json() {
    let html = "<html>\n<title>Zoë’s café</title>\n<body>\n<a href='https://example.com/'>\nà la carte\n</a>\n</body>\n</html>";
    let json = "{\n\"title\": \"Zoë’s café\",\n\"links\": [\n{\"text\": \"à la carte\", \"url\": \"https://example.com/\"}\n]\n}";
    for text in [html, json] {
        let clean = rows(text.as_bytes());
        resaved(text).iter().for_each(|(name, bytes)| assert_eq!(rows(bytes), clean, "{name}"));
    }
}

#[test]
fn text_in_an_encoding_that_cannot_be_told_is_rejected() {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/a", b"| og:type | website |\n| \x93\xfa\x96\x7b\x8c\xea\x82\xcc\x83\x79\x81\x5b\x83\x57\x82\xc5\x82\xb7 | https://example.com/ |");
    assert!(
        sandbox.run(&["ingest"]).exits(3).err.contains("line 2: the text is neither UTF-8, UTF-16 nor Windows-1252")
    );
}
