//! Arithmetic and slices that know nothing of hidden Markov models.

pub mod exp;
pub mod extended;
pub mod grain;
pub mod log_sum;
pub mod math;
pub mod moments;
pub mod random;
pub mod rows;
pub mod score;
pub mod short;
pub mod sum;
pub mod total;
#[allow(unsafe_code)]
pub mod words;

/// Tells the compiler that a branch is rare, so that the common one keeps its registers.
#[cold]
#[inline(always)]
pub fn cold() {}

/// An array of `$width` values, each worked out from its place. A closure or an iterator in its
/// stead is not always inlined, and the array would then leave its registers.
macro_rules! lanewise {
    ($width:expr, |$lane:ident| $value:expr) => {{
        let (mut values, mut $lane) = ([0.0_f32; $width], 0);
        #[allow(clippy::indexing_slicing)] // Every array that it reads is as wide.
        while $lane < $width {
            values[$lane] = $value;
            $lane += 1;
        }
        values
    }};
}
pub(crate) use lanewise;
