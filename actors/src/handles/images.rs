//! Keeps copies of the images of unsent writes, in files named after their digests. So the image that is sent
//! is the one that was checked and approved, even if the original file changes meanwhile.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use moltkeeper_platforms::{ErrorKind, Image};
use sha2::{Digest, Sha256};

use crate::{Failure, FailureKind, Result};

/// `sweep` leaves files younger than this, because an image is saved just before its write is journalled.
const LEAST_AGE: Duration = Duration::from_secs(120);

/// The folder of waiting pictures.
#[derive(Clone)]
pub struct ImageFiles(Arc<Path>);

impl ImageFiles {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self(folder.into())
    }

    /// The [`Image::digest`] of `bytes`.
    pub fn digest(bytes: &[u8]) -> String {
        hex::encode(Sha256::digest(bytes))
    }

    pub(crate) async fn keep(&self, files: Vec<Vec<u8>>) -> Result<()> {
        let kept = self.run(move |images| files.iter().try_for_each(|bytes| images.write(bytes)));
        let not_kept = |error| format!("an image could not be kept, so nothing was sent: {error}");
        kept.await.map_err(not_kept).map_err(Failure::storage)
    }

    /// Saves one picture. It blocks the thread.
    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.0.join(Self::digest(bytes)))?;
        std::fs::File::open(&self.0)?.sync_all()
    }

    /// The picture with this digest, if it is still as it was. It blocks the thread.
    pub fn read(&self, digest: &str) -> Option<Vec<u8>> {
        let name = hex::encode(hex::decode(digest).ok()?);
        std::fs::read(self.0.join(name)).ok().filter(|bytes| Self::digest(bytes) == digest)
    }

    /// The bytes of `image`, if they are still as they were.
    pub async fn load(&self, image: &Image) -> Result<Vec<u8>> {
        let digest = image.digest.clone();
        let loaded = self.run(move |images| Ok(images.read(&digest)));
        loaded.await.ok().flatten().ok_or_else(|| {
            let cause = "one of its images is no longer kept, as after a restore; write it again";
            Failure::new(FailureKind::Platform(ErrorKind::Rejected), cause)
        })
    }

    /// Removes the files other than those of the `wanted` digests.
    pub(crate) async fn sweep(&self, wanted: HashSet<String>) {
        let swept = self.run(move |images| {
            for file in std::fs::read_dir(&images.0)? {
                let file = file?;
                let is_old = file.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LEAST_AGE);
                if is_old && !file.file_name().to_str().is_some_and(|name| wanted.contains(name)) {
                    std::fs::remove_file(file.path())?;
                }
            }
            Ok(())
        });
        // Usually there is no such folder, and otherwise the next sweep tries again.
        drop(swept.await);
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let images = self.clone();
        tokio::task::spawn_blocking(move || work(&images)).await?
    }
}
