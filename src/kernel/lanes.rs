//! Loops over a row of states, a block of neighbours at a time.
//!
//! A block's results stay in registers, and its table entries come in one load: a vector on a host,
//! a load-multiple on a Cortex-M. Its states are independent, so their instructions interleave.

use super::VECTORS;
#[cfg(arm_fpu)]
use super::arm::load;
use crate::numeric::math::flush;
use crate::numeric::rows::{copy, get};

#[cfg(not(arm_fpu))]
#[inline(always)]
fn load<const W: usize>(entries: &[f32; W]) -> [f32; W] {
    *entries
}

/// The block of `W` that starts at `first`.
#[inline(always)]
pub fn part<T, const W: usize>(row: &[T], first: usize) -> Option<&[T; W]> {
    row.get(first..)?.first_chunk()
}

/// Like [`part`], for writing.
#[inline(always)]
pub fn part_mut<T, const W: usize>(row: &mut [T], first: usize) -> Option<&mut [T; W]> {
    row.get_mut(first..)?.first_chunk_mut()
}

/// Work that can be done for any block of states.
pub trait Blockwise {
    /// The widest block that is worth its code: 2, 8, 16 or 32.
    const WIDEST: usize;
    /// Writes the results of the `W` states from `first`.
    fn block<const W: usize>(&mut self, first: usize) -> Option<()>;
}

/// Covers the states with blocks. The last may overlap the one before, and writes the same bits.
#[inline(always)]
pub fn cover<const N: usize, B: Blockwise>(states: usize, mut work: B) -> Option<()> {
    let mut done = 0;
    macro_rules! blocks {
        ($width:literal, $needed:expr, $narrower:expr) => {
            if const { $width <= B::WIDEST && $needed } {
                // A remainder that the next width could not finish in one block takes this too.
                while $width <= states && done + $narrower < states {
                    work.block::<$width>(done.min(states - $width))?;
                    done += $width;
                }
            }
        };
    }
    // Without vectors every lane costs, so a small known size gets blocks that fit it exactly.
    if const { !VECTORS && B::WIDEST >= 8 && matches!(N, 1..=16) } {
        blocks!(8, N > 8, 7);
        macro_rules! rest {
            ($($width:literal)*) => { $(blocks!($width, N % 8 == $width % 8 && (N <= 8 || $width < 8), 0);)* };
        }
        rest!(1 2 3 4 5 6 7 8);
        return Some(());
    }
    blocks!(32, N == 0 || N >= 32, 24);
    blocks!(16, N == 0 || N >= 16, 12);
    blocks!(8, N == 0 || N >= 8, 4);
    blocks!(4, N == 0 || N >= 4, 0);
    blocks!(3, N == 3, 0);
    blocks!(2, N == 0 || N == 2 || B::WIDEST == 2, 0);
    blocks!(1, N <= 1, 0);
    Some(())
}

/// sums(k) = sums(k) + value·entries(k), or just the product if `FIRST`. It takes those entries.
#[inline(always)]
fn add_scaled<const W: usize, const FIRST: bool>(
    sums: &mut [f32; W],
    value: f32,
    entries: &mut &[f32],
) -> Option<()> {
    let terms = load::<W>(entries.split_off(..W)?.first_chunk()?).map(|entry| value * entry);
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum = if FIRST { term } else { *sum + term });
    Some(())
}

/// sums(k) = sums(k) − weights(k)·(value − centres(k))². It takes those centres and weights.
#[inline(always)]
fn subtract_squares<const W: usize>(
    sums: &mut [f32; W],
    value: f32,
    [centres, weights]: [&mut &[f32]; 2],
) -> Option<()> {
    let gaps = load::<W>(centres.split_off(..W)?.first_chunk()?).map(|centre| value - centre);
    let mut terms = load::<W>(weights.split_off(..W)?.first_chunk()?);
    terms.iter_mut().zip(gaps).for_each(|(term, gap)| *term *= gap);
    terms.iter_mut().zip(gaps).for_each(|(term, gap)| *term *= gap);
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum -= term);
    Some(())
}

/// Moves on by `count` entries, or to the end.
#[inline(always)]
fn skip(entries: &mut &[f32], count: usize) {
    *entries = entries.get(count..).unwrap_or_default();
}

/// sums(k) = Σᵢ vector(i)·entries(i, k), without the sources that are below `least` if there is one.
#[inline(always)]
pub fn sum_product<const N: usize>(
    entries: &[f32],
    (vector, least): (&[f32], Option<f32>),
    sums: &mut [f32],
) {
    struct Product<'a>(&'a [f32], &'a [f32], Option<f32>, &'a mut [f32]);
    impl Blockwise for Product<'_> {
        const WIDEST: usize = if VECTORS { 32 } else { 8 };
        #[inline(always)]
        fn block<const W: usize>(&mut self, first: usize) -> Option<()> {
            let (states, least, Self(entries, vector, _, results)) = (self.1.len(), self.2, self);
            let (mut entries, mut sums) = (entries.get(first..states * states)?, [0.0; W]);
            let mut values = vector.iter().copied();
            if least.is_none() {
                add_scaled::<W, true>(&mut sums, values.next()?, &mut entries)?;
                skip(&mut entries, states - W);
            }
            for value in values {
                match least {
                    // With vectors, a row of zeros is cheaper than a branch that is hard to predict.
                    Some(least) if VECTORS => {
                        add_scaled::<W, false>(&mut sums, flush(value, least), &mut entries)?
                    }
                    Some(least) if value.to_bits() < least.to_bits() => skip(&mut entries, W),
                    _ => add_scaled::<W, false>(&mut sums, value, &mut entries)?,
                }
                skip(&mut entries, states - W);
            }
            *part_mut(results, first)? = sums;
            Some(())
        }
    }
    cover::<N, _>(vector.len(), Product(entries, vector, least, sums));
}

