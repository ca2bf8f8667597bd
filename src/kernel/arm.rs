//! For a Cortex-M with an FPU: what the compiler does not find by itself.
//!
//! Loads in a row take a cycle each, and a lone one two. A result is ready a cycle late, so each
//! operation is done for all lanes before the next.

use super::{Matrix, Pruning};
use crate::numeric::rows::row;
use core::arch::asm;

/// Keeps the loads of a block together.
#[inline(always)]
pub fn load<const W: usize>(entries: &[f32; W]) -> [f32; W] {
    // SAFETY: these are no instructions. The compiler only may not move a load across them.
    unsafe {
        asm!("", options(nostack, preserves_flags));
        let entries = *entries;
        asm!("", options(nostack, preserves_flags));
        entries
    }
}

/// [`super::max_plus_step`] for 2 to 8 states, with every row in registers. Stable Rust cannot pass
/// floats in those, so it is one block.
#[inline(always)]
pub fn max_plus_step<const N: usize>(
    (matrix, pruning): (Matrix<N>, Pruning<f32>),
    (scores, first): (&mut [f32], u8),
    logs: &[f32],
    from: &mut [u8],
) -> Option<(u8, f32)> {
    let (entries, led) = (matrix.entries.get(..N * N)?, row(matrix.entries, first.into(), N)?);
    let (stays, thresholds) = (pruning.stays.get(..N)?, row(pruning.thresholds, first.into(), N)?);
    let (scores, logs, from) = (scores.get_mut(..N)?, logs.get(..N)?, from.get_mut(..N)?);
    let (mut leader, top): (u32, u32);
    leader = first.into();
    macro_rules! run {
        ($deltas:literal, $bests:literal, $others:literal; $first_delta:tt $first_best:tt $first_other:tt,
         $($k:literal $delta:tt $best:tt $other:tt),*) => {
            run!(@ $deltas, $bests, $others; $first_other; [$($k $other)*];
                 0 $first_delta $first_best $first_other $(, $k $delta $best $other)*)
        };
        (@ $deltas:literal, $bests:literal, $others:literal; $first:tt; [$($later:literal $sum:tt)*];
         $($k:literal $delta:tt $best:tt $other:tt),*) => {
            // SAFETY: this reads and writes rows of `N` of the slices above. A source is the place of
            // a bit that one of the `N` states set.
            unsafe {
                asm!(
                    concat!("vldmia {scores}, {{", $deltas, "}}"),
                    concat!("vldmia {stays}, {{", $others, "}}"),
                    $(concat!("vadd.f32 ", $other, ", ", $other, ", ", $delta),)*
                    concat!("vldmia r3, {{", $bests, "}}"),
                    // Each state stays, or comes from the leader. In a tie their numbers decide.
                    $(
                        concat!("vcmp.f32 ", $other, ", ", $best),
                        "vmrs APSR_nzcv, fpscr",
                        "mov r3, r0",
                        "it eq",
                        concat!("cmpeq r0, #", $k),
                        "itt gt",
                        concat!("movgt r3, #", $k),
                        concat!("vmovgt.f32 ", $best, ", ", $other),
                        concat!("strb r3, [r2, #", $k, "]"),
                    )*
                    // A bit for each source that cannot matter, with the first at the top.
                    concat!("vldmia r1, {{", $others, "}}"),
                    "movs r1, #0",
                    $(
                        concat!("vcmp.f32 ", $other, ", ", $delta),
                        "vmrs APSR_nzcv, fpscr",
                        "adcs r1, r1",
                    )*
                    "mvns r1, r1",
                    "lsls r1, #32 - {states}",
                    "beq 4f",
                    "b 2f",
                    $(
                        concat!("3", $k, ":"),
                        concat!("ldrb r3, [r2, #", $k, "]"),
                        "it eq",
                        "cmpeq r3, r0",
                        "itt gt",
                        concat!("strbgt r0, [r2, #", $k, "]"),
                        concat!("vmovgt.f32 ", $best, ", ", $other),
                        concat!("b 2", $k, "f"),
                    )*
                    // Each source that can matter tries every destination, and seldom wins.
                    "2: clz r0, r1",
                    "add r3, {scores}, r0, lsl #2",
                    "vldr s0, [r3]",
                    "movs r3, #4 * {states}",
                    "mla r3, r3, r0, {entries}",
                    concat!("vldmia r3, {{", $others, "}}"),
                    $(concat!("vadd.f32 ", $other, ", ", $other, ", s0"),)*
                    $(
                        concat!("vcmp.f32 ", $other, ", ", $best),
                        "vmrs APSR_nzcv, fpscr",
                        concat!("bge 3", $k, "b"),
                        concat!("2", $k, ":"),
                    )*
                    "mov r3, #1 << 31",
                    "lsrs r3, r0",
                    "bics r1, r3",
                    "bne 2b",
                    // The sums, and the first of the greatest.
                    "4:",
                    concat!("vldmia {logs}, {{", $others, "}}"),
                    $(concat!("vadd.f32 ", $other, ", ", $other, ", ", $best),)*
                    concat!("vmov.f32 s0, ", $first),
                    "movs r0, #0",
                    $(
                        concat!("vcmp.f32 ", $sum, ", s0"),
                        "vmrs APSR_nzcv, fpscr",
                        "itt gt",
                        concat!("movgt r0, #", $later),
                        concat!("vmovgt.f32 s0, ", $sum),
                    )*
                    "vmov r1, s0",
                    $(concat!("vsub.f32 ", $other, ", ", $other, ", s0"),)*
                    "lsls r3, r1, #1",
                    "cmp r3, #{far}",
                    "it lo",
                    concat!("vstmialo {scores}, {{", $others, "}}"),
                    states = const N,
                    far = const FAR,
                    scores = in(reg) scores.as_mut_ptr(),
                    stays = in(reg) stays.as_ptr(),
                    entries = in(reg) entries.as_ptr(),
                    logs = in(reg) logs.as_ptr(),
                    inout("r0") leader,
                    inout("r1") thresholds.as_ptr() => top,
                    in("r2") from.as_mut_ptr(),
                    inout("r3") led.as_ptr() => _,
                    $(out($delta) _, out($best) _, out($other) _,)*
                    options(nostack),
                )
            }
        };
    }
    macro_rules! narrow {
        ($($range:literal),+; $($rest:tt)*) => { run!($($range),+; "s0" "s8" "s4", 1 "s1" "s9" "s5" $($rest)*) };
    }
    macro_rules! wide {
        ($($range:literal),+; $($rest:tt)*) => {
            run!($($range),+; "s0" "s8" "s16", 1 "s1" "s9" "s17", 2 "s2" "s10" "s18", 3 "s3" "s11" "s19",
                 4 "s4" "s12" "s20" $($rest)*)
        };
    }
    match N {
        2 => narrow!("s0-s1", "s8-s9", "s4-s5";),
        3 => narrow!("s0-s2", "s8-s10", "s4-s6"; , 2 "s2" "s10" "s6"),
        4 => narrow!("s0-s3", "s8-s11", "s4-s7"; , 2 "s2" "s10" "s6", 3 "s3" "s11" "s7"),
        5 => wide!("s0-s4", "s8-s12", "s16-s20";),
        6 => wide!("s0-s5", "s8-s13", "s16-s21"; , 5 "s5" "s13" "s21"),
        7 => wide!("s0-s6", "s8-s14", "s16-s22"; , 5 "s5" "s13" "s21", 6 "s6" "s14" "s22"),
        8 => {
            wide!("s0-s7", "s8-s15", "s16-s23"; , 5 "s5" "s13" "s21", 6 "s6" "s14" "s22", 7 "s7" "s15" "s23")
        }
        _ => return None,
    }
    // SAFETY: it is the number of a lane.
    unsafe { core::hint::assert_unchecked((leader as usize) < N) };
    (top << 1 < FAR).then_some((leader as u8, f32::from_bits(top)))
}

/// The bits, without the sign, of the least score that is not near.
const FAR: u32 = <f32 as crate::numeric::score::Score>::NEAR.to_bits() << 1;
