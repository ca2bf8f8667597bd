//! The emission for readings: a product of parts, each over its own columns.
//!
//! Each kind of part is one file here, which implements [`Kind`](kind::Kind), and a line of [`registry`].
//! A program holds the code of only those that it names.

pub mod categorical;
mod correlations;
pub mod full;
pub mod gaussian;
pub mod kind;
pub mod mixture;
pub mod negative_binomial;
pub mod plain;
pub mod poisson;
pub mod product;
pub mod registry;
pub mod spreads;
pub mod train;
