//! The expectation step of Baum-Welch: counts weighted by how probable each state is.

use super::counts::CountsView;
use crate::Error;
use crate::emission::{Gather, Inputs};
use crate::inference::lattice::Transitions;
use crate::inference::posterior::smooth;
use crate::kernel::{self, Matrix};
use crate::model::chain::Chain;
use crate::model::sizes::expect_rows;
use crate::numeric::cold;
use crate::numeric::math::{flush, power_of_two};
use crate::numeric::rows::{fill, take_rows};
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
        (chain, emission): (Chain<N>, E),
        inputs: impl Inputs<E::Input<'x>>,
        mut work: &mut [f32],
    ) -> Result<f32, Error> {
        let (states, steps) = (chain.states(), inputs.len());
        if steps == 0 {
            return Ok(0.0);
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
        emission.add_expected(&mut self.emission, inputs, gamma, spare);
        Ok(log_likelihood)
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
