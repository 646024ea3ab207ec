use fastrand::Rng;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::cuts::MAX_CHARS;
use super::split::chunks_of;

fn texts(markdown: &str) -> Vec<String> {
    let texts: Vec<String> = chunks_of(markdown).into_iter().map(|chunk| chunk.markdown).collect();
    assert!(texts.iter().all(|text| (1..=MAX_CHARS).contains(&text.chars().count())), "{markdown:?}");
    texts
}

fn sentences(count: usize) -> String {
    vec!["The ferry leaves at noon, or when the tide allows."; count].join(" ")
}

#[test]
fn a_chunk_is_a_section_under_the_plain_text_of_its_headings() {
    let text = sentences(5);
    let sections = [
        format!("# The _ferry_\n\n## [Times](https://example.com/) \\* `2`\n\n{text}"),
        format!("### Winter\n\n{text}\n\n```sh\n# no heading\n```"),
        format!("## Fares\n\n{text}"),
    ];
    let chunks = chunks_of(&sections.join("\n\n"));
    assert!(chunks.iter().map(|chunk| &chunk.markdown).eq(&sections));
    let headings: Vec<String> = chunks.iter().map(|chunk| chunk.headings.join("/")).collect();
    assert_eq!(headings, ["The ferry/Times * 2", "The ferry/Times * 2/Winter", "The ferry/Fares"]);
}

#[test]
fn tiny_pieces_are_joined() {
    let (tiny, large) = ("## Dogs\n\nYes.", format!("## Cars\n\n{}", sentences(5)));
    let markdown = [tiny, &large, &large, tiny].join("\n\n");
    assert_eq!(texts(&markdown), [format!("{tiny}\n\n{large}"), format!("{large}\n\n{tiny}")]);
    assert!(texts(" \n").is_empty());
}

#[test]
fn a_long_section_is_cut_at_paragraphs_and_a_long_paragraph_at_sentences() {
    let paragraph = sentences(25);
    assert_eq!(texts(&format!("# A\n\n{paragraph}\n\n{paragraph}")), [format!("# A\n\n{paragraph}"), paragraph]);
    assert_eq!(texts(&format!("# A\n\n{}", sentences(40))), [format!("# A\n\n{}", sentences(36)), sentences(4)]);
    assert_eq!(texts(&"潮が満ちる。".repeat(500)), ["潮が満ちる。".repeat(333), "潮が満ちる。".repeat(167)]);
}

#[test]
fn a_paragraph_of_links_is_cut_between_them() {
    let links = |count| vec!["[Moon Ferry](https://example.com/ferry)"; count].join(" ");
    assert_eq!(texts(&links(70)), [links(50), links(20)]);
}

#[test]
fn code_and_tables_are_split_only_if_they_must_be_and_then_repeat_their_start() {
    let code = |lines| format!("```py\n{}```", "sail(12)\n".repeat(lines));
    let table = |rows| format!("| a | b |\n| --- | --- |{}", "\n| 10 | 2 |".repeat(rows));
    let text = sentences(10);
    assert_eq!(texts(&[&*text, &code(220), &table(170)].join("\n\n")), [text, code(220), table(170)]);
    assert_eq!(texts(&code(300)), [code(221), code(79)]);
    assert_eq!(texts(&table(300)), [table(179), table(121)]);
}

#[test]
fn a_chunk_that_starts_in_a_list_or_a_quote_repeats_its_markers() {
    let text = sentences(25);
    let chunks = texts(&format!("> 7. {text}\n>    - \\# {text}\n>\n>      {text}"));
    assert_eq!(chunks, [format!("> 7. {text}"), format!("> 7. - \\# {text}"), format!("> 7. - {text}")]);
}

