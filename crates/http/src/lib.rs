//! HTTP/1.1 on a Host's sockets. This crate is internal to Klamm.
