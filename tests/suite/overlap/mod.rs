//! Calls that overlap: a seeded simulation on paused time, and one case through the real binary.
//!
//! Each seed has its own home and sandbox. It fixes every step and delay, but not the order of tasks that wake
//! at the same instant. The clients' own timeouts and the read budget play no part.
//!
//! `SEED=17` with `--nocapture` plays one seed and prints every call and result. `SEEDS` says how many to play.

mod announcements;
mod cast;
mod clock;
mod crashes;
mod many_clients;
mod network;
mod reposts_and_cards;
mod restraints;
mod script;
mod tally;
mod verdict;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::runtime::{Builder as RuntimeBuilder, Runtime};

use crate::support::{MINUTE, World};
use cast::Cast;
use clock::PausedClock;
use crashes::Crashes;
use network::Network;
use script::Script;
use tally::Tally;

const SEEDS: u64 = 200;

fn paused_runtime() -> Runtime {
    let mut runtime = RuntimeBuilder::new_current_thread();
    // The store's thread is heard only when every task is idle, so its speed decides no order.
    runtime
        .enable_all()
        .start_paused(true)
        .global_queue_interval(u32::MAX)
        .thread_name(crashes::STORE_THREAD);
    runtime.build().unwrap()
}

/// Plays one seed, with a home, a sandbox and a runtime of its own.
fn play(seed: u64, sockets: &Runtime) -> Tally {
    let (script, tally) = (Script::new(seed), Tally::default());
    let crashes = Arc::new(Crashes::new(tally.clone()));
    let _subscriber = crashes.watch_the_sender();
    paused_runtime().block_on(async {
        let clock = Arc::new(PausedClock::new(crashes.clone()));
        let mut world = World::following(clock.clone()).await;
        script.configure(&mut world);
        let network =
            Network::new(seed, &world, sockets.handle(), clock.clone(), crashes.clone(), tally.clone());
        let keeper = network.connect(world.builder()).start().await.unwrap();
        let cast = Cast::new(&script, &world, &keeper, &network, &crashes, &tally);
        for (act, is_first) in script.acts.iter().zip([true, false]) {
            cast.play(act).await;
            network.drain().await;
            // Long enough for a write that stayed unknown to be sent again on request.
            clock.skip(if is_first && script.oversleeps { 70 * MINUTE } else { 11 * MINUTE });
        }
        network.calm_down();
        crashes.disarm();
        cast.tidy_up().await;
        let (told, journal) = (cast.told(), cast.journal().await);
        keeper.shutdown().await;
        verdict::judge(&script, &world, &told, &journal, &tally);
        verdict::judge_times(seed, &world, &network, &told, &journal, &tally);
    });
    tally
}

/// Plays `seeds` on every core. Returns the sum of their tallies, and the seeds that failed.
fn play_all(seeds: Range<u64>, play: fn(u64, &Runtime) -> Tally) -> (Tally, Vec<u64>) {
    let sockets = RuntimeBuilder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let (next, total, failed) =
        (AtomicU64::new(seeds.start), Tally::default(), std::sync::Mutex::new(Vec::new()));
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in taken.take_while(|seed| seeds.contains(seed)) {
            match catch_unwind(AssertUnwindSafe(|| play(seed, &sockets))) {
                Ok(tally) => total.add_all(&tally),
                Err(_) => failed.lock().unwrap().push(seed),
            }
        }
    };
    // Twice the cores, since a seed often waits for the disk.
    let threads = 2 * std::thread::available_parallelism().map_or(1, usize::from).min(4);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    (total, failed.into_inner().unwrap())
}

fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|number| number.parse().unwrap())
}

fn simulate(play: fn(u64, &Runtime) -> Tally, enough_happened: fn(&Tally, u64)) {
    let first = number_in("SEED");
    let count = number_in("SEEDS").unwrap_or(if first.is_some() { 1 } else { SEEDS });
    let (total, failed) = play_all(first.unwrap_or(0)..first.unwrap_or(0) + count, play);
    println!("{count} seeds\n{total}");
    assert!(failed.is_empty(), "these seeds failed; SEED=N plays one again: {failed:?}");
    if count >= SEEDS {
        enough_happened(&total, count);
    }
}

#[test]
fn overlapping_calls_publish_nothing_twice_and_get_the_work_done() {
    simulate(play, verdict::enough_happened);
}

#[test]
fn overlapping_calls_go_against_no_restraint() {
    simulate(restraints::play, restraints::enough_happened);
}

#[test]
fn overlapping_announcements_and_corrections_leave_one_copy_on_each_platform() {
    simulate(announcements::play, announcements::enough_happened);
}

#[test]
fn overlapping_reposts_and_posts_with_cards_go_out_once() {
    simulate(reposts_and_cards::play, reposts_and_cards::enough_happened);
}
