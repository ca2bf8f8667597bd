//! The expectation step of Baum-Welch: counts weighted by how probable each state is.

use super::counts::CountsView;
use crate::emission::evidence::{Emission, Inputs};
use crate::emission::model::Model;
use crate::emission::parts::train::{ProductMut, Trainable};
use crate::emission::scores::Scores;
use crate::emission::training::Gather;
use crate::error::Error;
use crate::inference::posterior::{Transitions, smooth};
use crate::kernel::target::{VECTORS, for_width};
use crate::kernel::{lanes::add_outer_product, work::Work};
use crate::model::chain::Chain;
use crate::model::sizes::expect_words;
use crate::numeric::hint::cold;
use crate::numeric::math::{flush, power_of_two};
use crate::numeric::rows::{fill, rows_mut, take, take_rows};
use crate::numeric::sum::Sum;

/// Steps are summed in plain f32 in blocks of this many, and only the blocks in double precision.
const BLOCK: usize = 256;

/// What the expectation step leaves for the emission, once the chain's counts are added.
#[derive(Debug, Default)]
pub struct Expected<'a> {
    /// ln P(X).
    pub log_likelihood: f32,
    /// γ, with a row for each step.
    pub posteriors: &'a mut [f32],
    /// A row of work for each symbol.
    spare: &'a mut [f32],
}

impl CountsView<'_> {
    /// Adds the first γ to the start counts and the last to the end's, each ξₜ to the transitions, and each
    /// observation to the emission's statistics with the weights γₜ. Returns ln P(X).
    ///
    /// `work` has [`expect_words`]. Whatever can fail does so before anything is added.
    /// See [`Counts::add_expected`](crate::Counts::add_expected).
    #[inline(always)]
    pub fn add_expected<'x, const N: usize, E: Gather>(
        &mut self,
        model: &Model<E>,
        inputs: impl Inputs<E::Input<'x>>,
        work: Work<N>,
    ) -> Result<f32, Error> {
        let Expected { log_likelihood, posteriors, spare } =
            self.expect(model, inputs.clone(), work)?;
        model.emission.add_expected::<N>(&mut self.emission, inputs, posteriors, spare);
        Ok(log_likelihood)
    }

    /// [`add_expected`](Self::add_expected) for parts, which keep their own statistics.
    pub fn add_expected_parts<'x>(
        &mut self,
        chain: Chain,
        parts: &mut ProductMut<impl Trainable>,
        readings: impl Inputs<Option<&'x [f32]>>,
        work: Work,
    ) -> Result<f32, Error> {
        parts.check(readings.clone().flatten())?;
        self.add_checked_parts(chain, parts, readings, work)
    }

    /// [`add_expected_parts`](Self::add_expected_parts) for readings that the parts have checked.
    #[inline(always)]
    pub(crate) fn add_checked_parts<'x>(
        &mut self,
        chain: Chain,
        parts: &mut ProductMut<impl Trainable>,
        readings: impl Inputs<Option<&'x [f32]>>,
        work: Work,
    ) -> Result<f32, Error> {
        let model = Model::new(chain, parts.readings())?;
        let expected = for_width!(model.states(), N => self.expect::<N, _>(&model, readings.clone(), work.sized()))?;
        parts.count_expected(readings, expected.posteriors);
        Ok(expected.log_likelihood)
    }

    /// Counts for the chain alone, where some states are known. The log-likelihood is that of the observations
    /// with those states. After this comes [`add_weighted`](Self::add_weighted) or
    /// [`ProductMut::count_expected`]. `work` has a row more for each step.
    pub fn expect_given<'x, 'w, E: Emission>(
        &mut self,
        model: &Model<E>,
        steps: impl Inputs<(E::Input<'x>, Option<u8>)>,
        mut work: &'w mut [f32],
    ) -> Result<Expected<'w>, Error> {
        let (states, emission) = (model.states(), model.emission);
        let scores = take_rows(&mut work, steps.len(), states)?;
        for (row, (input, known)) in rows_mut(scores, states).zip(steps) {
            let own = emission
                .scores::<0>(emission.admit(input)?, take(&mut &mut *work, states)?)
                .ok_or(Error::Size)?
                .row;
            for (state, (score, &own)) in row.iter_mut().zip(own).enumerate() {
                let is_allowed = known.is_none_or(|known| usize::from(known) == state);
                *score = if is_allowed { own } else { f32::NEG_INFINITY };
            }
        }
        self.expect::<0, _>(
            &model.with(Scores { states })?,
            scores.chunks_exact(states.max(1)),
            Work::new(work),
        )
    }

    /// Counts checked observations for their emission, by what [`expect_given`](Self::expect_given) returned.
    pub fn add_weighted<'x, E: Gather>(
        &mut self,
        emission: E,
        inputs: impl Inputs<E::Input<'x>>,
        expected: Expected,
    ) {
        emission.add_expected::<0>(&mut self.emission, inputs, expected.posteriors, expected.spare);
    }

    /// Counts for the chain.
    #[inline(always)]
    fn expect<'x, 'w, const N: usize, E: Gather>(
        &mut self,
        model: &Model<E>,
        inputs: impl Inputs<E::Input<'x>>,
        work: Work<'w, N>,
    ) -> Result<Expected<'w>, Error> {
        let states = model.states();
        let steps = inputs.len();
        let dimensions = self.dimensions();
        if steps == 0 {
            return Ok(Expected::default());
        } else if states != self.start.len() || !model.emission.fits(dimensions) {
            return Err(Error::Size);
        }
        // A symbol that is out of range stops the forward pass, before anything is counted.
        for (position, input) in inputs.clone().enumerate().filter(|_| !E::HAS_FACTORS) {
            E::check(dimensions, input).map_err(|error| error.at(position))?;
        }
        let mut work = work.for_states(states, expect_words(states, dimensions.symbols, steps))?;
        let mut take = |rows| work.take_many::<f32>(rows * states).ok_or(Error::Buffer);
        let (block, posteriors, spare) = (take(states)?, take(steps)?, take(dimensions.symbols)?);
        fill(block, 0.0);
        let mut xi = Xi { chain: model.chain, counts: self.transition, block, room: BLOCK };

        let log_likelihood = smooth(model, inputs, work, posteriors, &mut xi)?;
        xi.flush();
        self.start.iter_mut().zip(&*posteriors).for_each(|(count, &gamma)| count.add(gamma));
        self.end
            .iter_mut()
            .rev()
            .zip(posteriors.iter().rev())
            .for_each(|(count, &gamma)| count.add(gamma));
        Ok(Expected { log_likelihood, posteriors, spare })
    }
}

