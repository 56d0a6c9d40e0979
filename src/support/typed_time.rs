//! A time as people and models type it: a day, a time on the clock, both, or a length of time from now.
//!
//! It is parsed without the time zone, since a command's arguments are read before the settings are.

use std::str::FromStr;
use std::time::Duration;

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Weekday};
use moltkeeper_actors::{Failure, Result};
use moltkeeper_platforms::{Time, Zone, later};
use serde::{Deserialize, Serialize};

const UTC: [&str; 3] = ["utc", "gmt", "z"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum TypedTime {
    /// A length of time from now. The caller decides whether it lies in the future or in the past.
    Away(Duration),
    /// A length of time that was said to be over, as in `2 hours ago`.
    Ago(Duration),
    /// At least one of the day and the time is given.
    At { day: Option<Day>, time: Option<NaiveTime>, suffix: Suffix },
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Day {
    Date(NaiveDate),
    /// Today, or the day this many days later.
    FromToday(i64),
    /// The nearest such day in the direction in which the caller looks, which may be today.
    Weekday(Weekday),
    /// The first such day after today.
    Next(Weekday),
    /// The latest such day before today.
    Last(Weekday),
}

/// What follows a time to say whose clock is meant.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Suffix {
    None,
    MinutesAheadOfUtc(i64),
    /// Such as `CET`. Only the operator's zone is asked for it, since one like `CST` has several meanings.
    Abbreviation(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Looking {
    Ahead,
    Back,
}

impl TypedTime {
    /// This time, read as one in the future: `3d` means three days from `now`, `tomorrow` or `friday` the same
    /// time on the clock on that day, and `09:00` the next time that it is nine.
    pub(crate) fn ahead_of(&self, now: Time, zone: &Zone) -> Result<Time> {
        self.moment(Looking::Ahead, now, zone)
    }

    /// This time, read as the start of a period in the past: `3d` means three days before `now`, `today`
    /// midnight, and `09:00` the last time that it was nine.
    pub(crate) fn back_from(&self, now: Time, zone: &Zone) -> Result<Time> {
        self.moment(Looking::Back, now, zone)
    }

    /// As [`ahead_of`](Self::ahead_of), and `None` if that is now. A time in the past is refused as a bad
    /// `argument`, because a mistyped date would otherwise have something announced early.
    pub(crate) fn still_ahead(&self, argument: &str, now: Time, zone: &Zone) -> Result<Option<Time>> {
        match self.ahead_of(now, zone)? {
            at if now - at > TimeDelta::minutes(1) => Err(Failure::bad_argument(
                argument,
                format!("is {}, which has passed", zone.with_weekday(at)),
            )),
            at => Ok((at > now).then_some(at)),
        }
    }

    fn moment(&self, looking: Looking, now: Time, zone: &Zone) -> Result<Time> {
        let (day, time, suffix) = match (self, looking) {
            (Self::Away(wait), Looking::Ahead) => return Ok(later(now, *wait)),
            (Self::Away(wait), Looking::Back) | (Self::Ago(wait), _) => {
                return Ok(now - (later(now, *wait) - now));
            }
            (Self::At { day, time, suffix }, _) => (*day, *time, suffix),
        };
        let present = match suffix {
            Suffix::MinutesAheadOfUtc(minutes) => now.naive_utc() + TimeDelta::minutes(*minutes),
            _ => zone.clock(now),
        };
        let keeps_the_time = looking == Looking::Ahead && !matches!(day, Some(Day::Date(_)));
        let time = time.unwrap_or(if keeps_the_time { present.time() } else { NaiveTime::MIN });
        let from_today = |days| present.date() + TimeDelta::days(days);
        // Today is passed over by counting from the day beside it.
        let next = |day: Weekday, skipped: i64| {
            from_today(skipped + i64::from(day.days_since(from_today(skipped).weekday())))
        };
        let last = |day: Weekday, skipped: i64| {
            from_today(-skipped - i64::from(from_today(-skipped).weekday().days_since(day)))
        };
        let date = match (day, looking) {
            (Some(Day::Weekday(day)), Looking::Ahead) => next(day, i64::from(time <= present.time())),
            (Some(Day::Weekday(day)), Looking::Back) => last(day, i64::from(time > present.time())),
            (Some(Day::Next(day)), _) => next(day, 1),
            (Some(Day::Last(day)), _) => last(day, 1),
            (Some(Day::Date(date)), _) => date,
            (Some(Day::FromToday(days)), _) => from_today(days),
            (None, Looking::Ahead) => from_today(i64::from(time < present.time())),
            (None, Looking::Back) => from_today(-i64::from(time > present.time())),
        };
        let clock = date.and_time(time);
        match suffix {
            // `now` is known exactly, even within an hour that the clocks repeat.
            Suffix::None if clock == present => Ok(now),
            Suffix::None => Ok(zone.moment(clock)),
            Suffix::MinutesAheadOfUtc(minutes) => Ok(clock.and_utc() - TimeDelta::minutes(*minutes)),
            Suffix::Abbreviation(name) => zone.moment_called(clock, name).ok_or_else(|| {
                let local = zone.minute(zone.moment(clock));
                let cause = format!(
                    "the time zone is {zone}, which has {local} and not {name}. Leave {name} out, or give an offset such as +02:00"
                );
                Failure::bad_input(cause)
            }),
        }
    }
}

impl FromStr for TypedTime {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lower = text.trim().to_lowercase();
        let plain = lower.trim_start_matches("in ").trim_start_matches('+').trim();
        let length = |text| humantime::parse_duration(if text == "now" { "0s" } else { text }).ok();
        let typed = time_and_day(plain)
            .or_else(|| day_and_time(plain))
            .or_else(|| length(plain.strip_suffix(" ago")?).map(Self::Ago))
            .or_else(|| length(plain).map(Self::Away))
            .ok_or("must be a date such as 2027-01-31, a time such as 2027-01-31 16:20 or friday 9:00, or a wait such as 3d")?;
        // Elsewhere `M` stands for months and `m` for minutes, but people also just type in capitals.
        let has_bare_m = text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M");
        match typed {
            Self::Away(_) | Self::Ago(_) if has_bare_m => {
                Err("has an M that could mean minutes or months. Write it as in 30min or 2months")
            }
            typed => Ok(typed),
        }
    }
}

fn day_and_time(text: &str) -> Option<TypedTime> {
    let (day, rest) = leading_day(text).map_or((None, text), |(day, rest)| (Some(day), rest));
    with_time(day, rest)
}

/// A time that comes before its day, as in `9am on friday`.
fn time_and_day(text: &str) -> Option<TypedTime> {
    text.match_indices(' ').find_map(|(at, _)| {
        let (time, rest) = text.split_at(at);
        let (day, rest) = leading_day(rest.trim_start())?;
        with_time(Some(day), format!("{}{rest}", time.trim_end_matches(',')).as_str())
    })
}

/// `day` at the time that `rest` names, if it names any.
fn with_time(day: Option<Day>, rest: &str) -> Option<TypedTime> {
    let rest = rest.trim_start_matches([',', ' ']);
    match leading_time(rest.strip_prefix('t').or(rest.strip_prefix("at ")).unwrap_or(rest)) {
        Some((time, rest)) => Some(TypedTime::At { day, time: Some(time), suffix: suffix(rest.trim())? }),
        // After a date alone, `-09:00` is more likely a time than an offset, and `night` is no abbreviation.
        None if day.is_some() && (rest.is_empty() || UTC.contains(&rest)) => {
            Some(TypedTime::At { day, time: None, suffix: suffix(rest)? })
        }
        None => None,
    }
}

/// The time on the clock with which `text` starts, and the rest. An hour alone needs `am` or `pm`.
fn leading_time(text: &str) -> Option<(NaiveTime, &str)> {
    if let Some(rest) = text.strip_prefix("noon") {
        return Some((NaiveTime::from_hms_opt(12, 0, 0)?, rest));
    }
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ':').unwrap_or(text.len()));
    let halves = [("am", "am"), ("a.m.", "am"), ("pm", "pm"), ("p.m.", "pm")];
    let half = halves.iter().find_map(|(typed, half)| Some((half, rest.trim_start().strip_prefix(typed)?)));
    match half.filter(|(_, rest)| !rest.starts_with(char::is_alphabetic)) {
        Some((half, rest)) => {
            let full = format!("{digits}{} {half}", if digits.contains(':') { "" } else { ":00" });
            let time = ["%I:%M %p", "%I:%M:%S %p"]
                .iter()
                .find_map(|form| NaiveTime::parse_from_str(&full, form).ok());
            Some((time?, rest))
        }
        None => ["%T%.f", "%R"].iter().find_map(|form| NaiveTime::parse_and_remainder(text, form).ok()),
    }
}

