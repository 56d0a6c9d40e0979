//! The home folder: the store, the settings, and the lock that makes one process its owner.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::Error;

/// A socket's path cannot be much longer than this on any Unix.
const MAX_SOCKET_PATH: usize = 100;

#[derive(Debug, Clone)]
pub(crate) struct Home(PathBuf);

/// A lock in the home. Dropping it releases it.
pub(crate) struct FileLock(File);

impl FileLock {
    /// A handle with which another process holds the lock too, and goes on holding it if this one dies.
    pub(crate) fn share(&self) -> io::Result<File> {
        self.0.try_clone()
    }
}

impl Drop for FileLock {
    /// Unlocks explicitly, because closing the file is not enough. A child that another thread has just
    /// forked has a copy of every descriptor until it starts its program, and would keep the lock that long.
    fn drop(&mut self) {
        drop(self.0.unlock());
    }
}

impl Home {
    pub(crate) fn new(path: &Path) -> Result<Self, Error> {
        std::path::absolute(path).map(Self).map_err(Error::at(path))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Makes the folder if need be, and closes it to other users, because anyone who can reach the socket in
    /// it can post as the agent.
    pub(crate) fn create(&self) -> Result<(), Error> {
        create_private(&self.0)
    }

    /// Takes the lock `name`, unless another process holds it.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<FileLock>, Error> {
        self.create()?;
        let path = self.file(name);
        let file = File::options().create(true).append(true).open(&path).map_err(Error::at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(FileLock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::at(&path)(error)),
        }
    }

    /// The socket at which the process that owns this home listens. Every path that leads to the same home
    /// gives the same socket.
    pub(crate) fn socket(&self) -> Result<PathBuf, Error> {
        self.create()?;
        let inside = self.0.canonicalize().map_err(Error::at(&self.0))?.join("owner.sock");
        if inside.as_os_str().len() <= MAX_SOCKET_PATH {
            return Ok(inside);
        }
        let name = hex::encode(&Sha256::digest(inside.as_os_str().as_encoded_bytes())[..12]);
        Ok(socket_folder()?.join(name + ".sock"))
    }
}

/// This user's private folder for sockets outside any home.
pub(crate) fn socket_folder() -> Result<PathBuf, Error> {
    let user = rustix::process::geteuid().as_raw();
    // Not $TMPDIR, which differs between a shell and an MCP client.
    let folder = PathBuf::from(format!("/tmp/moltkeeper-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(Error::at(&folder))?;
    if !fs::symlink_metadata(&folder).is_ok_and(|meta| meta.is_dir() && meta.uid() == user) {
        return Err(Error::at(&folder)(io::Error::other("it belongs to someone else; have it removed")));
    }
    create_private(&folder).map(|()| folder)
}

/// Makes a folder if need be, and closes it to other users.
pub(crate) fn create_private(path: &Path) -> Result<(), Error> {
    private_folder(path).map_err(Error::at(path))
}

fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let mode = fs::metadata(path)?.mode();
    if mode & 0o1000 != 0 {
        return Err(io::Error::other(
            "this is a folder shared between users; give moltkeeper one of its own",
        ));
    }
    if mode & 0o077 != 0 {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_lock_is_free_although_a_copy_of_its_descriptor_is_open() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::new(folder.path()).unwrap();
        let lock = home.try_lock("a.lock").unwrap().unwrap();
        let _as_in_a_forked_child = lock.share().unwrap();
        assert!(home.try_lock("a.lock").unwrap().is_none());
        drop(lock);
        assert!(home.try_lock("a.lock").unwrap().is_some());
    }
}