/// Sums each ξₜ(i, k) as the backward pass goes by.
struct Xi<'a> {
    chain: Chain<'a>,
    counts: &'a mut [Sum],
    /// Recent ξ, without the factor a(i, k) that all steps share.
    block: &'a mut [f32],
    /// The steps that the block can still take.
    room: usize,
}

impl Xi<'_> {
    #[inline(never)]
    fn flush(&mut self) {
        let states = self.chain.states();
        let each = rows_mut(self.block, states).zip(rows_mut(self.counts, states)).enumerate();
        for (source, (sums, counts)) in each.filter(|_| self.room < BLOCK) {
            for (state, (sum, count)) in sums.iter_mut().zip(counts).enumerate() {
                // Less would depend on how the core treats subnormal terms.
                let sum = flush(core::mem::take(sum), power_of_two(-70));
                count.add(flush(sum * self.chain.transition(source, state), power_of_two(-100)));
            }
        }
        self.room = BLOCK;
    }
}

impl Transitions for Xi<'_> {
    #[inline(always)]
    fn add_products<const N: usize>(&mut self, left: &[f32], right: &[f32]) {
        let len = if N == 0 || !VECTORS { self.block.len() } else { N * N };
        let Some(block) = self.block.get_mut(..len) else { return };
        add_outer_product::<N>(left, right, block);
        self.room -= 1;
        if self.room == 0 {
            cold();
            self.flush();
        }
    }

    fn add(&mut self, source: usize, destination: usize, xi: f32) {
        if let Some(count) = self.counts.get_mut(source * self.chain.states() + destination) {
            count.add(xi);
        }
    }
}
