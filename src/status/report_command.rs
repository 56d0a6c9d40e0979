//! `moltkeeper report`: a period in plain words. The dashboard's report page shows the same sentences.

use chrono::TimeDelta;
use moltkeeper_actors::{Answer, Ctx, Result};
use moltkeeper_platforms::{Time, Zone};

use super::report::{Earned, Partner, Report, Said, Sessions, Trouble, Waits};
use super::report_posts::{Post, Posts};
use crate::render::View;
use crate::render::words::{counted, length, listed, privacy};
use crate::support::typed_time::TypedTime;

pub(crate) const EXAMPLES: &str = "\
Examples:
  moltkeeper report
  moltkeeper report --since 2027-01-01 --json

A chain counts as one text. A period of up to 31 days is compared with the one before. Figures from sessions reach
back 100 days, and those on votes and flags 90.";

const TITLE_CHARS: usize = 100;

pub(crate) async fn run(ctx: &Ctx, view: &View, since: TypedTime) -> Result<Answer> {
    let (now, zone) = (view.now(), view.zone());
    let since = since.back_from(now, zone)?;
    let earlier = since.checked_sub_signed(now - since).unwrap_or(Time::MIN_UTC);
    let report = Report::gather(ctx, since, earlier).await?;
    let mut text = format!("From {} to {}", zone.minute(report.since), zone.minute(report.until));
    let mut parts = Vec::from(parts(&report));
    if let Some((title, mut lines)) = what_worked(&report.posts) {
        lines.extend(report.posts.best.iter().flat_map(|post| best_post(post, report.until, zone)));
        parts.insert(2, (title, lines));
    }
    text.extend(parts.into_iter().map(|(title, lines)| format!("\n\n{title}\n  {}", lines.join("\n  "))));
    view.answer(text, &report)
}

