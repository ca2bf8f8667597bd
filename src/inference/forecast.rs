//! Where a chain will be after many steps without evidence: p·Aᵏ, by squaring A.
//!
//! It works in costs, so a state that the steps leave far behind is not lost.

use super::costs::take_out;
use crate::kernel::{costs::Magnitude, work::Work};
use crate::model::chain::Chain;
use crate::numeric::cost::Cost;
use crate::numeric::rows::{copy, fill, rows, rows_mut};
use crate::numeric::score::Score;

/// to(k) = Σᵢ from(i)·matrix(i, k), made to sum to 1 so that rounding cannot build up.
#[inline(never)]
fn product<S: Score>(from: &[Cost], matrix: &[S], to: &mut [Cost]) {
    #[cold]
    #[inline(never)]
    fn far<S: Score>(cost: Cost, log: S) -> Cost {
        cost.plus(log.cost(), S::FLOATS)
    }
    fill(to, Cost::IMPOSSIBLE);
    for (&cost, row) in from.iter().zip(rows(matrix, from.len())) {
        let is_exact = cost.is_exact();
        for (sum, &log) in to.iter_mut().zip(row) {
            *sum = sum.either(match is_exact && log.is_near() {
                true => cost.plus_ordinary(Magnitude::Small.cost(log)),
                false => far(cost, log),
            });
        }
    }
    take_out::<S>(to, Cost::any(to.iter().copied()));
}

/// Takes a distribution so many steps on. `work` has two square tables and two rows of costs.
pub fn forecast<S: Score>(
    chain: &Chain<S>,
    costs: &mut [Cost],
    mut steps: u32,
    mut work: Work,
) -> Option<()> {
    let states = chain.states();
    let mut power = work.take_many::<S>(states * states)?;
    let mut spare = work.take_many(states * states)?;
    let (from, to) = (work.take::<Cost>()?, work.take::<Cost>()?);
    chain.unpack_logs(&mut [], power);
    while steps > 0 {
        // A squaring costs as much as one step for each state.
        if steps % 2 == 1 || steps <= 2 * states as u32 {
            product(costs, power, to);
            copy(to, costs);
            steps -= 1;
            continue;
        }
        for (row, squared) in rows(power, states).zip(rows_mut(spare, states)) {
            from.iter_mut().zip(row).for_each(|(cost, log)| *cost = log.cost());
            product(from, power, to);
            squared.iter_mut().zip(&*to).for_each(|(log, &cost)| *log = S::of_cost(cost));
        }
        (power, spare, steps) = (spare, power, steps / 2);
    }
    Some(())
}
