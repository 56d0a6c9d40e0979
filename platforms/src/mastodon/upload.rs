//! Uploading a write's pictures once, however long the server takes to process them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::Mastodon;
use super::api::ask;
use super::wire::Media;
use crate::{Call, Error, ErrorKind, Image, Multipart, Outgoing, Result};

/// How long one attempt waits for the server to process the pictures. It is short enough to leave the call
/// time to post the status.
const PATIENCE: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How many uploads are remembered. This is enough for the pictures of all the writes that can be waiting at
/// once.
const UPLOADS_KEPT: usize = 64;

/// The uploads that the client remembers across attempts and restarts. It needs no lock, because a platform's
/// writes are sent one at a time.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    /// Oldest first.
    uploads: Vec<Upload>,
}

#[derive(Serialize, Deserialize)]
struct Upload {
    /// The key of its write, and its place among that write's pictures.
    slot: (String, usize),
    id: String,
}

/// A picture on the server.
struct Picture {
    id: String,
    is_ready: bool,
}

impl Mastodon {
    /// Uploads the pictures of `write`, waits until the server has processed them, and returns their ids. The
    /// server discards a picture that no status uses.
    pub(super) async fn upload_all(&self, call: &Call, write: &Outgoing) -> Result<Vec<String>> {
        let (give_up_at, mut pictures) = (Instant::now() + PATIENCE, Vec::new());
        for (index, (image, bytes)) in write.images().enumerate() {
            pictures.push(self.upload_once(call, (write.key.clone(), index), image, bytes).await?);
        }
        let mut pause = FIRST_PAUSE;
        while let Some(picture) = pictures.iter_mut().find(|picture| !picture.is_ready) {
            picture.is_ready = self.picture(call, &picture.id).await?.is_ready;
            if picture.is_ready {
                continue;
            }
            if Instant::now() + pause > give_up_at {
                let cause = "the server is still processing an image, so nothing was sent";
                return Err(Error::new(ErrorKind::OutOfTime, cause));
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
        Ok(pictures.into_iter().map(|picture| picture.id).collect())
    }

    /// Uploads `image`, unless the server still has it from an earlier attempt.
    async fn upload_once(
        &self,
        call: &Call,
        slot: (String, usize),
        image: &Image,
        bytes: &[u8],
    ) -> Result<Picture> {
        let mut memory: Memory = call.load_memory().await?;
        if let Some(earlier) = memory.uploads.iter().rfind(|upload| upload.slot == slot) {
            match self.picture(call, &earlier.id).await {
                // It was discarded, or could not be processed.
                Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::Rejected) => {}
                kept => return kept,
            }
        }
        let name = image.media_type.replace('/', ".");
        let form = Multipart::default().text("description", &image.alt);
        let form = form.file("file", &name, &image.media_type, bytes.to_vec());
        let response = ask(self.post(call, &["v2", "media"]).multipart(form)).await?;
        let picture = Picture { id: response.json::<Media>()?.id, is_ready: response.status() != 202 };
        memory.uploads.push(Upload { slot, id: picture.id.clone() });
        memory.uploads.drain(..memory.uploads.len().saturating_sub(UPLOADS_KEPT));
        call.save_memory(&memory).await?;
        Ok(picture)
    }

    async fn picture(&self, call: &Call, id: &str) -> Result<Picture> {
        let response = ask(self.get(call, &["v1", "media", id])).await?;
        match response.failure() {
            Some(failure) => Err(failure),
            None => Ok(Picture { id: id.to_owned(), is_ready: response.status() != 206 }),
        }
    }
}