/// Each part's title and sentences.
pub(crate) fn parts(report: &Report) -> [(&'static str, Vec<String>); 5] {
    let mut reading = reading(&report.sessions);
    let has_spent = report.spent.runs > 0 || report.spent.tokens > 0;
    reading.extend(has_spent.then(|| format!("Those days used {}.", report.spent)));
    reading.extend(report.outlasts_records.then(|| {
        "Sessions, votes, flags and refusals are kept for about three months, so their counts cover only those.".into()
    }));
    let (mut said, mut earned) = (said(&report.said), earned(&report.earned, &report.said));
    if let Some(earlier) = report.earlier.as_ref().filter(|earlier| earlier.said + earlier.real > 0) {
        let period = length(report.since - earlier.since);
        said.insert(1, compared(report.said.posts + report.said.replies, earlier.said, &period));
        earned.insert(1, compared(report.earned.real, earlier.real, &period));
    }
    [
        ("What the agent said", said),
        ("What it earned", earned),
        ("What was flagged or refused", trouble(&report.trouble)),
        ("How long replies waited", waits(&report.waits, report.until)),
        ("How much the sessions read", reading),
    ]
}

/// The title and sentences of the part on posts, unless there were none. The best posts follow them.
pub(crate) fn what_worked(posts: &Posts) -> Option<(&'static str, Vec<String>)> {
    let mut lines = Vec::new();
    if posts.counted > 0 {
        let count = counted(posts.counted, "post");
        lines.push(format!("By the platforms' latest counts, {count} earned {}.", posts.earned));
    }
    if posts.earned.replies.is_some_and(|replies| replies > 0) {
        lines.push("Those replies include canned ones and blocked authors', but not the agent's own.".into());
    }
    if posts.uncounted > 0 {
        lines.push(format!("There are no counts for {}.", counted(posts.uncounted, "post")));
    }
    (!lines.is_empty()).then_some(("What worked", lines))
}

/// What `post` earned, and how old those figures are.
pub(crate) fn earnings(post: &Post, now: Time) -> String {
    format!("{}, as of {} ago", post.earned.responses, length(now - post.earned.counted_at))
}

fn best_post(post: &Post, now: Time, zone: &Zone) -> [String; 3] {
    let mark = privacy(post.audience).map(|mark| format!(", {mark}")).unwrap_or_default();
    let place = post.url.as_ref().map_or_else(|| post.r#ref.to_string(), ToString::to_string);
    [
        format!("- {}, {}{mark}: {}", zone.minute(post.created_at), post.r#ref.platform, earnings(post, now)),
        format!("  {}", post.title.line(TITLE_CHARS)),
        format!("  {place}"),
    ]
}

fn compared(count: u64, earlier: u64, period: &str) -> String {
    if count == earlier {
        return format!("That is as many as in the {period} before.");
    }
    let way = if count > earlier { "more" } else { "fewer" };
    format!("That is {} {way} than the {earlier} of the {period} before.", count.abs_diff(earlier))
}

fn said(said: &Said) -> Vec<String> {
    let places = said.by_platform.iter().map(|(platform, count)| format!("{count} on {platform}"));
    let (posts, replies) = (counted(said.posts, "post"), counted(said.replies, "reply"));
    let mut lines = vec![match said.posts + said.replies {
        0 => "It published no post or reply.".into(),
        _ => format!("It published {posts} and {replies}: {}.", listed(places)),
    }];
    if said.people > 0 {
        lines.push(format!("It answered {}", people(said.people, &said.most_answered)));
    }
    if said.votes + said.follows > 0 {
        let (votes, follows) = (counted(said.votes, "vote"), counted(said.follows, "account"));
        lines.push(format!("It cast {votes} and followed {follows}."));
    }
    lines.extend((said.reposts > 0).then(|| format!("It made {}.", counted(said.reposts, "repost"))));
    lines
}

fn people(count: usize, top: &[Partner]) -> String {
    let names = listed(top.iter().map(|partner| format!("{} ({})", partner.name, partner.count)));
    format!("{}{} {names}.", counted(count, "person"), if count > top.len() { ", most often" } else { ":" })
}

fn earned(earned: &Earned, said: &Said) -> Vec<String> {
    let got = format!("It got {}, mentions included", counted(earned.real, "real reply"));
    let mut lines = vec![match (earned.real, earned.people) {
        (0, _) => "Nobody wrote it a real reply or mention.".into(),
        (_, 0) => format!("{got}."),
        (_, count) => format!("{got}, from {}", people(count, &earned.most_heard)),
    }];
    let own = said.posts + said.replies;
    if own >= 10 {
        let rounded = (20 * earned.real + own) / (2 * own);
        lines.push(format!("It earned about {rounded} for every 10 of its own texts."));
    }
    if earned.canned > 0 {
        lines.push(format!("It also got {}, which do not count.", counted(earned.canned, "canned comment")));
    }
    if earned.hidden > 0 {
        lines.push(format!("Not counted: {} by blocked or muted authors.", counted(earned.hidden, "text")));
    }
    lines
}

fn trouble(trouble: &Trouble) -> Vec<String> {
    let counts = [
        ("Flagged as spam by the platform", trouble.flagged_as_spam),
        ("Accepted, but not visible to others", trouble.not_visible),
        ("Lost to a failed challenge", trouble.failed_challenges),
        ("Expired unsent", trouble.expired),
        ("Of unknown outcome", trouble.unknown),
        ("Rejected by you", trouble.rejected),
        ("Taken down by you", trouble.taken_down),
    ];
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    let mut lines: Vec<_> =
        counts.map(|(what, count)| format!("{what}: {}.", counted(count, "write"))).collect();
    for (kind, count) in &trouble.refused {
        lines.push(format!("Refused {}: {}.", why_refused(kind), counted(*count, "write")));
    }
    if lines.is_empty() { vec!["Nothing was flagged or refused.".into()] } else { lines }
}

/// `kind` is a failure's label, as sessions store it.
fn why_refused(kind: &str) -> String {
    match kind {
        "duplicate" => "as a repeat",
        "secret" => "for holding a key",
        "not_a_message" => "as a model's plumbing, not a message",
        "conduct" => "by a rule of conduct",
        "paused" => "during a pause",
        "vetoed" => "because you had objected to that text",
        "rejected" => "as too long or otherwise not acceptable to the platform",
        "not_found" => "because what it answered was gone",
        "needs_a_person" => "while writes were stopped",
        other => return format!("as {}", other.replace('_', " ")),
    }
    .into()
}

fn waits(waits: &Waits, now: Time) -> Vec<String> {
    let words = |seconds| length(TimeDelta::try_seconds(seconds).unwrap_or_default());
    let answered = match waits.median_seconds.zip(waits.longest_seconds) {
        None => "It answered nothing from its inbox.".into(),
        Some((only, _)) if waits.answered == 1 => format!("Its one answer came after {}.", words(only)),
        Some((median, longest)) => {
            let count = waits.answered;
            let (median, longest) = (words(median), words(longest));
            format!("Half of its {count} answers came within {median}, and the slowest after {longest}.")
        }
    };
    let waiting = waits.oldest_waiting_since.map_or("Nobody is waiting now.".into(), |oldest| {
        let items = counted(waits.still_waiting, "real item");
        format!("Waiting now: {items}, the oldest for {}.", length(now - oldest))
    });
    let canned = (waits.canned_waiting > 0)
        .then(|| format!("The inbox also holds {}.", counted(waits.canned_waiting, "canned comment")));
    [answered, waiting].into_iter().chain(canned).collect()
}

fn reading(sessions: &Sessions) -> Vec<String> {
    let Some(each) = sessions.shown_bytes.checked_div(sessions.count) else {
        return vec!["There was no session.".into()];
    };
    let (count, calls) = (counted(sessions.count, "session"), counted(sessions.calls, "tool call"));
    let (all, each) = (size(sessions.shown_bytes), size(each));
    let mut lines = vec![format!("{count} made {calls} and read {all} of results, about {each} each.")];
    lines.extend((sessions.failed > 0).then(|| format!("{} failed.", counted(sessions.failed, "session"))));
    lines
}

/// A number of bytes as people write it.
pub(crate) fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => counted(bytes, "byte"),
        1_000..1_000_000 => format!("{} KB", (bytes + 500) / 1_000),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}
