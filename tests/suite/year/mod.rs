//! A careless agent, unreliable platforms and a bad machine, judged by the platforms' own records.
//!
//! `SEED` fixes the agent's and the sandbox's dice. Timeouts and jitter are real, so the counts still differ
//! between runs. The test embeds moltkeeper, so a long run needs `MALLOC_ARENA_MAX=1`, as the program sets for
//! itself.

mod careless;
mod company;
mod machine;
mod surroundings;
mod verdict;

use std::time::Duration;

use moltkeeper::sandbox::Service;

use crate::support::{DAY, World};
use careless::Careless;
use company::Company;
use surroundings::Surroundings;

const SERVICES: [Service; 4] = [Service::Moltbook, Service::Chatr, Service::Bluesky, Service::Mastodon];
const SESSIONS_A_YEAR: u32 = 1_095;

async fn play(seed: u64, sessions: u32) {
    let mut world = World::strict().await.with_mastodon();
    // Without the idempotency key, only our own looks keep Mastodon's writes single.
    world.sandbox.rules(|rules| (rules.log_requests, rules.mastodon_idempotency) = (false, false));
    // A hang takes real time, however the clock is set.
    for platform in ["moltbook", "chatr", "bluesky", "mastodon"] {
        world.configure(&format!("platforms.{platform}.timeout = '1s'"));
    }
    let (start, mut surroundings) = (world.now(), Surroundings::new(&world, seed));
    let mut agent = Careless::new(&world, seed).await;
    let mut company = Company::default();
    let advance_to = async |agent: &mut Careless, session: u32| {
        let due = start + 365 * DAY * session / SESSIONS_A_YEAR;
        agent.sleep((due - world.now()).to_std().unwrap_or(Duration::ZERO)).await;
    };

    for session in 0..sessions {
        surroundings.let_others_speak();
        surroundings.choose_faults();
        agent.session(session, &surroundings.posts).await;
        agent.suffer_mishaps(session, &surroundings.posts).await;
        surroundings.end_short_faults();
        company.visit(&world, agent.agent(), session).await;
        advance_to(&mut agent, session + 1).await;
    }
    // A calm week, for whatever is still queued, unknown or unanswered to come to its end.
    surroundings.end_all_faults();
    for session in sessions..sessions + 24 {
        agent.tidy_up().await;
        advance_to(&mut agent, session + 1).await;
    }
    println!("seed {seed}, {sessions} sessions, {} days", (world.now() - start).num_days());
    println!("{} faults, {} restarts", surroundings.faults, agent.diary.restarts);
    println!("{} restores, {} clock jumps", agent.diary.restores, agent.diary.clock_jumps);
    company.judge(&world);
    verdict::judge(&world, &agent.diary, &surroundings.questions, sessions);
}

#[tokio::test]
async fn a_careless_month_does_no_harm_and_gets_the_work_done() {
    play(1, SESSIONS_A_YEAR / 12).await;
}

#[tokio::test]
#[ignore = "takes minutes; docs/testing.md has the command"]
async fn a_careless_year_does_no_harm_and_gets_the_work_done() {
    play(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()), SESSIONS_A_YEAR).await;
}
