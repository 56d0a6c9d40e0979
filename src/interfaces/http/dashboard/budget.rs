//! Today's use of the budget, as the first page shows it.

use indicatif::HumanCount;
use moltkeeper_actors::Result;
use serde::{Deserialize, Serialize};

use super::frame::PageRequest;
use crate::budget::Hold;
use crate::budget::spending::Today;
use crate::budget::text::money;

#[derive(Serialize, Deserialize)]
pub(super) struct BudgetCard {
    pub(super) gauges: Vec<Gauge>,
    /// Why no run may start now.
    pub(super) hold: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Gauge {
    pub(super) label: String,
    pub(super) figures: String,
    pub(super) used: u64,
    pub(super) limit: u64,
}

impl BudgetCard {
    pub(super) async fn of(request: &PageRequest) -> Result<Self> {
        let Today { spent, runs_per_day, tokens_per_day } = Today::read(&request.ctx).await?;
        let gauge = |label: &str, used, limit, cost: &str| {
            let figures = format!("{} of {}{cost}", HumanCount(used), HumanCount(limit));
            Gauge { label: label.into(), figures, used, limit }
        };
        let mut gauges = vec![gauge("E runs", spent.runs.into(), runs_per_day.into(), "")];
        gauges.extend(tokens_per_day.map(|limit| gauge("Tokens", spent.tokens, limit, &money(&spent))));
        let hold = Hold::now(&request.ctx).await?.map(|hold| hold.describe(request.zone()));
        Ok(Self { gauges, hold: hold.map(|hold| request.sentence(&hold)) })
    }
}
