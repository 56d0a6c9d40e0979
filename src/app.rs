//! What the tools, commands and jobs know of the process that they run in.

use moltkeeper_actors::{BackgroundJob, Ctx, Result};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use crate::services::alerts;
use crate::services::cron;
use crate::services::outbound::Guard;
use crate::settings::Settings;

/// How the owner came to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OwnerKind {
    /// A front started it. It exits when it is idle, and gives way to another.
    Auto,
    /// `moltkeeper serve`.
    Daemon,
    /// Inside another program.
    Embedded,
}

pub(crate) struct App {
    pub(crate) settings: Settings,
    pub(crate) kind: OwnerKind,
    pub(crate) started_at: Time,
    pub(crate) guard: Guard,
}

impl App {
    pub(crate) fn of(ctx: &Ctx) -> Result<&Self> {
        ctx.extension()
    }

    /// The work that the supervisor schedules, besides tending the outbox and the sessions.
    pub(crate) fn jobs(&self) -> Vec<BackgroundJob> {
        let mut jobs = Vec::new();
        jobs.extend(self.fires_cron_jobs().then(|| BackgroundJob::new("cron", cron::fire_due)));
        jobs.extend(
            self.settings
                .file
                .alerts
                .webhook
                .is_some()
                .then(|| BackgroundJob::new("alerts", alerts::deliver_due)),
        );
        jobs
    }

    /// An owner that comes and goes with its clients could keep no schedule.
    pub(crate) fn fires_cron_jobs(&self) -> bool {
        self.kind != OwnerKind::Auto
    }
}
