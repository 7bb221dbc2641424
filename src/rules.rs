//! What counts as ready. The gate side applies these rules, and the render side asks them what they must read.

pub mod health;
pub mod parents;
pub mod store;
mod verdict;
mod watch_spec;

pub use verdict::{Blocker, Severity, Verdict};
pub use watch_spec::WatchSpec;
