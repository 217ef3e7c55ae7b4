//! Files and folders.
//!
//! Every call is synchronous. Appending, and reading what was just written, only touch the page cache and may be
//! done on any task; syncs and cold reads belong in [`Host::blocking`](crate::Host::blocking).
//!
//! A killed process loses nothing that it wrote. A power loss may drop or tear the bytes written since a file's
//! last [`FileHandle::sync`], and the names made, changed or removed since their folder's last [`Disk::sync_folder`].

use std::any::Any;
use std::io;
use std::path::Path;
use std::sync::Arc;

/// An open file, for reading and writing. It stays usable after it is renamed or removed.
pub type File = Arc<dyn FileHandle>;

/// Keeps other processes out of a folder until it is dropped or its process dies.
pub type FolderLock = Box<dyn Any + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Open {
    /// Fails with `NotFound` if there is no such file.
    Existing,
    /// Fails with `AlreadyExists` if there is such a file.
    New,
    /// Makes an empty file if there is none, and keeps the contents if there is.
    OrCreate,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub name: String,
    pub is_folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub total_bytes: u64,
    pub usable_bytes: u64,
}

pub trait FileHandle: Any + Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Fills all of `buffer`, or fails with `UnexpectedEof`.
    fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<()>;
    /// Fills all of `buffer` if that surely needs no wait for the disk. After false, only `read_at` tells why not.
    fn read_if_cached(&self, position: u64, buffer: &mut [u8]) -> bool;
    /// Waits until these bytes are in the page cache. A failure is left for the read that follows to find.
    fn prefetch(&self, _position: u64, _length: usize) {}
    /// Writes all of `bytes`. After an error, a part of them may be in the file.
    fn write_at(&self, position: u64, bytes: &[u8]) -> io::Result<()>;
    /// Bytes past `size` that a socket is still sending may arrive as zeros.
    fn truncate(&self, size: u64) -> io::Result<()>;
    /// Makes the contents and the size durable, but not the name.
    fn sync(&self) -> io::Result<()>;
}

pub trait Disk: Send + Sync {
    fn open(&self, path: &Path, how: Open) -> io::Result<File>;
    /// Makes the folder and its missing parents.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    /// The entries of a folder, sorted by name.
    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>>;
    /// Moves a file or a folder atomically. A file replaces the one at `to`.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    /// Removes a folder with everything in it, not atomically.
    fn remove_folder(&self, path: &Path) -> io::Result<()>;
    fn sync_folder(&self, path: &Path) -> io::Result<()>;
    /// Writes nothing. Fails with `WouldBlock` while someone else holds the lock.
    fn lock_folder(&self, path: &Path) -> io::Result<FolderLock>;
    /// Of the file system that holds `path`. `None` if it has no set size.
    fn space(&self, path: &Path) -> io::Result<Option<Space>>;
    /// How many files and sockets the process may have open at once.
    fn open_file_limit(&self) -> usize;
    /// Whether a library that goes to the operating system finds the same files.
    fn is_real(&self) -> bool;
}

impl dyn Disk + '_ {
    /// The whole of a file, or `None` if there is no such file.
    pub fn read(&self, path: &Path) -> io::Result<Option<Vec<u8>>> {
        let file = match self.open(path, Open::Existing) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let mut contents = vec![0; usize::try_from(file.size()?).map_err(io::Error::other)?];
        file.read_at(0, &mut contents)?;
        Ok(Some(contents))
    }

    /// Replaces a file durably: after a power loss it holds the old contents or the new, never a mixture.
    /// A crash may leave `<path>.tmp` behind.
    pub fn replace(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let draft = path.with_added_extension("tmp");
        let file = self.open(&draft, Open::OrCreate)?;
        file.truncate(0)?;
        file.write_at(0, contents)?;
        file.sync()?;
        self.rename(&draft, path)?;
        self.sync_parent(path)
    }

    /// Makes a folder and its missing parents, so that they survive a power loss.
    pub fn create_folder_durably(&self, path: &Path) -> io::Result<()> {
        let is_missing = |folder: &&Path| self.list(folder).is_err_and(|e| e.kind() == io::ErrorKind::NotFound);
        let named = path.ancestors().filter(|folder| folder.file_name().is_some());
        let missing: Vec<&Path> = named.take_while(is_missing).collect();
        self.create_folder(path)?;
        missing.into_iter().try_for_each(|folder| self.sync_parent(folder))
    }

    fn sync_parent(&self, path: &Path) -> io::Result<()> {
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        self.sync_folder(parent.unwrap_or(Path::new(".")))
    }
}