/// The characters that a reader sees, without white space and table headers, and with code in upper case.
fn rendered(markdown: &str) -> String {
    let (mut text, mut is_in_code, mut is_in_head) = (String::new(), false, false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_in_code = !is_in_code,
            Event::Start(Tag::TableHead) | Event::End(TagEnd::TableHead) => is_in_head = !is_in_head,
            Event::Text(part) if !is_in_code && !is_in_head => text.push_str(&part),
            Event::Text(part) | Event::Code(part) if !is_in_head => text.push_str(&part.to_uppercase()),
            Event::Html(html) | Event::InlineHtml(html) => panic!("raw HTML {html:?} in {markdown:?}"),
            _ => {}
        }
    }
    text.split_whitespace().collect()
}

fn random_block(rng: &mut Rng) -> String {
    let mut some = |parts: &[&str], separator| {
        let (most, parts) = ([3, 30, 900][rng.usize(..3)], &parts[..rng.usize(1..=parts.len())]);
        (0..rng.usize(1..most)).map(|_| parts[rng.usize(..parts.len())]).collect::<Vec<_>>().join(separator)
    };
    let words =
        ["tide", "潮。", "ends.", "\\<b>", "a - b", "in 1999. So", "`<i> x`", "[to](https://example.com/)", "**so**"];
    let code = ["<script>", "# x", "``", "  y\n", "\n"];
    let blocks = [
        some(&words, " "),
        some(&words, "  \n"),
        some(&["潮", "\\<b\\*", "\\\\"], ""),
        format!("## {}", some(&words, " ")),
        format!("a `{}`", some(&["<script>", "x y"], "")),
        format!("```js\n{}\n```", some(&code, ";")),
        format!("| a | b |\n| --- | --- |\n| {} | {} |", some(&["c", "d | e |\n| f"], " "), "g"),
        format!("| a | b |\n| --- | --- |\n| c | {} |", some(&["tide", "`<i>\\|`", "\\|"], " ")),
    ];
    let (marker, indent) = [("", ""), ("", ""), ("> ", "> "), ("- 10. ", "      "), ("> - ", ">   ")][rng.usize(..5)];
    let block = &blocks[rng.usize(..blocks.len())];
    format!("{marker}{}", block.replace('\n', &format!("\n{indent}")))
}

#[test]
fn the_chunks_render_as_the_whole_does() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let markdown = (0..rng.usize(1..6)).map(|_| random_block(rng)).collect::<Vec<_>>().join("\n\n");
        let (whole, chunks) = (rendered(&markdown), texts(&markdown));
        let mut rest = whole.as_str();
        for chunk in &chunks {
            let after = rest.strip_prefix(&rendered(chunk));
            rest = after.unwrap_or_else(|| panic!("seed {seed}: {chunk:?} is not the start of {rest:.2100}"));
        }
        assert_eq!(rest, "", "seed {seed}");
    }
}

#[test]
fn any_text_is_cut_to_size_and_keeps_its_words() {
    let parts = [
        "```", "\n", "\n\n", "\r", "\t", "    ", "> ", "- ", "1. ", "# ", "|", "|-|\n", "`", "\\", "é", "[a]: b",
        "[a](", ")", "<p>", "*", "&amp;", "=\n", "w",
    ];
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let mut part = || parts[rng.usize(..parts.len())].repeat([1, 1, 1, 2, 700, 2100][rng.usize(..6)]);
        let markdown: String = (0..12).map(|_| part()).collect();
        let chunks = texts(&markdown).concat();
        for letter in ['é', 'w', 'b'] {
            assert!(chunks.matches(letter).count() >= markdown.matches(letter).count(), "seed {seed}");
        }
    }
}

#[test]
fn what_the_chunks_repeat_is_bounded() {
    let wide = format!("{0}|\n{1}|\n{0}|", "| a ".repeat(20_000), "| - ".repeat(20_000));
    for markdown in [format!("# {}", "a ".repeat(100_000)), "# a\n".repeat(50_000), "\\#".repeat(100_000), wide] {
        let size = |chunk: &super::split::Chunk| chunk.markdown.len() + chunk.headings.concat().len();
        assert!(chunks_of(&markdown).iter().map(size).sum::<usize>() < 2 * markdown.len());
    }
}
