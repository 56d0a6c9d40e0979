//! The page of `moltkeeper report`, with its charts. It covers whole days, so that each figure is that of the
//! list that it leads to.

use askama::Template;
use chrono::{NaiveDate, TimeDelta};
use moltkeeper_actors::Result;
use serde::{Deserialize, Serialize};

use super::chart::{Chart, Column, Series};
use super::frame::{Page, PageRequest};
use super::texts::SORTS;
use super::words::{address, address_about, date_and_time, visible};
use crate::render::words::privacy;
use crate::status::report::{Day, Partner, Report};
use crate::status::report_command::{earnings, parts, what_worked};

/// The periods on offer, in days. The journal and the sessions reach no further back.
const PERIODS: [u8; 3] = [7, 30, 90];
/// A longer period has a bar for each week, since a phone has no room for more bars.
const MAX_DAILY_BARS: usize = 30;
const SAID: &str = "/dashboard/said";
const RECEIVED: &str = "/dashboard/received";

#[derive(Deserialize)]
struct Choice {
    days: Option<u8>,
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "report.html")]
pub(super) struct ReportPage {
    days: u8,
    since: String,
    zone: String,
    is_by_week: bool,
    sections: Vec<Part>,
}

#[derive(Default, Serialize, Deserialize)]
struct Part {
    title: String,
    lines: Vec<String>,
    chart: Option<Chart>,
    /// The label and the address of each list behind the lines.
    links: Vec<(String, String)>,
    posts: Vec<BestPost>,
}

#[derive(Serialize, Deserialize)]
struct BestPost {
    platform: String,
    at: String,
    privacy: Option<String>,
    title: String,
    earnings: String,
    url: Option<String>,
}

impl Page for ReportPage {
    fn place(&self) -> (&str, &str) {
        ("Report", "Report")
    }
}

pub(super) async fn page(request: PageRequest) -> Result<ReportPage> {
    let days = request.query::<Choice>()?.days.filter(|days| PERIODS.contains(days)).unwrap_or(PERIODS[0]);
    let zone = request.zone();
    let (today, length) = (zone.day(request.now()), TimeDelta::days(days.into()));
    let first = today - length + TimeDelta::days(1);
    let report = Report::gather(&request.ctx, zone.start_of(first), zone.start_of(first - length)).await?;
    let dates = Vec::from_iter(first.iter_days().take(days.into()));
    let (day, until) = (first.to_string(), today.to_string());
    let period = |sort| [("day", day.as_str()), ("until", until.as_str()), ("sort", sort)];

    let said_series =
        [Series { class: "published", name: "posts and replies", link: Some(address(SAID, &period(""))) }];
    let received = |sort| Some(address(RECEIVED, &period(sort)));
    let earned = SORTS.into_iter().zip(["published", "other", "failed"]);
    let earned = earned.map(|((_, sort, name), class)| Series { class, name, link: received(sort) });
    let earned_series = Vec::from_iter(earned.take(if report.earned.hidden > 0 { 3 } else { 2 }));
    // What is rounded off one day is carried to the next, so that the days add up to the total.
    let mut carried = 500;
    let mut kilobytes = |day: Day| {
        let bytes = day.shown_bytes.saturating_add(carried);
        carried = bytes % 1_000;
        vec![bytes / 1_000]
    };
    let read_series = [Series { class: "other", name: "KB read", link: None }];
    let people = |list, sort, partners: &[Partner]| {
        Vec::from_iter(partners.iter().map(|Partner { platform, name, count }| {
            (format!("{} ({count})", visible(name.raw())), address_about(list, platform, name, &period(sort)))
        }))
    };
    let [mut said, mut earned, trouble, mut waits, mut read] = parts(&report).map(|(title, lines)| {
        let lines = lines.iter().map(|line| request.sentence(line)).collect();
        Part { title: title.into(), lines, ..Part::default() }
    });
    said.chart = Some(chart(&report, &dates, Some(SAID), &said_series, &mut |day| vec![day.said]));
    said.links = people(SAID, "", &report.said.most_answered);
    let mut by_sort = |day: Day| vec![day.real, day.canned, day.hidden];
    earned.chart = Some(chart(&report, &dates, Some(RECEIVED), &earned_series, &mut by_sort));
    earned.links = people(RECEIVED, "real", &report.earned.most_heard);
    waits.links = vec![("What waits now".into(), "/dashboard/inbox".into())];
    read.chart = Some(chart(&report, &dates, None, &read_series, &mut kilobytes));

    let mut sections = vec![said, earned];
    if let Some((title, lines)) = what_worked(&report.posts) {
        let posts = report.posts.best.iter().map(|post| BestPost {
            platform: post.r#ref.platform.to_string(),
            at: date_and_time(post.created_at, zone),
            privacy: privacy(post.audience),
            title: post.title.cleaned(),
            earnings: earnings(post, report.until),
            url: post.url.as_ref().map(ToString::to_string),
        });
        sections.push(Part { title: title.into(), lines, posts: posts.collect(), ..Part::default() });
    }
    sections.extend([trouble, waits, read]);
    let (since, is_by_week) = (date_and_time(report.since, zone), dates.len() > MAX_DAILY_BARS);
    Ok(ReportPage { days, since, zone: zone.to_string(), is_by_week, sections })
}

/// A bar for each day or week of `dates`, which leads to those days on the page `list`.
fn chart(
    report: &Report,
    dates: &[NaiveDate],
    list: Option<&str>,
    series: &[Series],
    values: &mut dyn FnMut(Day) -> Vec<u64>,
) -> Chart {
    let (mut columns, name) = (Vec::new(), |date: &NaiveDate| date.format("%-d %b").to_string());
    for bar in dates.rchunks(if dates.len() > MAX_DAILY_BARS { 7 } else { 1 }).rev() {
        let (title, query) = match bar {
            [first, .., last] => {
                (format!("{} to {}", name(first), name(last)), format!("day={first}&until={last}"))
            }
            [day] => (day.format("%a %-d %b").to_string(), format!("day={day}")),
            [] => continue,
        };
        let mut sums = vec![0; series.len()];
        for date in bar {
            let of_day = values(report.days.get(date).copied().unwrap_or_default());
            sums.iter_mut().zip(of_day).for_each(|(sum, value)| *sum += value);
        }
        let link = list.map(|list| format!("{list}?{query}"));
        columns.push(Column { label: name(&bar[0]), title, link, values: sums });
    }
    Chart::of(series, &columns)
}
