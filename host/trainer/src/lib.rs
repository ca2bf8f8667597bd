//! Trains uhmm's models, runs them on data in memory, and exports them for firmware.
//!
//! Each job is one call: [`train()`], [`decode()`], [`score()`], [`spot()`], [`watch()`] and [`export()`]. None reads a file or
//! prints. What the user should know comes back as a [`Finding`], and so does an error that has a place in the data.
//! All HMM arithmetic is the core's, so the answers are a device's to the bit.
//!
//! ```
#![doc = include_str!("../examples/pump.rs")]
//! ```

// Each imports only from those before it.
pub mod text;

mod sized;

mod finding;

mod labels;

mod data;

mod k_means;

pub mod kinds;

pub mod model;

mod suit;

mod fringes;

mod image;

mod run;

mod wild;

mod visits;

pub mod accuracy;

pub mod events;

pub mod sample;

pub mod decode;

pub mod score;

pub mod spot;

pub mod watch;

pub mod textbook;

pub mod export;

pub mod train;

pub use data::{DataSet, Row, RowSource, Sequence, is_gap};
pub use decode::decode;
pub use export::export;
pub use finding::{Finding, Place, Sink};
pub use labels::{Labels, MAX_LABEL_BYTES};
pub use model::ModelFile;
pub use score::score;
pub use spot::spot;
pub use train::train;
pub use watch::watch;
