//! `page_table_rows`: the HTML tables of a page.

use insta::assert_snapshot;

use crate::harness::Sandbox;
use crate::harness::packing::capture;

const ROWS: &str = "SELECT table_position, position, caption, is_header, array_to_string(cells, '|') FROM page_table_rows ORDER BY 1, 2";

/// The lake, and whether loading warned of a limit.
fn load(html: &str) -> (Sandbox, bool) {
    let sandbox = Sandbox::new();
    sandbox.write("inbox/page.json", capture("https://example.com/tides", 1, html));
    let has_warned = sandbox.ok(&["ingest"]).err.contains("content_too_large");
    (sandbox, has_warned)
}

#[test]
fn cells_are_laid_out_as_in_a_browser() {
    let (sandbox, has_warned) = load(
        "<table><caption>High <b>water</b></caption>
          <tfoot><tr><th>Mean<th colspan=' +2px'>4.1</tfoot>
          <thead><tr><td rowspan=9>Port<td colspan=2>Height</thead>
          <tbody><tr><td rowspan=0>North<td>4.0<td rowspan=2>4.2<br>m<tr><td colspan=2>3.9<tr><tr hidden><td>x</tbody>
          <tbody><tr><td colspan=0>South<td colspan=-2 rowspan=junk>4.3<td style='display: none'>x<td></tbody>
        </table>
        <table><td><th>Depth<tr><th>Quay<td><table><tr><td>a<td>b<tr><td>c<td>d</table><tr><th>Bar<td></table>",
    );
    assert_snapshot!(sandbox.lines(ROWS).join("\n"), @r"
    0,0,High water,true,Port|Height|Height
    0,1,High water,false,North|4.0|4.2 m
    0,2,High water,false,North|3.9|4.2 m
    0,3,High water,false,North
    0,4,High water,false,South|4.3|
    0,5,High water,false,Mean|4.1|4.1
    1,0,,true,|Depth
    1,1,,false,Quay|a b c d
    1,2,,false,Bar|
    2,0,,false,a|b
    2,1,,false,c|d
    ");
    assert!(!has_warned);
}

#[test]
fn tables_that_only_lay_a_page_out_have_no_rows() {
    let data = "<tr><td>a<td>b<tr><td>c<td>d";
    let (sandbox, _) = load(&format!(
        "<table role=Presentation>{data}</table><table><tr><td>Menu<td>Text</table><table><tr><td>1<tr><td>2</table>
        <table><tr><th><td><img src=a.png></table><table>{data}<td>{}</table><table hidden>{data}</table>
        <table>{data}<td><table>{data}</table></table>",
        "An article. ".repeat(200)
    ));
    assert_eq!(sandbox.lines(ROWS), ["0,0,,false,a|b", "0,1,,false,c|d"]);
}

#[test]
fn huge_spans_are_cut_to_the_limits_of_the_standard() {
    let (sandbox, has_warned) =
        load("<table><tr><th colspan=99999999999999999999999 rowspan=99999999>a<tr><td>b</table>");
    assert_eq!(sandbox.lines("SELECT cardinality(cells) FROM page_table_rows ORDER BY position"), ["1000", "1001"]);
    assert!(!has_warned);
}

#[test]
fn a_page_that_repeats_too_much_keeps_its_first_rows_and_warns() {
    let (first, long) = ("<table><tr><th>Kept</table>", "word ".repeat(10_000));
    for (table, rows) in [
        (format!("<tr><th colspan=1000 rowspan=0>a{}", "<tr>".repeat(2000)), 1),
        (format!("<tr><th>a<th>b<tr><td colspan=1000>{long}"), 2),
    ] {
        let (sandbox, has_warned) = load(&format!("{first}<table>{table}</table>"));
        assert_eq!((sandbox.count("page_table_rows"), has_warned), (rows, true));
    }
}
