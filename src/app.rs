//! What the tools, commands and jobs know of the process that they run in.

use std::collections::BTreeSet;

use moltkeeper_actors::journal::HoldReason;
use moltkeeper_actors::{
    Catalogue, Client, Ctx, Features, Mode, OfferedTool, Orchestrator, PlatformHandle, Platforms,
};
use moltkeeper_platforms::{Spec, Time};
use serde::{Deserialize, Serialize};

use crate::addresses::guard::Guard;
use crate::settings::conduct::{Conduct, InboxPolicy};
use crate::settings::{ModeInDoubt, Settings};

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
    pub(crate) mode_in_doubt: Option<ModeInDoubt>,
    pub(crate) kind: OwnerKind,
    pub(crate) started_at: Time,
    pub(crate) guard: Guard,
    /// The built-in tools, and an embedder's own.
    pub(crate) catalogue: Catalogue,
}

impl App {
    /// The mode that limits every call and job. An owner that a front started takes it from config.toml
    /// alone, since each front brings its own mode. Any other owner also obeys its own environment.
    pub(crate) fn mode(&self) -> Mode {
        let set =
            if self.kind == OwnerKind::Auto { self.settings.file.mode() } else { self.settings.scope.mode };
        self.mode_in_doubt.as_ref().map_or(set, |doubt| set.max(doubt.kept))
    }

    /// The tools that `client`'s model is to be shown, each with only the arguments that it can use.
    pub(crate) fn offer(&self, client: &Client) -> Vec<OfferedTool> {
        self.catalogue.offer(&client.scope(), &self.specs(client.system()))
    }

    /// What the platforms of `system` can do under this owner's settings.
    pub(crate) fn specs(&self, system: &Orchestrator) -> Vec<Spec> {
        system.specs().into_iter().map(|spec| self.settings.as_offered(spec)).collect()
    }

    /// The kinds of write that wait for approval even in live mode.
    pub(crate) fn holds(&self) -> &BTreeSet<HoldReason> {
        static NONE: BTreeSet<HoldReason> = BTreeSet::new();
        let kept = self.mode_in_doubt.as_ref().map(|doubt| &doubt.kept_holds);
        self.settings.file.approval.hold.as_ref().or(kept).unwrap_or(&NONE)
    }

    /// Whether a write to someone who has not invited it is refused. It is not if the operator is asked instead.
    pub(crate) fn refuses_uninvited(&self) -> bool {
        self.settings.file.conduct.only_when_invited && !self.holds().contains(&HoldReason::Uninvited)
    }

    /// Whether this owner runs cron jobs. One that a front started does not, since it exits when idle and
    /// would miss runs.
    pub(crate) fn fires_cron_jobs(&self) -> bool {
        self.kind != OwnerKind::Auto
    }
}

/// The way from any of the engine's handles to the [`App`].
pub(crate) trait WithApp {
    fn app(&self) -> &App;

    /// The `[conduct]` settings.
    fn conduct(&self) -> &Conduct {
        &self.app().settings.file.conduct
    }

    /// The `[inbox]` settings.
    fn inbox_policy(&self) -> InboxPolicy {
        self.app().settings.file.inbox
    }
}

impl WithApp for Features {
    fn app(&self) -> &App {
        self.program()
    }
}

impl WithApp for Platforms {
    fn app(&self) -> &App {
        self.features().app()
    }
}

impl WithApp for PlatformHandle {
    fn app(&self) -> &App {
        self.features().app()
    }
}

impl WithApp for Ctx {
    fn app(&self) -> &App {
        self.platforms.app()
    }
}
