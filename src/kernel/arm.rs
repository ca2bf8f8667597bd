//! For a Cortex-M with an FPU: what the compiler does not find by itself.
//!
//! Loads in a row take a cycle each, and a lone one two. A result is ready a cycle late, so each
//! operation is done for all lanes before the next. Stable Rust cannot pass floats in registers, so
//! each kernel is one block from memory to memory.

use super::{Matrix, Pruning};
use crate::numeric::exp;
use crate::numeric::rows::row;
use crate::numeric::score::Score;
use core::arch::asm;
use core::f32::consts::LOG2_E;
use core::mem::MaybeUninit;

/// Expands `$kernel` for `$width` lanes, from 1 to 8. It is given a spare register, and then each
/// lane's number and three registers. Up to five lanes need none that a function must save.
macro_rules! for_lanes {
    ($width:expr, $kernel:ident) => {
        if const { $width <= 5 } {
            for_lanes!($width, $kernel, "s15" [] (0 "s0" "s5" "s10") (1 "s1" "s6" "s11") (2 "s2" "s7" "s12")
                (3 "s3" "s8" "s13") (4 "s4" "s9" "s14"))
        } else {
            for_lanes!($width, $kernel, "s16" [(0 "s0" "s8" "s17") (1 "s1" "s9" "s18") (2 "s2" "s10" "s19")
                (3 "s3" "s11" "s20") (4 "s4" "s12" "s21")] (5 "s5" "s13" "s22") (6 "s6" "s14" "s23")
                (7 "s7" "s15" "s24"))
        }
    };
    ($width:expr, $kernel:ident, $spare:tt [$($lanes:tt)*] ($k:tt $a:tt $b:tt $c:tt) $($rest:tt)*) => {
        if const { $width == $k + 1 } {
            $kernel!($spare $($lanes)* ($k $a $b $c))
        } else {
            for_lanes!($width, $kernel, $spare [$($lanes)* ($k $a $b $c)] $($rest)*)
        }
    };
    ($width:expr, $kernel:ident, $spare:tt $lanes:tt) => { return None };
}

/// A load-multiple or a store-multiple.
macro_rules! multiple {
    ($instruction:literal; $first:tt $($rest:tt)*) => { concat!($instruction, ", {{", $first, $(", ", $rest,)* "}}") };
}

/// `result = left OPERATION right`.
macro_rules! float {
    ($operation:ident $result:tt $left:tt $right:tt) => {
        concat!("v", stringify!($operation), ".f32 ", $result, ", ", $left, ", ", $right)
    };
}

/// Compares two floats, and sets the flags.
macro_rules! compare {
    ($left:tt $right:tt) => {
        concat!("vcmp.f32 ", $left, ", ", $right, "\nvmrs APSR_nzcv, fpscr")
    };
}

