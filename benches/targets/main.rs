//! Drives the binary over stdio against the sandbox, and prints medians beside their targets.
//!
//! `cargo bench` runs every measurement. Name some to run only those: `cargo bench -- start soak`.
//! It measures the `release` profile, which both `cargo install` and the release archive use.

#![allow(clippy::unwrap_used, reason = "a measurement that cannot be made is of no use, so it panics")]

mod calls;
mod history;
mod idle;
mod inbox;
mod pages;
mod repeats;
mod rig;
mod scale;
mod soak;

use std::time::Duration;

/// Prints one figure, and whether it is within `target`.
fn report(what: &str, measured: f64, unit: &str, target: Option<f64>) {
    let verdict = match target {
        Some(target) if measured <= target => format!("within {target}"),
        Some(target) => format!("MISSES {target}"),
        None => String::new(),
    };
    println!("{what:<66}{measured:>9.2} {unit:<6}{verdict}");
}

/// The time, in milliseconds, that `share` of the samples stay within.
fn percentile(mut samples: Vec<Duration>, share: f64) -> f64 {
    samples.sort();
    samples[((samples.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1e3
}

fn median(samples: Vec<Duration>) -> f64 {
    percentile(samples, 0.5)
}

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let measurements: &[(&str, fn())] = &[
        ("start", calls::start),
        ("scale", scale::with_100k_seen),
        ("million", scale::with_a_million_seen),
        ("repeats", repeats::with_50k_said),
        ("history", history::with_200k_texts),
        ("stalls", history::beside_a_backup_and_forget),
        ("inbox", inbox::with_10k_waiting),
        ("pages", pages::with_a_year),
        ("diff", calls::thread_diff),
        ("circuit", calls::open_circuit),
        ("hang", calls::beside_a_hang),
        ("output", calls::output),
        ("idle", idle::run),
        ("soak", soak::run),
    ];
    let folder =
        std::path::Path::new(env!("CARGO_BIN_EXE_moltkeeper")).parent().and_then(|folder| folder.file_name());
    println!("profile: {}", folder.unwrap().display());
    for &(name, measure) in measurements {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            println!("\n{name}");
            measure();
        }
    }
}
