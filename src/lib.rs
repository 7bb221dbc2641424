//! The `wavegate` command. Its Rust API is private: the command line is the interface.

// The render side.
mod declare;
mod emit;
mod plan;
mod preview;
mod render;
mod source;

// The gate side.
mod argocd;
mod cluster;
mod reader;
mod report;
mod run;
mod server;

// Shared and pure.
mod diagnostic;
mod gate;
mod glob;
mod health;
mod json;
mod judge;
mod kinds;
mod manifest;
mod operators;
mod textual;
mod world;

// The edges.
mod cli;
mod init;
mod install;

#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
#[cfg(test)]
mod testing;

#[doc(hidden)]
pub use cli::main;
