//! What the user declared: in settings, in plugin parameters and on objects.

mod annotations;

mod config;
pub mod misplaced;
mod options;
mod settings;
mod shapes;
mod wish;
mod yaml;

pub use annotations::{Annotated, SYNC_WAVE, is_ours, read as read_annotations};
pub use config::{Config, Match, Phase};
pub use options::{Options, Rbac};
pub use settings::{Declared, Layers, Rule, Settings};
pub use shapes::{Labels, Many, Short};
pub use wish::{Wish, parse_wishes};
