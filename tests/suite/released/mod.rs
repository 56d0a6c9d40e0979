//! What the first release (a4146dc) offered, kept in `tests/released` and tried on today's code.
//!
//! Those files stand for other people's programs and stores. If a test here fails, fix the product.
//!
//! The released examples have no panic hook, so a panic that moltkeeper contains does not fail them.

// As modules, the examples need no link step of their own. Each brings its own test.
#[rustfmt::skip]
#[path = "../../released/examples/embed.rs"]
mod embed_example;
#[rustfmt::skip]
#[path = "../../released/examples/platform/main.rs"]
mod platform_example;

mod commands;
mod retry_keys;
mod tools;
