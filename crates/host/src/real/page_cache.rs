//! Using a file's cached pages without waiting for its disk, and without copying them.
//!
//! Only Linux can do either. Elsewhere every range counts as cached, and is copied.

pub(super) use system::*;

#[cfg(target_os = "linux")]
mod system {
    use std::any::Any;
    use std::io::{self, IoSliceMut};

    use rustix::io::{Errno, ReadWriteFlags, preadv2};
    use rustix::net::SendFlags;
    use tokio::net::TcpStream;

    use crate::File;
    use crate::real::disk::RealFile;

    /// Lets bytes share a packet with those of the next call.
    pub const MORE_FOLLOWS: SendFlags = SendFlags::MORE;

    fn real(file: &File) -> Option<&std::fs::File> {
        (&**file as &dyn Any).downcast_ref().map(|RealFile(file)| file)
    }

    /// Fills `buffer`, or returns false if that would wait for the disk.
    pub fn read_if_cached(file: &File, position: u64, buffer: &mut [u8]) -> io::Result<bool> {
        let length = buffer.len();
        match real(file).map(|file| preadv2(file, &mut [IoSliceMut::new(buffer)], position, ReadWriteFlags::NOWAIT)) {
            Some(Ok(count)) => Ok(count == length),
            Some(Err(Errno::AGAIN)) => Ok(false),
            // Some file systems cannot tell. A real failure repeats itself here.
            Some(Err(_)) | None => file.read_at(position, buffer).map(|()| true),
        }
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
    use std::io;

    use rustix::net::SendFlags;
    use tokio::net::TcpStream;

    use crate::File;

    pub const MORE_FOLLOWS: SendFlags = SendFlags::empty();

    pub fn read_if_cached(file: &File, position: u64, buffer: &mut [u8]) -> io::Result<bool> {
        file.read_at(position, buffer).map(|()| true)
    }

    pub fn can_send_directly(_: &File) -> bool {
        false
    }

    pub fn send_directly(_: &TcpStream, _: &File, _: u64, _: usize) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
