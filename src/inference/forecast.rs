//! Where a chain will be after many steps without evidence: p·Aᵏ, by squaring A.
//!
//! It works in logarithms, so a state that the steps leave far behind is not lost.

use crate::model::chain::{Chain, Logs};
use crate::numeric::rows::{copy, rows, rows_mut};
use crate::numeric::score::Score;

/// to(k) = ln Σᵢ exp(from(i) + matrix(i, k)), made to sum to 1 so that rounding cannot build up.
#[inline(never)]
fn product<S: Score>(from: &[S], matrix: &[S], to: &mut [S]) {
    for (state, sum) in to.iter_mut().enumerate() {
        let terms = from.iter().zip(rows(matrix, from.len()));
        *sum = S::log_sum(terms.filter_map(|(log, row)| Some(log.bounded_plus(*row.get(state)?))));
    }
    let excess = S::ZERO.minus(S::log_sum(to.iter().copied()));
    to.iter_mut().for_each(|sum| *sum = sum.bounded_plus(excess));
}

/// Takes the logarithms of a distribution so many steps on. `work` has two square tables.
pub fn forecast<S: Score>(
    chain: &Chain<0, Logs<S>>,
    logs: &mut [S],
    mut steps: u32,
    work: &mut [S],
) -> Option<()> {
    let states = chain.states();
    let (mut power, mut spare) =
        work.get_mut(..2 * states * states)?.split_at_mut_checked(states * states)?;
    chain.unpack(&mut [], power);
    while steps > 0 {
        // A squaring costs as much as one step for each state.
        if steps % 2 == 1 || steps <= 2 * states as u32 {
            product(logs, power, spare.get_mut(..states)?);
            copy(spare, logs);
            steps -= 1;
        } else {
            rows(power, states)
                .zip(rows_mut(spare, states))
                .for_each(|(from, to)| product(from, power, to));
            (power, spare, steps) = (spare, power, steps / 2);
        }
    }
    Some(())
}
