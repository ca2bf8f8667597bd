//! A *label* is what the user calls a state. It may have several hidden states, for its phases or its duration.

use crate::model::source::Source;
use crate::numeric::rows::{copy, fill};
use crate::numeric::score::Score;
use crate::numeric::words::cast;

/// The labels of a model's states.
///
/// The record has the number of labels and of states, each label's start probability, and each state's label.
#[derive(Clone, Copy, Debug)]
pub struct Labels<'a, S = f32> {
    /// In f32 or in Q16.
    pub start: &'a [S],
    /// One for each state.
    pub of_states: &'a [u32],
}

impl<'a, S: Score> Labels<'a, S> {
    /// Takes the next record.
    #[inline(always)]
    pub fn read(source: &mut impl Source<'a>) -> Option<Self> {
        let [labels, states]: [u32; 2] = source.one()?;
        Some(Self {
            start: source.take(labels as usize)?,
            of_states: source.take(states as usize)?,
        })
    }

    /// Writes the record.
    pub fn write(&self, record: &mut impl Extend<u32>) {
        record.extend([self.start.len() as u32, self.of_states.len() as u32]);
        record.extend(cast(self.start).iter().chain(self.of_states).copied());
    }

    /// Whether it gives each of so many states a label, and each label a probability.
    pub(crate) fn is_sound(&self, states: usize) -> bool {
        self.of_states.len() == states
            && self.start.len() <= states
            && self.of_states.iter().all(|&label| label < self.start.len() as u32)
            && self.start.iter().all(|&share| share >= S::ZERO && share <= S::whole(2))
    }

    /// The label of a state. It is 0 if the state or its label is out of range, as an update's label may be.
    #[inline(always)]
    pub fn of(&self, state: u8) -> u8 {
        let label = self.of_states.get(usize::from(state));
        label.filter(|&&own| own < self.start.len() as u32).map_or(0, |&own| own as u8)
    }

    /// Writes each label's probability, from each state's. If those are all 0, as before any step, it is the start.
    pub fn belief(&self, of_states: &[S], belief: &mut [S]) {
        if of_states.iter().all(|share| share.bits() == 0) {
            return copy(self.start, belief);
        }
        fill(belief, S::ZERO);
        for (&share, &label) in of_states.iter().zip(self.of_states) {
            if let Some(sum) = belief.get_mut(label as usize) {
                *sum = sum.wrapping_plus(share);
            }
        }
    }
}
