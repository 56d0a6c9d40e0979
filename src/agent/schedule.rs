//! When `serve` starts the built-in agent: at every interval if there is something to do, and at once for a task
//! or an answer of the operator's, and for a scheduled post that cannot leave without it.

use std::collections::BTreeSet;
use std::time::Duration;

use moltkeeper_actors::journal::{self, EntryId};
use moltkeeper_actors::{Ctx, MINUTE, Orchestrator, Result, Scope};
use moltkeeper_platforms::Time;
use tokio::time::{MissedTickBehavior, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Order;
use super::tools::any_challenge_is_open;
use crate::budget::{Hold, Runner};
use crate::guidance::{self, tasks};
use crate::sessions::command::DEFAULT_TIMEOUT;
use crate::sessions::rotation;
use crate::support::progress::Progress;

const SOON: Duration = Duration::from_secs(30);
/// The store is looked at no more often than this, however fast it changes.
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// Active hours begin and budgets are renewed without any change to the store, so it is also looked at this often.
const LONGEST_PAUSE: Duration = MINUTE;

/// Something that starts a session at once.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Summons {
    Task(u64),
    /// A question's number and its answer, which the operator can replace.
    Answer(u64, Option<String>),
    /// A scheduled post that is due and may bring a challenge. Its deadline changes if it is moved or approved.
    Post(EntryId, Time),
}

/// Holds a session whenever one is needed, until it is dropped.
pub(crate) async fn run_when_needed(system: Orchestrator, scope: Scope, every: Duration) {
    let Ok(ctx) = system.operate(scope.clone(), |ctx| async move { Ok(ctx) }).await else { return };
    let mut slots = tokio::time::interval(every);
    slots.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // Each summons gets one run at once. If that leaves it open, the next comes at the usual interval.
    let mut heeded = BTreeSet::new();
    loop {
        tokio::select! {
            _ = slots.tick() => {}
            () = summoned(&system, &ctx, &mut heeded) => slots.reset(),
        }
        let order = Order {
            scope: scope.clone(),
            when_needed: true,
            timeout: DEFAULT_TIMEOUT,
            model_key: None,
            progress: Progress::ignored(),
            cancel: CancellationToken::new(),
        };
        let (present, _) = summonses(&ctx).await.unwrap_or_default();
        let ran = super::run(&system, order).await;
        if !ran.as_ref().is_ok_and(|(start, _)| start.held.is_some() || start.paused.is_some()) {
            heeded = present;
        }
        let looks_again_soon = match ran {
            // A timer with the same interval as ours could otherwise be in the way at every slot.
            Ok((start, None)) => matches!(start.held, Some(Hold::Busy { .. })),
            // A challenge that the run has left would expire before the next slot.
            Ok((_, Some(_))) => any_challenge_is_open(&ctx.state).await == Ok(true),
            Err(failure) => {
                tracing::warn!(reason = %failure.kind.label(), "the built-in agent could not run");
                false
            }
        };
        if looks_again_soon {
            slots.reset_after(SOON.min(every));
        }
    }
}

/// Returns once there is a summons that has not been `heeded`, and nothing is in the way of a run.
async fn summoned(system: &Orchestrator, ctx: &Ctx, heeded: &mut BTreeSet<Summons>) {
    loop {
        sleep(SHORTEST_PAUSE).await;
        let mut changes = ctx.state.changes();
        // If the store fails, the run at the next interval reports that.
        let Ok((present, next_task_in)) = summonses(ctx).await else {
            sleep(LONGEST_PAUSE).await;
            continue;
        };
        heeded.retain(|summons| present.contains(summons));
        let may_run = |ctx: Ctx| async move {
            Ok(rotation::impediments(&ctx, Runner::BuiltIn, None).await?.are_none())
        };
        if heeded.len() < present.len()
            && system.operate(ctx.call.scope().clone(), may_run).await.unwrap_or(false)
        {
            return;
        }
        drop(timeout(next_task_in.unwrap_or(LONGEST_PAUSE).min(LONGEST_PAUSE), changes.changed()).await);
    }
}

/// What calls for a session now, and how long it is until the next scheduled task is due.
async fn summonses(ctx: &Ctx) -> Result<(BTreeSet<Summons>, Option<Duration>)> {
    let rehearses = ctx.call.rehearses();
    let read = ctx.state.read(move |tx| {
        let answers = guidance::untold_answers(tx, rehearses)?.into_iter();
        let mut present =
            BTreeSet::from_iter(answers.map(|asked| Summons::Answer(asked.number, asked.answer)));
        present.extend(tasks::wanting_a_run(tx, rehearses)?.into_iter().map(Summons::Task));
        let scheduled = tasks::all(tx)?.into_iter().filter(|task| task.status.is_open());
        Ok((present, scheduled.filter_map(|task| (task.due_at - tx.now()).to_std().ok()).min()))
    });
    let (mut present, next_task_in) = read.await?;
    let mut posts = ctx.state.read(journal::open_entries).await?;
    posts.retain(|entry| entry.schedule.is_some() && !entry.awaits_its_time() && !rehearses);
    for platform in ctx.platforms.all().iter().filter(|_| !posts.is_empty()) {
        let due = rotation::due_writes(platform, &posts).await?;
        present.extend(due.iter().map(|entry| Summons::Post(entry.id, entry.expires_at())));
    }
    Ok((present, next_task_in))
}