/// [`super::lanes::sum_product`] for 9 to 16 states: eight, and the rest.
#[inline(always)]
pub fn sum_product<const N: usize>(
    entries: &[f32],
    (vector, least): (&[f32], Option<f32>),
    sums: &mut [f32],
) -> Option<()> {
    let (entries, vector, sums) = (entries.get(..N * N)?, vector.get(..N)?, sums.get_mut(..N)?);
    macro_rules! kernel {
        ($spare:tt $(($k:tt $a:tt $b:tt $c:tt))*) => {
            kernel!(@row [$(($b $c))*] [("s0" "s8") ("s1" "s9") ("s2" "s10") ("s3" "s11") ("s4" "s12")
                ("s5" "s13") ("s6" "s14") ("s7" "s15")])
        };
        (@row [$(($late_term:tt $late_sum:tt))*] [$(($sum:tt $term:tt))*]) => {
            kernel!(@loop [$($sum)*] [$($late_sum)*] [$($term)*] concat!(
                multiple!("vldmia {entries}!"; $($term)*),
                $("\n", float!(mul $term "s16" $term),)*
                $("\n", float!(add $sum $sum $term),)*
                "\n", multiple!("vldmia {entries}!"; $($late_term)*),
                $("\n", float!(mul $late_term "s16" $late_term),)*
                $("\n", float!(add $late_sum $late_sum $late_term),)*
            ))
        };
        (@loop [$($sum:tt)*] [$($late_sum:tt)*] $terms:tt $row:expr) => {
            match least {
                // After the first, two rows a turn. An odd number enters half way.
                None => kernel!(@block [$($sum)*] [$($late_sum)*] $terms [
                    "vldmia {vector}!, {{s16}}",
                    multiple!("vldmia {entries}!"; $($sum)*),
                    multiple!("vldmia {entries}!"; $($late_sum)*),
                    $(float!(mul $sum "s16" $sum),)*
                    $(float!(mul $late_sum "s16" $late_sum),)*
                    ".if {states} % 2 == 0", "b 3f", ".endif",
                    "2: vldmia {vector}!, {{s16}}", $row,
                    "3: vldmia {vector}!, {{s16}}", $row,
                    "cmp {vector}, {end}",
                    "bne 2b"
                ]),
                Some(least) => kernel!(@block [$($sum)*] [$($late_sum)*] $terms [
                    multiple!("vldmia {bits}"; $($sum)*),
                    multiple!("vldmia {bits}"; $($late_sum)*),
                    "b 3f",
                    "2: add {entries}, #4 * {states}",
                    "cmp {vector}, {end}",
                    "beq 4f",
                    "3: ldr {bits}, [{vector}], #4",
                    "cmp {bits}, {least}",
                    "blo 2b",
                    "vmov s16, {bits}", $row,
                    "cmp {vector}, {end}",
                    "bne 3b",
                    "4:"
                ] bits = inout(reg) [0_f32; 8].as_ptr() => _, least = in(reg) least.to_bits(),),
            }
        };
        (@block [$($sum:tt)*] [$($late_sum:tt)*] [$($term:tt)*] [$($rows:expr),*] $($operands:tt)*) => {
            // SAFETY: this reads `N` rows of `N` entries and `N` values, and writes `N` sums.
            unsafe {
                asm!(
                    $($rows,)*
                    multiple!("vstmia {sums}!"; $($sum)*),
                    multiple!("vstmia {sums}"; $($late_sum)*),
                    states = const N,
                    entries = inout(reg) entries.as_ptr() => _,
                    vector = inout(reg) vector.as_ptr() => _,
                    end = in(reg) vector.as_ptr_range().end,
                    sums = inout(reg) sums.as_mut_ptr() => _,
                    $($operands)*
                    $(out($sum) _,)* $(out($term) _,)* out("s16") _, $(out($late_sum) _,)*
                    options(nostack),
                )
            }
        };
    }
    for_lanes!(N.saturating_sub(8), kernel, "s16" [] (0 "s0" "s8" "s17") (1 "s1" "s9" "s18") (2 "s2" "s10" "s19")
        (3 "s3" "s11" "s20") (4 "s4" "s12" "s21") (5 "s5" "s13" "s22") (6 "s6" "s14" "s23") (7 "s7" "s15" "s24"));
    Some(())
}

/// [`super::lanes::all_within`] for at least one value.
#[inline(always)]
pub fn all_within(values: &[f32], ranges: &[[f32; 2]]) -> Option<bool> {
    let (ranges, mut left) =
        (ranges.get(..values.len())?, Some(values.len()).filter(|&len| len > 0)?);
    // SAFETY: this reads each value and its range.
    unsafe {
        asm!(
            "2: vldmia {values}!, {{s0}}",
            "vldmia {ranges}!, {{s1, s2}}",
            compare!("s0" "s1"),
            "blt 3f",
            compare!("s0" "s2"),
            "bhi 3f",
            "subs {left}, #1",
            "bne 2b",
            "3:",
            values = inout(reg) values.as_ptr() => _,
            ranges = inout(reg) ranges.as_ptr() => _,
            left = inout(reg) left,
            out("s0") _, out("s1") _, out("s2") _,
            options(nostack, pure, readonly),
        );
    }
    Some(left == 0)
}

