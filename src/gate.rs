//! The gate side: it watches the cluster, evaluates what it sees, and reports why it is closed.

pub mod evaluate;
mod mode;
mod placeholder;
pub mod report;
mod serve;
mod session;
mod wait;
pub mod watch;

pub use mode::Mode;
pub use serve::serve;
pub use session::Readers;
pub use wait::{Outcome, wait};

#[cfg(test)]
mod tests;
