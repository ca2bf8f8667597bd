//! Arithmetic and slices that know nothing of hidden Markov models.

pub mod cost;
pub mod exp;
pub mod hint;
pub mod integer;
pub mod math;
pub mod moments;
#[allow(unsafe_code)]
pub mod multiply;
pub mod random;
pub mod resolution;
pub mod rows;
pub mod score;
pub mod short;
pub mod sum;
pub mod total;
#[allow(unsafe_code)]
pub mod words;
