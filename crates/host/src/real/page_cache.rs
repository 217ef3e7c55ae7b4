//! Using a file's cached pages without waiting for its disk, and without copying them.
//!
//! Only Linux can do either. Elsewhere every range that is being sent counts as cached, and is copied.

use std::any::Any;
use std::{fs, io};

pub(super) use system::*;

use super::disk::RealFile;
use crate::File;

/// Fills `buffer`, or returns false if that is known to wait for the disk.
pub(super) fn read_unless_cold(file: &File, position: u64, buffer: &mut [u8]) -> io::Result<bool> {
    match real(file).and_then(|file| read_without_waiting(file, position, buffer)) {
        Some(is_read) => Ok(is_read),
        // A real failure repeats itself here.
        None => file.read_at(position, buffer).map(|()| true),
    }
}

fn real(file: &File) -> Option<&fs::File> {
    (&**file as &dyn Any).downcast_ref().map(|RealFile(file)| file)
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs;
    use std::io::{self, IoSliceMut};
    use std::os::unix::fs::FileExt;

    use rustix::fs::{Advice, fadvise};
    use rustix::io::{Errno, ReadWriteFlags, preadv2};
    use rustix::net::SendFlags;
    use tokio::net::TcpStream;

    use super::real;
    use crate::File;

    /// Lets bytes share a packet with those of the next call.
    pub const MORE_FOLLOWS: SendFlags = SendFlags::MORE;

    /// Whether `buffer` was filled. `None` after a failure, and on file systems that cannot tell.
    pub fn read_without_waiting(file: &fs::File, position: u64, buffer: &mut [u8]) -> Option<bool> {
        let length = buffer.len();
        match preadv2(file, &mut [IoSliceMut::new(buffer)], position, ReadWriteFlags::NOWAIT) {
            Ok(count) => Some(count == length),
            Err(Errno::AGAIN) => Some(false),
            Err(_) => None,
        }
    }

    /// Sending to nowhere reads ahead as a reader would, and copies nothing. `POSIX_FADV_WILLNEED` would not wait.
    pub fn load(file: &fs::File, mut position: u64, length: usize) {
        let _ = fadvise(file, 0, None, Advice::Sequential);
        let Ok(nowhere) = fs::File::options().write(true).open("/dev/null") else {
            return drop(file.read_exact_at(&mut vec![0; length], position));
        };
        let end = position + length as u64;
        while let left @ 1.. = (end - position) as usize
            && let Ok(1..) = rustix::fs::sendfile(&nowhere, file, Some(&mut position), left)
        {}
    }

    pub fn can_send_directly(file: &File) -> bool {
        real(file).is_some()
    }

    pub fn send_directly(socket: &TcpStream, file: &File, mut position: u64, length: usize) -> io::Result<usize> {
        let file = real(file).ok_or(io::ErrorKind::Unsupported)?;
        Ok(rustix::fs::sendfile(socket, file, Some(&mut position), length)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::{fs, io};

    use rustix::net::SendFlags;
    use tokio::net::TcpStream;

    use crate::File;

    pub const MORE_FOLLOWS: SendFlags = SendFlags::empty();

    pub fn read_without_waiting(_: &fs::File, _: u64, _: &mut [u8]) -> Option<bool> {
        None
    }

    pub fn load(_: &fs::File, _: u64, _: usize) {}

    pub fn can_send_directly(_: &File) -> bool {
        false
    }

    pub fn send_directly(_: &TcpStream, _: &File, _: u64, _: usize) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
