//! The lake's table `_inputs` in memory: each input's checkpoint, and what the lake made of the input.
//!
//! The ingester owns the table and commits its changes. Sources read it through their context.

mod provisional;
mod state;
mod table;

pub use state::{Coverage, InputState};
pub use table::{InputTable, is_placeholder};
