//! The transaction coordinator's core, driven by hand.

mod any_order;
mod driver;
mod formats;
mod limits;
mod stories;
