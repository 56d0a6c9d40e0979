//! `engage_recall`, and how the history and the people in it read in a result.

use chrono::TimeDelta;
use moltkeeper_actors::{Answer, Ctx, Effect, Failure, Result, Tool};
use moltkeeper_platforms::{PlatformId, Shape, Time, span};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::acquaintance::{self, Acquaintance};
use super::earnings::{Earned, platforms_with_posts};
use super::follow_ups::{self, OpenFollowUp};
use super::history::{Interest, Read};
use super::note_tool::follow_up_line;
use super::recall::{self, EXCERPT_CHARS, Question, RecalledText, Recollection};
use crate::people::{WithBlocklist, accounts};
use crate::render::words::{counted, privacy};
use crate::render::{TextPage, View, tool};

const PAGE: usize = 10;
const TITLE_CHARS: usize = 120;
const LAST_SAID_CHARS: usize = 60;

pub(crate) fn tools() -> Vec<Tool> {
    let description = "Search what you said, were told or opened.";
    let rare = &["platform", "offset", "follow_ups"];
    let recall = tool("engage_recall", Effect::ReadsLocal, description, run).fitted(|tool, platforms| {
        tool.keep_if("best", platforms.iter().any(|platform| platform.shape != Shape::Stream));
    });
    vec![recall.unlisted_when_lean(rare)]
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: Option<String>,
    person: Option<String>,
    platform: Option<String>,
    since_days: Option<f64>,
    /// Rank your posts
    best: Option<bool>,
    offset: Option<usize>,
    /// List all open follow-ups instead
    follow_ups: Option<bool>,
}

/// The result of `engage_recall`. Its JSON fields are public, and have to stay compatible.
#[derive(Default, Serialize)]
struct RecallPage {
    /// Our past with the `person` who was asked for, on each platform where we have one.
    known: Vec<KnownOn>,
    items: Vec<RecalledText>,
    follow_ups: Vec<OpenFollowUp>,
    next_offset: Option<usize>,
    unsearched: u64,
    /// With `best`, how many posts are left out because what they earned is not known.
    uncounted: usize,
}

#[derive(Serialize)]
struct KnownOn {
    platform: PlatformId,
    #[serde(flatten)]
    known: Acquaintance,
}

async fn run(ctx: Ctx, view: View, args: Arguments) -> Result<Answer> {
    let (offset, now) = (args.offset.unwrap_or_default(), ctx.state.now());
    if args.follow_ups == Some(true) {
        return list_follow_ups(&ctx, &view, offset).await;
    }
    let (person, platform) = (args.person.as_deref(), args.platform.as_deref());
    let (platform, person) = accounts::optional_account_in(&ctx.platforms, "person", person, platform)?;
    let platforms = ctx.platforms.named(platform.as_ref().map(PlatformId::as_str))?;
    let asks_only_for_words = args.query.is_some() && person.is_none();
    let question = Question {
        query: args.query.clone(),
        person: person.clone(),
        platform,
        since: args.since_days.map(|days| days_before(now, days)).transpose()?,
        finds_opened: true,
    };
    let ranks = args.best == Some(true);
    let found = if ranks {
        let platforms = platforms_with_posts(&ctx.platforms);
        recall::best_posts(&ctx.state, platforms, question, offset, PAGE).await?
    } else {
        recall::find(&ctx.state, ctx.blocklist(), question, offset, PAGE).await?
    };

    let (mut page, mut known) = (TextPage::new(), Vec::new());
    if let Some(person) = person.filter(|_| offset == 0) {
        for platform in platforms.iter().map(|platform| platform.id().clone()) {
            let (_, past) = acquaintance::look_up(&ctx.state, platform.clone(), person.clone()).await?;
            if let Some(past) = past {
                page.line(format!("{person} on {platform}:"));
                in_full(&past, &mut page, now);
                known.push(KnownOn { platform, known: past });
            }
        }
    }
    if found.items.is_empty() && (offset > 0 || found.uncounted == 0) {
        page.line(match offset {
            0 if ranks => "No post of yours matches.",
            0 if asks_only_for_words => {
                "Nothing in the history matches. For what someone said, pass their name as person."
            }
            0 => "Nothing in the history matches.",
            _ => "There is no more.",
        });
    }
    found.items.iter().for_each(|text| page.line(line(text, &view)));
    let next_offset = found.more.then(|| offset.saturating_add(found.items.len()));
    next_offset.inspect(|next| page.line(format!("More follows: call again with offset={next}.")));
    if found.uncounted > 0 && offset == 0 {
        page.line(format!(
            "Not ranked, for lack of counts: {}. A post is first counted an hour after it goes out.",
            counted(found.uncounted, "post")
        ));
    }
    if args.query.as_deref().is_some_and(recall::is_cut) {
        page.line("Only the start of that query was looked for.");
    }
    if found.unsearched > 0 {
        let texts = counted(found.unsearched, "text");
        page.line(format!("The latest {texts} are still being indexed; call again."));
    }
    let Recollection { items, unsearched, uncounted, .. } = found;
    let data = RecallPage { known, items, next_offset, unsearched, uncounted, ..RecallPage::default() };
    view.answer(page.finish(), &data)
}

