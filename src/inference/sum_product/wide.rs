//! The wide form: [`costs`], for a chain that may leave a state far behind and need it much later.
//!
//! Symbols get a *head start* in plain f32 products, which are several times faster. The head remembers its
//! *headroom*: how many halvings the least entry can still take. A step takes at most the decay of the chain
//! and of the symbols. Once rescaling cannot make room for that, α turns into costs for good.

use super::{Alpha, Arithmetic, Head};
use crate::emission::evidence::{Evidence, Unit};
use crate::inference::costs::{self, Least};
use crate::kernel::costs::{Meet, Size};
use crate::kernel::matrix::{LeftToRight, Matrix};
use crate::kernel::portable::reduce;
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
    /// All sizes share this.
    #[inline(never)]
    fn general<S: Arithmetic>(
        tables: Tables,
        mut alpha: Alpha<S>,
        evidence: Evidence<S>,
        mut work: Work,
    ) -> Option<Scale<S>> {
        if alpha.head.is_fresh()
            && evidence.unit == Unit::Scores
            && costs::begin(tables.costs.start, evidence.row, cast_mut(alpha.entries)).is_some()
        {
            *alpha.head = Head::of_costs(costs::LONGEST_RUN);
            return Some(Scale::ONE);
        }
        usual_step(tables, &mut alpha, evidence, work.lend())
            .or_else(|| any_step(tables, alpha, evidence, work).map(Scale::of_cost))
    }
    let tables = Tables { shape: chain.shape, costs: chain.costs()?, products: products(chain) };
    if const { is_unrolled::<N>() } {
        if let done @ Some(_) = usual_step(tables, alpha, evidence, work.lend()) {
            return done;
        }
        cold();
    }
    // Copies, so that the usual step can keep its own in registers.
    let (alpha, mut spare) = (Alpha { head: alpha.head, entries: alpha.entries }, None);
    let tables = Tables { shape: chain.shape, costs: chain.costs()?, products: products(chain) };
    general(
        tables,
        alpha,
        Evidence { row: spill::<_, N>(evidence.row, &mut spare), ..evidence },
        work.lend_to_general(),
    )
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

/// A step in products, or a later one in which no cost or score needs a test. For any other it does nothing, and
/// returns `None`.
#[inline(always)]
fn usual_step<const N: usize, S: Score>(
    tables: Tables,
    alpha: &mut Alpha<S>,
    evidence: Evidence<S>,
    mut work: Work<N>,
) -> Option<Scale<S>> {
    if evidence.unit != Unit::Scores {
        return head_start(tables.products::<S>()?, tables.shape, alpha, evidence, work);
    }
    (!alpha.head.has_mass() && alpha.head.memo > 1).then_some(())?;
    let costs = cast_mut(alpha.entries).get_mut(..work.states())?;
    if tables.shape.is_left_to_right {
        kernel::costs::left_to_right::<N, S, _>(
            LeftToRight::of(tables.costs.transitions)?,
            evidence.row,
            costs,
            &mut LogSum,
        )?;
    } else {
        let (size, predicted) = (Size::of::<N, S>(evidence.row)?, work.take()?);
        predict::<_, S>(&tables, costs, predicted, work)?;
        costs::add_scores(predicted, evidence.row, size, costs);
    }
    alpha.head.memo -= 1;
    Some(Scale::ONE)
}

/// The step, if it can be in products. Otherwise it does nothing and returns `None`.
#[inline(always)]
pub fn head_start<const N: usize, S: Score>(
    table: Table<f32>,
    shape: Shape,
    alpha: &mut Alpha<S>,
    evidence: Evidence<S>,
    mut work: Work<N>,
) -> Option<Scale<S>> {
    let Unit::Factors { decay, .. } = evidence.unit else { return None };
    let factors = cast(evidence.row);
    if step_in_products(table.transitions, shape, alpha, factors, decay, work.lend()).is_some() {
        return Some(Scale::ONE);
    }
    cold();
    (!alpha.head.has_costs()).then_some(())?;
    let doublings = step_with_new_headroom(table, shape, alpha, factors, decay, work)?;
    Some(Scale { doublings, ..Scale::ONE })
}

struct LogSum;

impl Meet for LogSum {
    #[inline(always)]
    fn meet(&mut self, _: usize, moved: Cost, stayed: Cost) -> Cost {
        moved.either(stayed)
    }
}

