//! The learner fits a model to its owner, from a few labelled steps.
//!
//! It finds a *shift* for each label, by which all that label's means move: Σ (x − centre) / (prior + steps). So the old
//! means count as `prior` steps. Covariances and the chain stay, since a few steps would only make those worse.

use crate::emission::ranges::Range;
use crate::model::source::Source;
use crate::numeric::rows::{row, row_mut};
use crate::numeric::words::{cast, take_many, view_many};

/// Beyond so many steps of a label, older ones fade, so that a new one still counts in f32.
const MOST_STEPS: u32 = 1 << 16;

/// A learner's record has a word with its labels and its features, one with its states, and then these.
#[derive(Clone, Copy, Debug)]
pub struct Learner<'a> {
    /// Each feature's valid range.
    pub ranges: &'a [Range],
    /// For each label, the steps that its old means count as.
    pub priors: &'a [f32],
    /// The label of each of the emission's states.
    pub of_states: &'a [u32],
    /// A row for each label: the mean of each feature.
    pub centres: &'a [f32],
}

/// What a learner has seen.
#[derive(Clone, Copy, Debug)]
pub struct Learnt<'a> {
    /// For each label, the steps that counted.
    pub steps: &'a [u32],
    /// A row for each label.
    pub shifts: &'a [f32],
}

impl<'a> Learner<'a> {
    /// Takes the next record.
    #[inline(always)]
    pub fn read(source: &mut impl Source<'a>) -> Option<Self> {
        let [sizes, states]: [u32; 2] = source.one()?;
        let (labels, features) = (usize::from(sizes as u16), (sizes >> 16) as usize);
        Some(Self {
            ranges: source.many(features)?,
            priors: source.take(labels)?,
            of_states: source.take(states as usize)?,
            centres: source.take(labels.checked_mul(features)?)?,
        })
    }

    /// Writes the record.
    pub fn write(&self, record: &mut impl Extend<u32>) {
        let sizes = self.priors.len() as u32 | (self.ranges.len() as u32) << 16;
        record.extend([sizes, self.of_states.len() as u32]);
        let tables = [cast(self.ranges), cast(self.priors), self.of_states, cast(self.centres)];
        record.extend(tables.into_iter().flatten().copied());
    }

    /// The words that its stream keeps.
    pub fn words(&self) -> usize {
        self.priors.len() + self.centres.len()
    }

    /// Takes in one step's features, unless one of them is missing or wild. It fails only if a slice is too short, or there is
    /// no such label.
    pub fn push(&self, mut words: &mut [u32], features: &[f32], label: usize) -> Option<()> {
        let steps = take_many::<u32>(&mut words, self.priors.len())?.get_mut(label)?;
        let shifts = take_many::<f32>(&mut words, self.centres.len())?;
        let is_valid =
            |(value, [least, greatest]): (&f32, &Range)| least <= value && value <= greatest;
        if !features.iter().zip(self.ranges).all(is_valid) {
            return Some(());
        }
        *steps = MOST_STEPS.min(steps.wrapping_add(1));
        let share = 1.0 / (self.priors.get(label)? + *steps as f32);
        let width = self.ranges.len();
        let rows = row_mut(shifts, label, width)?.iter_mut().zip(row(self.centres, label, width)?);
        for ((shift, centre), value) in rows.zip(features) {
            *shift += share * (value - centre - *shift);
        }
        Some(())
    }

    /// What its stream holds.
    pub fn learnt<'w>(&self, mut words: &'w [u32]) -> Option<Learnt<'w>> {
        Some(Learnt {
            steps: view_many(&mut words, self.priors.len())?,
            shifts: view_many(&mut words, self.centres.len())?,
        })
    }

    /// The shift of each feature's mean in one of the emission's states: shifts(label(state), ·).
    pub fn shift<'w>(&self, learnt: Learnt<'w>, state: usize) -> Option<&'w [f32]> {
        row(learnt.shifts, *self.of_states.get(state)? as usize, self.ranges.len())
    }
}
