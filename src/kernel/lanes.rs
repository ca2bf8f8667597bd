//! Loops over a row of states, a block of neighbours at a time.
//!
//! A block's results stay in registers, and its table entries come in one load: a vector on a host,
//! a load-multiple on a Cortex-M. Its states are independent, so their instructions interleave.

use super::{SOFT_FLOAT, VECTORS};
use crate::numeric::exp;
use crate::numeric::lanewise;
use crate::numeric::math::flush;
use crate::numeric::rows::{get, row};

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
    #[cfg(helium)]
    if const { B::WIDEST >= 16 && super::fits_helium::<N>() } {
        return work.block::<N>(0);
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

/// sums(k) = Σᵢ vector(i)·entries(i, k), without the sources that are below `least` if there is one.
#[inline(always)]
pub fn sum_product<const N: usize>(
    entries: &[f32],
    (vector, least): (&[f32], Option<f32>),
    sums: &mut [f32],
) -> Option<()> {
    struct Product<'a, const N: usize>(&'a [f32], &'a [f32], Option<f32>, &'a mut [f32]);
    impl<const N: usize> Blockwise for Product<'_, N> {
        const WIDEST: usize = if VECTORS {
            32
        } else if cfg!(helium) {
            16
        } else {
            8
        };
        #[inline(always)]
        fn block<const W: usize>(&mut self, first: usize) -> Option<()> {
            #[cfg(helium)]
            if const { super::fits_helium::<W>() } {
                let sources = (self.1, self.2, first);
                return super::helium::sum_product::<W, N>(
                    self.0,
                    sources,
                    part_mut(self.3, first)?,
                );
            }
            let (states, least, Self(entries, vector, _, results)) = (self.1.len(), self.2, self);
            let (mut entries, mut sums) = (entries.get(..states * states)?, [0.0; W]);
            if least.is_none() {
                let (value, row) =
                    (vector.first()?, part::<_, W>(entries.split_off(..states)?, first)?);
                sums = lanewise!(W, |k| value * row[k]);
            }
            for &value in vector.get(least.is_none().into()..)? {
                let row = part::<_, W>(entries.split_off(..states)?, first)?;
                let value = match least {
                    // With vectors, a row of zeros is cheaper than a branch that is hard to predict.
                    Some(least) if VECTORS => flush(value, least),
                    Some(least) if value.to_bits() < least.to_bits() => continue,
                    _ => value,
                };
                let terms = lanewise!(W, |k| value * row[k]);
                sums = lanewise!(W, |k| sums[k] + terms[k]);
            }
            *part_mut(results, first)? = sums;
            Some(())
        }
    }
    #[cfg(arm_fpu)]
    if const { !cfg!(helium) && matches!(N, 9..=16) } {
        return super::arm::sum_product::<N>(entries, (vector, least), sums);
    }
    cover::<N, _>(vector.len(), Product::<N>(entries, vector, least, sums))
}

/// results(k) = peaks(k) − Σ weights(d, k)·(reading(d) − centres(d, k))², where those two tables have
/// a row for each feature d. With positive weights no result is NaN.
#[inline(always)]
pub fn quadratic<const N: usize>(
    tables: [&[f32]; 3],
    reading: &[f32],
    results: &mut [f32],
) -> Option<()> {
    struct Quadratic<'a, const N: usize>([&'a [f32]; 3], &'a [f32], &'a mut [f32]);
    impl<const N: usize> Blockwise for Quadratic<'_, N> {
        const WIDEST: usize = if VECTORS || cfg!(helium) { 16 } else { 8 };
        #[inline(always)]
        fn block<const W: usize>(&mut self, first: usize) -> Option<()> {
            let ([peaks, centres, weights], results) = (self.0, part_mut::<_, W>(self.2, first)?);
            #[cfg(helium)]
            if const { super::fits_helium::<W>() } {
                return super::helium::quadratic::<W, N>(self.0, (self.1, first), results);
            }
            #[cfg(arm_fpu)]
            if const { W <= 8 } {
                return super::arm::quadratic::<W, N>(self.0, (self.1, first), results);
            }
            let mut sums = *part::<_, W>(peaks, first)?;
            for (feature, &value) in self.1.iter().enumerate() {
                let centres = part::<_, W>(row(centres, feature, peaks.len())?, first)?;
                let weights = part::<_, W>(row(weights, feature, peaks.len())?, first)?;
                let gaps = lanewise!(W, |k| value - centres[k]);
                sums = lanewise!(W, |k| sums[k] - weights[k] * gaps[k] * gaps[k]);
            }
            *results = sums;
            Some(())
        }
    }
    cover::<N, _>(tables[0].len(), Quadratic::<N>(tables, reading, results))
}

/// Whether each value is from the one end of its range to the other. NaN is not.
#[inline(always)]
pub fn all_within(values: &[f32], ranges: &[[f32; 2]]) -> bool {
    #[cfg(helium)]
    if let Some(within) = super::helium::all_within(values, ranges) {
        return within;
    }
    #[cfg(arm_fpu)]
    if let Some(within) = super::arm::all_within(values, ranges) {
        return within;
    }
    values.iter().zip(ranges).all(|(value, [least, greatest])| value >= least && value <= greatest)
}

/// The [`exp::weights`] of the scores less the greatest, and that score, which must be possible.
#[inline(always)]
pub fn weights<const W: usize>(scores: &[f32; W]) -> ([f32; W], f32) {
    #[cfg(arm_fpu)]
    if !cfg!(feature = "micromath")
        && let Some(weights) = super::arm::weights(scores)
    {
        return weights;
    }
    let top = greatest(scores);
    (exp::weights(lanewise!(W, |k| scores[k] - top), exp::NEGLIGIBLE), top)
}

