//! Taking pictures from the operator's folder, and from nowhere else.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use moltkeeper_actors::{Failure, ImageFiles, PlatformHandle, Result, tasks};
use moltkeeper_images::Picture;
use moltkeeper_platforms::{Error, Image, ImageLimits, Untrusted};
use rustix::fs::{Mode, OFlags};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::app::WithApp;

const MAX_FILE_BYTES: u64 = 40 << 20;
const NAMES_SHOWN_CHARS: usize = 600;

/// A decoded picture can take 200 MB, so a process works on one at a time.
static DECODING: Mutex<()> = Mutex::const_new(());

#[derive(Clone, Deserialize, JsonSchema)]
pub(crate) struct ImageArgument {
    #[serde(alias = "file")]
    path: String,
    // Required in the schema but optional here, so that a missing `alt` is refused with the same explanation
    // as a blank one.
    #[schemars(required)]
    alt: Option<String>,
}

/// Loads each of the `wanted` pictures from the operator's folder, and converts it to fit the limits of
/// `platform`. Returns the pictures' descriptions and their bytes.
pub(crate) async fn prepare(
    platform: &PlatformHandle,
    wanted: Vec<ImageArgument>,
) -> Result<(Vec<Image>, Vec<Vec<u8>>)> {
    if wanted.is_empty() {
        return Ok(Default::default());
    }
    // If the server cannot be asked for its limits, use the platform's usual ones, so that the write can
    // still wait in the outbox.
    let spec = platform.current_spec().await.unwrap_or_else(|_| platform.spec().clone());
    let limits = spec.images.ok_or_else(|| Failure::of(platform.id(), &Error::unsupported("images")))?;
    let folder = platform.app().settings.image_folder().ok_or_else(|| {
        let cause = "the operator has named no folder for images (`folder` under [images] in config.toml). Nothing was sent";
        Failure::not_allowed(cause)
    })?;
    if wanted.len() > limits.count {
        let problem = format!("may hold {} at most on {}", limits.count, platform.id());
        return Err(Failure::bad_argument("images", problem));
    }
    let work = in_turn(move || wanted.into_iter().map(|one| fitted(&folder, one, limits)).collect());
    work.await.ok_or_else(|| Failure::bad_argument("images", "holds a picture that could not be decoded"))?
}

/// Runs `decode` on a thread of its own, once no other picture is being decoded. `None` if it panics.
pub(crate) async fn in_turn<T: Send + 'static>(decode: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let turn = DECODING.lock().await;
    let work = tasks::blocking(move || {
        // The lock moves into the task, because decoding goes on even if the call is cancelled.
        let _turn = turn;
        decode()
    });
    work.await
}

/// What the journal and the clients know of `picture`, and its bytes.
pub(crate) fn described(picture: Picture, alt: String) -> (Image, Vec<u8>) {
    let mut image = Image::default();
    (image.alt, image.media_type) = (alt, picture.media_type.into());
    (image.width, image.height, image.digest) =
        (picture.width, picture.height, ImageFiles::digest(&picture.bytes));
    (image, picture.bytes)
}

fn fitted(folder: &Path, argument: ImageArgument, limits: ImageLimits) -> Result<(Image, Vec<u8>)> {
    let ImageArgument { path, alt } = argument;
    let name = Untrusted::new(&path).line(200);
    let refuse = |problem: String| {
        Failure::bad_argument("images", format!("names {name}, which {problem}. Nothing was sent"))
    };
    let file = read_inside(folder, Path::new(path.trim())).map_err(refuse)?;
    let picture = moltkeeper_images::fit(&file, limits.bytes, limits.pixels)
        .map_err(|error| refuse(error.to_string()))?;
    Ok(described(picture, alt.unwrap_or_default()))
}

/// The file at `path` below `folder`, or what is wrong with it.
fn read_inside(folder: &Path, path: &Path) -> Result<Vec<u8>, String> {
    let no_folder = |_| format!("cannot be read, as there is no folder {}", folder.display());
    let unreadable = |kind: std::io::ErrorKind| format!("cannot be read ({kind})");
    let root = folder.canonicalize().map_err(no_folder)?;
    // A path outside the folder gets the same error as a missing file, so that the agent learns nothing about
    // other folders.
    let absent = || format!("is not a file in the folder for images, {}{}", root.display(), contents(&root));
    let real = root.join(path).canonicalize().map_err(|_| absent())?;
    // Each step of the path is opened with these flags, so that a symbolic link put in place since
    // `canonicalize` is not followed, and a named pipe does not block.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let mut file = File::open(&root).map_err(|error| unreadable(error.kind()))?;
    for step in real.strip_prefix(&root).map_err(|_| absent())? {
        let opened = rustix::fs::openat(&file, step, flags, Mode::empty());
        file = opened.map_err(|error| unreadable(error.kind()))?.into();
    }
    let facts = file.metadata().ok().filter(|facts| facts.is_file()).ok_or_else(absent)?;
    if facts.nlink() > 1 {
        return Err("is a hard link, and so may be a file from elsewhere; copy it".into());
    }
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| unreadable(error.kind()))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("is larger than {} MiB", MAX_FILE_BYTES >> 20));
    }
    Ok(bytes)
}

/// The clause that says what is in `folder`, which an agent without a shell has no other way to learn.
fn contents(folder: &Path) -> String {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    let mut names: Vec<_> = files.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
    names.sort_unstable();
    if names.is_empty() {
        return String::new();
    }
    format!(". That has {}", Untrusted::new(names.join(", ")).line(NAMES_SHOWN_CHARS))
}
