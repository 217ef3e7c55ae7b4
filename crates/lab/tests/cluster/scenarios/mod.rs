//! Scenario files, their stories, and the lab as a library.

mod drafts;
mod files;
mod library;
mod playing;
mod schema;
mod sessions;
