//! What the target has, and the loads that suit it.

use crate::numeric::hint::{inlined, lanewise};
use crate::numeric::words::{Words, zeroed};
use heapless::Vec;

/// Without an FPU the arithmetic costs so much more than the loops that tuning them gains nothing.
pub const SOFT_FLOAT: bool = cfg!(all(
    target_os = "none",
    any(target_arch = "arm", target_arch = "riscv32", target_arch = "avr"),
    not(arm_fpu),
    not(target_abi = "eabihf"),
));

const CORTEX_M: bool = cfg!(all(target_os = "none", target_arch = "arm"));

/// Whether there are vector registers that the compiler fills, and flash to spare for wider blocks.
pub const VECTORS: bool = cfg!(target_pointer_width = "64");

/// The most states for which code is unrolled.
pub const MAX_UNROLLED: usize = 16;

/// Whether `N` is a known number of states that is worth unrolling.
pub const fn is_unrolled<const N: usize>() -> bool {
    matches!(N, 1..=MAX_UNROLLED)
}

/// Evaluates `$call` with a constant `$n`: the `$width` if that is a usual one, and otherwise 0. Only a host
/// has room for several copies.
macro_rules! for_width {
    ($width:expr, $n:ident => $call:expr) => {
        for_width!($width, $n => $call, 2 3 4 5 6 8 12 16)
    };
    ($width:expr, $n:ident => $call:expr, $($usual:literal)*) => {
        match $width {
            $($usual if const { $crate::kernel::target::VECTORS } => {
                const $n: usize = $usual;
                $call
            })*
            _ => {
                const $n: usize = 0;
                $call
            }
        }
    };
}
pub(crate) use for_width;

/// The most states whose transitions all fit in the registers of an FPU.
pub const MAX_HELD: usize = 4;

/// Whether a loop can hold the transitions of `N` states in registers.
pub const fn is_held<const N: usize>() -> bool {
    matches!(N, 1..=MAX_HELD) && !SOFT_FLOAT && !fits_helium::<N>()
}

/// Whether Helium's kernels take a row of `N` whole, from memory.
pub const fn fits_helium<const N: usize>() -> bool {
    cfg!(helium) && matches!(N, 4..=MAX_UNROLLED)
}

/// Whether those of Helium's kernels that take any length suit a row of `N`.
#[cfg(helium)]
pub const fn is_for_helium<const N: usize>() -> bool {
    N == 0 || N >= 4
}

/// Reads an entry of a table.
///
/// On a Cortex-M, loads in a row take a cycle each, and a lone one takes two. The compiler does not
/// know that, but it keeps volatile loads together, and does not hoist a whole table out of a loop.
#[inline(always)]
pub fn load<T: Copy>(entry: &T) -> T {
    // SAFETY: a reference is valid for reads.
    if CORTEX_M { unsafe { core::ptr::read_volatile(entry) } } else { *entry }
}

/// Keeps the branch that it is in from becoming a conditional move for each value that it sets.
#[inline(always)]
pub fn keep_branch() {
    // SAFETY: it has no instructions.
    #[cfg(all(target_os = "none", target_arch = "arm"))]
    unsafe {
        core::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

/// Writes an entry. Unlike plain writes, a run of these never becomes a call to `memset`.
#[inline(always)]
pub fn store<T: Copy>(entry: &mut T, value: T) {
    // SAFETY: a reference is valid for writes.
    if CORTEX_M { unsafe { core::ptr::write_volatile(entry, value) } } else { *entry = value }
}

/// A block of `W` columns of a square table, by row. The bounds are checked once, and not for each row.
/// There are at most 256 rows, so the product fits in a `u32`.
#[inline(always)]
pub fn column<'a, const W: usize>(
    entries: &'a [f32],
    rows: usize,
) -> Option<impl Fn(usize) -> Option<&'a [f32; W]>> {
    (rows <= 256 && rows.checked_sub(1)? as u32 * rows as u32 + W as u32 <= entries.len() as u32)
        .then_some(inlined!(move |row| {
            // SAFETY: row·rows + W is at most (rows − 1)·rows + W, and there are so many entries.
            (row < rows).then(|| unsafe { &*entries.as_ptr().add(row * rows).cast() })
        }))
}

/// The first `count` rows of a table. The bounds are checked once, and it does not divide, as `chunks_exact` would.
#[inline(always)]
pub fn exact_rows(
    table: &[f32],
    count: usize,
    width: usize,
) -> Option<impl Iterator<Item = &[f32]>> {
    if count.checked_mul(width)? > table.len() {
        return None;
    }
    let mut next = table.as_ptr();
    // SAFETY: this takes `count` rows, and the table has so many.
    Some((0..count).map(inlined!(move |_| unsafe {
        let row = core::slice::from_raw_parts(next, width);
        next = next.add(width);
        row
    })))
}

/// Reads a block of a table.
#[inline(always)]
pub fn load_all<T: Words, const W: usize>(block: &[T; W]) -> [T; W] {
    lanewise!(W, |k| load(&block[k]))
}

/// Reads an entry of a row of `N` that was worked out earlier. A long one is read from memory, so that it takes no
/// registers in between.
#[inline(always)]
pub fn recall<const N: usize, T: Words>(row: &[T], index: usize) -> T {
    row.get(index).map_or(zeroed(), |entry| if N > 8 { load(entry) } else { *entry })
}

/// Replaces the items of a `Vec` with as many of `items` as fit. A `push` would store its length for each.
#[inline(always)]
pub fn refill<T: Copy, const N: usize>(vec: &mut Vec<T, N>, items: impl Iterator<Item = T>) {
    vec.clear();
    let mut len = 0;
    for (slot, item) in vec.spare_capacity_mut().iter_mut().zip(items) {
        slot.write(item);
        len += 1;
    }
    // SAFETY: so many have been written.
    unsafe { vec.set_len(len) }
}