/// results(k) = peaks(k) − Σ weights(d, k)·(reading(d) − centres(d, k))², where those two tables have
/// a row for each feature d. With positive weights no result is NaN.
#[inline(always)]
pub fn quadratic<const N: usize>(
    tables: [&[f32]; 3],
    reading: &[f32],
    results: &mut [f32],
) -> Option<()> {
    struct Quadratic<'a>([&'a [f32]; 3], &'a [f32], &'a mut [f32]);
    impl Blockwise for Quadratic<'_> {
        const WIDEST: usize = if VECTORS { 16 } else { 8 };
        #[inline(always)]
        fn block<const W: usize>(&mut self, first: usize) -> Option<()> {
            let Self([peaks, centres, weights], reading, results) = self;
            let (mut sums, mut centres) = (*part::<_, W>(peaks, first)?, centres.get(first..)?);
            let mut weights = weights.get(first..)?.get(..centres.len())?;
            for &value in *reading {
                subtract_squares(&mut sums, value, [&mut centres, &mut weights])?;
                skip(&mut centres, peaks.len() - W);
                skip(&mut weights, peaks.len() - W);
            }
            *part_mut(results, first)? = sums;
            Some(())
        }
    }
    cover::<N, _>(tables[0].len(), Quadratic(tables, reading, results))
}

/// Replaces each value with `change` of it and its operand.
#[inline(always)]
pub fn zip_with(values: &mut [f32], operands: &[f32], change: impl Fn(f32, f32) -> f32) {
    let four = |[a, b, c, d]: [f32; 4], [p, q, r, s]: [f32; 4]| {
        [change(a, p), change(b, q), change(c, r), change(d, s)]
    };
    zip_blocks(values, operands, four, &change);
}

/// The same, by `four` while so many are left, if that gains anything.
#[inline(always)]
pub fn zip_blocks(
    mut values: &mut [f32],
    operands: &[f32],
    four: impl Fn([f32; 4], [f32; 4]) -> [f32; 4],
    one: impl Fn(f32, f32) -> f32,
) {
    let Some(mut operands) = operands.get(..values.len()) else { return };
    if !super::SOFT_FLOAT {
        let (quads, operand_quads);
        (quads, values) = values.as_chunks_mut::<4>();
        (operand_quads, operands) = operands.as_chunks::<4>();
        for (quad, &operands) in quads.iter_mut().zip(operand_quads) {
            *quad = four(*quad, operands);
        }
    }
    for (value, &operand) in values.iter_mut().zip(operands) {
        *value = one(*value, operand);
    }
}

/// Folds `len` values, at least one, in the one order that every target uses: four interleaved
/// partial results, then those in pairs, and then any that are left.
#[inline(always)]
pub fn reduce<T: Copy>(len: usize, value: impl Fn(usize) -> T, combine: impl Fn(T, T) -> T) -> T {
    let quad = |first| [value(first), value(first + 1), value(first + 2), value(first + 3)];
    let (mut result, mut done) = (value(0), 1);
    if len >= 4 {
        let mut lanes = quad(0);
        done = 4;
        while done + 3 < len {
            lanes.iter_mut().zip(quad(done)).for_each(|(lane, next)| *lane = combine(*lane, next));
            done += 4;
        }
        let [a, b, c, d] = lanes;
        result = combine(combine(a, c), combine(b, d));
    }
    (done..len).fold(result, |result, place| combine(result, value(place)))
}

/// The sum of `len` values.
#[inline(always)]
pub fn sum_of(len: usize, value: impl Fn(usize) -> f32) -> f32 {
    reduce(len, value, |a, b| a + b)
}

/// The sum of a row.
#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    sum_of(values.len(), |place| get(values, place))
}

/// The greatest of a row.
#[inline(always)]
pub fn greatest<T: Copy + Default + PartialOrd>(values: &[T]) -> T {
    let value = |place: usize| values.get(place).copied().unwrap_or_default();
    reduce(values.len(), value, |a, b| if a > b { a } else { b })
}

/// One step in place along a left-to-right chain: vector(k) = factors(k)·(vector(k − 1)·moves(k) +
/// vector(k)·stays(k)).
#[inline(always)]
pub fn left_to_right<const N: usize>(
    (moves, stays): (&[f32], &[f32]),
    factors: &[f32],
    vector: &mut [f32],
) -> Option<()> {
    if !super::fits_registers::<N>() {
        let mut before = 0.0;
        for ((value, factor), (moves, stays)) in
            vector.iter_mut().zip(factors).zip(moves.iter().zip(stays))
        {
            (before, *value) = (*value, (before * moves + *value * stays) * factor);
        }
        return Some(());
    }
    let ([mut moved, mut values], before) = ([[0.0; N]; 2], *part::<_, N>(vector, 0)?);
    copy(moves.get(..N)?, &mut moved);
    moved.iter_mut().skip(1).zip(before).for_each(|(entry, before)| *entry *= before);
    values
        .iter_mut()
        .zip(before)
        .zip(stays.get(..N)?)
        .for_each(|((value, own), stay)| *value = own * stay);
    values.iter_mut().zip(moved).skip(1).for_each(|(value, moved)| *value += moved);
    values.iter_mut().zip(factors.get(..N)?).for_each(|(value, factor)| *value *= factor);
    copy(&values, vector);
    Some(())
}
