//! Real files and folders.

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::page_cache;
use crate::{Disk, Entry, File, FileHandle, FolderLock, Open, Space};

/// Raises this process's limit on open files as far as the system allows, and returns the limit.
pub fn raise_open_file_limit() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    // macOS calls its maximum unlimited, and then refuses all but modest values.
    let wishes = [maximum.unwrap_or(1 << 20), 1 << 16, 10_240];
    for wish in wishes.into_iter().filter(|wish| current.is_some_and(|current| current < *wish)) {
        if setrlimit(Resource::Nofile, Rlimit { current: Some(wish), maximum }).is_ok() {
            break;
        }
    }
    RealDisk.open_file_limit()
}

pub(super) struct RealDisk;

impl Disk for RealDisk {
    fn open(&self, path: &Path, how: Open) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(how == Open::OrCreate).create_new(how == Open::New);
        Ok(Arc::new(RealFile(options.open(path)?)))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let kind = entry.file_type()?;
            let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
            Ok(Entry { name: entry.file_name().to_string_lossy().into_owned(), is_folder })
        };
        let mut entries = fs::read_dir(folder)?.map(describe).collect::<io::Result<Vec<_>>>()?;
        entries.sort_unstable();
        Ok(entries)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir_all(path)
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        fs::File::open(path)?.sync_all()
    }

    fn lock_folder(&self, path: &Path) -> io::Result<FolderLock> {
        let folder = fs::File::open(path)?;
        folder.try_lock()?;
        Ok(Box::new(Locked(folder)))
    }

    fn space(&self, path: &Path) -> io::Result<Option<Space>> {
        let found = rustix::fs::statvfs(path)?;
        let bytes = |blocks: u64| blocks.saturating_mul(found.f_frsize);
        Ok(Some(Space { total_bytes: bytes(found.f_blocks), usable_bytes: bytes(found.f_bavail) }))
    }

    fn is_real(&self) -> bool {
        true
    }

    fn open_file_limit(&self) -> usize {
        getrlimit(Resource::Nofile).current.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
    }
}

struct Locked(fs::File);

impl Drop for Locked {
    /// Closing would not do: a child process that another thread is starting has a copy of the file until it runs.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub(super) struct RealFile(pub fs::File);

impl FileHandle for RealFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_exact_at(buffer, position)
    }

    fn read_if_cached(&self, position: u64, buffer: &mut [u8]) -> bool {
        page_cache::read_without_waiting(&self.0, position, buffer) == Some(true)
    }

    fn prefetch(&self, position: u64, length: usize) {
        page_cache::load(&self.0, position, length);
    }

    fn write_at(&self, position: u64, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all_at(bytes, position)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }
}