/// One block of [`super::lanes::quadratic`]. The tables hold a row of `states` for each feature, of
/// which there is at least one, and the block lies within a row.
#[inline(always)]
pub fn quadratic<const W: usize, const N: usize>(
    [peaks, centres, weights]: [&[f32]; 3],
    (reading, first): (&[f32], usize),
    results: &mut [f32; W],
) -> Option<()> {
    let (states, len) = (peaks.len(), peaks.len().checked_mul(reading.len())?);
    let peaks: &[f32; W] = super::lanes::part(peaks, first).filter(|_| !reading.is_empty())?;
    let (centres, weights) = (centres.get(..len)?.as_ptr(), weights.get(..len)?.as_ptr());
    macro_rules! kernel {
        ($value:tt $(($k:tt $a:tt $b:tt $c:tt))*) => {
            if const { N == W } {
                kernel!(@block $value [$(($a $b $c))*] [])
            } else {
                kernel!(@block $value [$(($a $b $c))*] ["add {centres}, {rest}", "add {weights}, {rest}"]
                    rest = in(reg) 4 * (states - W),)
            }
        };
        (@block $value:tt [$(($sum:tt $gap:tt $term:tt))*] [$($skip:literal),*] $($operands:tt)*) => {
            // SAFETY: this reads the reading and the block's part of each row, and writes the results.
            unsafe {
                asm!(
                    multiple!("vldmia {peaks}"; $($sum)*),
                    "2:",
                    multiple!("vldmia {reading}!"; $value),
                    multiple!("vldmia {centres}!"; $($gap)*),
                    $(float!(sub $gap $value $gap),)*
                    multiple!("vldmia {weights}!"; $($term)*),
                    $(float!(mul $term $term $gap),)*
                    $(float!(mul $term $term $gap),)*
                    $(float!(sub $sum $sum $term),)*
                    $($skip,)*
                    "cmp {reading}, {end}",
                    "bne 2b",
                    multiple!("vstmia {results}"; $($sum)*),
                    peaks = in(reg) peaks,
                    centres = inout(reg) centres.wrapping_add(first) => _,
                    weights = inout(reg) weights.wrapping_add(first) => _,
                    reading = inout(reg) reading.as_ptr() => _,
                    end = in(reg) reading.as_ptr_range().end,
                    results = in(reg) results,
                    $($operands)*
                    out($value) _, $(out($sum) _, out($gap) _, out($term) _,)*
                    options(nostack),
                )
            }
        };
    }
    for_lanes!(W, kernel);
    Some(())
}

/// The instructions that leave in each `$weight` the [`exp::weights`] of its `$fraction` less `$constant`.
/// They take the operands `constants` and `least`, and overwrite `scores` and `bits`.
macro_rules! weights {
    ($constant:tt $(($fraction:tt $weight:tt $rounded:tt))*) => {
        weights!(@with $constant [$(($fraction $weight $rounded))*] concat!(
            $(float!(mul $weight $weight $fraction), "\n",)*
            multiple!("vldmia {constants}!"; $constant), "\n",
            $(float!(add $weight $weight $constant), "\n",)*
        ))
    };
    (@with $constant:tt [$(($fraction:tt $weight:tt $rounded:tt))*] $horner:expr) => {
        concat!(
            $(float!(sub $fraction $fraction $constant), "\n",)*
            multiple!("vldmia {constants}!"; $constant), "\n",
            $(float!(mul $fraction $fraction $constant), "\n",)*
            multiple!("vldmia {constants}!"; $constant), "\n",
            $(float!(add $rounded $fraction $constant), "\n",)*
            $(float!(sub $weight $rounded $constant), "\n",)*
            $(float!(sub $fraction $fraction $weight), "\n",)*
            multiple!("vldmia {constants}!"; $constant), "\n",
            $(float!(mul $weight $constant $fraction), "\n",)*
            multiple!("vldmia {constants}!"; $constant), "\n",
            $(float!(add $weight $weight $constant), "\n",)*
            $horner, $horner, $horner, $horner,
            $(
                "vmov {scores}, ", $rounded, "\nvmov {bits}, ", $weight, "\n",
                "cmp {scores}, {least}\nite ge\n",
                "addge {bits}, {bits}, {scores}, lsl #23\nmovlt {bits}, #0\n",
                "vmov ", $weight, ", {bits}\n",
            )*
        )
    };
}

