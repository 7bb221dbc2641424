//! A closed gate says why: in its log, on a terminal, in Events, and in the status that Argo CD shows.

mod condition;
mod events;
mod progress;
mod recorder;
pub mod server;
mod snapshot;
mod words;

pub use progress::Progress;
pub use recorder::{Note, Recorder};
pub use snapshot::Snapshot;
pub use words::message;
