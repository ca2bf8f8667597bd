//! Emissions whose readings are integers. None calls a floating-point routine.
//!
//! Each has a record of words, which its `write` makes on a host, in `f64`.

pub mod codebook;
pub mod columns;
pub mod mixtures;
pub mod mixtures_record;
pub mod units;