pub static CONSTANTS: [f32; 8] = {
    let [a, b, c, d, e, f] = exp::POWERS_OF_TWO;
    [LOG2_E, exp::ROUNDER, a, b, c, d, e, f]
};

/// The bits of the least rounded exponent that counts.
pub const LEAST: u32 = exp::ROUNDER.to_bits() - exp::NEGLIGIBLE as u32;

/// [`super::lanes::weights`].
#[inline(always)]
pub fn weights<const W: usize>(scores: &[f32; W]) -> Option<([f32; W], f32)> {
    let (mut weights, top): (_, u32);
    weights = MaybeUninit::<[f32; W]>::uninit();
    macro_rules! kernel {
        ($top:tt ($zero:tt $first:tt $b:tt $c:tt) $(($k:tt $score:tt $weight:tt $rounded:tt))*) => {
            // SAFETY: this reads the constants and the scores, and writes the weights.
            unsafe {
                asm!(
                    multiple!("vldmia {scores}"; $first $($score)*),
                    concat!("vmov.f32 ", $top, ", ", $first),
                    $(compare!($score $top), "it gt", concat!("vmovgt.f32 ", $top, ", ", $score),)*
                    concat!("vmov {top}, ", $top),
                    weights!($top ($first $b $c) $(($score $weight $rounded))*),
                    multiple!("vstmia {weights}"; $b $($weight)*),
                    weights = in(reg) weights.as_mut_ptr(),
                    scores = inout(reg) scores.as_ptr() => _,
                    constants = inout(reg) CONSTANTS.as_ptr() => _,
                    least = in(reg) LEAST,
                    top = out(reg) top,
                    bits = out(reg) _,
                    out($top) _, out($first) _, out($b) _, out($c) _,
                    $(out($score) _, out($weight) _, out($rounded) _,)*
                    options(nostack),
                )
            }
        };
    }
    for_lanes!(W, kernel);
    // SAFETY: the kernel wrote them all.
    Some((unsafe { weights.assume_init() }, f32::from_bits(top)))
}

/// One block of [`super::lanes::weigh`].
#[inline(always)]
pub fn weigh<const W: usize>(entries: &mut [f32; W], scores: &[f32; W], top: f32) -> Option<()> {
    macro_rules! kernel {
        ($top:tt $(($k:tt $entry:tt $weight:tt $rounded:tt))*) => {
            // SAFETY: this reads the constants and the scores, and rewrites the entries.
            unsafe {
                asm!(
                    concat!("vmov ", $top, ", {bits}"),
                    multiple!("vldmia {scores}"; $($entry)*),
                    weights!($top $(($entry $weight $rounded))*),
                    multiple!("vldmia {entries}"; $($entry)*),
                    $(float!(mul $entry $entry $weight),)*
                    multiple!("vstmia {entries}"; $($entry)*),
                    entries = in(reg) entries,
                    scores = inout(reg) scores.as_ptr() => _,
                    constants = inout(reg) CONSTANTS.as_ptr() => _,
                    least = in(reg) LEAST,
                    bits = inout(reg) top.to_bits() => _,
                    out($top) _, $(out($entry) _, out($weight) _, out($rounded) _,)*
                    options(nostack),
                )
            }
        };
    }
    for_lanes!(W, kernel);
    Some(())
}

