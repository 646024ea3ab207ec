//! Renders a capture's rows of `page_table_rows` as the tables that they came from.

use maud::{Markup, html};

use crate::result_set::{ResultRow, ResultSet, elements};

/// The rows must be in the order of `table_position` and `position`.
pub(super) fn html_tables(rows: &ResultSet) -> Markup {
    let rows: Vec<ResultRow<'_>> = rows.iter().collect();
    html! {
        @for table in rows.chunk_by(|one, next| one.get("table_position") == next.get("table_position")) {
            @if let Some(caption) = table[0].get("caption") { h3 { bdi { (caption) } } }
            .scroll.captured tabindex="0" role="region" aria-label="A table of the page" {
                table {
                    @for row in table {
                        @let is_header = row.get("is_header") == Some("true");
                        tr {
                            @for cell in row.get("cells").and_then(elements).into_iter().flatten().flatten() {
                                @if is_header { th scope="col" dir="auto" { (cell) } } @else { td dir="auto" { (cell) } }
                            }
                        }
                    }
                }
            }
        }
    }
}
