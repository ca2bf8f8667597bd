//! The statistics that training gathers, and counting them from labels.

use crate::emission::statistics::{Dimensions, Statistics, can_merge, fade, fading, merge};
use crate::emission::training::Gather;
use crate::error::Error;
use crate::model::check::{MAX_FEATURES, valid_sizes};
use crate::model::sizes::{counts_values, counts_words};
use crate::numeric::rows::{fill, row_mut, set, take, take_last};
use crate::numeric::sum::Sum;
use crate::numeric::words::{cast, cast_mut};

/// [`Counts`](crate::Counts) whose sizes are known only at run time, in borrowed memory.
///
/// Their values are a row for the start, a row for each source of a transition, the emission's
/// statistics, and a row for the end.
#[derive(Debug)]
pub struct CountsView<'a> {
    pub(super) start: &'a mut [Sum],
    pub(super) transition: &'a mut [Sum],
    pub(super) emission: Statistics<'a>,
    pub(super) end: &'a mut [Sum],
    /// What each state's counts, and then the start's, added up to after the last decay.
    faded: &'a mut [Sum],
}

impl<'a> CountsView<'a> {
    /// Whether counts can have these sizes. They are for symbols or for Gaussians, or for neither.
    pub(crate) const fn valid_sizes(
        Dimensions { states, symbols, features, components, are_correlated }: Dimensions,
    ) -> bool {
        valid_sizes(states, symbols)
            && features <= MAX_FEATURES
            && (symbols == 0 || features == 0)
            && components == 1
            && !are_correlated
    }

    /// Counts of nothing yet, for so many states, symbols and features. `storage` has
    /// [`counts_words`] floats.
    pub fn new(sizes: Dimensions, storage: &'a mut [f32]) -> Result<Self, Error> {
        let mut counts = Self::over(sizes, storage)?;
        counts.reset();
        Ok(counts)
    }

    /// The counts that `storage` holds.
    pub(crate) fn over(sizes: Dimensions, mut storage: &'a mut [f32]) -> Result<Self, Error> {
        if !Self::valid_sizes(sizes) {
            return Err(Error::Size);
        }
        let Dimensions { states, symbols, features, .. } = sizes;
        let mut storage = take(&mut storage, counts_words(states, symbols, features))?;
        let mut sums = cast_mut(take(&mut storage, counts_values(states, symbols, features))?);
        let (start, transition) = (take(&mut sums, states)?, take(&mut sums, states * states)?);
        let end = take_last(&mut sums, states).ok_or(Error::Size)?;
        let emission = Statistics::over(sizes, sums).ok_or(Error::Size)?;
        Ok(Self { start, transition, emission, end, faded: cast_mut(storage) })
    }

    /// Their sizes.
    pub fn dimensions(&self) -> Dimensions {
        self.emission.dimensions
    }

    /// See [`Counts::reset`](crate::Counts::reset).
    pub fn reset(&mut self) {
        for sums in [&mut *self.start, self.transition, self.end, self.faded] {
            fill(sums, Sum::ZERO);
        }
        self.emission.reset();
    }

    fn check_step<E: Gather>(&self, state: u8, input: E::Input<'_>) -> Result<(), Error> {
        if usize::from(state) >= self.start.len() {
            return Err(Error::State { position: 0 });
        }
        E::check(self.dimensions(), input)
    }

    /// Counts one labelled step that follows the state `previous`, or else starts a sequence.
    pub fn step<E: Gather>(
        &mut self,
        previous: Option<u8>,
        state: u8,
        input: E::Input<'_>,
    ) -> Result<(), Error> {
        self.check_step::<E>(state, input)?;
        let (states, state) = (self.start.len(), usize::from(state));
        let entering = match previous {
            Some(previous) => self.transition.get_mut(usize::from(previous) * states + state),
            None => self.start.get_mut(state),
        };
        entering.ok_or(Error::State { position: 0 })?.add(1.0);
        E::add(&mut self.emission, state, input);
        Ok(())
    }

    /// Counts the end of a labelled sequence, whose last state is `last` if it has any.
    pub fn end_sequence(&mut self, last: Option<u8>) {
        if let Some(count) = last.and_then(|state| self.end.get_mut(usize::from(state))) {
            count.add(1.0);
        }
    }

    /// Counts a whole sequence, or none of it. See [`Counts::add_labelled`](crate::Counts::add_labelled).
    pub fn add_labelled<'x, E: Gather>(
        &mut self,
        inputs: impl ExactSizeIterator<Item = E::Input<'x>> + Clone,
        path: &[u8],
    ) -> Result<(), Error> {
        if inputs.len() != path.len() {
            return Err(Error::Size);
        }
        for (position, (input, &state)) in inputs.clone().zip(path).enumerate() {
            self.check_step::<E>(state, input).map_err(|error| error.at(position))?;
        }
        let mut previous = None;
        inputs
            .zip(path)
            .try_for_each(|(x, &state)| self.step::<E>(previous.replace(state), state, x))?;
        self.end_sequence(previous);
        Ok(())
    }

    /// See [`Counts::merge`](crate::Counts::merge).
    pub fn merge(&mut self, values: &[f32]) -> Result<(), Error> {
        let states = self.start.len();
        let mut others = cast(values);
        let chain = others.split_off(..states).zip(others.split_off(..states * states));
        let Dimensions { symbols, features, .. } = self.dimensions();
        // Version 0.1.0 stored fewer.
        let is_whole = values.len() == counts_values(states, symbols, features);
        let last = others.len().saturating_sub(if is_whole { states } else { 0 });
        let end = others.split_off(last..).unwrap_or_default();
        let ((start, transition), emission) = (chain.zip(self.emission.split(others, is_whole)))
            .filter(|_| values.len().is_multiple_of(2))
            .ok_or(Error::Size)?;
        if !(can_merge(self.start, start)
            && can_merge(self.transition, transition)
            && can_merge(self.end, end)
            && self.emission.can_merge(emission))
        {
            return Err(Error::Counts);
        }
        merge(self.start, start);
        merge(self.transition, transition);
        merge(self.end, end);
        self.emission.merge(emission);
        Ok(())
    }

    /// The counts of one state's transitions, or after the last state those of the start.
    fn chain_counts(&mut self, state: usize) -> &mut [Sum] {
        row_mut(self.transition, state, self.start.len()).unwrap_or(self.start)
    }

    /// The sum of those and of the state's emission's.
    fn mass(&mut self, state: usize) -> Sum {
        let mut mass = Sum::ZERO;
        self.chain_counts(state).iter().for_each(|&count| mass.merge(count));
        if state < self.start.len() {
            mass.merge(self.emission.mass(state));
        }
        mass
    }

    /// See [`Counts::decay`](crate::Counts::decay).
    pub fn decay(&mut self, factor: f32) -> Result<(), Error> {
        if !(0.0..=1.0).contains(&factor) {
            return Err(Error::Setting);
        }
        for state in 0..self.faded.len() {
            let before = self.faded.get(state).copied().unwrap_or_default();
            let own = fading(factor, self.mass(state), before);
            fade(self.chain_counts(state), own);
            match state < self.start.len() {
                true => self.emission.fade(state, own),
                false => fade(&mut *self.end, own),
            }
            let after = self.mass(state);
            set(self.faded, state, after);
        }
        Ok(())
    }
}
