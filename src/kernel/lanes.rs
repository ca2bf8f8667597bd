//! Loops over a row of states, a block of neighbours at a time.
//!
//! A block's results stay in registers. Each operation is done for several lanes before the next, which
//! fills a vector on a host, and on a Cortex-M hides the cycle that a result is late.

use super::matrix::LeftToRight;
use super::target::{VECTORS, column, is_held, is_unrolled, load, load_all, recall};
use crate::numeric::exp::{NAT, power};
use crate::numeric::hint::lanewise;
use crate::numeric::rows::{block, block_mut, fill, get, rows_mut, set};
use crate::numeric::words::Words;

/// Covers so many states with blocks, and calls `$function::<W>(first, ..)` for each. It returns from
/// the caller if that gives `None`. If `$n` is a number worth unrolling, there is one block.
macro_rules! blocks {
    ($n:ident, $states:expr, $function:ident $(::<$($generic:ident),*>)? ($($argument:expr),*)) => {{
        use $crate::kernel::target::{SOFT_FLOAT, VECTORS, is_unrolled};
        let (states, mut first) = ($states, 0);
        macro_rules! each {
            ($width:tt) => {
                while first + ($width - 1) < states {
                    $function::<$width $($(, $generic)*)?>(first, $($argument),*)?;
                    first += $width;
                }
            };
        }
        if const { is_unrolled::<$n>() } {
            $function::<$n $($(, $generic)*)?>(0, $($argument),*)?;
        } else {
            if const { VECTORS } {
                each!(32);
                each!(16);
            }
            if const { !SOFT_FLOAT } {
                each!(8);
                each!(4);
            }
            each!(1);
        }
    }};
}
pub(crate) use blocks;

