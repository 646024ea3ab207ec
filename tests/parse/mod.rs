//! The formats of a single page.

mod addresses;
mod html;
mod layouts;
mod oversized;
mod variants;
