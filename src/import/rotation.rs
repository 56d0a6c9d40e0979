//! `rotation.conf` and `rotation-state.json`.

use moltkeeper_actors::Result;
use moltkeeper_actors::records::sessions;
use serde::de::DeserializeOwned;

use super::plan::Members;
use super::{Kind, Plan};
use crate::app::WithApp;
use crate::sessions::rotation::{self, Position};
use crate::settings::rotation::Pattern;
use crate::support::source::{self, Source};

pub(super) const PATTERN: Kind = Kind {
    usual_places: &["moltbook-mcp/rotation.conf"],
    looks_like: |source| source.text().lines().any(|line| line.starts_with("PATTERN=")),
    read: read_pattern,
};

pub(super) const STATE: Kind = Kind {
    usual_places: &[".config/moltbook/rotation-state.json"],
    looks_like: |source| source.has_key("session_counter") && source.has_key("rotation_index"),
    read: read_state,
};

fn read_pattern(source: &Source, plan: &mut Plan) -> Result<()> {
    let mut last = None;
    for line in source.text().split(['\n', '\r']) {
        let setting = line.split('#').next().unwrap_or_default().trim();
        match setting.split_once('=') {
            Some((key, value)) if key.trim().eq_ignore_ascii_case("PATTERN") => last = Some(value.trim()),
            _ if setting.is_empty() => {}
            _ => plan.skip(setting, "expected PATTERN=LETTERS"),
        }
    }
    let Some(value) = last else {
        plan.note("It sets no PATTERN.");
        return Ok(());
    };
    let pattern: Pattern =
        value.trim_matches(['"', '\'']).parse().map_err(|why| source.broken(value, why))?;
    let configured = plan.ctx.app().settings.file.rotation.clone();
    plan.step(move |tx, report| {
        let (is_new, imported) = rotation::update(tx, |rotation| {
            (rotation.imported_pattern.is_none(), rotation.imported_pattern.get_or_insert(pattern.clone()).clone())
        })?;
        report.count("rotation pattern", is_new);
        report.note(match configured {
            Some(ours) if ours != pattern => format!("Its pattern is {pattern}, but {ours} in config.toml outranks it."),
            None if imported != pattern => {
                format!("Its pattern is {pattern}, but {imported} was imported first; set `rotation` in config.toml.")
            }
            _ => format!("The pattern is {pattern}."),
        });
        Ok(())
    });
    Ok(())
}

/// The member `key` of `file`, unless it is missing or null.
fn member<T: DeserializeOwned>(source: &Source, file: &Members, key: &str) -> Result<Option<T>> {
    let Some(raw) = file.get(key) else { return Ok(None) };
    source::decode(raw).map_err(|why| source.broken(raw.get(), format_args!("`{key}`: {why}")))
}

fn read_state(source: &Source, plan: &mut Plan) -> Result<()> {
    let file = source.object()?;
    // Read as `u32`, though we store `u64`, so that no file can push our counters to their limit.
    let required = |key| {
        let missing = || source.broken(source.text(), format_args!("`{key}` is missing"));
        member::<u32>(source, &file, key)?.map(u64::from).ok_or_else(missing)
    };
    let count = required("session_counter")?;
    // The original stored the position of its last session, and advanced it only when the next one started.
    let last = Position {
        index: required("rotation_index")?,
        retries: member(source, &file, "retry_count")?.unwrap_or(0),
    };
    let outcome = member::<String>(source, &file, "last_outcome")?;
    let next = last.after(outcome.is_none_or(|outcome| outcome.trim().eq_ignore_ascii_case("success")));
    plan.step(move |tx, report| {
        // Importing the engagement state raises the same counter, so a counter that is already high enough is
        // not reported as "already here".
        if sessions::latest_number(tx)? < count {
            sessions::continue_after(tx, count)?;
            report.count("session count", true);
        }
        let is_new = rotation::update(tx, |rotation| {
            let unused = rotation.position == Position::default() && rotation.occupant.is_none();
            if unused {
                rotation.position = next;
            }
            unused
        })?;
        report.count("rotation position", is_new);
        let number = sessions::latest_number(tx)?.saturating_add(1);
        report.note(format!("The next session is number {number}."));
        Ok(())
    });
    Ok(())
}
