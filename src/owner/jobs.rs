//! The owner's background jobs, besides those that tend the outbox and the sessions.

use std::sync::Arc;

use moltkeeper_actors::BackgroundJob;

use crate::app::App;
use crate::services::{alerts, cron};

pub(super) fn all(app: &Arc<App>) -> Vec<BackgroundJob> {
    let mut jobs = Vec::new();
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
