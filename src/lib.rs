//! The `wavegate` command. Its Rust API is private: the command line is the interface.

// The two sides. Neither imports the other.
mod gate;
mod render;

// What they share. It is pure: values and a time in, values out.
mod rules;
mod spec;
mod util;
mod yaml;

// The edges.
mod cli;
mod install;

#[cfg(any(test, fuzzing))]
#[doc(hidden)]
pub mod fuzz;
#[cfg(test)]
mod testing;

#[doc(hidden)]
pub use cli::main;
