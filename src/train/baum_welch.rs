//! The expectation step of Baum-Welch: counts weighted by how probable each state is.

use super::counts::CountsView;
use crate::Error;
use crate::emission::parts::{ProductMut, Trainable};
use crate::emission::{Emission, Gather, Inputs, scores::Scores};
use crate::inference::lattice::Transitions;
use crate::inference::posterior::smooth;
use crate::kernel::{self, Matrix};
use crate::model::chain::Chain;
use crate::model::sizes::expect_rows;
use crate::numeric::cold;
use crate::numeric::math::{flush, power_of_two};
use crate::numeric::rows::{fill, rows_mut, take_rows};
use crate::numeric::sum::Sum;

/// Steps are summed in plain f32 in blocks of this many, and only the blocks in double precision.
/// A term is below 2¹¹⁸, so a block cannot overflow.
const BLOCK: usize = 256;

impl CountsView<'_> {
    /// Adds the first γ to the start counts and the last to the end's, each ξₜ to the transitions, and each observation to the
    /// emission's statistics with the weights γₜ. Returns ln P(X).
    ///
    /// `work` has [`expect_words`](crate::raw::sizes::expect_words). Whatever can fail does so before
    /// anything is added. See [`Counts::add_expected`](crate::Counts::add_expected).
    #[inline(always)]
    pub fn add_expected<'x, const N: usize, E: Gather>(
        &mut self,
        model: (Chain<N>, E),
        inputs: impl Inputs<E::Input<'x>>,
        work: &mut [f32],
    ) -> Result<f32, Error> {
        let (log_likelihood, [gamma, spare]) = self.expect(model, inputs.clone(), work)?;
        model.1.add_expected(&mut self.emission, inputs, gamma, spare);
        Ok(log_likelihood)
    }

    /// The same for parts, which keep their own statistics.
    pub fn add_expected_parts<'x>(
        &mut self,
        (chain, parts): (Chain, &mut ProductMut<impl Trainable>),
        readings: impl Inputs<Option<&'x [f32]>>,
        work: &mut [f32],
    ) -> Result<f32, Error> {
        readings.clone().flatten().try_for_each(|reading| parts.check(reading))?;
        let (log_likelihood, [gamma, _]) =
            self.expect((chain, parts.view()), readings.clone(), work)?;
        parts.count_expected(readings, gamma);
        Ok(log_likelihood)
    }

    /// Counts for the chain alone, where some states are known. Returns ln P(X, those states), and γ for
    /// [`add_weighted`](Self::add_weighted) or [`ProductMut::count_expected`]. `work` has a row more for each step.
    pub fn expect_given<'x, 'w, E: Emission>(
        &mut self,
        (chain, emission): (Chain, E),
        steps: impl Inputs<(E::Input<'x>, Option<u8>)>,
        mut work: &'w mut [f32],
    ) -> Result<(f32, [&'w mut [f32]; 2]), Error> {
        let states = chain.states();
        let (scores, spare) = (
            take_rows(&mut work, steps.len(), states)?,
            work.get_mut(..states).ok_or(Error::Buffer)?,
        );
        for (row, (input, known)) in rows_mut(scores, states).zip(steps) {
            let logs = emission.logs(emission.admit(input)?, spare).ok_or(Error::Size)?.row;
            for (state, (score, &log)) in row.iter_mut().zip(logs).enumerate() {
                *score = if known.is_none_or(|known| usize::from(known) == state) {
                    log
                } else {
                    f32::NEG_INFINITY
                };
            }
        }
        self.expect((chain, Scores::<0>::new(states)), scores.chunks_exact(states.max(1)), work)
    }

    /// Counts checked observations for their emission, by what [`expect_given`](Self::expect_given) returned.
    pub fn add_weighted<'x, E: Gather>(
        &mut self,
        emission: E,
        inputs: impl Inputs<E::Input<'x>>,
        [gamma, spare]: [&mut [f32]; 2],
    ) {
        emission.add_expected(&mut self.emission, inputs, gamma, spare);
    }

    /// Counts for the chain. Returns ln P(X), γ, and a row of work for each symbol.
    #[inline(always)]
    fn expect<'x, 'w, const N: usize, E: Gather>(
        &mut self,
        (chain, emission): (Chain<N>, E),
        inputs: impl Inputs<E::Input<'x>>,
        mut work: &'w mut [f32],
    ) -> Result<(f32, [&'w mut [f32]; 2]), Error> {
        let (states, steps) = (chain.states(), inputs.len());
        if steps == 0 {
            return Ok((0.0, [&mut [], &mut []]));
        } else if states != self.start.len() || !emission.fits(&self.emission) {
            return Err(Error::Size);
        }
        for (position, input) in inputs.clone().enumerate().filter(|_| E::ROWS > 0) {
            E::check(&self.emission, input).map_err(|error| error.at(position))?;
        }
        work = take_rows(&mut work, expect_rows(states, self.emission.symbols, steps), states)?;
        let (block, gamma) =
            (take_rows(&mut work, states, states)?, take_rows(&mut work, steps, states)?);
        let spare = take_rows(&mut work, self.emission.symbols, states)?;
        fill(block, 0.0);
        let mut xi = Xi { chain: chain.sized(), counts: self.transition, block, room: BLOCK };

        let log_likelihood = smooth((chain, emission), inputs.clone(), (work, gamma), &mut xi)?;
        xi.flush();
        self.start.iter_mut().zip(&*gamma).for_each(|(count, &gamma)| count.add(gamma));
        self.end
            .iter_mut()
            .rev()
            .zip(gamma.iter().rev())
            .for_each(|(count, &gamma)| count.add(gamma));
        Ok((log_likelihood, [gamma, spare]))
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
        for source in 0..states {
            self.chain.transitions().row(source, |destination, probability| {
                let place = source * states + destination;
                if let Some((sum, count)) =
                    self.block.get_mut(place).zip(self.counts.get_mut(place))
                {
                    // Less would depend on how the core treats subnormal terms.
                    let sum = flush(core::mem::take(sum), power_of_two(-70));
                    count.add(if probability == 0.0 {
                        0.0
                    } else {
                        flush(sum * probability, power_of_two(-100))
                    });
                }
            });
        }
        self.room = BLOCK;
    }
}

impl Transitions for Xi<'_> {
    const WANTED: bool = true;

    #[inline(always)]
    fn add_products<const N: usize>(&mut self, matrix: Matrix<N>, left: &[f32], right: &[f32]) {
        kernel::add_outer_product(matrix, left, right, self.block);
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
