//! Models as a model file has them. docs/command.md describes that file.

mod spec;

pub(crate) mod build;

mod file;

pub use file::{MAX_BYTES, MAX_CLASSES, MAX_FIXED_PRICE, ModelFile, Rejection, Spotting};
pub use spec::{Alarm, Spec};
