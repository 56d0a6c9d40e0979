//! Lists the history in order of time, for the operator. It reads only the store, and asks no platform.

use moltkeeper_actors::journal::{self, Entry};
use moltkeeper_actors::{Ctx, Platforms, Result, Tx};
use moltkeeper_platforms::{Locator, PlatformId, Ref, Sighting, Untrusted};
use serde::Serialize;
use url::Url;

use super::history::{self, PAGE_TEXTS, PastText};
use super::index;
use super::our_texts::{self, EXCERPT_CHARS};
use super::selection::{Filter, Selection};
use super::shown_text::ShownText;
use crate::details::{ShownAttachment, ShownDetails};
use crate::people::WithBlocklist;
use crate::people::blocklist::Blocklist;
use crate::people::blocks::BlockKind;
use crate::render::words;

/// One page of texts: the newest first, or a session's in their order.
#[derive(Serialize)]
pub(crate) struct Texts {
    pub(crate) items: Vec<Text>,
    /// Set if there are more, which follow the text of this number.
    pub(crate) more_after: Option<u64>,
    /// How many of the latest texts are not indexed yet, and so are missing.
    pub(crate) unsearched: u64,
}

/// A text as `moltkeeper said --json` prints it. Its JSON fields are public, and have to stay compatible.
#[derive(Serialize)]
pub(crate) struct Text {
    #[serde(flatten)]
    pub(crate) shown: ShownText,
    pub(crate) url: Option<Url>,
    pub(crate) is_reply: bool,
    /// For a reply of ours, the start of the text that it answers.
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) answers: Option<Untrusted>,
    /// Why others cannot see it, if reading it back showed that.
    pub(crate) unseen: Option<Sighting>,
    #[serde(serialize_with = "words::plain_option")]
    pub(crate) content_warning: Option<Untrusted>,
    pub(crate) attachments: Vec<ShownAttachment>,
    /// Whether it is a later part of a chain, which a report does not count by itself.
    pub(crate) continues: bool,
    /// Why the agent is not shown it, if its author is blocked or muted.
    pub(crate) hidden: Option<BlockKind>,
    /// Whether the operator has ordered its deletion, and that has not gone through yet.
    pub(crate) takedown_under_way: bool,
    /// The rest of its chain, if the filter joins chains.
    #[serde(skip)]
    pub(crate) later_parts: Vec<Text>,
}

