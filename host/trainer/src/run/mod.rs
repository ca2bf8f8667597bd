//! Runs an image on rows, with the core's own streams and calls. A row is as in a [`DataSet`](crate::DataSet).

mod number;

mod streams;

mod interface;

mod features;

mod structured;

mod models;

mod refusal;

pub use features::{Extractor, Record};
pub use interface::{Banked, Run};
pub use number::to_whole;
pub use refusal::{Kept, check_cells, explain, locate, too_short};
pub use streams::{Decode, Follow, Spot};
