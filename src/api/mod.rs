//! The Rust API: owners of the core's memory, with their sizes in their types, and the few views
//! that tools need for sizes known only at run time.

pub mod bank;
pub mod counts;
pub mod decoder;
pub mod emissions;
pub mod filter;
pub mod fixed;
pub mod hmm;
pub mod model;
pub mod observation;
pub mod path;
pub mod product;
mod work;
