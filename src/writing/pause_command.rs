//! `moltkeeper pause` and `resume`.

use moltkeeper_actors::journal::Stage;
use moltkeeper_actors::records::pause::{self, Pause};
use moltkeeper_actors::{Answer, Ctx, Failure, Result, delivery};
use moltkeeper_platforms::{PlatformId, Untrusted};
use serde::Serialize;

use super::drafts::Draft;
use crate::budget::{Runner, backoff};
use crate::guidance::{MAX_CHARS, typed_line};
use crate::render::View;
use crate::render::words::counted;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper pause --reason 'it is arguing with everyone'
  moltkeeper pause --platform bluesky
  moltkeeper resume

New writes are refused and not kept. A request that has already left cannot be called back, and the
agent can still answer an open challenge. No tool lifts a pause, and it outlasts restarts and restores.
A platform that was paused by itself stays so when a pause of all writing ends, until `resume` names it.
Writes that were already queued wait, and may expire. A pause of all writing also holds cron jobs and the
exchange of knowledge.";

#[derive(Serialize)]
struct Paused {
    platform: Option<PlatformId>,
    /// Writes whose requests had left, or whose challenges are open, and which may still appear.
    under_way: usize,
    /// Writes from before the pause, which go when it ends unless they have expired.
    queued: usize,
}

#[derive(Serialize)]
struct Resumed {
    platform: Option<PlatformId>,
    was_paused: bool,
    /// Whether runs were waiting after failures.
    was_backing_off: bool,
    /// The platforms that stay paused, because each has a pause of its own besides the pause of all writing.
    still_paused: Vec<PlatformId>,
    queued: usize,
}

pub(crate) async fn pause(
    ctx: &Ctx,
    view: &View,
    platform: Option<String>,
    reason: Option<String>,
) -> Result<Answer> {
    let platform = ctx.platforms.id_of(platform.as_deref())?;
    // A reason that is too long is cut, because nothing may keep a pause from holding.
    let reason = typed_line(&ctx.vault, "reason", &reason.unwrap_or_default(), usize::MAX)?
        .map(|why| Untrusted::new(why).shortened(MAX_CHARS).cleaned());
    // Inside a `session run` the agent gave the reason, and briefings must not show it as the operator's words.
    let is_the_agents = ctx.call.session_type().is_some();
    let reason = reason.map(|why| if is_the_agents { Untrusted::new(why).line(usize::MAX) } else { why });
    let on = platform.clone();
    let paused = ctx.state.write(move |tx| {
        let new = Pause { since: tx.now(), reason, is_kept: false };
        let renew = |old: Option<Pause>| {
            old.map_or(new.clone(), |old| Pause { reason: new.reason.clone().or(old.reason), ..old })
        };
        pause::change(tx, |pauses| match on {
            Some(id) => {
                let pause = renew(pauses.platforms.remove(&id));
                pauses.platforms.insert(id, pause);
            }
            None => pauses.all = Some(renew(pauses.all.take())),
        })
    });
    paused.await?;
    let waiting = waiting(ctx, platform.as_ref()).await?;
    let has_left = |draft: &&Draft| matches!(draft.entry.stage, Stage::Sending | Stage::Challenged { .. });
    let under_way = waiting.iter().filter(has_left).count();
    let paused = Paused { platform, under_way, queued: count_queued(&waiting) };
    view.answer(paused.text(), &paused)
}

pub(crate) async fn resume(ctx: &Ctx, view: &View, platform: Option<String>) -> Result<Answer> {
    let platform = ctx.platforms.id_of(platform.as_deref())?;
    let on = platform.clone();
    let resumed = ctx.state.write(move |tx| {
        let before = pause::current(tx)?;
        let mut pauses = before.clone();
        match (&on, pauses.all.take()) {
            (Some(id), Some(_)) => {
                let cause = format!("all writing is paused, so {id} cannot be resumed alone; `moltkeeper resume` ends that pause");
                return Err(Failure::not_allowed(cause));
            }
            (Some(id), None) => drop(pauses.platforms.remove(id)),
            (None, Some(_)) => pauses.platforms.values_mut().for_each(|pause| pause.is_kept = true),
            (None, None) => pauses.platforms.retain(|_, pause| pause.is_kept),
        }
        let was_paused = pauses != before;
        let still_paused = Vec::from_iter(pauses.platforms.keys().filter(|_| on.is_none()).cloned());
        if was_paused {
            pauses.resumed_at = Some(tx.now());
            pause::change(tx, |stored| *stored = pauses)?;
        }
        let mut was_backing_off = false;
        for runner in [Runner::Command, Runner::BuiltIn].into_iter().filter(|_| on.is_none()) {
            was_backing_off |= backoff::end(tx, runner)?;
        }
        Ok((was_paused, was_backing_off, still_paused))
    });
    let (was_paused, was_backing_off, still_paused) = resumed.await?;
    if was_paused {
        delivery::make_due(&ctx.state, platform.clone()).await?;
    }
    let mut waiting = waiting(ctx, platform.as_ref()).await?;
    waiting.retain(|draft| !still_paused.contains(&draft.entry.platform));
    let resumed =
        Resumed { was_paused, was_backing_off, still_paused, queued: count_queued(&waiting), platform };
    view.answer(resumed.text(), &resumed)
}

async fn waiting(ctx: &Ctx, platform: Option<&PlatformId>) -> Result<Vec<Draft>> {
    let mut drafts = Draft::waiting(&ctx.platforms).await?;
    drafts.retain(|draft| platform.is_none_or(|platform| draft.entry.platform == *platform));
    Ok(drafts)
}

fn count_queued(drafts: &[Draft]) -> usize {
    drafts.iter().filter(|draft| draft.entry.stage.is_queued() && !draft.needs_approval).count()
}

fn what(platform: &Option<PlatformId>) -> String {
    platform.as_ref().map_or("All writing".into(), |platform| format!("Writing on {platform}"))
}

impl Paused {
    fn text(&self) -> String {
        let mut text = format!("{} is paused.", what(&self.platform));
        if self.under_way > 0 {
            text += &format!(" {} had left already, and may still appear.", counted(self.under_way, "write"));
        }
        if self.queued > 0 {
            let queued = counted(self.queued, "earlier write");
            text +=
                &format!(" The outbox keeps {queued} for when you resume; reject any that should not go.");
        }
        text
    }
}

impl Resumed {
    fn text(&self) -> String {
        let mut text = match (self.was_paused, self.still_paused.is_empty()) {
            (false, _) if self.was_backing_off => String::new(),
            (false, true) => return "That was not paused, so nothing was changed.".into(),
            (false, false) => "Nothing was changed.".into(),
            (true, true) => format!("{} is resumed.", what(&self.platform)),
            (true, false) => "Writing is resumed.".to_owned(),
        };
        for id in &self.still_paused {
            text += &format!(" Writing on {id} stays paused until `moltkeeper resume --platform {id}`.");
        }
        if self.was_paused && self.queued > 0 {
            let queued = counted(self.queued, "write");
            text += &format!(" {queued} from before the pause will go at the platforms' pace.");
        }
        text.extend(self.was_backing_off.then_some(" The wait after failed runs is over."));
        text.trim_start().into()
    }
}
