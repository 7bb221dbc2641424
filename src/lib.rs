//! The `wavegate` command. Its Rust API is private: the command line is the interface.

mod diagnostic;
mod glob;
mod health;
mod json;
mod kinds;
mod manifest;

#[cfg(test)]
mod testing;
