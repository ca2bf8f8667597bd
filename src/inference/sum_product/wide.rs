//! The wide form: [`costs`], for a chain that may leave a state far behind and need it much later.
//!
//! Symbols get a *head start* in plain f32 products, which are several times faster. The head remembers its
//! *headroom*: how many halvings the least entry can still take. A step takes at most the `max_halvings` of the
//! chain plus those of the symbols. Once rescaling cannot make room for the next, α turns into costs for good.

use super::{Alpha, Arithmetic, Head};
use crate::emission::evidence::{Evidence, Unit};
use crate::inference::costs::{self, Least};
use crate::kernel::costs::{Magnitude, Meet};
use crate::kernel::matrix::{LeftToRight, Matrix};
use crate::kernel::target::is_unrolled;
use crate::kernel::{
    self,
    work::{Work, spill},
};
use crate::model::chain::{Chain, Table};
use crate::model::shape::Shape;
use crate::numeric::cost::Cost;
use crate::numeric::hint::cold;
use crate::numeric::math::{floor_log2, power_of_two};
use crate::numeric::rows::{copy, get, set};
use crate::numeric::score::{Scale, Score};
use crate::numeric::words::{cast, cast_mut, recast};

/// During a head start no entry has more doublings, and none but 0 has more halvings.
const REACH: i32 = 116;
/// A sum of products that is below this may lack terms that were dropped.
pub const TRUSTED: f32 = power_of_two(-32);

/// See [`step`](super::step).
#[inline(always)]
pub fn step<const N: usize, S: Arithmetic>(
    chain: &Chain<S>,
    alpha: &mut Alpha<S>,
    evidence: Evidence<S>,
    mut work: Work<N>,
) -> Option<Scale<S>> {
    let tables = Tables { shape: chain.shape, costs: chain.costs()?, products: products(chain) };
    let usual = match evidence.unit {
        Unit::Scores => step_in_costs(tables, alpha, evidence.row, work.lend()),
        Unit::Factors { .. } => match tables.products::<S>() {
            Some(table) => head_start(table, chain.shape, alpha, evidence, work.lend()),
            None => None,
        },
    };
    if usual.is_some() {
        return usual;
    }
    cold();
    // Copies, so that the usual step can keep its own in registers.
    let (alpha, mut spare) = (Alpha { head: alpha.head, entries: alpha.entries }, None);
    let tables = Tables { shape: chain.shape, costs: chain.costs()?, products: products(chain) };
    let evidence = Evidence { row: spill::<_, N>(evidence.row, &mut spare), ..evidence };
    // Code for left-to-right chains then does not link the dense products.
    let predictor = if chain.shape.is_left_to_right { predict_exactly } else { predict_any::<S> };
    any_step(tables, predictor, alpha, evidence, work.lend_to_general()).map(Scale::of_cost)
}

/// A chain as costs, and in f32 as probabilities too.
#[derive(Clone, Copy)]
struct Tables<'a> {
    shape: Shape,
    costs: Table<'a, i32>,
    products: Option<Table<'a, f32>>,
}

impl<'a> Tables<'a> {
    /// Fixed point has none. The compiler must see that at each use, or it would link floating point.
    #[inline(always)]
    fn products<S: Score>(&self) -> Option<Table<'a, f32>> {
        self.products.filter(|_| S::FLOATS)
    }
}

/// A later step in which no cost or score needs a test. For any other it does nothing, and returns `None`.
#[inline(always)]
fn step_in_costs<const N: usize, S: Score>(
    tables: Tables,
    alpha: &mut Alpha<S>,
    scores: &[S],
    mut work: Work<N>,
) -> Option<Scale<S>> {
    if alpha.head.has_mass() || !alpha.head.allows_usual_step() {
        return None;
    }
    let costs = cast_mut(alpha.entries).get_mut(..work.states())?;
    if tables.shape.is_left_to_right {
        let chain = LeftToRight::of(tables.costs.transitions)?;
        kernel::costs::left_to_right::<N, S, _>(chain, scores, costs, &mut LogSum)?;
    } else {
        let (magnitude, predicted) = (Magnitude::of::<N, S>(scores)?, work.take()?);
        match is_unrolled::<N>() {
            true => predict::<N, S>(&tables, costs, predicted, work),
            // The braces lend a copy, so that `tables` itself can stay in registers.
            false => predict_any::<S>(&{ tables }, costs, predicted, work.lend_to_general()),
        }?;
        costs::add_scores(predicted, scores, magnitude, costs);
    }
    alpha.head.count_usual_step();
    Some(Scale::ONE)
}

