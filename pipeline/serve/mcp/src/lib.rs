//! A read-only Model Context Protocol (MCP) server for a lake, on standard input and output.
//!
//! It has two processes. [`serve`] speaks the protocol, with `rmcp`, and passes each tool call to a child process, the
//! *worker*, which runs [`answer_calls`]. A query that exhausts memory or cannot be interrupted therefore ends only the
//! worker. The client keeps its connection, and the next call starts a new worker.
//!
//! | module | holds |
//! |---|---|
//! | `server` | The protocol's side: instructions, the list of tools, and cancellation |
//! | `relay`, `worker`, `messages` | The parent's and the child's end of the pipes between them, and what they send |
//! | `tools` | `search`, `read_page`, `schema` and `sql`, each on a network session and one version of the lake |
//! | `bounds` | The limits on a result's size |
//! | `error` | Errors with their hints, as an assistant reads them |

mod bounds;
mod error;
mod messages;
mod relay;
mod server;
mod tools;
mod worker;

pub use server::serve;
pub use worker::{McpSettings, answer_calls};
