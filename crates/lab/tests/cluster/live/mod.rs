//! Sessions of the live lab, and their recordings.

mod recordings;
