//! Lays the cells of an HTML table out in rows and columns, as the HTML standard's table model does.

use std::ops::Range;

use pagelake_parse::TagKind;

use crate::element::Element;

/// The limit on the slots of all of a page's tables together.
pub(crate) const MAX_SLOTS: usize = 2_000_000;
/// The standard's limits.
const MAX_COLSPAN: usize = 1000;
const MAX_ROWSPAN: usize = 65_534;
/// Without headers to say otherwise, a cell with more bytes of text than this holds an article, not a value.
const MAX_VALUE_LEN: usize = 2000;

pub(crate) struct GridRow {
    pub(crate) is_header: bool,
    /// For each column, the index of the cell that covers it. A cell that spans is in several slots.
    pub(crate) slots: Vec<Option<usize>>,
}

/// In the order in which a browser shows them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Head,
    Body,
    Foot,
}

/// The parts of one table, without those of the tables inside it.
#[derive(Default)]
struct TableParts {
    caption: Option<usize>,
    /// The cells of each row.
    rows: Vec<Vec<usize>>,
    /// The row groups, as ranges of `rows`.
    groups: Vec<(Section, Range<usize>)>,
}

impl TableParts {
    /// Markup may leave out `<tbody>` and `<tr>`, and may wrap rows in other elements, such as a `<form>`.
    fn of(elements: &[Element<'_>], table: usize) -> Self {
        let (mut parts, end) = (Self::default(), elements[table].end);
        let (mut at, mut group_end, mut row_end) = (table + 1, 0, 0);
        while at < end {
            let element = &elements[at];
            let (kind, mut next) = (element.kind, at + 1);
            let is_cell = matches!(kind, TagKind::Td | TagKind::Th);
            match kind {
                TagKind::Thead | TagKind::Tbody | TagKind::Tfoot => {
                    let section = match kind {
                        TagKind::Thead => Section::Head,
                        TagKind::Tfoot => Section::Foot,
                        _ => Section::Body,
                    };
                    parts.groups.push((section, parts.rows.len()..parts.rows.len()));
                    (group_end, row_end) = (element.end, 0);
                }
                TagKind::Caption => (parts.caption, next) = (parts.caption.or(Some(at)), element.end),
                TagKind::Table => next = element.end,
                _ if kind == TagKind::Tr || is_cell && at >= row_end => {
                    if at >= group_end {
                        parts.groups.push((Section::Body, parts.rows.len()..parts.rows.len()));
                        group_end = end;
                    }
                    parts.rows.push(Vec::new());
                    parts.groups.last_mut().into_iter().for_each(|(_, rows)| rows.end += 1);
                    row_end = if is_cell { group_end } else { element.end };
                }
                _ => {}
            }
            if is_cell && let Some(row) = parts.rows.last_mut() {
                row.push(at);
                next = element.end;
            }
            at = next.max(at + 1);
        }
        parts.groups.sort_by_key(|(section, _)| *section);
        parts
    }
}

/// The index of a table's `<caption>`.
pub(crate) fn caption_of(elements: &[Element<'_>], table: usize) -> Option<usize> {
    TableParts::of(elements, table).caption
}

/// Whether a table only lays a page out, and holds no data. Screen readers judge by much the same signs.
pub(crate) fn is_layout(elements: &[Element<'_>], page_text: &str, table: usize) -> bool {
    let role = elements[table].attributes.get("role").unwrap_or_default().trim().to_ascii_lowercase();
    let parts = TableParts::of(elements, table);
    let has_text = |&cell: &usize| !elements[cell].text_in(page_text).is_empty();
    let cells = || parts.rows.iter().flatten().copied();
    if matches!(&*role, "presentation" | "none") || !cells().any(|cell| has_text(&cell)) {
        return true;
    }
    // The search ends at the first inner table, so nested tables take linear time.
    let holds_page = |cell: usize| {
        let mut inside = elements[cell + 1..elements[cell].end].iter();
        elements[cell].text.len() > MAX_VALUE_LEN
            || inside.any(|element| {
                matches!(
                    element.kind,
                    TagKind::Table | TagKind::H1 | TagKind::Nav | TagKind::Article | TagKind::Textarea
                )
            })
    };
    let has_columns = parts.rows.iter().any(|row| row.iter().filter(|cell| has_text(cell)).count() > 1);
    let has_header =
        cells().any(|cell| elements[cell].kind == TagKind::Th && elements[cell].text.len() <= MAX_VALUE_LEN);
    let has_head = parts.groups.iter().any(|(section, rows)| *section == Section::Head && !rows.is_empty());
    if has_header || has_head || parts.caption.is_some() || matches!(&*role, "table" | "grid" | "treegrid") {
        // One column may be a frame with a title, such as a highlighter puts around code.
        let holds_code =
            |cell: usize| elements[cell..elements[cell].end].iter().any(|inner| inner.kind == TagKind::Pre);
        return !has_columns && (cells().any(holds_page) || cells().any(holds_code));
    }
    let filled_rows = parts.rows.iter().filter(|row| row.iter().any(has_text)).count();
    filled_rows < 2 || !has_columns || cells().any(holds_page)
}

/// The rows of a table that is no layout: those of `<thead>` first, and those of `<tfoot>` last. Its slots are taken
/// from `slots_left`; `None` if there are too few.
pub(crate) fn grid_of(
    elements: &[Element<'_>],
    page_text: &str,
    table: usize,
    slots_left: &mut usize,
) -> Option<Vec<GridRow>> {
    let parts = TableParts::of(elements, table);
    let mut grid = Vec::with_capacity(parts.rows.len());
    for (section, rows) in parts.groups {
        let (rows, top) = (&parts.rows[rows], grid.len());
        let is_header = |cells: &[usize]| {
            section == Section::Head || section == Section::Body && are_headers(elements, page_text, cells)
        };
        grid.extend(rows.iter().map(|cells| GridRow { is_header: is_header(cells), slots: Vec::new() }));
        for (y, cells) in (top..).zip(rows) {
            let mut x = 0;
            for &cell in cells {
                x += grid[y].slots.iter().skip(x).take_while(|slot| slot.is_some()).count();
                let end = x + span(&elements[cell], "colspan").clamp(1, MAX_COLSPAN);
                let height = match span(&elements[cell], "rowspan") {
                    0 => rows.len(),
                    height => height.min(MAX_ROWSPAN),
                };
                // The grid ends with this row group so far, and so does the cell.
                for GridRow { slots, .. } in grid[y..].iter_mut().take(height) {
                    *slots_left = slots_left.checked_sub(end - x.min(slots.len()))?;
                    slots.resize(slots.len().max(end), None);
                    slots[x..end].iter_mut().for_each(|slot| *slot = slot.or(Some(cell)));
                }
                x = end;
            }
        }
    }
    grid.retain(|row| !row.slots.is_empty());
    Some(grid)
}

/// Whether all of a row's cells are `<th>`s, apart from an empty corner.
fn are_headers(elements: &[Element<'_>], page_text: &str, cells: &[usize]) -> bool {
    let corner = cells.first().filter(|&&cell| elements[cell].text_in(page_text).is_empty());
    let cells = &cells[usize::from(corner.is_some())..];
    !cells.is_empty() && cells.iter().all(|&cell| elements[cell].kind == TagKind::Th)
}

/// By the standard's rules for integers, `2px` is 2. A missing, negative or other value is 1.
fn span(cell: &Element<'_>, name: &str) -> usize {
    let Some(value) = cell.attributes.get(name) else { return 1 };
    let value = value.trim_ascii_start();
    let value = value.strip_prefix('+').unwrap_or(value);
    let digits = &value[..value.bytes().take_while(u8::is_ascii_digit).count()];
    if digits.is_empty() { 1 } else { digits.parse().unwrap_or(usize::MAX) }
}
