//! Scenario files, their stories, and the lab as a library.

mod drafts;
mod library;
mod playing;
mod schema;
mod sessions;
