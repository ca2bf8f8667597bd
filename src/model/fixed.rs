//! Converts a chain to fixed point. It is `const`, so that the compiler can do that.

use super::build::{fixed_log, write_rest};
use super::chain::Chain;
use super::shape::Shape;
use crate::numeric::rows::{copy, fill, front, front_mut, get, set};
use crate::numeric::short::Short;
use crate::numeric::words::{cast, cast_mut};

impl Chain<'_> {
    /// Writes it in [`fixed_chain_words`](super::sizes::fixed_chain_words).
    pub(crate) const fn write_fixed(&self, mut words: &mut [u32]) {
        let (states, lengths) = (self.states(), self.shape.lengths(false));
        fill(words, 0);
        set(front_mut(&mut words, 1), 0, self.shape.word());
        copy(self.offsets, front_mut(&mut words, states));
        let shorts = cast_mut(front_mut(&mut words, states * (states + 1)));
        let mut index = 0;
        while index < lengths.probabilities {
            let probability = match index.checked_sub(states) {
                Some(index) if self.shape.diagonals == 0 => get(self.transposed, index),
                _ => get(self.probabilities, index),
            };
            set(shorts, index, Short::of_float(probability).word());
            index += 1;
        }
        let mut logs = self.logs;
        write_fixed_logs(
            front(&mut logs, lengths.logs),
            front_mut(&mut words, states * (states + 2)),
        );
        write_rest(self.shape, self.logs, words, false);
    }
}

impl<'a> Chain<'a, i32> {
    /// The chain that [`write_fixed`](Chain::write_fixed) has written.
    #[inline(always)]
    pub(crate) const fn over_fixed(states: usize, mut words: &'a [u32]) -> Self {
        let shape = Shape { states, ..Shape::of_word(get(front(&mut words, 1), 0)) };
        let mut offsets = front(&mut words, states);
        let probabilities = cast(front(&mut words, states * (states + 1)));
        let logs = cast(front(&mut words, states * (states + 2)));
        Self {
            shape,
            offsets: front(&mut offsets, shape.diagonals),
            probabilities,
            transposed: &[],
            end: &[],
            logs,
            thresholds: words,
            costs: cast(words),
        }
    }
}

/// Converts logarithms of probabilities.
pub const fn write_fixed_logs(logs: &[f32], words: &mut [u32]) {
    let mut index = 0;
    while index < logs.len() {
        set(words, index, fixed_log(get(logs, index)) as u32);
        index += 1;
    }
}
