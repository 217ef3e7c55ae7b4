//! The file `state` in a store's folder. Without it the store is empty, whatever else lies there.
//!
//! | Part | Bytes |
//! |---|---|
//! | Header | `KLST`, the format's version (2), the engine (2), and the CRC-32C of those (4) |
//! | Each frame | the CRC-32C of the rest (4), the body's length (8), and the body in postcard's encoding |
//!
//! Numbers are big-endian. The first frame is written with the header, atomically. Others are appended, and may be torn.

use std::io;
use std::path::{Path, PathBuf};

use crc_fast::CrcAlgorithm;
use klamm_client::Host;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::EngineKind;
use crate::{Error, ErrorKind};

const MAGIC: &[u8; 4] = b"KLST";
const VERSION: u16 = 1;
const HEADER_BYTES: usize = 12;
const FRAME_HEAD_BYTES: usize = 12;

pub(super) struct StateFile {
    pub host: Host,
    kind: EngineKind,
    folder: PathBuf,
}

pub(super) struct Frames<T> {
    pub first: T,
    /// Up to the first that is torn.
    pub appended: Vec<T>,
    pub is_whole: bool,
}

impl StateFile {
    pub fn new(host: &Host, kind: EngineKind, folder: PathBuf) -> Self {
        Self { host: host.clone(), kind, folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("state")
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<Frames<T>>, Error> {
        let path = self.path();
        let Some(bytes) = self.host.disk().read(&path).map_err(|error| failure(&path, error))? else { return Ok(None) };
        let is_sound = |(head, _): &(&[u8], _)| head.starts_with(MAGIC) && head[8..] == checksum(&head[..8]);
        let (head, mut rest) = (bytes.split_at_checked(HEADER_BYTES).filter(is_sound))
            .ok_or_else(|| damage(&path, "its header fails its checksum"))?;
        let version = u16::from_be_bytes([head[4], head[5]]);
        if version > VERSION {
            let message = format!(
                "{} has format {version}, and this release reads up to {VERSION}: run a newer one, or delete {} to \
                 rebuild the store from its changelog",
                path.display(),
                self.folder.display(),
            );
            return Err(Error::new(ErrorKind::Store, message));
        }
        if head != self.header() {
            return Err(damage(&path, "another engine wrote it"));
        }
        let first = take_frame(&mut rest).ok_or_else(|| damage(&path, "it fails its checksum"))?;
        let appended = std::iter::from_fn(|| take_frame(&mut rest)).collect();
        Ok(Some(Frames { first, appended, is_whole: rest.is_empty() }))
    }

    /// Durably replaces the file by one with a single frame, and gives its size.
    pub fn replace(&self, first: &impl Serialize) -> Result<u64, Error> {
        self.create_folder()?;
        let (path, bytes) = (self.path(), with_frame(self.header(), first));
        self.host.disk().replace(&path, &bytes).map(|()| bytes.len() as u64).map_err(|error| failure(&path, error))
    }

    pub fn create_folder(&self) -> Result<(), Error> {
        self.host.disk().create_folder_durably(&self.folder).map_err(|error| failure(&self.folder, error))
    }

    /// This file goes first, so that half of a store is never taken for a whole one.
    pub fn remove_store(&self) -> Result<(), Error> {
        let disk = self.host.disk();
        let removed = unless_missing(disk.remove_file(&self.path()).and_then(|()| disk.sync_folder(&self.folder)));
        removed.map_err(|error| failure(&self.path(), error))?;
        self.remove_folder(&self.folder)
    }

    /// Durably. It need not exist.
    pub fn remove_folder(&self, folder: &Path) -> Result<(), Error> {
        let (disk, parent) = (self.host.disk(), folder.parent().expect("it lies in the instance's folder"));
        let removed = unless_missing(disk.remove_folder(folder).and_then(|()| disk.sync_folder(parent)));
        removed.map_err(|error| failure(folder, error))
    }

    fn header(&self) -> Vec<u8> {
        let head = [&MAGIC[..], &VERSION.to_be_bytes(), &(self.kind as u16).to_be_bytes()].concat();
        [&head[..], &checksum(&head)].concat()
    }
}

/// Appends a frame to `bytes`.
pub(super) fn with_frame(mut bytes: Vec<u8>, body: &impl Serialize) -> Vec<u8> {
    let start = bytes.len();
    bytes.resize(start + FRAME_HEAD_BYTES, 0);
    let mut bytes = postcard::to_extend(body, bytes).expect("a frame's sequences know their lengths");
    let frame = &mut bytes[start..];
    let length = (frame.len() - FRAME_HEAD_BYTES) as u64;
    frame[4..FRAME_HEAD_BYTES].copy_from_slice(&length.to_be_bytes());
    let sum = checksum(&frame[4..]);
    frame[..4].copy_from_slice(&sum);
    bytes
}

fn take_frame<T: DeserializeOwned>(bytes: &mut &[u8]) -> Option<T> {
    let length = usize::try_from(u64::from_be_bytes(*bytes.get(4..)?.first_chunk()?)).ok()?;
    let (frame, rest) = bytes.split_at_checked(length.checked_add(FRAME_HEAD_BYTES)?)?;
    if frame[..4] != checksum(&frame[4..]) {
        return None;
    }
    let body = postcard::from_bytes(&frame[FRAME_HEAD_BYTES..]).ok()?;
    *bytes = rest;
    Some(body)
}

pub(super) fn checksum(bytes: &[u8]) -> [u8; 4] {
    (crc_fast::checksum(CrcAlgorithm::Crc32Iscsi, bytes) as u32).to_be_bytes()
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(super) fn failure(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Store, format!("cannot use {}: {cause}", path.display()))
}

pub(super) fn damage(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::DamagedStore, format!("{} is damaged: {cause}", path.display()))
}
