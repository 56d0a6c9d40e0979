//! The page of `moltkeeper report`, with its charts.

use askama::Template;
use chrono::TimeDelta;
use moltkeeper_actors::Result;
use moltkeeper_platforms::Zone;
use serde::{Deserialize, Serialize};

use super::chart::{Chart, Column};
use super::frame::{Page, PageRequest};
use super::words::{Person, date_and_time, sentence};
use crate::status::report::{Day, Report};
use crate::status::report_command::parts;

/// The periods on offer, in days. The journal and the sessions reach no further back.
const PERIODS: [u8; 3] = [7, 30, 90];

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
    sections: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
struct Part {
    title: String,
    lines: Vec<String>,
    chart: Option<Chart>,
    people: Vec<Person>,
}

impl Page for ReportPage {
    fn place(&self) -> (&str, &str) {
        ("Report", "Report")
    }
}

pub(super) async fn page(request: PageRequest) -> Result<ReportPage> {
    let days = request.query::<Choice>()?.days.filter(|days| PERIODS.contains(days)).unwrap_or(PERIODS[0]);
    let since = request.now() - TimeDelta::days(days.into());
    let report = Report::gather(&request.ctx, since).await?;
    let zone = request.zone();
    let earned = [("published", "real"), ("other", "canned")];
    // What is rounded off one day is carried to the next, so that the days add up to the total.
    let mut carried = 500;
    let mut kilobytes = |day: Day| {
        let bytes = day.shown_bytes.saturating_add(carried);
        carried = bytes % 1_000;
        vec![bytes / 1_000]
    };
    let charts = [
        Some(by_day(&report, zone, "said", &[("published", "posts and replies")], &mut |day| vec![day.said])),
        Some(by_day(&report, zone, "received", &earned, &mut |day| vec![day.real, day.canned])),
        None,
        None,
        Some(by_day(&report, zone, "said", &[("other", "KB read")], &mut kilobytes)),
    ];
    let people = [&report.said.most_answered[..], &report.earned.most_heard, &[], &[], &[]];
    let parts =
        parts(&report).into_iter().zip(charts).zip(people).map(|(((title, lines), chart), people)| Part {
            title: title.into(),
            lines: lines.iter().map(|line| sentence(line, zone)).collect(),
            chart,
            people: people.iter().filter_map(|one| Person::new(&one.platform, &one.name)).collect(),
        });
    Ok(ReportPage {
        days,
        since: date_and_time(since, zone),
        zone: zone.to_string(),
        sections: parts.collect(),
    })
}

/// A bar for each day, which leads to that day on the page `list`.
fn by_day(
    report: &Report,
    zone: &Zone,
    list: &str,
    series: &[(&str, &str)],
    values: &mut dyn FnMut(Day) -> Vec<u64>,
) -> Chart {
    let dates = zone.day(report.since).iter_days().take_while(|date| *date <= zone.day(report.until));
    let columns = dates.map(|date| Column {
        label: date.format("%-d %b").to_string(),
        link: format!("/dashboard/{list}?day={date}"),
        values: values(report.days.get(&date).copied().unwrap_or_default()),
    });
    Chart::of(series, &columns.collect::<Vec<_>>())
}
