//! The owner's background jobs, besides those that tend the outbox and the sessions.

use std::sync::Arc;

use moltkeeper_actors::BackgroundJob;

use crate::app::App;
use crate::import::backup::automatic;
use crate::services::{alerts, cron};
use crate::support::home::Home;

pub(super) fn all(app: &Arc<App>) -> Vec<BackgroundJob> {
    let mut jobs = vec![backups(&app.settings.home)];
    if app.fires_cron_jobs() {
        let app = app.clone();
        jobs.push(BackgroundJob::new("cron", move |ctx| {
            let app = app.clone();
            async move { cron::fire_due(&ctx, &app.guard).await }
        }));
    }
    if let Some(webhook) = app.settings.file.alerts.webhook.clone() {
        jobs.push(BackgroundJob::new("alerts", move |ctx| {
            let webhook = webhook.clone();
            async move { alerts::deliver_due(&ctx, &webhook).await }
        }));
    }
    jobs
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