/// The day with which `text` starts, and the rest.
fn leading_day(text: &str) -> Option<(Day, &str)> {
    let text = text.strip_prefix("on ").unwrap_or(text);
    let named = [("yesterday", -1), ("today", 0), ("tomorrow", 1)];
    if let Some(found) =
        named.iter().find_map(|(word, days)| Some((Day::FromToday(*days), text.strip_prefix(word)?)))
    {
        return Some(found);
    }
    let (kind, named): (fn(Weekday) -> Day, _) = match text.split_once(' ') {
        Some(("next", rest)) => (Day::Next, rest),
        Some(("last", rest)) => (Day::Last, rest),
        Some(("this", rest)) => (Day::Weekday, rest),
        _ => (Day::Weekday, text),
    };
    let Some((weekday, rest)) = leading_weekday(named) else {
        return leading_date(text).map(|(date, rest)| (Day::Date(date), rest));
    };
    match leading_date(rest.trim_start_matches([',', ' '])) {
        // If the two disagree, there is no telling which was meant.
        Some((date, rest)) => (date.weekday() == weekday).then_some((Day::Date(date), rest)),
        None => Some((kind(weekday), rest)),
    }
}

/// A weekday's name, or three or more of its first letters, and the rest of `text`.
fn leading_weekday(text: &str) -> Option<(Weekday, &str)> {
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let names = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let name = names.iter().find(|name| word.len() >= 3 && name.starts_with(word))?;
    Some((name.parse().ok()?, rest.strip_prefix('.').unwrap_or(rest)))
}

