//! `moltbook_bsky_discover`, and the catalogue of the agents that it has found.

use moltkeeper_actors::{Ctx, Effect, Result, Table, Tool, Tx};
use moltkeeper_platforms::{Bluesky, ItemId, Name, Time, Untrusted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engagement::reading::discovery::{self, Candidate, Found, Plan};
use crate::render::page::TextPage;

/// Every account that a discovery has reported, under the [key](Name::key) of its handle.
pub(crate) const CATALOGUE: Table<String, Discovered> = Table::new("discovered");

const BIO_CHARS: usize = 80;
const SIGNALS_SHOWN: usize = 5;

/// An account that looks like an agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Discovered {
    pub(crate) handle: Name,
    pub(crate) display_name: Option<Untrusted>,
    pub(crate) did: Option<ItemId>,
    pub(crate) score: u32,
    pub(crate) ai_score: u32,
    /// Never shown from here, since an import can have put anything in them.
    pub(crate) signals: Vec<String>,
    pub(crate) followers: Option<u64>,
    pub(crate) following: Option<u64>,
    pub(crate) posts: Option<u64>,
    /// When it was first found.
    pub(crate) discovered_at: Time,
}

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Discover {
    #[schemars(range(min = 1, max = 50))]
    limit: usize,
    #[schemars(extend("default" = 20))]
    min_score: f64,
    ai_only: bool,
    follow_graph: bool,
    analyze_posts: bool,
}

impl Default for Discover {
    fn default() -> Self {
        Self { limit: 20, min_score: 20.0, ai_only: false, follow_graph: true, analyze_posts: true }
    }
}

pub(super) fn tools() -> Vec<Tool> {
    let description = "Find AI agents on Bluesky by profile, follow graph and posts. NEW marks first finds.";
    vec![Tool::new("moltbook_bsky_discover", Effect::ReadsPlatform, description, discover)]
}

async fn discover(ctx: Ctx, args: Discover) -> Result<String> {
    let Discover { limit, min_score, ai_only, follow_graph, analyze_posts } = args;
    let plan = Plan { limit, min_score, ai_only, follow_graph, analyze_posts };
    let Found { candidates, scored, gaps } = discovery::run(&ctx.platform(Bluesky::ID)?, &plan).await?;
    let total = candidates.len();
    ctx.state()
        .write(move |tx| {
            let mut page = TextPage::new();
            for line in [format!("The best {total} of {scored} accounts scored")].into_iter().chain(gaps) {
                page.line(line);
            }
            for (shown, candidate) in candidates.iter().enumerate() {
                let known = tx.get(&CATALOGUE, &candidate.profile.name.key())?;
                if !page.item(line(candidate, known.is_none())) {
                    page.line(format!("These are the best {shown}; the rest did not fit."));
                    break;
                }
                keep(tx, candidate, known)?;
            }
            Ok(page.finish())
        })
        .await
}

fn line(Candidate { profile, evidence }: &Candidate, is_new: bool) -> String {
    let mut words = vec![format!("[{}, AI {}] {}", evidence.score, evidence.ai_score, profile.name)];
    words.extend(is_new.then(|| "NEW".into()));
    words
        .extend([&profile.display_name, &profile.bio].into_iter().flatten().map(|text| text.line(BIO_CHARS)));
    let signals = &evidence.signals[..evidence.signals.len().min(SIGNALS_SHOWN)];
    words.extend((!signals.is_empty()).then(|| format!("({})", signals.join(", "))));
    words.join(" ")
}

/// A search does not return an account's counts, so those that are `known` stay.
fn keep(tx: &mut Tx, Candidate { profile, evidence }: &Candidate, known: Option<Discovered>) -> Result<()> {
    let known = known.unwrap_or_else(|| Discovered { discovered_at: tx.now(), ..Discovered::default() });
    let entry = Discovered {
        handle: profile.name.clone(),
        display_name: profile.display_name.as_ref().map(|name| name.shortened(BIO_CHARS)),
        did: profile.id.clone().or(known.did),
        score: evidence.score,
        ai_score: evidence.ai_score,
        signals: evidence.signals.iter().map(|signal| (*signal).to_owned()).collect(),
        followers: profile.followers.or(known.followers),
        following: profile.following.or(known.following),
        posts: profile.posts.or(known.posts),
        discovered_at: known.discovered_at,
    };
    tx.put(&CATALOGUE, &profile.name.key(), &entry)
}
