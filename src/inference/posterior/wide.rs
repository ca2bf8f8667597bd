//! Posteriors for any chain. Each α is kept as costs, with their low words in one row and their high in another.

use super::{Lattice, Transitions};
use crate::emission::evidence::{Emission, Inputs};
use crate::emission::model::Model;
use crate::inference::costs::{self, Least};
use crate::inference::sum_product::{Alpha, Head, wide};
use crate::kernel::lanes::zip_with;
use crate::kernel::matrix::Matrix;
use crate::kernel::{self, work::Work};
use crate::model::chain::Chain;
use crate::numeric::cost::Cost;
use crate::numeric::math::{flush, power_of_two};
use crate::numeric::rows::{copy, fill, get, rows_mut, take_last};
use crate::numeric::total::Total;

/// A γ or a share below this is 0, so that no product of two is subnormal.
const LEAST: f32 = power_of_two(-62);

/// Returns ln P(X), unless an observation is invalid or impossible.
#[inline(always)]
pub(super) fn smooth<'x, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    lattice: Lattice,
    mut work: Work,
    transitions: &mut impl Transitions,
) -> Option<f32> {
    let log_likelihood = forward(
        model,
        inputs,
        Lattice { values: lattice.values, spare: lattice.spare },
        work.lend(),
    )?;
    backward(&model.chain, lattice, work, transitions).map(|()| log_likelihood)
}

/// Keeps each α as costs, with their low halves in `values` and their high ones in `spare`.
#[inline(never)]
fn forward<'x, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    lattice: Lattice,
    mut work: Work,
) -> Option<f32> {
    let (states, mut head, mut total) = (model.states(), Head::FRESH, Total::ZERO);
    let (mut alpha, row) =
        (Alpha { head: &mut head, entries: work.take_many(2 * states)? }, work.take()?);
    for (input, (lows, highs)) in
        inputs.zip(rows_mut(lattice.values, states).zip(rows_mut(lattice.spare, states)))
    {
        let evidence = alpha.evidence::<0, E>(model, model.emission.admit(input).ok()?, row)?;
        wide::step(&model.chain, &mut alpha, evidence, work.lend())?.add_to(&mut total);
        for ((low, high), cost) in lows.iter_mut().zip(highs).zip(alpha.view().costs(states)) {
            (*low, *high) =
                (f32::from_bits(cost.units() as u32), f32::from_bits((cost.units() >> 32) as u32));
        }
    }
    Some(alpha.view().log_likelihood(&model.chain, total)).filter(|&own| own > f32::NEG_INFINITY)
}

#[inline(never)]
fn backward(
    chain: &Chain,
    Lattice { mut values, mut spare }: Lattice,
    mut work: Work,
    transitions: &mut impl Transitions,
) -> Option<()> {
    let (states, table, alpha) = (chain.states(), chain.costs()?, work.take::<Cost>()?);
    let (later, mut is_last) = (work.take::<f32>()?, true);
    while let Some((gamma, highs)) =
        take_last(&mut values, states).zip(take_last(&mut spare, states))
    {
        for (cost, (low, high)) in alpha.iter_mut().zip(gamma.iter().zip(&*highs)) {
            *cost = Cost::new((u64::from(high.to_bits()) << 32 | u64::from(low.to_bits())) as i64);
        }
        fill(gamma, 0.0);
        if core::mem::take(&mut is_last) {
            let ending = || costs::ending::<f32>(alpha.iter().copied(), table.end());
            let least = Least::of(ending()).cost;
            gamma.iter_mut().zip(ending()).for_each(|(gamma, cost)| *gamma = cost.weight(least));
        } else {
            if table.transitions.is_dense() {
                share_by_products(chain, alpha, later, gamma, work.lend(), transitions)?;
            }
            for (state, &posterior) in
                later.iter().enumerate().filter(|&(_, &posterior)| posterior != 0.0)
            {
                share_exactly(
                    table.transitions,
                    alpha,
                    state,
                    posterior,
                    gamma,
                    highs,
                    transitions,
                )?;
            }
        }
        let scale = 1.0 / kernel::sum::<0>(gamma);
        gamma.iter_mut().for_each(|gamma| *gamma = flush(*gamma * scale, LEAST));
        copy(gamma, later);
    }
    Some(())
}

/// Shares out each `later` γ whose state the leaders feed, and clears it.
#[inline(always)]
fn share_by_products(
    chain: &Chain,
    alpha: &[Cost],
    later: &mut [f32],
    gamma: &mut [f32],
    mut work: Work,
    transitions: &mut impl Transitions,
) -> Option<()> {
    let (weights, ratios) = (work.take()?, work.take()?);
    wide::weights(alpha, weights);
    weights.iter_mut().for_each(|weight| *weight = flush(*weight, LEAST));
    kernel::sum_product::<0>(chain.probabilities()?.transitions, weights, ratios)?;
    for (ratio, later) in ratios.iter_mut().zip(later) {
        *ratio = if *ratio >= wide::TRUSTED { core::mem::take(later) / *ratio } else { 0.0 };
    }
    transitions.add_products::<0>(weights, ratios);
    kernel::sum_product::<0>(chain.transposed()?, ratios, gamma)?;
    zip_with(gamma, weights, |sum, weight: f32| flush(sum, LEAST) * weight);
    Some(())
}

/// Shares one state's later γ among the ways into it. `weights` is scratch.
#[inline(always)]
fn share_exactly(
    matrix: Matrix<i32>,
    alpha: &[Cost],
    state: usize,
    posterior: f32,
    gamma: &mut [f32],
    weights: &mut [f32],
    transitions: &mut impl Transitions,
) -> Option<()> {
    let (ways, mut sum) = (|| costs::ways(matrix, alpha, state), 0.0);
    let least = ways().map(|(_, cost)| cost).min()?;
    for (weight, (_, cost)) in weights.iter_mut().zip(ways()) {
        *weight = flush(cost.weight(least), LEAST);
        sum += *weight;
    }
    for (index, (source, _)) in ways().enumerate() {
        let xi = flush(get(weights, index) * posterior, power_of_two(-100)) / sum;
        *gamma.get_mut(source)? += xi;
        transitions.add(source, state, xi);
    }
    Some(())
}
