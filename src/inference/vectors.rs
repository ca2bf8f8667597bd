//! Where a pass keeps its vectors.

use super::sum_product::Form;
use crate::kernel::fits_registers;
use crate::numeric::rows::{copy, take};

/// The two vectors of a pass.
pub struct Vectors<'a, T, const N: usize> {
    pub current: &'a mut [T],
    pub other: &'a mut [T],
}

impl<'a, T: Copy, const N: usize> Vectors<'a, T, N> {
    /// Takes them from `work`, and then `rows` more.
    #[inline(always)]
    pub fn take<F: Form>(
        mut work: &'a mut [T],
        states: usize,
        rows: usize,
    ) -> Option<(Self, &'a mut [T])> {
        let mut take = |rows| take(&mut work, rows * states).ok();
        Some((Self { current: take(F::ROWS)?, other: take(F::ROWS)? }, take(rows)?))
    }

    /// Moves small ones to `own`, which the compiler can keep in registers.
    #[inline(always)]
    pub fn into_registers<F: Form>(self, [current, other]: &'a mut [[T; N]; 2]) -> Self {
        if F::ROWS > 1 || !fits_registers::<N>() {
            return self;
        }
        copy(self.current, current);
        Self { current, other }
    }

    /// Makes the other one current, by a copy that registers make free, or else by a swap.
    #[inline(always)]
    pub fn promote<F: Form>(&mut self) {
        if F::ROWS > 1 || !fits_registers::<N>() {
            return core::mem::swap(&mut self.current, &mut self.other);
        }
        copy(self.other, self.current);
    }

    /// Makes the current one the other, likewise.
    #[inline(always)]
    pub fn demote<F: Form>(&mut self) {
        if F::ROWS > 1 || !fits_registers::<N>() {
            return core::mem::swap(&mut self.current, &mut self.other);
        }
        copy(self.current, self.other);
    }
}
