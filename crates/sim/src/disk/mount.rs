//! A disk as one process sees it. Once the process is dead, every call fails and changes nothing.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use klamm_host::{Disk, Entry, File, FileHandle, FolderLock, Open};
use parking_lot::MutexGuard;

use super::tree::{FileNode, Node, Place, SharedFile, SharedFolder, names_of};
use super::{Drive, Operation, SimDisk};
use crate::process::Life;

#[derive(Clone)]
pub(crate) struct Mount {
    pub(super) disk: SimDisk,
    /// An observer has none.
    pub(super) life: Option<Life>,
}

impl Mount {
    fn begin(&self, operation: Operation) -> io::Result<MutexGuard<'_, Drive>> {
        let mut drive = self.disk.0.lock();
        if operation != Operation::Read || self.life.is_some() {
            drive.begin(self.process()?, operation)?;
        }
        Ok(drive)
    }

    fn process(&self) -> io::Result<&Life> {
        self.life.as_ref().ok_or_else(|| ErrorKind::ReadOnlyFilesystem.into())
    }
}

impl Drive {
    fn give_back_space(&mut self, file: &SharedFile) {
        let mut file = file.lock();
        file.is_removed = true;
        self.used_bytes -= file.contents.len() as u64;
    }

    fn remove(&mut self, place: Place, node: Node) {
        match &node {
            Node::File(file) => self.give_back_space(file),
            Node::Folder(folder) => {
                let entries = folder.lock().names.clone();
                for (name, inner) in entries {
                    self.remove(Place { folder: Arc::clone(folder), name }, inner);
                }
            }
        }
        self.tree.change(node, Some(place), None);
    }

    fn count_growth(&mut self, file: &FileNode, old_size: usize) {
        if !file.is_removed {
            self.used_bytes = self.used_bytes + file.contents.len() as u64 - old_size as u64;
        }
    }
}

