//! What the first release (a4146dc) offered, kept in `tests/released` and tried on today's code.
//!
//! Those files stand for other people's programs and stores. If a test here fails, fix the product.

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

use sha2::{Digest, Sha256};

#[test]
fn the_copies_of_the_examples_are_unchanged() {
    let copies = concat!(
        include_str!("../../released/examples/embed.rs"),
        include_str!("../../released/examples/platform/corkboard.rs"),
        include_str!("../../released/examples/platform/main.rs"),
        include_str!("../../released/examples/platform/site.rs"),
    );
    assert_eq!(
        hex::encode(Sha256::digest(copies)),
        "05bb92b7620fd4fac0470a3e46ccb07f4addc793aadba7c0b43f5275d3acedf7"
    );
}
