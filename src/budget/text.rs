//! The budget in words.

use std::fmt;

use indicatif::HumanCount;
use moltkeeper_platforms::Zone;

use super::Hold;
use super::spending::{Spent, Today};
use crate::render::words::counted;

impl Hold {
    pub(crate) fn describe(self, zone: &Zone) -> String {
        match self {
            Self::Busy { session } => format!("the run of session {session} is at work"),
            Self::BackingOff { failures, until } => {
                let failed = counted(failures, "failed run");
                format!("after {failed}, the next waits until {}", zone.minute(until))
            }
            Self::OutsideHours { hours } => format!("runs start only in the hours {hours} {zone}"),
            Self::RunsSpent { limit } => format!("today's budget of {} is spent", counted(limit, "E run")),
            Self::TokensSpent { limit } => {
                format!("today's budget of {} tokens cannot pay for another request", HumanCount(limit))
            }
        }
    }
}

impl fmt::Display for Today {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.spent.runs, counted(self.runs_per_day, "E run"))?;
        self.tokens_per_day.map_or(Ok(()), |limit| {
            let (spent, limit) = (HumanCount(self.spent.tokens), HumanCount(limit));
            write!(f, ", and {spent} of {limit} tokens{}", money(&self.spent))
        })
    }
}

impl fmt::Display for Spent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&counted(self.runs, "E run"))?;
        match self.tokens {
            0 => Ok(()),
            tokens => write!(f, ", and {} tokens of the built-in agent{}", HumanCount(tokens), money(self)),
        }
    }
}

/// What `spent` cost, in brackets after a space, or nothing if no price is set.
pub(crate) fn money(spent: &Spent) -> String {
    match spent.cost {
        Some(cost) if cost >= 0.005 => format!(" (about ${cost:.2})"),
        Some(cost) if cost > 0.0 => " (under $0.01)".into(),
        _ => String::new(),
    }
}
