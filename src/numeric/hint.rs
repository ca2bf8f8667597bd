//! Hints to the compiler.

/// Marks a branch as rare, so that the common one keeps its registers.
#[cold]
#[inline(always)]
pub fn cold() {}

/// An array of `$width` values, each worked out from its index. A closure or an iterator is not
/// always inlined, and the array would then leave its registers.
macro_rules! lanewise {
    ($width:expr, |$lane:ident| $value:expr) => {{
        let (mut values, mut $lane) = ($crate::numeric::words::zeroed::<[_; $width]>(), 0);
        #[allow(clippy::indexing_slicing)] // Every array that it reads is as wide.
        while $lane < $width {
            values[$lane] = $value;
            $lane += 1;
        }
        values
    }};
}
pub(crate) use lanewise;

/// A closure that is always inlined, so that what it captures can stay in registers.
macro_rules! inlined {
    ($closure:expr) => {
        core::convert::identity(
            #[inline(always)]
            $closure,
        )
    };
}
pub(crate) use inlined;