/// The step, if it can be in products and is possible. Otherwise it does nothing and returns `None`.
#[inline(always)]
pub fn head_start<const N: usize, S: Score>(
    table: Table<f32>,
    shape: Shape,
    alpha: &mut Alpha<S>,
    evidence: Evidence<S>,
    mut work: Work<N>,
) -> Option<Scale<S>> {
    let Unit::Factors { max_halvings, .. } = evidence.unit else { return None };
    let (entries, mut next) =
        (cast_mut(alpha.entries).get_mut(..work.states())?, work.row::<f32>()?);
    let (factors, step_halvings) = (cast(evidence.row), shape.max_halvings + max_halvings);
    let (mut headroom, mut doublings);
    if alpha.head.has_mass() {
        (headroom, doublings) = (alpha.head.headroom().checked_sub(step_halvings)?, 0);
        match shape.is_left_to_right {
            true => kernel::left_to_right::<N>(table.transitions, entries, &mut next)?,
            false => kernel::sum_product::<N>(table.transitions, entries, &mut next)?,
        }
        kernel::multiply::<N>(&mut next, factors);
    } else {
        cold();
        if !alpha.head.is_fresh() {
            return None;
        }
        (headroom, doublings) =
            (begin(table.start, factors, next.memory())?.checked_sub(max_halvings)?, REACH);
        next.reload();
    }
    let mut mass = Some(kernel::sum::<N>(&next)).filter(|mass| mass.to_bits() != 0)?;
    if headroom < step_halvings {
        cold();
        let more = (REACH - floor_log2(mass)).clamp(-126, 127);
        headroom = rescale(&mut next, more).unwrap_or(0);
        (mass, doublings) = (mass * power_of_two(more), doublings + more);
    }
    kernel::store::<N>(&next, entries);
    *alpha.head = Head::with_headroom(recast(mass), headroom);
    Some(Scale { doublings: -doublings, ..Scale::ONE })
}

/// α(k) = 2^[`REACH`]·π(k)·factors(k). Returns the headroom that it had before the factors.
#[inline(never)]
fn begin(start: &[f32], factors: &[f32], alpha: &mut [f32]) -> Option<u32> {
    copy(start, alpha);
    let headroom = rescale(alpha, REACH);
    alpha.iter_mut().zip(factors).for_each(|(entry, factor)| *entry *= factor);
    headroom
}

/// Doubles a row so many times, and returns its headroom. That is at most 2·[`REACH`], so no step with an
/// unbounded `max_halvings` fits.
#[inline(always)]
fn rescale(row: &mut [f32], doublings: i32) -> Option<u32> {
    // least = min (bits − 1). A 0 wraps to u32::MAX, so this finds the least entry that is not 0.
    // `abs` changes nothing, but keeps the row in the FPU's registers.
    let mut least = u32::MAX;
    for state in 0..row.len() {
        least = least.min(get(row, state).abs().to_bits().wrapping_sub(1));
        set(row, state, get(row, state) * power_of_two(doublings));
    }
    let least = Some(f32::from_bits(least.wrapping_add(1)))
        .filter(|least| least.to_bits() >= f32::MIN_POSITIVE.to_bits())?;
    u32::try_from(floor_log2(least) + doublings + REACH).ok()
}

struct LogSum;

impl Meet for LogSum {
    #[inline(always)]
    fn meet(&mut self, _: usize, moved: Cost, stayed: Cost) -> Cost {
        moved.either(stayed)
    }
}

