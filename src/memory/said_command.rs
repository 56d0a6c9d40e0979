//! `moltkeeper said`.

use std::fmt::Write;

use clap::Args;
use moltkeeper_actors::{Answer, Ctx, Result};
use moltkeeper_platforms::Zone;
use serde::{Deserialize, Serialize};

use super::browse::{self, Text, Texts};
use super::selection::{Filter, Side};
use crate::details::text::attachments;
use crate::people::accounts;
use crate::render::View;
use crate::render::words::{privacy, why_unseen};
use crate::support::typed_time::TypedTime;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper said --since 2d
  moltkeeper said --query 'refund policy' --platform bluesky
  moltkeeper said --person kelp_bot --both-sides
  moltkeeper said --since 2027-01-04 --before 2027-01-05 --json";

/// As much as is stored of a content warning, an alt text or a quotation.
const DETAIL_CHARS: usize = 2_000;

#[derive(Debug, Clone, Args, Serialize, Deserialize)]
pub(crate) struct Arguments {
    /// From when: a date, or a length of time such as 7d
    #[arg(long, value_name = "TIME")]
    since: Option<TypedTime>,
    /// Up to when, in the same forms
    #[arg(long, value_name = "TIME")]
    before: Option<TypedTime>,
    /// Only texts with all of these: words in any of their forms, starts of words, parts of handles or emoji
    #[arg(long, value_name = "WORDS")]
    query: Option<String>,
    /// Only this session's, in their order
    #[arg(long, value_name = "NUMBER")]
    session: Option<u64>,
    /// Only on this platform
    #[arg(long)]
    platform: Option<String>,
    /// Only replies to this person
    #[arg(long, value_name = "NAME")]
    person: Option<String>,
    /// Also what was said to the agent, and what it has deleted
    #[arg(long)]
    both_sides: bool,
    /// How many at most
    #[arg(long, default_value_t = 2_000, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    limit: u16,
    /// Print a JSON list
    #[arg(long)]
    pub(crate) json: bool,
}

pub(crate) async fn run(ctx: &Ctx, view: &View, arguments: Arguments) -> Result<Answer> {
    let Arguments { since, before, query, session, platform, person, both_sides, limit, .. } = arguments;
    let (now, zone) = (view.now(), view.zone());
    let (platform, person) =
        accounts::optional_account_in(&ctx.platforms, "--person", person.as_deref(), platform.as_deref())?;
    let filter = Filter {
        side: if both_sides { Side::Both } else { Side::Ours },
        query: query.filter(|query| !query.trim().is_empty()),
        person,
        platform,
        since: since.map(|since| since.back_from(now, zone)).transpose()?,
        before: before.map(|before| before.back_from(now, zone)).transpose()?,
        session,
        ..Filter::default()
    };
    let texts = browse::list(ctx, filter, None, limit.into()).await?;
    let is_empty = texts.items.is_empty() && texts.unsearched == 0;
    view.answer(if is_empty { "Nothing was found.".into() } else { paragraphs(&texts, zone) }, &texts)
}

/// Each text whole, under a line that says where and when it was said.
pub(crate) fn paragraphs(texts: &Texts, zone: &Zone) -> String {
    let Texts { items, more_after, unsearched } = texts;
    let mut paragraphs: Vec<_> = items.iter().map(|item| paragraph(item, zone)).collect();
    if more_after.is_some() {
        paragraphs.push("There is more: raise --limit, or go on with --before.".into());
    }
    if *unsearched > 0 {
        paragraphs.push(format!("The latest {unsearched} texts are still being indexed; run this again."));
    }
    paragraphs.join("\n\n")
}

fn paragraph(item: &Text, zone: &Zone) -> String {
    let shown = &item.shown;
    let what = match (shown.ours, &shown.person, &shown.channel) {
        (false, author, _) => format!("from {}", author.clone().unwrap_or_default()),
        (true, ..) if item.continues => "later part of a chain".into(),
        (true, Some(person), _) => format!("{} to {person}", if item.is_reply { "reply" } else { "post" }),
        (true, ..) if item.is_reply => "reply".into(),
        (true, _, Some(channel)) => format!("post in {channel}"),
        (true, ..) => "post".into(),
    };
    let mut text = format!("{}, {}, {what}", zone.minute(shown.created_at), shown.platform);
    text.extend(shown.session.map(|number| format!(", session {number}")));
    text.extend(privacy(shown.audience).map(|mark| format!(", {mark}")));
    text.extend(shown.deleted.then_some(if shown.edited { ", edited since" } else { ", deleted since" }));
    text.extend(item.takedown_under_way.then_some(", being taken down"));
    text.extend(item.hidden.map(|kind| format!(", {}", kind.label())));
    text.extend(shown.canned.then_some(", canned"));
    text.extend(item.unseen.map(|sighting| format!(", not visible: {}", why_unseen(sighting))));
    let names = [shown.r#ref.as_ref().map(ToString::to_string), item.url.as_ref().map(ToString::to_string)];
    let words = shown.title.iter().chain([&shown.text]).filter(|words| !words.is_blank());
    let warning =
        item.content_warning.iter().map(|warning| format!("content warning {}", warning.line(DETAIL_CHARS)));
    let lines = names.into_iter().flatten().chain(warning).chain(words.map(|words| words.show(usize::MAX)));
    let earned =
        shown.earned.map(|one| format!("earned {}, as of {}", one.responses, zone.minute(one.counted_at)));
    for line in lines.chain(attachments(&item.attachments, DETAIL_CHARS)).chain(earned) {
        let _ = write!(text, "\n  {}", line.replace('\n', "\n  "));
    }
    text
}
