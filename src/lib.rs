//! The `wavegate` command. Its Rust API is private: the command line is the interface.

mod diagnostic;
mod json;
mod kinds;
