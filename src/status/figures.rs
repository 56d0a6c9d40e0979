//! The numbers that monitoring collects. They are read from the store, so the counts outlive a restart.

use moltkeeper_actors::journal::Stage;
use moltkeeper_actors::records::sessions;
use moltkeeper_actors::{Ctx, PlatformView, Result};
use moltkeeper_platforms::{Name, PlatformId, Time};

use super::verdict::Verdict;
use crate::inbox::list::InboxView;
use crate::people::WithBlocklist;
use crate::tracking::stats;

pub(crate) struct Figures {
    pub(crate) sessions: u64,
    /// When the newest session last made a call.
    pub(crate) last_active_at: Option<Time>,
    pub(crate) calls_by_tool: Vec<(String, u64)>,
    pub(crate) verdict: Verdict,
    pub(crate) platforms: Vec<PlatformFigures>,
}

pub(crate) struct PlatformFigures {
    pub(crate) id: PlatformId,
    pub(crate) view: PlatformView,
    /// The stage of each write that is still open.
    pub(crate) outbox: Vec<Stage>,
    pub(crate) inbox: usize,
    pub(crate) published: u64,
    pub(crate) received: u64,
}

impl Figures {
    /// Makes no request to any platform.
    pub(crate) async fn take(ctx: Ctx) -> Result<Self> {
        let verdict = Verdict::reach(&ctx).await?;
        let mut platforms = Vec::new();
        for platform in ctx.platforms.all() {
            let (id, blocklist) = (platform.id().clone(), ctx.blocklist().clone());
            let open = verdict.outbox.iter().filter(|draft| draft.entry.platform == id);
            let outbox = open.map(|draft| draft.entry.stage.clone()).collect();
            let view = platform.view().await?;
            let inbox = InboxView::new(&ctx.platforms).count_stored(&id).await?;
            let read = ctx.state.read(move |tx| {
                let earned = stats::visible_totals(tx, &blocklist, &id)?.earned;
                let (published, received) = (earned.writes, earned.replies);
                Ok(PlatformFigures { id, view, outbox, inbox, published, received })
            });
            platforms.push(read.await?);
        }
        let read = ctx.state.read(|tx| {
            let mut calls_by_tool = sessions::tool_use(tx).collect::<Result<Vec<_>>>()?;
            // Keep only plain names, because an import can bring any text as a tool's name.
            calls_by_tool.retain(|(tool, _)| Name::new(tool.as_str()).bare().is_some());
            let last_active_at =
                sessions::newest_first(tx).next().transpose()?.map(|latest| latest.active_at);
            let sessions = sessions::latest_number(tx)?;
            Ok(Self { sessions, last_active_at, calls_by_tool, verdict, platforms })
        });
        read.await
    }
}