impl Disk for Mount {
    fn open(&self, path: &Path, how: Open) -> io::Result<File> {
        let mut drive = self.begin(Operation::Read)?;
        if self.life.is_some() && drive.open_files >= drive.open_file_limit {
            return Err(io::Error::other("too many open files"));
        }
        let place = drive.tree.place(path)?;
        let node = match (place.node(), how) {
            (Some(_), Open::New) => return Err(ErrorKind::AlreadyExists.into()),
            (Some(Node::Folder(_)), _) => return Err(ErrorKind::IsADirectory.into()),
            (Some(Node::File(file)), _) => file,
            (None, Open::Existing) => return Err(ErrorKind::NotFound.into()),
            (None, _) => {
                self.process()?;
                drive.check_health(Operation::Write)?;
                let file = SharedFile::default();
                drive.tree.change(Node::File(Arc::clone(&file)), None, Some(place));
                file
            }
        };
        drive.open_files += usize::from(self.life.is_some());
        Ok(Arc::new(OpenFile { mount: self.clone(), node }))
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        let mut drive = self.begin(Operation::Write)?;
        let mut folder = Arc::clone(&drive.tree.root);
        for name in names_of(path) {
            let place = Place { folder, name };
            folder = match place.node() {
                Some(Node::Folder(inner)) => inner,
                Some(Node::File(_)) => return Err(ErrorKind::AlreadyExists.into()),
                None => {
                    let inner = SharedFolder::default();
                    drive.tree.change(Node::Folder(Arc::clone(&inner)), None, Some(place));
                    inner
                }
            };
        }
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<Entry>> {
        let folder = self.begin(Operation::Read)?.tree.folder(folder)?;
        let names = &folder.lock().names;
        Ok(names
            .iter()
            .map(|(name, node)| Entry { name: name.clone(), is_folder: matches!(node, Node::Folder(_)) })
            .collect())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut drive = self.begin(Operation::Write)?;
        let (source, target) = (drive.tree.place(from)?, drive.tree.place(to)?);
        let node = source.node().ok_or(ErrorKind::NotFound)?;
        match (&node, target.node()) {
            _ if source.is(&target) => return Ok(()),
            _ if names_of(to).starts_with(&names_of(from)) => return Err(ErrorKind::InvalidInput.into()),
            (Node::File(_), Some(Node::File(replaced))) => drive.give_back_space(&replaced),
            (Node::File(_), Some(Node::Folder(_))) => return Err(ErrorKind::IsADirectory.into()),
            (Node::Folder(_), Some(Node::File(_))) => return Err(ErrorKind::NotADirectory.into()),
            (Node::Folder(_), Some(Node::Folder(replaced))) if !replaced.lock().names.is_empty() => {
                return Err(ErrorKind::DirectoryNotEmpty.into());
            }
            _ => {}
        }
        drive.tree.change(node, Some(source), Some(target));
        Ok(())
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        let mut drive = self.begin(Operation::Write)?;
        let (place, file) = (drive.tree.place(path)?, drive.tree.file(path)?);
        drive.remove(place, Node::File(file));
        Ok(())
    }

    fn remove_folder(&self, path: &Path) -> io::Result<()> {
        let mut drive = self.begin(Operation::Write)?;
        let (place, folder) = (drive.tree.place(path)?, drive.tree.folder(path)?);
        drive.remove(place, Node::Folder(folder));
        Ok(())
    }

    fn sync_folder(&self, path: &Path) -> io::Result<()> {
        let mut drive = self.begin(Operation::Sync)?;
        let folder = drive.tree.folder(path)?;
        drive.tree.sync(folder);
        Ok(())
    }

    fn lock_folder(&self, path: &Path) -> io::Result<FolderLock> {
        let folder = self.begin(Operation::Read)?.tree.folder(path)?;
        if folder.lock().locked_by.as_ref().is_some_and(|holder| !holder.has_ended()) {
            return Err(ErrorKind::WouldBlock.into());
        }
        let life = self.process()?.clone();
        folder.lock().locked_by = Some(life.clone());
        Ok(Box::new(HeldLock { folder, life }))
    }

    fn space(&self, _: &Path) -> io::Result<Option<klamm_host::Space>> {
        let drive = self.begin(Operation::Read)?;
        let space = |total_bytes: u64| klamm_host::Space {
            total_bytes,
            usable_bytes: total_bytes.saturating_sub(drive.used_bytes),
        };
        Ok(drive.capacity_bytes.map(space))
    }

    fn is_real(&self) -> bool {
        false
    }

    fn open_file_limit(&self) -> usize {
        self.disk.0.lock().open_file_limit
    }
}

struct HeldLock {
    folder: SharedFolder,
    life: Life,
}

impl Drop for HeldLock {
    fn drop(&mut self) {
        if !self.life.has_ended() {
            self.folder.lock().locked_by = None;
        }
    }
}

struct OpenFile {
    mount: Mount,
    node: SharedFile,
}

fn in_memory(position: u64) -> io::Result<usize> {
    usize::try_from(position).map_err(|_| ErrorKind::FileTooLarge.into())
}

impl FileHandle for OpenFile {
    fn size(&self) -> io::Result<u64> {
        let _drive = self.mount.begin(Operation::Read)?;
        Ok(self.node.lock().contents.len() as u64)
    }

    fn read_at(&self, position: u64, buffer: &mut [u8]) -> io::Result<()> {
        let _drive = self.mount.begin(Operation::Read)?;
        let contents = &self.node.lock().contents;
        if !buffer.is_empty() && position.saturating_add(buffer.len() as u64) > contents.len() as u64 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        contents.read(in_memory(position)?, buffer);
        Ok(())
    }

    fn read_if_cached(&self, position: u64, buffer: &mut [u8]) -> bool {
        let is_missed = self.mount.disk.0.lock().misses_cache();
        !is_missed && self.read_at(position, buffer).is_ok()
    }

    fn write_at(&self, position: u64, bytes: &[u8]) -> io::Result<()> {
        let mut drive = self.mount.begin(Operation::Write)?;
        let mut file = self.node.lock();
        let old_size = file.contents.len();
        let room = drive.free_bytes().saturating_add(old_size as u64).saturating_sub(position);
        let fitting = &bytes[..room.min(bytes.len() as u64) as usize];
        file.contents.write(in_memory(position)?, fitting);
        drive.count_growth(&file, old_size);
        if fitting.len() < bytes.len() { Err(ErrorKind::StorageFull.into()) } else { Ok(()) }
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let mut drive = self.mount.begin(Operation::Write)?;
        let mut file = self.node.lock();
        let old_size = file.contents.len();
        if size.saturating_sub(old_size as u64) > drive.free_bytes() {
            return Err(ErrorKind::StorageFull.into());
        }
        file.contents.resize(in_memory(size)?);
        drive.count_growth(&file, old_size);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let _drive = self.mount.begin(Operation::Sync)?;
        self.node.lock().contents.sync();
        Ok(())
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        if self.mount.life.as_ref().is_some_and(|life| !life.has_ended()) {
            self.mount.disk.0.lock().open_files -= 1;
        }
    }
}
