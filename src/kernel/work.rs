//! Scratch memory for a step, in rows with an entry for each state.

use super::target::{fits_helium, is_unrolled};
use crate::error::Error;
use crate::numeric::rows::copy;
use crate::numeric::words::{Words, bytes_mut, cast_mut, take_many, zeroed};
use core::ops::{Deref, DerefMut};

/// Scratch memory for a model of `N` states. `N` is 0 if that number is known only at run time.
///
/// This is how one source gives both general code, and code whose loops are unrolled and whose rows
/// stay in registers.
#[derive(Debug)]
pub struct Work<'a, const N: usize = 0> {
    states: usize,
    memory: &'a mut [u32],
    /// Whether the processor has been found to have wider vectors than the build could assume.
    pub(super) has_wide_vectors: bool,
}

impl<'a, const N: usize> Work<'a, N> {
    /// Takes memory with any old contents.
    #[inline(always)]
    pub fn new<T: Words>(memory: &'a mut [T]) -> Self {
        Self { states: N, memory: cast_mut(memory), has_wide_vectors: false }
    }

    /// Sets the number of states, and makes sure that there are so many words.
    #[inline(always)]
    pub(crate) fn for_states(self, states: usize, words: usize) -> Result<Self, Error> {
        if N != 0 && N != states {
            return Err(Error::Size);
        }
        Ok(Self { states, memory: self.memory.get_mut(..words).ok_or(Error::Buffer)?, ..self })
    }

    #[inline(always)]
    pub(crate) fn states(&self) -> usize {
        if N == 0 { self.states } else { N }
    }

    /// Lends what is left, for one step.
    #[inline(always)]
    pub(crate) fn lend(&mut self) -> Work<'_, N> {
        Work { states: self.states(), memory: self.memory, has_wide_vectors: self.has_wide_vectors }
    }

    /// Lends it to general code, of which all sizes share one copy.
    #[inline(always)]
    pub(crate) fn lend_to_general(&mut self) -> Work<'_> {
        Work { states: self.states(), memory: self.memory, has_wide_vectors: self.has_wide_vectors }
    }

    /// Gives it to code for `M` states, which checks that number.
    #[inline(always)]
    pub(crate) fn sized<const M: usize>(self) -> Work<'a, M> {
        Work::new(self.memory)
    }

    /// Takes so many values.
    #[inline(always)]
    pub(crate) fn take_many<T: Words>(&mut self, count: usize) -> Option<&'a mut [T]> {
        take_many(&mut self.memory, count)
    }

    /// Takes a row of memory.
    #[inline(always)]
    pub(crate) fn take<T: Words>(&mut self) -> Option<&'a mut [T]> {
        self.take_many(self.states())
    }

    /// Takes a row of memory, and uses a byte of it for each state.
    #[inline(always)]
    pub(crate) fn take_bytes(&mut self) -> Option<&'a mut [u8]> {
        let states = self.states();
        bytes_mut(self.take::<u32>()?).get_mut(..states)
    }

    /// Takes a row that may stay in registers.
    #[inline(always)]
    pub(crate) fn row<T: Words>(&mut self) -> Option<Row<'a, T, N>> {
        Some(Row { local: zeroed(), memory: self.take()? })
    }

    /// Takes such a row for an emission's evidence, or else an empty one if it writes none.
    #[inline(always)]
    pub(crate) fn row_if<T: Words>(&mut self, is_needed: bool) -> Option<Row<'a, T, N>> {
        Some(Row { local: zeroed(), memory: if is_needed { self.take()? } else { &mut [] } })
    }
}

/// A row of work, which is a local array if that can stay in registers.
///
/// It does so only while nothing but inlined code sees it. [`spilled`](Self::spilled) is for the rest.
pub struct Row<'a, T, const N: usize> {
    local: [T; N],
    memory: &'a mut [T],
}

impl<T: Words, const N: usize> Row<'_, T, N> {
    const IS_LOCAL: bool = is_unrolled::<N>() && !fits_helium::<N>();

    /// The row's place in memory, with any old contents, for a function that is not inlined to write.
    #[inline(always)]
    pub fn memory(&mut self) -> &mut [T] {
        self.memory
    }

    /// Writes the row to its place in memory, and lends that.
    #[inline(always)]
    pub fn spilled(&mut self) -> &mut [T] {
        if Self::IS_LOCAL {
            copy(&self.local, self.memory);
        }
        self.memory
    }

    /// Takes on what was written there.
    #[inline(always)]
    pub fn reload(&mut self) {
        if Self::IS_LOCAL {
            copy(self.memory, &mut self.local);
        }
    }
}

impl<T: Words, const N: usize> Deref for Row<'_, T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        if Self::IS_LOCAL { &self.local } else { self.memory }
    }
}

impl<T: Words, const N: usize> DerefMut for Row<'_, T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        if Self::IS_LOCAL { &mut self.local } else { self.memory }
    }
}

/// A row for a function that is not inlined. It is a copy in `spare`, if the row itself may be in registers.
#[inline(always)]
pub fn spill<'a, T: Words, const N: usize>(row: &'a [T], spare: &'a mut Option<[T; N]>) -> &'a [T] {
    match row.first_chunk() {
        Some(&entries) if Row::<T, N>::IS_LOCAL => spare.insert(entries),
        _ => row,
    }
}

/// Lets a function that is not inlined change a row, by way of a copy if the row may be in registers.
#[inline(always)]
pub fn apart<T: Words, R, const N: usize>(row: &mut [T], change: impl FnOnce(&mut [T]) -> R) -> R {
    match row.first_chunk_mut::<N>() {
        Some(entries) if Row::<T, N>::IS_LOCAL => {
            let mut copy = *entries;
            let result = change(&mut copy);
            *entries = copy;
            result
        }
        _ => change(row),
    }
}
