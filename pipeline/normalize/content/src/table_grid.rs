//! Lays the cells of an HTML table out in rows and columns.

use crate::element::children;
use crate::outline::Outline;

/// The limit on the slots of all of a page's tables together.
pub(crate) const MAX_SLOTS: usize = 2_000_000;

pub(crate) struct GridRow {
    pub(crate) is_header: bool,
    /// For each column, the index of the cell that covers it. A cell that spans is in several slots.
    pub(crate) slots: Vec<Option<usize>>,
}

/// Whether a table only lays a page out, and holds no data.
pub(crate) fn is_layout(outline: &Outline<'_>, table: usize) -> bool {
    let elements = &outline.elements;
    let has_table = elements[table + 1..elements[table].end].iter().any(|element| element.name == "table");
    let has_role = elements[table].attributes.get("role").is_some_and(|role| matches!(&*role, "presentation" | "none"));
    has_table || has_role || rows_of(outline, table).filter(|&row| children(elements, row).count() > 1).count() < 2
}

fn rows_of<'o>(outline: &'o Outline<'o>, table: usize) -> impl Iterator<Item = usize> + use<'o> {
    let elements = &outline.elements[..];
    (table + 1..elements[table].end).filter(|&at| elements[at].name == "tr")
}

/// The rows of a table that is no layout. Its slots are taken from `slots_left`; `None` if there are too few.
pub(crate) fn grid_of(outline: &Outline<'_>, table: usize, slots_left: &mut usize) -> Option<Vec<GridRow>> {
    let elements = &outline.elements;
    let rows: Vec<usize> = rows_of(outline, table).collect();
    let mut grid: Vec<GridRow> = rows.iter().map(|_| GridRow { is_header: true, slots: Vec::new() }).collect();
    for (y, &row) in rows.iter().enumerate() {
        let mut x = 0;
        for cell in children(elements, row).filter(|&at| matches!(&*elements[at].name, "td" | "th")) {
            let span = |name| elements[cell].attributes.get(name).and_then(|it| it.parse().ok()).unwrap_or(1_usize);
            grid[y].is_header &= elements[cell].name == "th";
            x += grid[y].slots.iter().skip(x).take_while(|slot| slot.is_some()).count();
            let end = x + span("colspan").clamp(1, 1000);
            for GridRow { slots, .. } in grid[y..].iter_mut().take(span("rowspan").max(1)) {
                *slots_left = slots_left.checked_sub(end - x.min(slots.len()))?;
                slots.resize(slots.len().max(end), None);
                slots[x..end].fill(Some(cell));
            }
        }
    }
    Some(grid)
}
