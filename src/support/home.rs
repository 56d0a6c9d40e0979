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

    /// Makes the folder if need be, and closes it to other users: the socket in it can post.
    pub(crate) fn create(&self) -> Result<(), Error> {
        create_private(&self.0)
    }

    /// Takes the lock `name`, unless another process holds it. Dropping the file releases it.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<File>, Error> {
        self.create()?;
        let path = self.file(name);
        let file = File::options().create(true).append(true).open(&path).map_err(Error::at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::at(&path)(error)),
        }
    }

    /// Where the owner listens. Every spelling of one home gives the same answer.
    pub(crate) fn socket(&self) -> Result<PathBuf, Error> {
        self.create()?;
        let inside = self.0.canonicalize().map_err(Error::at(&self.0))?.join("owner.sock");
        if inside.as_os_str().len() <= MAX_SOCKET_PATH {
            return Ok(inside);
        }
        // Not $TMPDIR, which differs between a shell and an MCP client.
        let folder = PathBuf::from(format!("/tmp/moltkeeper-{}", rustix::process::geteuid().as_raw()));
        let ours = |meta: fs::Metadata| meta.is_dir() && meta.uid() == rustix::process::geteuid().as_raw();
        drop(DirBuilder::new().mode(0o700).create(&folder));
        if !fs::symlink_metadata(&folder).is_ok_and(ours) {
            return Err(Error::at(&folder)(io::Error::other(
                "it belongs to someone else; use a home with a shorter path",
            )));
        }
        create_private(&folder)?;
        let name = hex::encode(&Sha256::digest(inside.as_os_str().as_encoded_bytes())[..12]);
        Ok(folder.join(name + ".sock"))
    }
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
