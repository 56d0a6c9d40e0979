//! The runs and tokens that each day has used.

use std::ops::{Add, Sub};

use moltkeeper_actors::{Ctx, Durability, Result, Table, Tx};
use moltkeeper_platforms::Time;
use serde::{Deserialize, Serialize};

use super::Hold;
use crate::app::WithApp;
use crate::settings::agent::Price;
use crate::settings::budget::Budget;

/// By the day's date in the operator's time zone, as in `2027-01-31`.
const DAYS: Table<String, DayUse> = Table::incidental("budget.day");
const DAYS_KEPT: usize = 400;

/// A request is not made with less room than this for the answer, since a tool call might not fit.
pub(crate) const SHORTEST_ANSWER: u64 = 500;

/// A number of tokens, by how they are billed.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tokens {
    /// Input that Anthropic's cache had no part in.
    pub(crate) input: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
    pub(crate) output: u64,
}

impl Tokens {
    pub(crate) fn total(self) -> u64 {
        [self.input, self.cache_read, self.cache_write, self.output].into_iter().fold(0, u64::saturating_add)
    }

    /// In dollars. Anthropic bills a tenth of the input price for reading its cache, and a quarter more for writing it.
    fn cost(self, price: Price) -> f64 {
        let input = self.input as f64 + 0.1 * self.cache_read as f64 + 1.25 * self.cache_write as f64;
        (input * price.input + self.output as f64 * price.output) / 1e6
    }

    fn combined(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
            output: combine(self.output, other.output),
        }
    }
}

impl Add for Tokens {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combined(other, u64::saturating_add)
    }
}

impl Sub for Tokens {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combined(other, u64::saturating_sub)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DayUse {
    runs: u32,
    tokens: Tokens,
    /// The limit under which a request could not be paid for. A higher one lets the agent go on.
    ran_out_under: Option<u64>,
}

impl DayUse {
    pub(crate) fn runs_spent(&self, budget: &Budget) -> Option<Hold> {
        (self.runs >= budget.runs_per_day).then_some(Hold::RunsSpent { limit: budget.runs_per_day })
    }

    pub(crate) fn tokens_spent(&self, budget: &Budget) -> Option<Hold> {
        let limit = budget.tokens_per_day;
        (self.tokens_left(budget) == 0 || self.ran_out_under >= Some(limit))
            .then_some(Hold::TokensSpent { limit })
    }

    pub(crate) fn tokens_left(&self, budget: &Budget) -> u64 {
        budget.tokens_per_day.saturating_sub(self.tokens.total())
    }
}

fn day_of(tx: &Tx, time: Time) -> String {
    tx.zone().day(time).to_string()
}

pub(crate) fn today(tx: &Tx) -> Result<DayUse> {
    tx.get_or_default(&DAYS, &day_of(tx, tx.now()))
}

/// Counts an E run.
pub(crate) fn count_run(tx: &mut Tx) -> Result<()> {
    let key = day_of(tx, tx.now());
    let is_first = tx.update(&DAYS, &key, |day| {
        day.runs = day.runs.saturating_add(1);
        day.runs == 1
    })?;
    if is_first {
        let old = tx.scan_back(&DAYS, &()).skip(DAYS_KEPT).collect::<Result<Vec<_>>>()?;
        old.iter().for_each(|(day, _)| tx.remove(&DAYS, day));
    }
    Ok(())
}

/// Tokens that are counted before their request leaves, so that a crash cannot leave it uncounted.
pub(crate) struct Reservation {
    day: String,
    pub(crate) tokens: Tokens,
}

impl Reservation {
    /// Reserves `input`, and as much of `output` as is left today. `None` if too little is.
    pub(crate) fn make(tx: &mut Tx, budget: &Budget, input: u64, output: u64) -> Result<Option<Self>> {
        tx.set_durability(Durability::Synced);
        let key = day_of(tx, tx.now());
        tx.update(&DAYS, &key, |day| {
            let output = output.min(day.tokens_left(budget).saturating_sub(input));
            if output < SHORTEST_ANSWER {
                day.ran_out_under = Some(budget.tokens_per_day);
                return None;
            }
            let tokens = Tokens { input, output, ..Tokens::default() };
            day.tokens = day.tokens + tokens;
            Some(Self { day: key.clone(), tokens })
        })
    }

    /// Counts what the request `used` in place of what was reserved.
    pub(crate) fn settle(self, tx: &mut Tx, used: Tokens) -> Result<()> {
        tx.update(&DAYS, &self.day, |day| day.tokens = day.tokens - self.tokens + used)
    }
}

/// What was used in some days.
#[derive(Default, Serialize)]
pub(crate) struct Spent {
    pub(crate) runs: u32,
    pub(crate) tokens: u64,
    /// In dollars, if a price is set.
    pub(crate) cost: Option<f64>,
}

impl Spent {
    /// From the start of the day of `since`, to the end of today.
    pub(crate) async fn since(ctx: &Ctx, since: Time) -> Result<Self> {
        let summed = ctx.state.read(move |tx| {
            let (mut runs, mut tokens, today) = (0u32, Tokens::default(), day_of(tx, tx.now()));
            for row in tx.scan_from(&DAYS, &day_of(tx, since)) {
                let (date, day) = row?;
                if date <= today {
                    (runs, tokens) = (runs.saturating_add(day.runs), tokens + day.tokens);
                }
            }
            Ok((runs, tokens))
        });
        let ((runs, tokens), price) = (summed.await?, ctx.app().settings.file.price());
        Ok(Self { runs, tokens: tokens.total(), cost: price.map(|price| tokens.cost(price)) })
    }
}

/// Today's use beside the limits.
#[derive(Serialize)]
pub(crate) struct Today {
    #[serde(flatten)]
    pub(crate) spent: Spent,
    pub(crate) runs_per_day: u32,
    /// `None` without the built-in agent, since another agent's tokens cannot be seen.
    pub(crate) tokens_per_day: Option<u64>,
}

impl Today {
    pub(crate) async fn read(ctx: &Ctx) -> Result<Self> {
        let settings = &ctx.app().settings.file;
        Ok(Self {
            spent: Spent::since(ctx, ctx.state.now()).await?,
            runs_per_day: settings.budget.runs_per_day,
            tokens_per_day: settings.agent.as_ref().map(|_| settings.budget.tokens_per_day),
        })
    }
}
