//! The two files by which others find the owner: its lock and its socket. Both are watched, because someone
//! may delete them while the owner runs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Notify;

use super::LOCK;
use crate::Error;
use crate::support::home::{FileLock, Home};

/// Often enough to bind a deleted socket again within 2 s.
const CHECK_EVERY: Duration = Duration::from_millis(1_500);

/// A path, and the file that it led to when we made or opened it.
#[derive(Clone)]
struct KnownFile {
    path: PathBuf,
    id: Option<(u64, u64)>,
}

impl KnownFile {
    fn at(path: PathBuf) -> Self {
        Self { id: file_id(&path), path }
    }

    fn is_in_place(&self) -> bool {
        self.id.is_some() && file_id(&self.path) == self.id
    }
}

fn file_id(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// The home's lock. Dropping it lets another process own the home.
pub(super) struct Lock {
    _held: FileLock,
    file: KnownFile,
}

impl Lock {
    pub(super) fn take(home: &Home) -> Result<Arc<Self>, Error> {
        let held = home.try_lock(LOCK)?.ok_or(Error::HomeInUse)?;
        Ok(Arc::new(Self { _held: held, file: KnownFile::at(home.file(LOCK)) }))
    }

    /// Whether we hold the lock, and it is still the file that another process would try to lock.
    pub(super) fn is_held(lock: &Weak<Self>) -> bool {
        lock.upgrade().is_some_and(|lock| lock.file.is_in_place())
    }
}

/// The owner's socket. Only the lock's holder may remove it, or a late starter could cut off a live owner.
pub(super) struct Socket {
    listener: UnixListener,
    file: KnownFile,
    lock: Weak<Lock>,
    missing: Arc<Notify>,
    /// Dropping this ends the thread that watches the two files.
    _watching: std::sync::mpsc::Sender<()>,
}

impl Socket {
    pub(super) fn bind(home: &Home, lock: Weak<Lock>) -> Result<Self, Error> {
        let path = home.socket()?;
        drop(fs::remove_file(&path));
        let listener = UnixListener::bind(&path).map_err(Error::at(&path))?;
        let (file, missing) = (KnownFile::at(path), Arc::new(Notify::new()));
        let (watching, ended) = std::sync::mpsc::channel();
        let (socket, held, notify) = (file.clone(), lock.clone(), missing.clone());
        // A plain thread is used because it wakes once for each check, where a tokio timer causes several
        // wake-ups.
        let watch = move || {
            while ended.recv_timeout(CHECK_EVERY) == Err(RecvTimeoutError::Timeout) {
                if !socket.is_in_place() || !Lock::is_held(&held) {
                    notify.notify_one();
                }
            }
        };
        std::thread::Builder::new().name("socket-watch".into()).spawn(watch).map_err(Error::owner)?;
        Ok(Self { listener, file, lock, missing, _watching: watching })
    }

    /// The next front, or `None` once the lock has been deleted. A deleted socket is bound again.
    pub(super) async fn accept(&mut self, home: &Home) -> Option<UnixStream> {
        loop {
            let outcome = tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) => return Some(stream),
                    Err(error) => Err(Error::owner(error)),
                },
                () = self.missing.notified() => {
                    if !Lock::is_held(&self.lock) {
                        return None;
                    }
                    tracing::warn!("the socket was deleted; binding it again");
                    Self::bind(home, self.lock.clone()).map(|socket| *self = socket)
                }
            };
            if let Err(error) = outcome {
                tracing::warn!(%error, "connection not accepted");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }

    pub(super) fn remove(self) {
        if self.file.is_in_place() {
            drop(fs::remove_file(&self.file.path));
        }
    }
}
