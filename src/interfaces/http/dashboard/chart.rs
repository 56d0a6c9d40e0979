//! The geometry of a chart of stacked bars. Lengths along it are percentages, so it fits any width
//! while its labels keep their size.

use askama::Template;
use serde::{Deserialize, Serialize};

/// The chart has room for at least this many bars, so that a single bar does not fill it.
const MIN_SLOTS: usize = 7;
const MAX_LABELS: usize = 4;
/// With more bars than this, there is no room for a total above each.
const MAX_TOTALS: usize = 14;
/// The top and the foot of the bars, and the room for the scale, in percent.
const TOP: f64 = 11.0;
const FOOT: f64 = 86.0;
const LEFT: f64 = 9.0;

/// What one colour stands for.
pub(super) struct Series {
    pub(super) class: &'static str,
    pub(super) name: &'static str,
    /// The list of all that it counts.
    pub(super) link: Option<String>,
}

/// What one bar stands for.
pub(super) struct Column {
    /// Its name on the axis, and in full.
    pub(super) label: String,
    pub(super) title: String,
    pub(super) link: Option<String>,
    /// One for each series.
    pub(super) values: Vec<u64>,
}

#[derive(Template, Serialize, Deserialize)]
#[template(path = "parts/chart.html")]
pub(super) struct Chart {
    pub(super) bars: Vec<Bar>,
    /// Each grid line's height and value.
    pub(super) grid: Vec<(f64, u64)>,
    pub(super) left: f64,
    /// Each series' class, its total in words, and its link.
    pub(super) legend: Vec<(String, String, Option<String>)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Bar {
    pub(super) x: f64,
    pub(super) width: f64,
    pub(super) middle: f64,
    pub(super) label: Option<String>,
    pub(super) title: String,
    /// Its values in words.
    pub(super) counts: String,
    /// The height of its top, and the total that is written there.
    pub(super) total: Option<(f64, u64)>,
    pub(super) link: Option<String>,
    pub(super) parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub(super) class: String,
    pub(super) y: f64,
    pub(super) height: f64,
}

impl Chart {
    /// The chart of `columns`, from left to right. The `series` are stacked from the foot up.
    pub(super) fn of(series: &[Series], columns: &[Column]) -> Self {
        let tallest = columns.iter().map(|column| sum(column.values.iter().copied())).max().unwrap_or(0);
        let half = tallest.div_ceil(2).max(2);
        let scale = (FOOT - TOP) / (2.0 * half as f64);
        let slot = (100.0 - LEFT) / columns.len().max(MIN_SLOTS) as f64;
        let labelled_every = columns.len().div_ceil(MAX_LABELS).max(1);
        let bar = |(place, column): (usize, &Column)| {
            let (x, mut y) = (LEFT + slot * place as f64, FOOT);
            let values = || series.iter().zip(column.values.iter().copied());
            let parts = values().filter(|(_, value)| *value > 0).map(|(one, value)| {
                let height = value as f64 * scale;
                y -= height;
                Part { class: one.class.into(), y, height }
            });
            let counts: Vec<_> = values().map(|(one, value)| format!("{value} {}", one.name)).collect();
            let (parts, total) = (parts.collect(), sum(column.values.iter().copied()));
            Bar {
                parts,
                total: (total > 0 && columns.len() <= MAX_TOTALS).then_some((y, total)),
                x: x + slot * 0.18,
                width: slot * 0.64,
                middle: x + slot / 2.0,
                // A narrow last bar has no room for its label, which would be cut at the edge.
                label: (place % labelled_every == 0 && (place + 1 < columns.len() || labelled_every <= 2))
                    .then(|| column.label.clone()),
                title: column.title.clone(),
                counts: counts.join(", "),
                link: column.link.clone(),
            }
        };
        let total = |at: usize| sum(columns.iter().filter_map(|column| column.values.get(at).copied()));
        let legend = series
            .iter()
            .enumerate()
            .map(|(at, one)| (one.class.into(), format!("{} {}", total(at), one.name), one.link.clone()));
        Self {
            bars: columns.iter().enumerate().map(bar).collect(),
            grid: [0, half, half.saturating_mul(2)].map(|value| (FOOT - value as f64 * scale, value)).into(),
            left: LEFT,
            legend: legend.collect(),
        }
    }
}

fn sum(values: impl IntoIterator<Item = u64>) -> u64 {
    values.into_iter().fold(0, u64::saturating_add)
}
