//! Scores lines with gradient-boosted trees, which `tools/train_main_text.py` writes to `model.txt`.
//!
//! The trees are oblivious: all nodes of a level ask the same question. A leaf's index is then a few comparisons, made
//! for many lines at once with vector instructions. All arithmetic is on integers, so every machine gets the same score.

use std::sync::LazyLock;

const DEPTH: usize = 6;
/// The number of lines that are scored together.
const LANES: usize = 32;
/// The number of trees is a multiple of this.
const TREES_AT_ONCE: usize = 4;
/// A leaf holds its log-odds times this.
const SCALE: f32 = 1000.0;

struct Tree {
    /// For each level, a feature and the value that it must exceed to set that level's bit.
    questions: [(usize, u8); DEPTH],
    leaves: [i16; 1 << DEPTH],
}

impl Tree {
    #[inline]
    fn leaf_indexes(&self, columns: &[[u8; LANES]]) -> [u8; LANES] {
        self.questions.iter().rev().fold([0; LANES], |indexes, &(feature, border)| {
            let column = &columns[feature];
            std::array::from_fn(|lane| indexes[lane].wrapping_mul(2) | u8::from(column[lane] > border))
        })
    }
}

static TREES: LazyLock<Vec<Tree>> = LazyLock::new(|| {
    let lines = include_str!("model.txt").lines().filter(|line| !line.starts_with('#'));
    let read = |line: &str| {
        let mut numbers = line.split(' ').map(|number| number.parse::<i16>().expect("the model has only integers"));
        let mut next = || numbers.next().expect("each tree of the model is whole");
        let questions = std::array::from_fn(|_| (next() as usize, next() as u8));
        Tree { questions, leaves: std::array::from_fn(|_| next()) }
    };
    lines.map(read).collect()
});

/// The log-odds that each line is main text. `push_row` appends a line's features.
pub(super) fn log_odds(lines: usize, push_row: impl Fn(usize, &mut Vec<u8>)) -> Vec<f32> {
    let (mut scores, mut row, mut columns) = (Vec::with_capacity(lines), Vec::new(), Vec::new());
    for first in (0..lines).step_by(LANES) {
        let count = LANES.min(lines - first);
        for lane in 0..count {
            row.clear();
            push_row(first + lane, &mut row);
            columns.resize(row.len(), [0_u8; LANES]);
            columns.iter_mut().zip(&row).for_each(|(column, &value)| column[lane] = value);
        }
        let mut sums = [0_i32; LANES];
        // Taking several trees at a time saves most of the loads and stores of the sums.
        for trees in TREES.as_chunks::<TREES_AT_ONCE>().0 {
            let indexes = trees.each_ref().map(|tree| tree.leaf_indexes(&columns));
            for (lane, sum) in sums.iter_mut().enumerate().take(count) {
                let leaves =
                    trees.iter().zip(&indexes).map(|(tree, at)| tree.leaves[usize::from(at[lane]) % (1 << DEPTH)]);
                *sum += leaves.map(i32::from).sum::<i32>();
            }
        }
        scores.extend(sums[..count].iter().map(|&sum| sum as f32 / SCALE));
    }
    scores
}
