//! Writes a table in GitHub's syntax.

use foldhash::HashMap;

use crate::table_grid::GridRow;

/// A table whose cells are being filled.
pub(super) struct PendingTable {
    pub(super) element: usize,
    grid: Vec<GridRow>,
    /// The Markdown of each cell that has any, by its element.
    cells: HashMap<usize, String>,
}

impl PendingTable {
    pub(super) fn new(element: usize, grid: Vec<GridRow>) -> Self {
        let cells = grid.iter().flat_map(|row| &row.slots).flatten().map(|&cell| (cell, String::new())).collect();
        Self { element, grid, cells }
    }

    pub(super) fn has_cell(&self, cell: usize) -> bool {
        self.cells.contains_key(&cell)
    }

    pub(super) fn add_line(&mut self, cell: usize, markdown: &str) {
        let cell = self.cells.entry(cell).or_default();
        cell.extend([if cell.is_empty() { "" } else { "<br>" }, markdown]);
    }

    /// Markdown has no spans, so a cell's text is in its first slot alone. Empty rows and columns are left out.
    pub(super) fn finish(mut self) -> String {
        let mut rows = Vec::new();
        for GridRow { is_header, slots } in &self.grid {
            let text_of = |slot: &Option<usize>| slot.and_then(|cell| self.cells.remove(&cell)).unwrap_or_default();
            let cells: Vec<String> = slots.iter().map(text_of).collect();
            if cells.iter().any(|cell| !cell.is_empty()) {
                rows.push((*is_header, cells));
            }
        }
        let Some(width) = rows.iter().map(|(_, cells)| cells.len()).max() else { return String::new() };
        let mut is_used = vec![false; width];
        for (_, cells) in &rows {
            is_used.iter_mut().zip(cells).for_each(|(is_used, cell)| *is_used |= !cell.is_empty());
        }
        for (_, cells) in &mut rows {
            let mut is_used = is_used.iter();
            cells.retain(|_| is_used.next() == Some(&true));
        }
        let width = is_used.iter().filter(|&&is_used| is_used).count();
        // The syntax requires one header row.
        let mut header = if rows[0].0 { rows.remove(0).1 } else { Vec::new() };
        header.resize(width, String::new());
        let rows = [header, vec!["---".to_owned(); width]].into_iter().chain(rows.into_iter().map(|(_, cells)| cells));
        rows.map(|cells| format!("| {} |", cells.join(" | "))).collect::<Vec<_>>().join("\n")
    }
}
