//! Short floats, for a chain that mixes on a core without an FPU.
//!
//! Each entry has its own power of two, so the least of transitions keeps its precision. As in
//! [`Mixing`](super::Mixing), a state that trails by far more than the least transition cannot matter,
//! so it may be held nearer than it is.

use super::Form;
use crate::emission::Evidence;
use crate::kernel::{self, short::dot};
use crate::model::chain::{Chain, Shorts};
use crate::numeric::log_sum::{LN_2, WEIGHT_BITS, logarithm};
use crate::numeric::rows::rows;
use crate::numeric::score::Score;
use crate::numeric::short::Short;
use crate::numeric::total::FixedTotal;
use crate::numeric::words::cast;

/// The fraction bits of a mass.
const MASS_BITS: u32 = 22;
/// No entry of a vector is less.
const LEAST: i32 = Short { digits: 1 << 15, doublings: -512 }.word();

/// A row of short floats, and the place of the greatest, which has no doublings.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct FixedMixing(u32);

/// vector(k) = predicted(k)·b(k, x), where `top` is the greatest logarithm that counts.
#[inline(always)]
fn update(
    (evidence, top): (Evidence<i32>, i32),
    mut predicted: impl FnMut(usize) -> Option<Short>,
    vector: &mut [i32],
    mut take: impl FnMut(FixedTotal),
) -> Option<FixedMixing> {
    let (mut leader, mut greatest) = (0, i32::MIN);
    for (state, entry) in vector.iter_mut().enumerate() {
        let factor = match evidence {
            Evidence::Factors { row, .. } => Short::of_word(*cast(row).get(state)?),
            Evidence::Logs(logs) => match *logs.row.get(state)? {
                log if log.is_possible() => Short::exp(top.minus(log) as u32),
                _ => Short::ZERO,
            },
        };
        *entry = predicted(state)?.times(factor).word();
        if *entry > greatest {
            (leader, greatest) = (state, *entry);
        }
    }
    let doublings =
        Some(Short::of_word(greatest)).filter(|greatest| !greatest.is_zero())?.doublings;
    vector.iter_mut().for_each(|entry| *entry = entry.minus(doublings << 16).max(LEAST));
    take(FixedTotal(top.plus(doublings.wrapping_mul(LN_2)).into()));
    Some(FixedMixing(leader as u32))
}

/// An entry's digits, less so many bits more than its halvings.
#[inline(always)]
fn scaled(digits: u32, entry: Short, bits: i32) -> u32 {
    digits.checked_shr((bits - entry.doublings) as u32).unwrap_or(0)
}

impl Form for FixedMixing {
    type Domain = Shorts;
    const ROWS: usize = 1;
    const PLAIN: Self = Self(0);
    const ONE: i32 = 1 << MASS_BITS;

    #[inline(always)]
    fn begin<const N: usize>(
        chain: &Chain<N, Shorts>,
        evidence: Evidence<i32>,
        vector: &mut [i32],
        mut take: impl FnMut(FixedTotal),
    ) -> Option<Self> {
        #[inline(never)]
        fn shared(
            start: &[i32],
            evidence: Evidence<i32>,
            vector: &mut [i32],
        ) -> Option<(FixedMixing, FixedTotal)> {
            let (start, mut taken) =
                (|state| Some(Short::of_word(*start.get(state)?)), FixedTotal(0));
            let logs = if let Evidence::Logs(logs) = evidence { logs.row } else { &[] };
            let possible = logs
                .iter()
                .enumerate()
                .filter(|&(state, _)| start(state).is_some_and(|p| !p.is_zero()));
            let top = possible.map(|(_, &log)| log).max().unwrap_or(0);
            Some((update((evidence, top), start, vector, |own| taken = own)?, taken))
        }
        shared(chain.start(), evidence, vector).map(|(form, taken)| (form, take(taken)).0)
    }

    #[inline(always)]
    fn step<const N: usize>(
        self,
        chain: &Chain<N, Shorts>,
        evidence: Evidence<i32>,
        (from, to): (&[i32], &mut [i32]),
        take: impl FnMut(FixedTotal),
    ) -> Option<Self> {
        let (states, doublings) =
            (chain.states(), |row: &[i32], at: usize| Some(row.get(at)? >> 16));
        let (from, leader) = (from.get(..states)?, (self.0 as usize).min(states.checked_sub(1)?));
        let mut columns = rows(chain.dense().entries, states);
        let predicted = |state| {
            let column = columns.next()?;
            let own = doublings(from, state)? + doublings(column, state)?;
            Some(dot::<N>(from, column, own.max(doublings(column, leader)?)))
        };
        let top =
            if let Evidence::Logs(logs) = evidence { kernel::leader(logs.row, false).1 } else { 0 };
        update((evidence, top), predicted, to.get_mut(..states)?, take)
    }

    /// A chain that mixes has no end probabilities.
    #[inline(always)]
    fn end<const N: usize>(
        self,
        _: &Chain<N, Shorts>,
        _: &mut [i32],
        _: impl FnMut(FixedTotal),
    ) -> Option<Self> {
        Some(self)
    }

    #[inline(always)]
    fn measure(self, vector: &mut [i32], _: impl FnMut(FixedTotal)) -> Option<i32> {
        let entries = vector.iter().map(|&entry| Short::of_word(entry));
        Some(entries.fold(0, |sum, entry| {
            sum.plus(scaled(entry.digits << (MASS_BITS - 15), entry, 0) as i32)
        }))
    }

    #[inline(always)]
    fn shares(self, vector: &[i32], mass: i32, shares: &mut [i32]) {
        let mass = Short { digits: mass as u32 >> (MASS_BITS - 15), doublings: 0 }.narrowed();
        let scale = mass.reciprocal();
        for (share, &entry) in shares.iter_mut().zip(vector) {
            let entry = Short::of_word(entry);
            *share = scaled(entry.digits * scale, entry, 15 + mass.doublings).min(1 << 16) as i32;
        }
    }

    fn log_share(self, vector: &[i32], mass: i32, state: usize) -> i32 {
        let entry = vector.get(state).map_or(Short::ZERO, |&entry| Short::of_word(entry));
        entry.ln().bounded_plus(0.minus(Self::log_mass(mass, Self::ONE, FixedTotal(0)) as i32))
    }

    fn log_mass(mass: i32, before: i32, total: FixedTotal) -> i64 {
        let [mass, before] =
            [mass, before].map(|mass| logarithm((mass as u32) << (WEIGHT_BITS - MASS_BITS)));
        total.plus((mass - before).into()).0
    }
}
