//! The C API. It only checks pointers and converts types.
//!
//! cbindgen turns these files into `include/uhmm.h`, so their doc comments are written for C
//! programmers. The header's opening comment, in `cbindgen.toml` here, is the safety contract of every
//! function: a pointer is null or points to as much as its function states, and nothing that a
//! call writes overlaps anything else that it is given.
#![allow(non_camel_case_types, clippy::missing_safety_doc, clippy::too_many_arguments)]
// Every unsafe operation here rests on the contract above, and on nothing else.
#![allow(unsafe_op_in_unsafe_fn)]
#![cfg_attr(not(feature = "ffi-exported"), allow(dead_code))]

include!(concat!(env!("OUT_DIR"), "/sizes.rs"));

// The header keeps this order.
pub mod status;

pub mod tables;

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
mod handle;
mod memory;
mod rows;
mod streams;
