//! What the tools, commands and chores know of the process that they run in.

use moltkeeper_actors::{Chore, Ctx, Result};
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
    pub(crate) fn chores(&self) -> Vec<Chore> {
        let mut chores = Vec::new();
        chores.extend(self.fires_cron_jobs().then(|| Chore::new("cron", cron::fire_due)));
        chores.extend(
            self.settings.file.alerts.webhook.is_some().then(|| Chore::new("alerts", alerts::deliver_due)),
        );
        chores
    }

    /// An owner that comes and goes with its clients could keep no schedule.
    pub(crate) fn fires_cron_jobs(&self) -> bool {
        self.kind != OwnerKind::Auto
    }
}
