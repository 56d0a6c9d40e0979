//! A time as people and models type it: a date, a date with a time, or a length of time from now.

use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use moltkeeper_platforms::{Time, later};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum TypedTime {
    At(Time),
    /// A length of time from now. The caller decides whether it lies in the future or in the past.
    Away(Duration),
    /// Today, or the day this many days later.
    Day(i64),
}

impl TypedTime {
    /// This time, read as one in the future: `3d` means three days from `now`.
    pub(crate) fn ahead_of(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::Away(wait) => later(now, wait),
            Self::Day(days) => now + TimeDelta::days(days),
        }
    }

    /// This time, read as the start of a period in the past: `3d` means three days before `now`, and `today`
    /// means midnight.
    pub(crate) fn back_from(self, now: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::Away(wait) => now - (later(now, wait) - now),
            Self::Day(days) => start_of(now.date_naive()) + TimeDelta::days(days),
        }
    }
}

/// The first moment of `day`, in UTC.
pub(crate) fn start_of(day: NaiveDate) -> Time {
    day.and_time(NaiveTime::MIN).and_utc()
}

impl FromStr for TypedTime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lower = text.trim().to_lowercase();
        let plain = lower.trim_start_matches("in ").trim_end_matches(" ago");
        let plain = plain.trim_end_matches("utc").trim_end_matches('z').trim();
        let wait = match plain {
            "yesterday" => return Ok(Self::Day(-1)),
            "today" => return Ok(Self::Day(0)),
            "tomorrow" => return Ok(Self::Day(1)),
            "now" => "0s",
            // Keep the case of a final `M`, which means months, since `m` means minutes.
            _ if text.trim().ends_with('M') => text.trim(),
            other => other,
        };
        let formats = ["%F %R", "%F %T%.f", "%Ft%R", "%Ft%T%.f"];
        let in_utc = formats.iter().find_map(|format| NaiveDateTime::parse_from_str(plain, format).ok());
        let in_utc = in_utc.map(|time| time.and_utc());
        let in_utc = in_utc.or_else(|| NaiveDate::parse_from_str(plain, "%F").ok().map(start_of));
        let with_offset = || {
            formats.iter().find_map(|format| DateTime::parse_from_str(plain, &format!("{format} %#z")).ok())
        };
        // Refuse years before 1970, because a two-digit year such as 27 would be read as the year 27.
        let dated = in_utc.or_else(|| Some(with_offset()?.to_utc())).filter(|time| time.year() >= 1970);
        dated.map(Self::At).or_else(|| humantime::parse_duration(wait).ok().map(Self::Away)).ok_or(
            "must be a date such as 2027-01-31, a time such as 2027-01-31 16:20 UTC, or a wait such as 3d",
        )
    }
}
