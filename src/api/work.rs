//! Work memory on the stack.

use crate::numeric::words::{Join, Words, zeroed};

/// So many rows of `N` words.
#[inline(always)]
pub fn rows<const N: usize, const ROWS: usize>() -> [[u32; N]; ROWS] {
    zeroed()
}

/// As many words as [`skip_words`](crate::model::sizes::skip_words).
#[inline(always)]
pub fn for_skip<const N: usize>() -> impl Words {
    zeroed::<Join<[[[u32; N]; N]; 2], [[u32; N]; crate::model::sizes::sum_step_words(1, 1)]>>()
}
