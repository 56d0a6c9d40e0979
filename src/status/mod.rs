//! Tells the operator whether moltkeeper and the agent are working, and what they have done.
//!
//! `verdict` is the one judgement behind `status`, the dashboard, the metrics and the briefing, and `alerts` sends
//! its findings to the operator's webhook. `report` sums up a period, and `doctor` tries the settings and logins.
//! `figures` are the numbers behind the metrics, and `events` is what an embedding program is told.

pub(crate) mod alerts;
pub(crate) mod claim;
mod doctor_agent;
pub(crate) mod doctor_command;
mod doctor_telegram;
pub(crate) mod events;
pub(crate) mod figures;
pub(crate) mod report;
pub(crate) mod report_command;
pub(crate) mod report_posts;
pub(crate) mod status_command;
pub(crate) mod verdict;

use moltkeeper_actors::{BackgroundJob, Erasure, Feature, Features, Result, Tx};

use crate::app::WithApp;

pub(crate) struct Alerts;

impl Feature for Alerts {
    /// There is nothing to erase, because this feature stores only which findings were made and sent, and
    /// when.
    fn forget(&self, _: &mut Tx, _: &mut Erasure) -> Result<()> {
        Ok(())
    }

    fn jobs(&self, features: &Features) -> Vec<BackgroundJob> {
        let Some(webhook) = features.app().settings.file.alerts.webhook.clone() else { return Vec::new() };
        vec![BackgroundJob::new("alerts", move |ctx| alerts::deliver_due(ctx, webhook.clone()))]
    }
}
