//! The `wavegate` command. Its Rust API is private: the command line is the interface.

mod declare;
mod diagnostic;
mod emit;
mod gate;
mod glob;
mod health;
mod install;
mod json;
mod judge;
mod kinds;
mod manifest;
mod operators;
mod plan;
mod preview;
mod render;
mod source;
mod textual;
mod world;

#[cfg(test)]
mod testing;
