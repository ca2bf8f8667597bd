//! Inference on input that never ends, one observation at a time.
//!
//! A stream is words with no pointers, and is fresh when all are 0. Its `over` is the only code that knows
//! how they lie: typed Rust, C and exported models each hold the words and call that. No bits lead to an access
//! out of bounds, and a push changes them only once nothing can refuse the observation. Before that, it
//! may only put the same belief into another form, if training has changed the form of the chain.

pub mod bank;
pub mod decoder;
mod detour;
pub mod filler;
pub mod filter;
pub mod labels;
pub mod learner;
pub mod monitor;
mod output;
pub mod pick;
pub mod room;
pub mod spotter;
pub mod surprise;
mod survivors;
mod tokens;
