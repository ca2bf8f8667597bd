//! Inference on input that never ends, one observation at a time.
//!
//! A stream is plain data with no pointers, and is fresh when all of it is 0. No bits that it can
//! hold lead to an access out of bounds. A push works in memory of its own, and changes the stream
//! only once nothing can refuse the observation.

pub mod bank;
pub mod decoder;
mod detour;
pub mod filler;
pub mod filter;
mod forks;
mod ring;
pub mod spotter;
mod tokens;
