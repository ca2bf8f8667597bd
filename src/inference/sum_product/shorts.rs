//! The mixing form in fixed point: short floats, for a core without an FPU.
//!
//! Each entry has its own power of two, so the least of transitions keeps its precision. As in
//! [`products`](super::products), a state that trails by far more than the least transition cannot matter,
//! so it may be held nearer than it is. A step leaves the greatest entry no doublings, and the head remembers its place.

use super::{Alpha, Arithmetic, Head};
use crate::emission::evidence::{Evidence, Unit};
use crate::kernel::matrix::Matrix;
use crate::kernel::{self, short::dot, work::Work};
use crate::model::chain::Chain;
use crate::numeric::cost::{Cost, FRACTION_BITS};
use crate::numeric::hint::{cold, inlined};
use crate::numeric::rows::{get, sized_row};
use crate::numeric::score::{Scale, Score};
use crate::numeric::short::{ONE, Short};
use crate::numeric::total::Total;
use crate::numeric::words::cast_mut;

/// The bits that a mass has beyond those of a short float, while it is being summed.
const EXTRA_BITS: u32 = 7;
/// No entry is less.
const LEAST: i32 = Short { digits: 1 << 15, doublings: -512 }.word();

/// next(k) = predicted(k)·b(k, x) / e^`top`. Returns the state whose entry is the greatest.
#[inline(always)]
fn update(
    mut predicted: impl FnMut(usize) -> Option<Short>,
    evidence: Evidence<i32>,
    top: i32,
    next: &mut [i32],
) -> Option<usize> {
    let (mut leader, mut greatest) = (0, i32::MIN);
    for (state, (entry, &own)) in next.iter_mut().zip(evidence.row).enumerate() {
        let factor = match evidence.unit {
            Unit::Factors { .. } => Short::of_word(own),
            Unit::Scores if own.is_possible() => Short::exp(top.wrapping_sub(own) as u32),
            Unit::Scores => Short::ZERO,
        };
        *entry = predicted(state)?.times(factor).word();
        if *entry > greatest {
            (leader, greatest) = (state, *entry);
        }
    }
    Some(leader)
}

/// Stores entries with the leader's doublings taken out, and returns their head.
#[inline(always)]
fn store(next: &[i32], leader: usize, doublings: i32, entries: &mut [i32]) -> Head<i32> {
    let mut sum = 0_u32;
    for (entry, next) in entries.iter_mut().zip(next) {
        *entry = next.wrapping_sub(doublings << 16).max(LEAST);
        let short = Short::of_word(*entry);
        sum = sum.wrapping_add(scaled(short.digits << EXTRA_BITS, short, 0));
    }
    let mass = Short { digits: sum >> EXTRA_BITS, doublings: 0 }.narrowed();
    Head::with_leader(mass.word(), leader as u32)
}

/// ⌊digits·2^(entry.doublings − bits)⌋, or 0 unless that exponent is from −31 to 0.
#[inline(always)]
fn scaled(digits: u32, entry: Short, bits: i32) -> u32 {
    digits.checked_shr((bits - entry.doublings) as u32).unwrap_or(0)
}

/// The score that [`update`] counts from, and the state that leads after it.
struct Updated {
    top: i32,
    leader: usize,
}

/// The first step. Scores count from the best of a state that can start.
#[inline(never)]
fn begin(start: &[i32], evidence: Evidence<i32>, next: &mut [i32]) -> Option<Updated> {
    let possible =
        evidence.row.iter().zip(start).filter(|&(_, &start)| !Short::of_word(start).is_zero());
    let top = possible
        .map(|(&score, _)| score)
        .max()
        .filter(|_| evidence.unit == Unit::Scores)
        .unwrap_or(0);
    let leader = update(|state| Some(Short::of_word(*start.get(state)?)), evidence, top, next)?;
    Some(Updated { top, leader })
}