fn days_before(now: Time, days: f64) -> Result<Time> {
    if days < 0.0 {
        return Err(Failure::bad_argument("since_days", "must be at least 0"));
    }
    let back = TimeDelta::try_seconds((days * 86_400.0) as i64);
    Ok(back.and_then(|back| now.checked_sub_signed(back)).unwrap_or_default())
}

async fn list_follow_ups(ctx: &Ctx, view: &View, offset: usize) -> Result<Answer> {
    let (mut follow_ups, mut page) = (ctx.state.read(follow_ups::open).await?, TextPage::new());
    page.line(format!("{} open", counted(follow_ups.len(), "follow-up")));
    let next_offset = page.keep_from_offset(&mut follow_ups, offset, |open| follow_up_line(open, view));
    view.answer(page.finish(), &RecallPage { follow_ups, next_offset, ..RecallPage::default() })
}

/// A text with its ref, who said it, when and where.
pub(crate) fn line(RecalledText { shown: past, read, excerpt }: &RecalledText, view: &View) -> String {
    let mut words =
        vec![past.r#ref.as_ref().map_or(past.platform.to_string(), |item| view.name_with_platform(item))];
    words.push(match (&past.person, past.ours) {
        (Some(person), true) => format!("you to {person}"),
        (None, true) => "you".into(),
        (person, false) if read.is_some() => person.clone().unwrap_or_default().to_string(),
        (person, false) => format!("{} to you", person.clone().unwrap_or_default()),
    });
    words.push(format!("{} ago", span(past.created_at, view.now())));
    words.extend(past.channel.as_ref().map(|channel| format!("in {channel}")));
    let marks = [
        privacy(past.audience),
        read.map(|read| interest(read, view.now())),
        past.edited.then(|| "since edited".into()),
        past.session.map(|number| format!("session {number}")),
        past.deleted.then(|| "deleted".into()),
        past.canned.then(|| "canned".into()),
    ];
    let marks: Vec<String> = marks.into_iter().flatten().collect();
    words.extend((!marks.is_empty()).then(|| format!("({})", marks.join(", "))));
    words.extend(past.earned.map(|Earned { responses, counted_at }| {
        format!("(earned {responses}, as of {} ago)", span(counted_at, view.now()))
    }));
    let title = past.title.as_ref().map(|title| title.line(TITLE_CHARS));
    let text = (!past.text.is_blank() || title.is_none()).then(|| excerpt.line(EXCERPT_CHARS));
    format!("{}: {}", words.join(" "), title.into_iter().chain(text).collect::<Vec<_>>().join(" "))
}

fn interest(Read { interest, at }: Read, now: Time) -> String {
    let verb = match interest {
        Interest::Opened => "read",
        Interest::Answered => "answered",
        Interest::Quoted => "quoted",
    };
    format!("you {verb} it {} ago", span(at, now))
}

fn exchanges(known: &Acquaintance, now: Time) -> String {
    let last = known.last_exchange_at.map(|at| format!(", the last {} ago", span(at, now)));
    format!("known: {}{}", counted(known.exchanges, "exchange"), last.unwrap_or_default())
}

/// Our past with someone in a few words, with the latest note.
pub(crate) fn in_brief(known: &Acquaintance, now: Time) -> String {
    let said = known.last_said.as_ref().map(|said| {
        let privately = if known.last_said_privately { "in private " } else { "" };
        format!(", when you said {privately}{}", said.line(LAST_SAID_CHARS))
    });
    let note =
        known.notes.first().map(|note| format!("; your own note: {}", note.text.line(follow_ups::MAX_CHARS)));
    format!("{}{}{}", exchanges(known, now), said.unwrap_or_default(), note.unwrap_or_default())
}

/// Our past with someone, with every note.
pub(crate) fn in_full(known: &Acquaintance, page: &mut TextPage, now: Time) {
    page.line(exchanges(known, now));
    for note in &known.notes {
        let age = span(note.created_at, now);
        page.line(format!("Your own note, {age} ago: {}", note.text.line(follow_ups::MAX_CHARS)));
    }
}
