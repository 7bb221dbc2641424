//! What the user declared: in settings, in plugin parameters and on objects.

mod annotations;

mod expectation;
mod file;
pub mod misplaced;
mod options;
mod parse;
mod settings;
mod shapes;

pub use annotations::{Annotated, SYNC_WAVE, is_ours, read as read_annotations};
pub use expectation::{RawExpectation, parse_expectations};
pub use file::{Config, Match, Phase};
pub use options::{Options, Rbac};
pub use settings::{Declared, Layers, Rule, Settings};
pub use shapes::{Labels, Many, Short};
