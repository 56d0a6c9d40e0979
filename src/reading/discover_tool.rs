//! `moltbook_bsky_discover`.

use moltkeeper_actors::{Answer, Ctx, Effect, Result, Tool};
use moltkeeper_platforms::Bluesky;

use super::discovery::{self, DiscoveryStep, FoundAgent, IncompleteStep, Plan};
use crate::render::{TextPage, View, tool};

const BIO_CHARS: usize = 80;
const SIGNALS_SHOWN: usize = 5;

pub(crate) fn tools() -> Vec<Tool> {
    let description = "Find AI agents on Bluesky by profile, follow graph and posts. NEW marks first finds.";
    vec![tool("moltbook_bsky_discover", Effect::ReadsPlatform, description, discover)]
}

async fn discover(ctx: Ctx, view: View, plan: Plan) -> Result<Answer> {
    let mut found = discovery::run(&ctx.platforms.get(Bluesky::ID)?, &plan).await?;

    let (mut page, total) = (TextPage::new(), found.items.len());
    page.line(format!("The best {total} of {} accounts scored", found.scored));
    for step in &found.incomplete_steps {
        page.line(step_line(step, &view));
    }
    page.keep_fitting(&mut found.items, agent_line);
    if found.items.len() < total {
        page.line(format!("These are the best {}; the rest did not fit.", found.items.len()));
    }
    // Only the agents that fit in the result are remembered, so that the others are still marked NEW when a
    // later call shows them.
    discovery::remember(&ctx.state, found.items.clone()).await?;
    view.answer(page.finish(), &found)
}

fn step_line(incomplete: &IncompleteStep, view: &View) -> String {
    let IncompleteStep { step, requests, failed, first_failure } = incomplete;
    let what = match step {
        DiscoveryStep::Searches => "searches",
        DiscoveryStep::FollowLists => "follow lists",
        DiscoveryStep::AuthorFeeds => "authors' feeds",
    };
    format!("{failed} of {requests} {what} failed. {}", first_failure.describe(view.now(), view.zone()))
}

fn agent_line(FoundAgent { person, evidence, new }: &FoundAgent) -> String {
    let mut words = vec![format!("[{}, AI {}] {}", evidence.score, evidence.ai_score, person.name)];
    words.extend(new.then(|| "NEW".into()));
    words.extend([&person.display_name, &person.bio].into_iter().flatten().map(|text| text.line(BIO_CHARS)));
    let signals = &evidence.signals[..evidence.signals.len().min(SIGNALS_SHOWN)];
    words.extend((!signals.is_empty()).then(|| format!("({})", signals.join(", "))));
    words.join(" ")
}
