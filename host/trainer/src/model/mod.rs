//! Models as a model file has them. docs/model-file.md describes that file.

mod features;

mod front_end;

mod signals;

mod monitor;

mod spec;

mod structure;

mod priors;

pub(crate) mod build;

mod file;

pub use features::{Features, MAX_LENGTH, Operation, Statistic, Transform};
pub use file::{MAX_BYTES, MAX_CLASSES, MAX_FIXED_PRICE, ModelFile, Rejection, Spotting};
pub use front_end::FrontEnd;
pub(crate) use front_end::measurements;
pub use monitor::{Limits, Monitor, Watch};
pub(crate) use signals::Reading;
pub use signals::{Signal, Signals};
pub use spec::{Alarm, Evidence, MAX_CEILING, Spec};
pub use structure::{KEPT_OUT, LEAST_SCALE, SKIPS};