/// A chain's probabilities, if it is in f32.
#[inline(always)]
pub fn products<'a, S: Score>(chain: &Chain<'a, S>) -> Option<Table<'a, f32>> {
    let Table { start, transitions: Matrix { states, offsets, entries }, .. } =
        chain.probabilities().filter(|_| S::FLOATS)?;
    Some(Table::new(cast(start), Matrix { states, offsets, entries: cast(entries) }))
}

/// [`predict`] for any number of states.
type Predictor = fn(&Tables, &[Cost], &mut [Cost], Work) -> Option<()>;

/// Any step at all. Returns what it took out.
#[inline(never)]
fn any_step<S: Arithmetic>(
    tables: Tables,
    predict: Predictor,
    alpha: Alpha<S>,
    evidence: Evidence<S>,
    mut work: Work,
) -> Option<Cost> {
    let (next, before) = (work.take::<Cost>()?, work.take::<Cost>()?);
    if alpha.head.is_fresh() {
        if evidence.unit == Unit::Scores
            && costs::begin(tables.costs.start, evidence.row, cast_mut(alpha.entries)).is_some()
        {
            *alpha.head = Head::of_costs(costs::LONGEST_RUN);
            return Some(Cost::ZERO);
        }
        costs::load(tables.costs.start, next);
    } else {
        before.iter_mut().zip(alpha.view().costs(next.len())).for_each(|(slot, cost)| *slot = cost);
        predict(&tables, before, next, work)?;
    }
    let taken = costs::update(next, evidence)?.cost;
    copy(next, cast_mut(alpha.entries).get_mut(..next.len())?);
    *alpha.head = Head::of_costs(costs::run(next));
    Some(taken)
}

/// Writes each state's probability as a share of the leader's, and returns the leader's cost.
#[inline(always)]
pub fn weights(costs: &[Cost], weights: &mut [f32]) -> Cost {
    let least = Least::of(costs.iter().copied()).cost;
    for state in 0..costs.len() {
        set(weights, state, get(costs, state).weight(least));
    }
    least
}

/// next(k) = −ln Σᵢ exp(−before(i))·a(i, k).
///
/// In a dense chain plain products serve each state that the leaders feed, and so most states.
#[inline(always)]
fn predict<const N: usize, S: Score>(
    tables: &Tables,
    before: &[Cost],
    next: &mut [Cost],
    mut work: Work<N>,
) -> Option<()> {
    let (states, mut least) = (work.states(), None);
    let (before, next, mut sums) =
        (before.get(..states)?, next.get_mut(..states)?, work.row::<f32>()?);
    if let Some(table) = tables.products::<S>().filter(|table| table.transitions.is_dense()) {
        let mut shares = work.row()?;
        least = Some(weights(before, &mut shares));
        kernel::sum_product::<N>(table.transitions, &shares, &mut sums)?;
    }
    for (state, (cost, &sum)) in next.iter_mut().zip(&*sums.spilled()).enumerate() {
        *cost = match least {
            Some(least) if sum.to_bits() >= TRUSTED.to_bits() => {
                least.plus_ordinary(Cost::of_probability(sum))
            }
            _ => exact(tables.costs.transitions, before, state),
        };
    }
    Some(())
}

#[inline(never)]
fn predict_any<S: Score>(
    tables: &Tables,
    before: &[Cost],
    next: &mut [Cost],
    work: Work,
) -> Option<()> {
    predict::<0, S>(tables, before, next, work)
}

/// [`predict`] in costs alone, with no products.
fn predict_exactly(tables: &Tables, before: &[Cost], next: &mut [Cost], _: Work) -> Option<()> {
    for (state, cost) in next.iter_mut().enumerate() {
        *cost = exact(tables.costs.transitions, before, state);
    }
    Some(())
}

/// One state's prediction, from every way into it.
#[inline(never)]
fn exact(matrix: Matrix<i32>, before: &[Cost], state: usize) -> Cost {
    Cost::any(costs::ways(matrix, before, state).map(|(_, cost)| cost))
}