/// The bits, without the sign, of the least score that is not near.
pub const FAR: u32 = f32::NEAR.to_bits() << 1;

/// [`super::max_plus_step`] for up to 16 states, with two rows in registers.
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
    macro_rules! kernel {
        ($spare:tt ($zero:tt $sum:tt $best:tt $unused:tt) $(($k:tt $a:tt $b:tt $c:tt))*) => {
            kernel!(@block $sum $best [$($k $a)*] ($zero $sum $best) $(($k $a $b))*)
        };
        (@block $first:tt $spare:tt [$($later:tt $sum:tt)*] $(($k:tt $other:tt $best:tt))*) => {
            // SAFETY: this reads and writes rows of `N` of the slices above. A source is the place of
            // a bit that one of the `N` states set.
            unsafe {
                asm!(
                    // A bit for each source that can matter, with the first at the top.
                    multiple!("vldmia {scores}"; $($best)*),
                    multiple!("vldmia r1"; $($other)*),
                    "movs r1, #0",
                    $(compare!($other $best), "adcs r1, r1",)*
                    "mvns r1, r1",
                    // Each state stays, or comes from the leader. In a tie their numbers decide.
                    multiple!("vldmia {stays}"; $($other)*),
                    $(float!(add $other $other $best),)*
                    multiple!("vldmia r3"; $($best)*),
                    $(
                        compare!($other $best),
                        "mov r3, r0",
                        "it eq",
                        concat!("cmpeq r0, #", $k),
                        "itt gt",
                        concat!("movgt r3, #", $k),
                        concat!("vmovgt.f32 ", $best, ", ", $other),
                        concat!("strb r3, [r2, #", $k, "]"),
                    )*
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
                    concat!("vmov {stays}, ", $spare),
                    "add r3, {scores}, r0, lsl #2",
                    concat!("vldr ", $spare, ", [r3]"),
                    "movs r3, #4 * {states}",
                    "mla r3, r3, r0, {entries}",
                    multiple!("vldmia r3"; $($other)*),
                    $(float!(add $other $other $spare),)*
                    concat!("vmov ", $spare, ", {stays}"),
                    $(compare!($other $best), concat!("bge 3", $k, "b"), concat!("2", $k, ":"),)*
                    "mov r3, #1 << 31",
                    "lsrs r3, r0",
                    "bics r1, r3",
                    "bne 2b",
                    // The sums, and the first of the greatest.
                    "4:",
                    multiple!("vldmia {logs}"; $($other)*),
                    $(float!(add $other $other $best),)*
                    concat!("vmov.f32 ", $spare, ", ", $first),
                    "movs r0, #0",
                    $(
                        compare!($sum $spare),
                        "itt gt",
                        concat!("movgt r0, #", $later),
                        concat!("vmovgt.f32 ", $spare, ", ", $sum),
                    )*
                    concat!("vmov r1, ", $spare),
                    $(float!(sub $other $other $spare),)*
                    "lsls r3, r1, #1",
                    "cmp r3, #{far}",
                    "it lo",
                    multiple!("vstmialo {scores}"; $($other)*),
                    states = const N,
                    far = const FAR,
                    scores = in(reg) scores.as_mut_ptr(),
                    stays = inout(reg) stays.as_ptr() => _,
                    entries = in(reg) entries.as_ptr(),
                    logs = in(reg) logs.as_ptr(),
                    inout("r0") leader,
                    inout("r1") thresholds.as_ptr() => top,
                    in("r2") from.as_mut_ptr(),
                    inout("r3") led.as_ptr() => _,
                    $(out($best) _, out($other) _,)*
                    options(nostack),
                )
            }
        };
    }
    if const { N <= 8 } {
        for_lanes!(N, kernel);
    } else {
        for_lanes!(N, kernel, _ [(0 "s0" "s16" _) (1 "s1" "s17" _) (2 "s2" "s18" _) (3 "s3" "s19" _)
            (4 "s4" "s20" _) (5 "s5" "s21" _) (6 "s6" "s22" _) (7 "s7" "s23" _)] (8 "s8" "s24" _)
            (9 "s9" "s25" _) (10 "s10" "s26" _) (11 "s11" "s27" _) (12 "s12" "s28" _) (13 "s13" "s29" _)
            (14 "s14" "s30" _) (15 "s15" "s31" _));
    }
    // SAFETY: it is the number of a lane.
    unsafe { core::hint::assert_unchecked((leader as usize) < N) };
    (top << 1 < FAR).then_some((leader as u8, f32::from_bits(top)))
}

