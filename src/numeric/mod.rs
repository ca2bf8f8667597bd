//! Arithmetic and slices that know nothing of hidden Markov models.

pub mod exp;
pub mod extended;
pub mod log_sum;
pub mod math;
pub mod moments;
pub mod random;
pub mod rows;
pub mod score;
pub mod sum;
pub mod total;
#[allow(unsafe_code)]
pub mod words;

/// Tells the compiler that a branch is rare, so that the common one keeps its registers.
#[cold]
#[inline(always)]
pub fn cold() {}
