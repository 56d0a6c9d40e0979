//! Which files an import reads, and of what kind each is.

use std::fs;
use std::path::{Path, PathBuf};

use moltkeeper_actors::{Ctx, Result};

use super::plan::Work;
use super::{KINDS, Kind, Plan, Source, expected, file_name, refused};

/// A file that may be imported.
pub(super) struct Candidate {
    pub(super) path: PathBuf,
    /// The kind that its name gives.
    kind: Option<&'static Kind>,
    /// Whether it merely lies in the folder, so that it is no error if it is of no kind.
    by_chance: bool,
}

impl Candidate {
    /// Reads the file. `None` if it is to be passed over.
    pub(super) fn plan(&self, ctx: &Ctx) -> Result<Option<Work>> {
        let recognised = Source::load(&self.path).and_then(|source| {
            match self.kind.or_else(|| KINDS.iter().copied().find(|kind| (kind.looks_like)(&source))) {
                Some(kind) => Ok((kind, source)),
                None if source.starts_as_json() => source.json().and(Err(unrecognised())),
                None => Err(unrecognised()),
            }
        });
        match recognised {
            Err(_) if self.by_chance => Ok(None),
            recognised => recognised.and_then(|(kind, source)| Plan::make(ctx, kind, &source)).map(Some),
        }
    }
}

fn unrecognised() -> moltkeeper_actors::Failure {
    refused(format!("its kind is not recognised. {}", expected()))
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
        // One that cannot even be looked at is kept, so that it is named.
        .filter(|candidate| !matches!(candidate.path.try_exists(), Ok(false)))
        .collect()
}

/// The file at `path`, or the files in that folder.
pub(super) fn at(path: &Path) -> Result<Vec<Candidate>> {
    let unreadable = |error| refused(format!("{}: {error}", path.display()));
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

    let is_text = |path: &Path| {
        path.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("json") || end.eq_ignore_ascii_case("txt"))
    };
    let mut candidates = Vec::new();
    for path in paths.into_iter().filter(|path| path.is_file()) {
        let kind = named(&path);
        if kind.is_some() || is_text(&path) {
            candidates.push(Candidate { path, kind, by_chance: kind.is_none() });
        }
    }
    // What is imported first wins, and a stray copy should not outrank the file itself.
    candidates.sort_by_key(|candidate| {
        let is_its_kind =
            |kind: &&Kind| candidate.kind.is_some_and(|own| own.usual_places == kind.usual_places);
        KINDS.iter().position(is_its_kind).unwrap_or(KINDS.len())
    });
    Ok(candidates)
}
