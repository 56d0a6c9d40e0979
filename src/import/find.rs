//! Which files an import reads, and of what kind each is.

use std::fs;
use std::path::{Path, PathBuf};

use moltkeeper_actors::{Ctx, Failure, Result};

use super::plan::Work;
use super::{KINDS, Kind, Plan, expected, file_name};
use crate::support::source::Source;

/// A file that may be imported.
pub(super) struct Candidate {
    pub(super) path: PathBuf,
    /// The kind that its name gives.
    kind: Option<&'static Kind>,
    /// Whether it was only found in the folder, under a name that we do not know. It is then no error if its
    /// kind is not recognised.
    by_chance: bool,
}

/// What a candidate turned out to be.
pub(super) enum Reading {
    Planned(Work),
    /// A file that was found in the folder, and is not one that we import.
    Foreign,
    /// A `.json` file that lay in the folder and does not parse, so that its kind cannot be told.
    Unreadable(Failure),
}

impl Candidate {
    pub(super) fn read(&self, ctx: &Ctx) -> Result<Reading> {
        let source = match Source::load(&self.path) {
            Ok(source) => source,
            Err(failure) => return self.unreadable(failure),
        };
        if let Some(kind) =
            self.kind.or_else(|| KINDS.iter().copied().find(|kind| (kind.looks_like)(&source)))
        {
            return Plan::make(ctx, kind, &source).map(Reading::Planned);
        }
        match source.json() {
            Err(failure) if self.by_chance || source.starts_as_json() => self.unreadable(failure),
            _ if self.by_chance => Ok(Reading::Foreign),
            _ => Err(unrecognised()),
        }
    }

    fn unreadable(&self, failure: Failure) -> Result<Reading> {
        if !self.by_chance {
            return Err(failure);
        }
        Ok(if ends_in(&self.path, "json") { Reading::Unreadable(failure) } else { Reading::Foreign })
    }
}

fn ends_in(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|end| end.eq_ignore_ascii_case(extension))
}

fn unrecognised() -> Failure {
    Failure::bad_input(format!("its kind is not recognised. {}", expected()))
}

fn named(path: &Path) -> Option<&'static Kind> {
    let name = file_name(path);
    let is_its_name = |place: &&str| file_name(place.as_ref()).eq_ignore_ascii_case(&name);
    KINDS.iter().copied().find(|kind| kind.usual_places.iter().any(is_its_name))
}

/// The original's files, where it keeps them under the user's home folder.
pub(super) fn in_usual_places(user_home: &Path) -> Vec<Candidate> {
    let places = KINDS.iter().flat_map(|kind| kind.usual_places.iter().map(move |place| (*kind, place)));
    places
        .map(|(kind, place)| Candidate { path: user_home.join(place), kind: Some(kind), by_chance: false })
        // A file whose existence cannot be checked is kept, so that the report names it with the error.
        .filter(|candidate| !matches!(candidate.path.try_exists(), Ok(false)))
        .collect()
}

/// The file at `path`, or the files in that folder.
pub(super) fn at(path: &Path) -> Result<Vec<Candidate>> {
    let unreadable = |error| Failure::bad_input(format!("{}: {error}", path.display()));
    if !fs::metadata(path).map_err(unreadable)?.is_dir() {
        return Ok(vec![Candidate { path: path.into(), kind: named(path), by_chance: false }]);
    }
    let listed = fs::read_dir(path).map_err(unreadable)?.map(|entry| Ok(entry?.path()));
    let mut paths = listed.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
    // The folder may be a user's home, or any folder on the way from there to a usual place.
    for place in KINDS.iter().flat_map(|kind| kind.usual_places) {
        paths.push(path.join(place));
        paths.extend(place.match_indices('/').map(|(at, _)| path.join(&place[at + 1..])));
    }
    paths.sort();
    paths.dedup();

    let mut candidates = Vec::new();
    for path in paths.into_iter().filter(|path| path.is_file()) {
        let kind = named(&path);
        if kind.is_some() || ends_in(&path, "json") || ends_in(&path, "txt") {
            candidates.push(Candidate { path, kind, by_chance: kind.is_none() });
        }
    }
    // Files with a known name go first, because the record that is imported first wins, and a stray copy
    // should not win over the real file.
    candidates.sort_by_key(|candidate| {
        let is_its_kind =
            |kind: &&Kind| candidate.kind.is_some_and(|own| own.usual_places == kind.usual_places);
        KINDS.iter().position(is_its_kind).unwrap_or(KINDS.len())
    });
    Ok(candidates)
}
