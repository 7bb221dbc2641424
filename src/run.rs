//! Runs a gate. All of its clocks are here.

mod clock;
mod keeper;
mod placeholder;
mod serve;
mod session;
mod wait;

pub use serve::serve;
pub use session::Readers;
pub use wait::{Outcome, wait};

#[cfg(test)]
mod tests;