/// A loop over the states. For `$n` of them it is written out, because the compiler does not always unroll
/// one that branches.
macro_rules! each_state {
    ($n:ident, $states:expr, |$state:ident| $body:expr) => {
        if const { $crate::kernel::target::is_unrolled::<$n>() } {
            each_state!($n, $state, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        } else {
            for $state in 0..$states {
                $body
            }
        }
    };
    ($n:ident, $state:ident, $body:expr, $($index:literal)*) => {$(
        if const { $index < $n } {
            let $state: usize = $index;
            $body
        }
    )*};
}
pub(crate) use each_state;

/// The lanes that a Cortex-M works on at a time. More would not leave registers for the sums.
pub const GROUP: usize = 4;
pub type Group = [f32; GROUP];

/// Adds a term to each sum. `terms` gives a group of them from its entries in each of the `tables`.
#[allow(clippy::indexing_slicing)] // The lanes stay below the width of every array.
#[inline(always)]
pub fn accumulate<const W: usize, const TABLES: usize>(
    sums: &mut [f32; W],
    tables: [&[f32; W]; TABLES],
    terms: impl Fn([Group; TABLES]) -> Group,
) {
    // Written out, because the compiler does not always unroll a loop this long.
    macro_rules! groups {
        ($($group:literal)*) => {$(
            if const { $group * GROUP < W } {
                let first = $group * GROUP;
                let entries = lanewise!(TABLES, |table| lanewise!(GROUP, |k| {
                    tables[table].get(first + k).map_or(0.0, load)
                }));
                let (terms, mut k) = (terms(entries), 0);
                while k < GROUP && first + k < W {
                    sums[first + k] += terms[k];
                    k += 1;
                }
            }
        )*};
    }
    groups!(0 1 2 3 4 5 6 7);
}

/// Adds entries(k)·factor to each sum.
#[inline(always)]
pub fn add_multiple<const W: usize>(sums: &mut [f32; W], entries: &[f32; W], factor: f32) {
    if const { W == 2 * GROUP } {
        // So many still leave enough registers, and a longer run of loads saves a cycle.
        let entries = load_all(entries);
        let terms = lanewise!(W, |k| entries[k] * factor);
        *sums = lanewise!(W, |k| sums[k] + terms[k]);
        return;
    }
    accumulate(
        sums,
        [entries],
        #[inline(always)]
        |[entries]| lanewise!(GROUP, |k| entries[k] * factor),
    );
}

/// See [`portable::sum_product`](super::portable::sum_product).
#[inline(always)]
pub fn sum_product<const N: usize>(
    entries: &[f32],
    vector: &[f32],
    sums: &mut [f32],
) -> Option<()> {
    #[inline(always)]
    fn product<const W: usize, const N: usize>(
        entries: &[f32],
        vector: &[f32],
        results: &mut [f32; W],
    ) -> Option<()> {
        let states = vector.len();
        // Adding to −0 changes nothing, so the compiler leaves that out.
        let (column, mut sums, mut source) = (column::<W>(entries, states)?, [-0.0; W], 0);
        macro_rules! add {
            ($source:expr) => {
                add_multiple(&mut sums, column($source)?, get(vector, $source))
            };
        }
        // Beyond this, writing out every term would add kilobytes, and save a hundredth of the time.
        if const { is_unrolled::<N>() && N <= 12 } {
            each_state!(N, states, |source| add!(source));
            source = states;
        }
        // A general block is short of registers, and gains nothing by this.
        while (N != 0 || VECTORS) && source + 3 < states {
            add!(source);
            add!(source + 1);
            add!(source + 2);
            add!(source + 3);
            source += 4;
        }
        for source in source..states {
            add!(source);
        }
        *results = sums;
        Some(())
    }
    /// As a function of its own, a block has the registers to itself.
    #[inline(never)]
    fn product_not_inlined<const W: usize>(
        entries: &[f32],
        vector: &[f32],
        results: &mut [f32; W],
    ) -> Option<()> {
        product::<W, 0>(entries, vector, results)
    }
    /// Does the block that ends at `end`, or else the first. Returns where it starts.
    #[inline(always)]
    fn block_to<const W: usize>(
        end: usize,
        entries: &[f32],
        vector: &[f32],
        sums: &mut [f32],
    ) -> Option<usize> {
        let first = end.saturating_sub(W);
        product_not_inlined(entries.get(first..)?, vector, block_mut::<_, W>(sums, first)?)
            .map(|()| first)
    }
    #[inline(always)]
    fn block_from<const W: usize, const N: usize>(
        first: usize,
        entries: &[f32],
        vector: &[f32],
        sums: &mut [f32],
    ) -> Option<()> {
        product::<W, N>(entries.get(first..)?, vector, block_mut::<_, W>(sums, first)?)
    }
    if const { !is_unrolled::<N>() && !VECTORS } {
        // One loop for all the widths has less to set up than one for each. Blocks may overlap.
        let (states, mut end) = (vector.len(), vector.len());
        while end > 0 {
            end = match (states, end) {
                (8.., 5..) => block_to::<8>(end, entries, vector, sums),
                (4.., _) => block_to::<4>(end, entries, vector, sums),
                _ => block_to::<1>(end, entries, vector, sums),
            }?;
        }
        return Some(());
    }
    let vector = if N == 0 { vector } else { vector.get(..N)? };
    if const { is_held::<N>() } {
        // With plain loads, which the compiler may take out of a loop.
        let mut own = [-0.0; N];
        for source in 0..N {
            let entries = *block::<_, N>(entries, source * N)?;
            let terms = lanewise!(N, |k| entries[k] * get(vector, source));
            own = lanewise!(N, |k| own[k] + terms[k]);
        }
        *block_mut(sums, 0)? = own;
        return Some(());
    }
    blocks!(N, vector.len(), block_from::<N>(entries, vector, sums));
    Some(())
}

/// The sum-product for a left-to-right chain.
#[inline(always)]
pub fn left_to_right<const N: usize>(
    LeftToRight { moves, stays }: LeftToRight<f32>,
    vector: &[f32],
    sums: &mut [f32],
) -> Option<()> {
    let (moves, stays) = (block::<_, N>(moves, 0)?, block::<_, N>(stays, 0)?);
    let (vector, stays) = (*block::<_, N>(vector, 0)?, load_all(stays));
    let moves = lanewise!(N, |k| if k == 0 { 0.0 } else { load(&moves[k]) });
    let stayed = lanewise!(N, |k| vector[k] * stays[k]);
    let moved = lanewise!(N, |k| if k == 0 { -0.0 } else { vector[k - 1] * moves[k] });
    *block_mut(sums, 0)? = lanewise!(N, |k| moved[k] + stayed[k]);
    Some(())
}

/// See [`portable::weigh`](super::portable::weigh).
#[cfg_attr(x86_sse2, allow(dead_code))]
#[inline(always)]
pub fn weigh<const W: usize>(
    first: usize,
    values: &mut [f32],
    scores: &[f32],
    top: f32,
) -> Option<()> {
    let (values, scores) = (block_mut::<_, W>(values, first)?, block::<_, W>(scores, first)?);
    macro_rules! groups {
        ($($group:literal)*) => {$(
            if const { ($group + 1) * GROUP <= W } {
                weigh_group::<GROUP, W>(block_mut(values, $group * GROUP)?, block(scores, $group * GROUP)?, top);
            }
        )*};
    }
    groups!(0 1 2 3 4 5 6 7);
    match W % GROUP {
        1 => weigh_group::<1, W>(values.last_chunk_mut()?, scores.last_chunk()?, top),
        2 => weigh_group::<2, W>(values.last_chunk_mut()?, scores.last_chunk()?, top),
        3 => weigh_group::<3, W>(values.last_chunk_mut()?, scores.last_chunk()?, top),
        _ => {}
    }
    Some(())
}

/// [`portable::weigh`](super::portable::weigh) for any number of states, in the least flash.
#[inline(always)]
pub fn weigh_any(values: &mut [f32], scores: &[f32], top: f32) {
    let ((groups, rest), (others, last)) = (values.as_chunks_mut::<GROUP>(), scores.as_chunks());
    groups
        .iter_mut()
        .zip(others)
        .for_each(|(values, scores)| weigh_group::<GROUP, 0>(values, scores, top));
    super::portable::weigh(rest, last, top);
}

#[inline(always)]
fn weigh_group<const W: usize, const N: usize>(values: &mut [f32; W], scores: &[f32; W], top: f32) {
    let scores = lanewise!(W, |k| recall::<N, _>(scores, k));
    let behind = lanewise!(W, |k| scores[k] - top);
    let exponents = lanewise!(W, |k| behind[k] * NAT);
    *values = lanewise!(W, |k| values[k] * power(exponents[k] as i32));
}

/// results(k) = `combine`(results(k), operands(k)).
#[inline(always)]
pub fn zip_with<T: Words, U: Words>(
    results: &mut [T],
    operands: &[U],
    combine: impl Fn(T, U) -> T,
) {
    let Some(operands) = operands.get(..results.len()) else { return };
    let ((groups, rest), (others, last)) =
        (results.as_chunks_mut::<GROUP>(), operands.as_chunks::<GROUP>());
    // By index, because the compiler then sees early that it can unroll these.
    for index in 0..groups.len() {
        let (values, operands) = (get(groups, index), get(others, index));
        set(groups, index, lanewise!(GROUP, |k| combine(values[k], operands[k])));
    }
    for index in 0..rest.len() {
        set(rest, index, combine(get(rest, index), get(last, index)));
    }
}

/// Sets every entry, a group at a time.
#[inline(always)]
pub fn fill_row<T: Words>(row: &mut [T], value: T) {
    let (groups, rest) = row.as_chunks_mut::<GROUP>();
    fill(groups, [value; GROUP]);
    fill(rest, value);
}

/// sums(i, k) = sums(i, k) + left(i)·right(k).
#[inline(always)]
pub fn add_outer_product<const N: usize>(
    left: &[f32],
    right: &[f32],
    sums: &mut [f32],
) -> Option<()> {
    #[inline(always)]
    fn add<const W: usize>(
        first: usize,
        left: &[f32],
        right: &[f32],
        sums: &mut [f32],
    ) -> Option<()> {
        let own = *block::<_, W>(right, first)?;
        for (left, sums) in left.iter().zip(rows_mut(sums, right.len())) {
            let sums = block_mut::<_, W>(sums, first)?;
            *sums = lanewise!(W, |k| sums[k] + left * own[k]);
        }
        Some(())
    }
    if const { N == 0 && !VECTORS } {
        // Training on a device is not worth the flash of several widths.
        for (left, sums) in left.iter().zip(rows_mut(sums, right.len())) {
            zip_with(sums, right, |sum, right| sum + left * right);
        }
    } else {
        blocks!(N, right.len(), add(left, right, sums));
    }
    Some(())
}