/// The platform's own page for an item. Links come only from here, never from an address in someone's text.
pub(crate) fn web_url(platforms: &Platforms, platform: &PlatformId, item: &Locator) -> Option<Url> {
    let url = platforms.get(platform.as_str()).ok()?.web_url(item)?;
    Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Up to `limit` of the texts that `filter` selects, from the one that follows the number `after`.
pub(crate) async fn list(ctx: &Ctx, filter: Filter, after: Option<u64>, limit: usize) -> Result<Texts> {
    let (mut selection, reader) = (select(ctx, filter).await?, Reader::new(ctx));
    after.inspect(|number| selection.skip_through(*number));
    let (mut texts, mut last) = (Texts { items: Vec::new(), more_after: None, unsearched: 0 }, None);
    // A rare word is looked for in every text, so the store is given back after each few.
    loop {
        let reader = reader.clone();
        let read = ctx.state.read(move |tx| {
            let takedowns = open_takedowns(tx)?;
            for _ in 0..PAGE_TEXTS {
                let Some((number, past)) = selection.step(tx)? else { continue };
                if texts.items.len() >= limit {
                    texts.more_after = last;
                    break;
                }
                let parts =
                    selection.joined(tx, past)?.into_iter().map(|part| reader.text(tx, &takedowns, part));
                let mut parts = parts.collect::<Result<Vec<_>>>()?.into_iter();
                texts.items.extend(parts.next().map(|first| Text { later_parts: parts.collect(), ..first }));
                last = Some(number);
            }
            texts.unsearched = index::backlog(tx)?;
            Ok((selection, texts, last))
        });
        (selection, texts, last) = read.await?;
        if selection.is_finished() || texts.more_after.is_some() {
            return Ok(texts);
        }
    }
}

/// How many texts `filter` selects.
pub(crate) async fn count(ctx: &Ctx, filter: Filter) -> Result<usize> {
    let (mut selection, mut count) = (select(ctx, filter).await?, 0);
    while !selection.is_finished() {
        let read = ctx.state.read(move |tx| {
            for _ in 0..PAGE_TEXTS {
                count += usize::from(selection.step(tx)?.is_some());
            }
            Ok((selection, count))
        });
        (selection, count) = read.await?;
    }
    Ok(count)
}

async fn select(ctx: &Ctx, filter: Filter) -> Result<Selection> {
    let (blocklist, shows_hidden) = (ctx.blocklist().clone(), is_for_operator(ctx));
    index::catch_up(&ctx.state).await?;
    ctx.state.read(move |tx| Selection::new(tx, blocklist, shows_hidden, filter)).await
}

/// Inside a `session run` it is the agent who gives the command, and it is not shown blocked authors.
fn is_for_operator(ctx: &Ctx) -> bool {
    ctx.call.session_type().is_none()
}

/// Our own text that `item` names, among the other parts of its chain, as far as the history has them.
pub(crate) async fn with_its_chain(ctx: &Ctx, item: Ref) -> Result<Vec<Text>> {
    let reader = Reader::new(ctx);
    let read = ctx.state.read(move |tx| {
        let (takedowns, mut texts) = (open_takedowns(tx)?, Vec::new());
        for part in journal::whole_chain(tx, &item.platform, &item.locator)? {
            let past = our_texts::find(tx, &item.platform, &part.locator.id)?;
            texts.extend(past.map(|past| reader.text(tx, &takedowns, past)).transpose()?);
        }
        Ok(texts)
    });
    read.await
}

/// The items that the operator has ordered deleted, and that may still be up.
fn open_takedowns(tx: &Tx) -> Result<Vec<Ref>> {
    let ordered = journal::open_entries(tx)?.into_iter().filter(Entry::is_takedown);
    Ok(ordered.filter_map(|entry| Some(Ref::new(&entry.platform, &entry.action.target()?))).collect())
}

/// What it takes to turn a stored text into a [`Text`].
#[derive(Clone)]
struct Reader {
    platforms: Platforms,
    /// Those whose words are left out of what a text answers or quotes. For the operator that is nobody.
    left_out: Blocklist,
}

impl Reader {
    fn new(ctx: &Ctx) -> Self {
        let left_out = if is_for_operator(ctx) { Blocklist::default() } else { ctx.blocklist().clone() };
        Self { platforms: ctx.platforms.clone(), left_out }
    }

    fn text(&self, tx: &Tx, takedowns: &[Ref], past: PastText) -> Result<Text> {
        let ShownDetails { content_warning, in_reply_to, attachments, .. } =
            ShownDetails::of(&past.details, &past.platform, &self.left_out);
        let answered = past.answers.map(|number| history::get(tx, number)).transpose()?.flatten();
        let answered = answered.filter(|theirs| !theirs.is_hidden(&self.left_out));
        let answered = answered.map(|theirs| theirs.text.shortened(EXCERPT_CHARS));
        let standing = past.locator.as_ref().filter(|_| !past.deleted);
        let author = past.person.as_ref().filter(|_| !past.ours);
        Ok(Text {
            url: standing.and_then(|locator| web_url(&self.platforms, &past.platform, locator)),
            takedown_under_way: standing
                .is_some_and(|item| takedowns.contains(&Ref::new(&past.platform, item))),
            answers: answered.or(in_reply_to.and_then(|parent| parent.text)),
            unseen: our_texts::entry_of(tx, &past)?.and_then(|entry| entry.unseen()),
            hidden: author.and_then(|name| self.platforms.blocklist().why_hidden(&past.platform, name)),
            is_reply: past.parent.is_some(),
            continues: past.continues,
            content_warning,
            attachments,
            later_parts: Vec::new(),
            shown: ShownText::of(past),
        })
    }
}
