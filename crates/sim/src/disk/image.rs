//! What a file once held, for an observer who wants to look back. Taking an image meets no fault and changes no count.

use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::SimDisk;
use super::contents::Pages;
use super::tree::{FileNode, Node};

/// The bytes of a file for as long as it only grew. It shares all but its last page with the disk, and outlasts
/// the file.
pub struct FileImage {
    file: Weak<Mutex<FileNode>>,
    rewrites: u64,
    pages: Pages,
}

/// How often a disk has changed without any process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mishaps {
    pub power_cuts: u64,
    pub wipes: u64,
}

impl SimDisk {
    /// The files in a folder by name, each with an image that is empty until it [catches up](FileImage::catch_up).
    pub fn images(&self, folder: &Path) -> Vec<(String, FileImage)> {
        let Ok(folder) = self.0.lock().tree.folder(folder) else { return Vec::new() };
        let image = |(name, node): (&String, &Node)| {
            let Node::File(file) = node else { return None };
            let rewrites = file.lock().contents.rewrites();
            Some((name.clone(), FileImage { file: Arc::downgrade(file), rewrites, pages: Pages::default() }))
        };
        folder.lock().names.iter().filter_map(image).collect()
    }

    pub fn mishaps(&self) -> Mishaps {
        self.0.lock().mishaps
    }
}

impl FileImage {
    /// Takes in what was appended. Returns false, and stays as it is, if the file was removed or otherwise changed.
    pub fn catch_up(&mut self) -> bool {
        let Some(file) = self.file.upgrade() else { return false };
        let file = file.lock();
        let has_only_grown = !file.is_removed && file.contents.rewrites() == self.rewrites;
        if has_only_grown {
            file.contents.extend_copy(&mut self.pages);
        }
        has_only_grown
    }

    /// Whether both are of one file, which only grew between them.
    pub fn is_continued_by(&self, later: &Self) -> bool {
        self.file.ptr_eq(&later.file) && self.rewrites == later.rewrites
    }

    pub fn size(&self) -> usize {
        self.pages.len()
    }

    /// Returns false if the image ends too early.
    pub fn read(&self, position: usize, buffer: &mut [u8]) -> bool {
        let is_inside = position.saturating_add(buffer.len()) <= self.size();
        if is_inside {
            self.pages.read(position, buffer);
        }
        is_inside
    }

    /// How many of its bytes take no memory for as long as `other` is kept.
    pub fn bytes_shared_with(&self, other: &Self) -> usize {
        self.pages.bytes_shared_with(&other.pages)
    }
}