/// [`super::linear_max_plus`] for 2 to 8 states.
#[inline(always)]
pub fn linear_max_plus<const N: usize>(
    band: &[f32],
    (logs, offset): (&[f32], f32),
    label: u32,
    tokens: &mut [f32],
) -> Option<()> {
    let (band, logs, tokens) = (band.get(..2 * N)?, logs.get(..N)?, tokens.get_mut(..2 * N)?);
    // Each later state, from the last down, so that a label is read before it is replaced.
    macro_rules! later {
        () => { "" };
        (($k:tt $score:tt $moved:tt $stayed:tt) $($rest:tt)*) => {
            concat!(
                later!($($rest)*),
                "\n", compare!($stayed $moved),
                "\nbgt 2f",
                "\nldr {band}, [{tokens}, #4 * ({states} + ", $k, " - 1)]",
                "\nstr {band}, [{tokens}, #4 * ({states} + ", $k, ")]",
                "\nvmov.f32 ", $stayed, ", ", $moved, "\n2:",
            )
        };
    }
    macro_rules! moves {
        ($before:tt) => { "" };
        ($before:tt ($k:tt $score:tt $moved:tt $stayed:tt) $($rest:tt)*) => {
            concat!("\n", float!(add $moved $moved $before), moves!($score $($rest)*))
        };
    }
    macro_rules! kernel {
        ($spare:tt ($($first:tt)*) $($rest:tt)*) => {
            kernel!(@block $spare ($($first)*) [$($rest)*] ($($first)*) $($rest)*)
        };
        (@block $spare:tt ($zero:tt $first:tt $entry:tt $kept:tt) [$($rest:tt)*] $(($k:tt $score:tt $moved:tt $stayed:tt))*) => {
            // SAFETY: this reads two rows of the band and one of logarithms, and changes two of tokens.
            unsafe {
                asm!(
                    multiple!("vldmia {tokens}"; $($score)*),
                    multiple!("vldmia {band}!"; $($moved)*),
                    multiple!("vldmia {band}"; $($stayed)*),
                    $(float!(add $stayed $stayed $score),)*
                    moves!($first $($rest)*),
                    later!($($rest)*),
                    // A path enters the first state with a score of 0.
                    compare!($kept "#0"),
                    "ittt le",
                    "movle {band}, #0",
                    concat!("vmovle ", $kept, ", {band}"),
                    "strle {label}, [{tokens}, #4 * {states}]",
                    concat!("vmov ", $spare, ", {offset}"),
                    multiple!("vldmia {logs}"; $($score)*),
                    $(float!(add $score $stayed $score),)*
                    $(float!(sub $score $score $spare),)*
                    multiple!("vstmia {tokens}"; $($score)*),
                    states = const N,
                    tokens = in(reg) tokens.as_mut_ptr(),
                    band = inout(reg) band.as_ptr() => _,
                    logs = in(reg) logs.as_ptr(),
                    label = in(reg) label,
                    offset = in(reg) offset.to_bits(),
                    out($spare) _, $(out($score) _, out($moved) _, out($stayed) _,)*
                    options(nostack),
                )
            }
        };
    }
    for_lanes!(N, kernel);
    Some(())
}
