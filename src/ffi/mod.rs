//! The C API. It only checks pointers and converts types.
//!
//! cbindgen turns these files into `include/uhmm.h`, so their doc comments are written for C
//! programmers.
//!
//! # Safety
//! Every unsafe function here has the contract in the header's opening comment, which is in
//! `cbindgen.toml`: a pointer is null or points to as much as its function states, and nothing that a
//! call writes overlaps anything else that it is given. A struct that has its tag is as an init
//! function or an exported header left it, and what it points to is still there.
#![allow(non_camel_case_types, clippy::missing_safety_doc, clippy::too_many_arguments)]

include!(concat!(env!("OUT_DIR"), "/sizes.rs"));

// The header keeps this order.
pub mod status;

pub mod handle;

pub mod model;

pub mod symbols;

pub mod scores;

pub mod filter;

pub mod decoder;

pub mod emission;

pub mod bank;

pub mod counts;

pub mod training;

pub mod random;

pub mod parts;

pub mod fixed;

pub mod fixed_filter;

pub mod fixed_decoder;

mod batch;
#[cfg(feature = "ffi-exported")]
mod exported;
mod memory;
mod rows;
mod streams;
mod trusted;