/// [`weigh`] that finds the greatest score and returns it, where one kernel does both.
#[allow(unused_variables)]
#[inline(always)]
pub fn weigh_at_once<const N: usize>(entries: &mut [f32], scores: &[f32]) -> Option<f32> {
    #[cfg(helium)]
    if const { !cfg!(feature = "micromath") && super::fits_helium::<N>() } {
        let (entries, scores) = (part_mut(entries, 0)?, part(scores, 0)?);
        return Some(super::helium::weigh::<N, false>(entries, scores, f32::NEG_INFINITY));
    }
    None
}

/// Multiplies each entry by its one of the [`weights`], where `top` is the greatest score.
#[inline(always)]
pub fn weigh<const N: usize>(mut entries: &mut [f32], mut scores: &[f32], top: f32) {
    #[inline(always)]
    fn block<const W: usize>(entries: &mut [f32; W], scores: &[f32; W], top: f32) {
        #[cfg(helium)]
        if const { !cfg!(feature = "micromath") && super::fits_helium::<W>() } {
            super::helium::weigh::<W, true>(entries, scores, top);
            return;
        }
        #[cfg(arm_fpu)]
        if !cfg!(feature = "micromath") && super::arm::weigh(entries, scores, top).is_some() {
            return;
        }
        // Without an FPU a block is one entry, and it is worth a branch to leave out the exponential.
        let behind = lanewise!(W, |k| scores[k] - top);
        let weights = match get(&behind, 0).to_bits() {
            bits if SOFT_FLOAT && bits << 1 == 0 => return,
            bits if SOFT_FLOAT && bits > (-60_f32).to_bits() => [0.0; W],
            _ => exp::weights(behind, exp::NEGLIGIBLE),
        };
        *entries = lanewise!(W, |k| entries[k] * weights[k]);
    }
    macro_rules! blocks {
        ($($width:literal)*) => {$(
            if const {
                if SOFT_FLOAT || N == 0 {
                    $width == 1 || !SOFT_FLOAT && $width % 4 == 0
                } else {
                    N % 8 == $width || N >= 8 && $width == 8
                }
            } {
                let (blocks, score_blocks);
                (blocks, entries) = entries.as_chunks_mut::<$width>();
                (score_blocks, scores) = scores.as_chunks::<$width>();
                for (entries, scores) in blocks.iter_mut().zip(score_blocks) {
                    block(entries, scores, top);
                }
            }
        )*};
    }
    blocks!(8 7 6 5 4 3 2 1);
    let _ = (entries, scores);
}

/// Replaces each value with `change` of it and its operand.
#[inline(always)]
pub fn zip_with(mut values: &mut [f32], operands: &[f32], change: impl Fn(f32, f32) -> f32) {
    let Some(mut operands) = operands.get(..values.len()) else { return };
    while let Some(quad) = values.first_chunk_mut::<4>().filter(|_| !SOFT_FLOAT)
        && let Some((others, rest)) = operands.split_first_chunk::<4>()
    {
        *quad = lanewise!(4, |k| change(quad[k], others[k]));
        (values, operands) = (values.get_mut(4..).unwrap_or_default(), rest);
    }
    for (place, value) in values.iter_mut().enumerate() {
        *value = change(*value, get(operands, place));
    }
}

/// results(k) = values(k)·factor.
#[inline(always)]
pub fn scale(results: &mut [f32], values: &[f32], factor: f32) {
    #[cfg(helium)]
    super::helium::scale(results, values, factor);
    #[cfg(not(helium))]
    zip_with(results, values, |_, value| value * factor);
}

/// Folds `len` values, at least one, in the one order that every target uses: four interleaved
/// partial results, then those in pairs, and then any that are left.
#[inline(always)]
pub fn reduce<T: Copy>(len: usize, value: impl Fn(usize) -> T, combine: impl Fn(T, T) -> T) -> T {
    let (mut result, mut done) = (value(0), 1);
    if len >= 4 {
        let (mut a, mut b, mut c, mut d) = (result, value(1), value(2), value(3));
        done = 4;
        while done + 3 < len {
            (a, b) = (combine(a, value(done)), combine(b, value(done + 1)));
            (c, d) = (combine(c, value(done + 2)), combine(d, value(done + 3)));
            done += 4;
        }
        result = combine(combine(a, c), combine(b, d));
    }
    for place in done..len {
        result = combine(result, value(place));
    }
    result
}

/// The sum of `len` values.
#[inline(always)]
pub fn sum_of(len: usize, value: impl Fn(usize) -> f32) -> f32 {
    reduce(len, value, |a, b| a + b)
}

/// The sum of a row.
#[inline(always)]
pub fn sum(values: &[f32]) -> f32 {
    #[cfg(helium)]
    if let (quads @ [_, ..], rest) = values.as_chunks() {
        return rest.iter().fold(super::helium::sum(quads), |sum, value| sum + value);
    }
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
    let (moves, stays) = (part::<_, N>(moves, 0)?, part::<_, N>(stays, 0)?);
    let (factors, values) = (part::<_, N>(factors, 0)?, part_mut::<_, N>(vector, 0)?);
    let moved = lanewise!(N, |k| get(values, k.wrapping_sub(1)) * moves[k]);
    let stayed = lanewise!(N, |k| values[k] * stays[k]);
    let sums = lanewise!(N, |k| if k == 0 { stayed[k] } else { moved[k] + stayed[k] });
    *values = lanewise!(N, |k| sums[k] * factors[k]);
    Some(())
}