/// A later step for a band, whose diagonals hold what lies above its floors.
#[inline(never)]
fn step_band(
    matrix: Matrix<i32>,
    entries: &[i32],
    evidence: Evidence<i32>,
    top: i32,
    next: &mut [i32],
) -> Option<usize> {
    let floor = dot::<0>(entries, matrix.floors()?, Short::ZERO.doublings);
    let predicted = |state| {
        let term =
            |(source, entry)| Short::of_word(get(entries, source)).times(Short::of_word(entry));
        Some(matrix.sources(state).map(term).fold(floor, Short::plus))
    };
    update(predicted, evidence, top, next)
}

impl Arithmetic for i32 {
    const CERTAIN: Self = Short::ONE.word();

    #[inline(always)]
    fn step<const N: usize>(
        chain: &Chain<Self>,
        alpha: &mut Alpha<Self>,
        evidence: Evidence<Self>,
        mut work: Work<N>,
    ) -> Option<Scale<Self>> {
        let table = chain.probabilities()?;
        let states = work.states();
        let next = work.take::<Self>()?;
        let entries = cast_mut::<_, Self>(alpha.entries).get_mut(..states)?;
        let Updated { top, leader } = if alpha.head.has_mass() {
            let top = if evidence.unit == Unit::Scores {
                kernel::lead(states, |k| get(evidence.row, k)).score
            } else {
                0
            };
            let leader = alpha.head.leader().min(states.checked_sub(1)?);
            let (columns, greatest) = (table.transitions.entries, get(entries, leader) >> 16);
            let predicted = inlined!(|state| {
                let column = sized_row::<N, _>(columns, state, states)?;
                let stayed = (entries.get(state)? >> 16) + (column.get(state)? >> 16);
                Some(dot::<N>(entries, column, stayed.max(greatest + (column.get(leader)? >> 16))))
            });
            let leader = match table.transitions.is_dense() {
                true => update(predicted, evidence, top, next)?,
                false => step_band(table.transitions, entries, evidence, top, next)?,
            };
            Updated { top, leader }
        } else {
            cold();
            begin(table.start, evidence, next)?
        };
        let Short { doublings, .. } =
            Some(Short::of_word(*next.get(leader)?)).filter(|own| !own.is_zero())?;
        *alpha.head = store(next, leader, doublings, entries);
        Some(Scale { doublings, ..Scale::of_score(top) })
    }

    #[inline(always)]
    fn shares(entries: &[Self], mass: Self, shares: &mut [Self]) {
        let mass = Short::of_word(mass);
        let scale = mass.reciprocal();
        for (share, &entry) in shares.iter_mut().zip(entries) {
            let entry = Short::of_word(entry);
            *share =
                scaled(entry.digits * scale, entry, 15 + mass.doublings).min(ONE as u32) as Self;
        }
    }

    fn add_log_ratio(mass: Self, before: Self, total: &mut Total) {
        total.add_fixed(Self::ln(mass).wrapping_sub(Self::ln(before)));
    }

    #[inline(never)]
    fn cost_of(probability: Self) -> Cost {
        Self::ln(probability).cost()
    }

    #[inline(never)]
    fn of_costs(costs: &[Cost], entries: &mut [Self]) -> Head<Self> {
        let least = crate::inference::costs::Least::of(costs.iter().copied());
        let mut mass = Short::ZERO;
        for (entry, &cost) in entries.iter_mut().zip(costs) {
            let short = weight(cost);
            (*entry, mass) = (short.word(), mass.plus(short));
        }
        Head::with_leader(mass.word(), least.state.into())
    }

    #[inline(always)]
    fn shares_of_costs(costs: impl Iterator<Item = Cost>, shares: &mut [Self]) {
        for (share, cost) in shares.iter_mut().zip(costs) {
            *share = if cost <= Cost::ZERO { ONE } else { weight(cost).fixed() };
        }
    }
}

/// The probability that a cost stands for.
#[inline(always)]
fn weight(cost: Cost) -> Short {
    Short::exp(cost.max(Cost::ZERO).above(Cost::ZERO) >> (FRACTION_BITS - ONE.ilog2() as i32))
}