/// The date with which `text` starts, and the rest. Dates are taken in every form in which we print them.
fn leading_date(text: &str) -> Option<(NaiveDate, &str)> {
    let forms = ["%F", "%Y/%m/%d", "%d %B %Y", "%B %d, %Y", "%B %d %Y"];
    let found = forms.iter().find_map(|form| NaiveDate::parse_and_remainder(text, form).ok());
    // Refuse years before 1970, because a two-digit year such as 27 would be read as the year 27.
    found.filter(|(date, _)| (1970..=9999).contains(&date.year()))
}

fn suffix(text: &str) -> Option<Suffix> {
    if text.is_empty() {
        return Some(Suffix::None);
    }
    let after_utc = UTC.iter().find_map(|name| text.strip_prefix(name)).unwrap_or(text).trim_start();
    match after_utc.split_at_checked(1) {
        Some(("+", length)) => minutes(length).map(Suffix::MinutesAheadOfUtc),
        Some(("-", length)) => minutes(length).map(|minutes| Suffix::MinutesAheadOfUtc(-minutes)),
        _ if after_utc.is_empty() => Some(Suffix::MinutesAheadOfUtc(0)),
        _ => ((3..=5).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphabetic()))
            .then(|| Suffix::Abbreviation(text.to_uppercase())),
    }
}

/// The length of an offset such as `2`, `02`, `5:30` or `0530`.
fn minutes(text: &str) -> Option<i64> {
    let without_colon =
        || if text.len() <= 2 { Some((text, "0")) } else { text.split_at_checked(text.len() - 2) };
    let (hours, minutes) = text.split_once(':').or_else(without_colon)?;
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    (hours < 24 && minutes < 60).then_some(i64::from(hours) * 60 + i64::from(minutes))
}