/// It does nothing and returns `None` unless the head start has room for this step, and it is possible.
#[inline(always)]
fn step_in_products<const N: usize, S: Score>(
    matrix: Matrix<f32>,
    shape: Shape,
    alpha: &mut Alpha<S>,
    factors: &[f32],
    decay: u32,
    mut work: Work<N>,
) -> Option<()> {
    let headroom =
        alpha.head.memo.checked_sub(shape.decay + decay).filter(|_| alpha.head.has_mass())?;
    let (entries, mut next) =
        (cast_mut(alpha.entries).get_mut(..work.states())?, work.row::<f32>()?);
    match shape.is_left_to_right {
        true => kernel::left_to_right::<N>(matrix, entries, &mut next)?,
        false => kernel::sum_product::<N>(matrix, entries, &mut next)?,
    }
    kernel::multiply::<N>(&mut next, factors);
    let mass = Some(kernel::sum::<N>(&next)).filter(|mass| mass.to_bits() != 0)?;
    kernel::store::<N>(&next, entries);
    *alpha.head = Head { mass: recast(mass), memo: headroom };
    Some(())
}

/// A chain's probabilities, if it is in f32.
#[inline(always)]
pub fn products<'a, S: Score>(chain: &Chain<'a, S>) -> Option<Table<'a, f32>> {
    let Table { start, transitions: Matrix { states, offsets, entries }, .. } =
        chain.probabilities().filter(|_| S::FLOATS)?;
    Some(Table {
        start: cast(start),
        transitions: Matrix { states, offsets, entries: cast(entries) },
        last: &[],
    })
}

/// Starts a head start, or rescales it and takes a step. Returns the doublings that it took out, unless it
/// has done nothing.
#[inline(always)]
fn step_with_new_headroom<const N: usize, S: Score>(
    table: Table<f32>,
    shape: Shape,
    alpha: &mut Alpha<S>,
    factors: &[f32],
    decay: u32,
    mut work: Work<N>,
) -> Option<i32> {
    let (is_first, mut scaled) = (alpha.head.is_fresh(), work.row::<f32>()?);
    let entries = if is_first { table.start } else { cast(alpha.entries) }.get(..scaled.len())?;
    // Less 1, a 0 is the greatest. `abs` changes nothing, but keeps α in the FPU's registers.
    let least =
        reduce(entries.len(), |k| get(entries, k).abs().to_bits().wrapping_sub(1), u32::min)
            .wrapping_add(1);
    let doublings =
        (REACH - floor_log2(if is_first { 1.0 } else { recast(alpha.head.mass) })).clamp(-126, 127);
    let headroom = u32::try_from(floor_log2(f32::from_bits(least)) + doublings + REACH).ok()?;
    // It is at most 2·`REACH`, so no step with an unbounded decay fits.
    (headroom >= shape.decay + decay && least >= f32::MIN_POSITIVE.to_bits()).then_some(())?;
    kernel::scale::<N>(&mut scaled, entries, power_of_two(doublings));
    let mut head = Head { mass: alpha.head.mass, memo: headroom };
    if is_first {
        kernel::multiply::<N>(&mut scaled, factors);
        head = Head { mass: recast(kernel::sum::<N>(&scaled)), memo: headroom - decay };
    } else {
        let mut scaled = Alpha { head: &mut head, entries: cast_mut(&mut scaled) };
        step_in_products(table.transitions, shape, &mut scaled, factors, decay, work)?;
    }
    head.has_mass().then_some(())?;
    kernel::store::<N>(&scaled, cast_mut(alpha.entries).get_mut(..scaled.len())?);
    *alpha.head = head;
    Some(-doublings)
}

/// Any step at all. Returns what it took out.
#[inline(never)]
fn any_step<S: Arithmetic>(
    tables: Tables,
    alpha: Alpha<S>,
    evidence: Evidence<S>,
    mut work: Work,
) -> Option<Cost> {
    let (next, converted) = (work.take::<Cost>()?, work.take::<Cost>()?);
    if alpha.head.is_fresh() {
        costs::load(tables.costs.start, next);
    } else if alpha.head.has_mass() {
        converted
            .iter_mut()
            .zip(alpha.view().costs(next.len()))
            .for_each(|(slot, cost)| *slot = cost);
    } else {
        copy(cast(alpha.entries), converted);
    }
    if !alpha.head.is_fresh() {
        predict::<_, S>(&tables, converted, next, work)?;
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
    #[inline(never)]
    fn exact(matrix: Matrix<i32>, before: &[Cost], state: usize) -> Cost {
        Cost::any(costs::ways(matrix, before, state).map(|(_, cost)| cost))
    }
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
