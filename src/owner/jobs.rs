//! The owner's background jobs, besides those that tend the outbox and the sessions.

use std::sync::Arc;

use moltkeeper_actors::{BackgroundJob, Failure, Result, State, Tx};
use moltkeeper_platforms::Time;

use crate::app::App;
use crate::backup::automatic;
use crate::cron;
use crate::memory::index;
use crate::status::alerts;
use crate::status::verdict::Verdict;
use crate::support::home::Home;

pub(super) fn all(app: &Arc<App>) -> Vec<BackgroundJob> {
    let mut jobs =
        vec![backups(&app.settings.home), BackgroundJob::new("index", |ctx| index_history(ctx.state))];
    if app.fires_cron_jobs() {
        let app = app.clone();
        jobs.push(BackgroundJob::new("cron", move |ctx| {
            let app = app.clone();
            async move { cron::fire_due(&ctx, &app.guard).await }
        }));
    }
    if let Some(webhook) = app.settings.file.alerts.webhook.clone() {
        let app = app.clone();
        jobs.push(BackgroundJob::new("alerts", move |ctx| {
            let (app, webhook) = (app.clone(), webhook.clone());
            async move {
                let verdict = Verdict::reach(&ctx.state, &ctx.platforms, &app).await?;
                alerts::deliver_due(&ctx, &webhook, verdict.needs_a_person, verdict.cautions).await
            }
        }));
    }
    jobs
}

/// Keeps the index so near the history that a search has little to add. A stop waits for one run, so a run is short.
async fn index_history(state: State) -> Result<Option<Time>> {
    const BATCHES: usize = 16;
    for _ in 0..BATCHES {
        let is_behind = |tx: &Tx| Ok::<_, Failure>(index::backlog(tx)? >= index::WORTH_INDEXING);
        if !state.write(move |tx| Ok(is_behind(tx)? && index::extend(tx)? > 0)).await? {
            return Ok(None);
        }
    }
    Ok(Some(state.now()))
}

fn backups(home: &Home) -> BackgroundJob {
    let (while_running, at_stop) = (home.clone(), home.clone());
    let job = BackgroundJob::new("backup", move |ctx| {
        let home = while_running.clone();
        async move { automatic::keep_recent(&ctx.state, ctx.vault, home).await }
    });
    job.at_stop(move |ctx| {
        let home = at_stop.clone();
        async move { automatic::refresh_if_quick(&ctx.state, ctx.vault, home).await }
    })
}
