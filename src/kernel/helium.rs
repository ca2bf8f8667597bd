//! For a Cortex-M55 or M85: four states an instruction, with the bits of the scalar code.
//!
//! A block has 4 to 16 lanes, in up to four quads. The last quad may overlap the one before, and works
//! out the same bits. Helium's multiply-add is fused, so it is not used.

use super::{Matrix, Pruning, arm};
use crate::numeric::rows::row;
use core::arch::asm;

/// Repeats instructions for each quad of `{width}` lanes. In them `\q` is its number, `.Lfirst` its first
/// lane, `.Lat` that lane's offset in a row of floats, and `.Lnext` the way from there to the next quad or the end.
///
/// The text is written out four times, because the compiler judges the reach of branches by its length.
macro_rules! quads {
    (@each $body:expr; $($quad:literal)*) => {
        concat!($(
            ".irp q, ", $quad, "\n.if 4 * \\q < {width}\n.set .Lfirst, 4 * \\q\n.set .Lnext, 16\n",
            ".if .Lfirst + 4 >= {width}\n.set .Lfirst, {width} - 4\n",
            ".elseif .Lfirst + 8 > {width}\n.set .Lnext, 4 * ({width} % 4)\n.endif\n",
            ".set .Lat, 4 * .Lfirst\n", $body, ".endif\n.endr\n",
        )*)
    };
    ($($line:expr),*) => { quads!(@each concat!($($line, "\n",)*); 0 1 2 3) };
}

/// Moves a pointer from the end of a block to the same block of the next row.
macro_rules! next_row {
    ($pointer:literal) => {
        concat!(".if {width} != {states}\nadd ", $pointer, ", {rest}\n.endif")
    };
}

/// Assembly that may change q0 to q7. Rust knows those only by their halves.
macro_rules! vectors {
    ($($arguments:tt)*) => {
        asm!(
            $($arguments)*
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _, out("d6") _,
            out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _, out("d12") _,
            out("d13") _, out("d14") _, out("d15") _,
            options(nostack),
        )
    };
}

/// The same for assembly that sets the predicate. Rust cannot be told of that, so this puts it back.
macro_rules! predicated {
    ([$($line:expr,)*] $($operands:tt)*) => {
        vectors!("vmrs {predicate}, p0", $($line,)* "vmsr p0, {predicate}", predicate = out(reg) _, $($operands)*)
    };
}

/// [`super::lanes::scale`].
#[inline(always)]
pub fn scale(results: &mut [f32], values: &[f32], factor: f32) {
    // SAFETY: the loop's own predicate keeps it within both.
    unsafe {
        vectors!(
            "wlstp.32 lr, lr, 3f",
            "2: vldrw.u32 q0, [{values}], #16",
            "vmul.f32 q0, q0, {factor}",
            "vstrw.32 q0, [{results}], #16",
            "letp lr, 2b",
            "3:",
            values = inout(reg) values.as_ptr() => _,
            results = inout(reg) results.as_mut_ptr() => _,
            factor = in(reg) factor.to_bits(),
            inout("lr") values.len().min(results.len()) => _,
        );
    }
}

/// [`super::lanes::sum`] of whole quads.
#[inline(always)]
pub fn sum(quads: &[[f32; 4]]) -> f32 {
    let Some(later) = quads.len().checked_sub(1) else { return 0.0 };
    let sum: u32;
    // SAFETY: this reads the first quad, and then each later one.
    unsafe {
        vectors!(
            "vldrw.u32 q0, [{quads}]",
            "wls lr, lr, 3f",
            "2: vldrw.u32 q1, [{quads}, #16]!",
            "vadd.f32 q0, q0, q1",
            "le lr, 2b",
            "3: vadd.f32 s0, s0, s2",
            "vadd.f32 s1, s1, s3",
            "vadd.f32 s0, s0, s1",
            "vmov {quads}, s0",
            quads = inout(reg) quads.as_ptr() => sum,
            inout("lr") later => _,
        );
    }
    f32::from_bits(sum)
}

/// [`super::lanes::all_within`].
#[inline(always)]
pub fn all_within(values: &[f32], ranges: &[[f32; 2]]) -> Option<bool> {
    let (ranges, mut count) = (ranges.get(..values.len())?, 0);
    // SAFETY: the loop's own predicate keeps it to the values and their ranges.
    unsafe {
        predicated!(
            [
                "vidup.u32 q3, r2, #2",
                "vmov.i32 q4, #1",
                "vadd.i32 q5, q3, q4",
                "wlstp.32 lr, lr, 3f",
                "2: vldrw.u32 q0, [{values}], #16",
                "vldrw.u32 q1, [{ranges}, q3, uxtw #2]",
                "vldrw.u32 q2, [{ranges}, q5, uxtw #2]",
                "vptt.f32 ge, q0, q1",
                "vcmpt.f32 ge, q2, q0",
                "vaddvat.u32 r0, q4",
                "add {ranges}, #32",
                "letp lr, 2b",
                "3:",
            ]
            values = inout(reg) values.as_ptr() => _,
            ranges = inout(reg) ranges.as_ptr() => _,
            inout("r0") count,
            inout("r2") 0 => _,
            inout("lr") values.len() => _,
        );
    }
    Some(values.len() == count)
}

/// One block of [`super::lanes::sum_product`].
#[inline(always)]
pub fn sum_product<const W: usize, const N: usize>(
    entries: &[f32],
    (vector, least, first): (&[f32], Option<f32>, usize),
    sums: &mut [f32; W],
) -> Option<()> {
    let states =
        Some(vector.len()).filter(|&states| first + W <= states && (N == 0 || N == states))?;
    let entries = entries.get(..states * states)?.as_ptr().wrapping_add(first);
    macro_rules! kernel {
        ($test:literal $skip:expr, $($operands:tt)*) => {
            // SAFETY: this reads the vector and the block's part of each row, and writes the sums.
            unsafe {
                vectors!(
                    quads!("vmov.i32 q\\q, #0"),
                    "2: ldr {value}, [{vector}], #4",
                    $test,
                    quads!(
                        "vldrw.u32 q4, [{entries}], #.Lnext",
                        "vmul.f32 q4, q4, {value}",
                        "vadd.f32 q\\q, q\\q, q4"
                    ),
                    next_row!("{entries}"),
                    "le lr, 2b",
                    $skip,
                    quads!("vstrw.32 q\\q, [{sums}, #.Lat]"),
                    width = const W,
                    states = const N,
                    entries = inout(reg) entries => _,
                    vector = inout(reg) vector.as_ptr() => _,
                    rest = in(reg) 4 * (states - W),
                    sums = in(reg) sums,
                    value = out(reg) _,
                    $($operands)*
                    inout("lr") states => _,
                )
            }
        };
    }
    match least {
        Some(least) => kernel!(
            "cmp {value}, {least}\nblo 3f"
            concat!("b 4f\n3: add {entries}, #4 * {width}\n", next_row!("{entries}"), "\nle lr, 2b\n4:"),
            least = in(reg) least.to_bits(),
        ),
        None => kernel!("" "",),
    }
    Some(())
}

/// One block of [`super::lanes::quadratic`], as in [`arm::quadratic`].
#[inline(always)]
pub fn quadratic<const W: usize, const N: usize>(
    [peaks, centres, weights]: [&[f32]; 3],
    (reading, first): (&[f32], usize),
    results: &mut [f32; W],
) -> Option<()> {
    let (states, len) = (peaks.len(), peaks.len().checked_mul(reading.len())?);
    let peaks: &[f32; W] = super::lanes::part(peaks, first).filter(|_| !reading.is_empty())?;
    let (centres, weights) = (centres.get(..len)?.as_ptr(), weights.get(..len)?.as_ptr());
    // SAFETY: this reads the reading and the block's part of each row, and writes the results.
    unsafe {
        vectors!(
            quads!("vldrw.u32 q\\q, [{value}, #.Lat]"),
            "2: ldr {value}, [{reading}], #4",
            // A gap has the other sign here, which its square does not show.
            quads!(
                "vldrw.u32 q4, [{centres}], #.Lnext",
                "vsub.f32 q4, q4, {value}",
                "vldrw.u32 q5, [{weights}], #.Lnext",
                "vmul.f32 q5, q5, q4",
                "vmul.f32 q5, q5, q4",
                "vsub.f32 q\\q, q\\q, q5"
            ),
            next_row!("{centres}"),
            next_row!("{weights}"),
            "le lr, 2b",
            quads!("vstrw.32 q\\q, [{results}, #.Lat]"),
            width = const W,
            value = inout(reg) peaks => _,
            centres = inout(reg) centres.wrapping_add(first) => _,
            weights = inout(reg) weights.wrapping_add(first) => _,
            reading = inout(reg) reading.as_ptr() => _,
            states = const N,
            rest = in(reg) 4 * (states - W),
            results = in(reg) results,
            inout("lr") reading.len() => _,
        );
    }
    Some(())
}

/// One block of [`super::lanes::weigh`]. Unless `top` is `GIVEN`, it is raised to the greatest score, and returned.
#[inline(always)]
pub fn weigh<const W: usize, const GIVEN: bool>(
    entries: &mut [f32; W],
    scores: &[f32; W],
    top: f32,
) -> f32 {
    const { assert!(matches!(crate::numeric::exp::POWERS_OF_TWO, [.., 1.0])) };
    let mut top = top.to_bits();
    // SAFETY: this reads the constants and the scores, and rewrites the entries.
    unsafe {
        predicated!(
            [
                quads!("vldrw.u32 q\\q, [{a}, #.Lat]", ".if !{given}\nvmaxnmv.f32 {top}, q\\q\n.endif"),
                "ldrd {a}, {b}, [{constants}]",
                quads!("vsub.f32 q\\q, q\\q, {top}", "vmul.f32 q\\q, q\\q, {a}"),
                "ldrd {c}, {d}, [{constants}, #8]",
                "ldr {a}, [{constants}, #16]",
                "vdup.32 q7, {a}",
                "ldrd {a}, {constants}, [{constants}, #20]",
                // q4 is the rounded exponent, and the quad itself becomes the fraction.
                quads!(
                    "vadd.f32 q4, q\\q, {b}",
                    "vsub.f32 q5, q4, {b}",
                    "vsub.f32 q\\q, q\\q, q5",
                    "vmul.f32 q5, q\\q, {c}",
                    "vadd.f32 q5, q5, {d}\nvmul.f32 q5, q5, q\\q",
                    "vadd.f32 q5, q5, q7\nvmul.f32 q5, q5, q\\q",
                    "vadd.f32 q5, q5, {a}\nvmul.f32 q5, q5, q\\q",
                    "vadd.f32 q5, q5, {constants}\nvmul.f32 q5, q5, q\\q",
                    "vmov.f32 q6, #1.0",
                    "vadd.f32 q5, q5, q6",
                    "vshl.i32 q6, q4, #23",
                    "vpte.s32 ge, q4, {least}",
                    "vaddt.i32 q5, q5, q6",
                    "vmove.i32 q5, #0",
                    "vldrw.u32 q4, [{entries}, #.Lat]",
                    "vmul.f32 q\\q, q4, q5"
                ),
                quads!("vstrw.32 q\\q, [{entries}, #.Lat]"),
            ]
            width = const W,
            given = const GIVEN as u8,
            entries = in(reg) entries,
            constants = inout(reg) arm::CONSTANTS.as_ptr() => _,
            least = in(reg) arm::LEAST,
            top = inout(reg) top,
            a = inout(reg) scores.as_ptr() => _,
            b = out(reg) _,
            c = out(reg) _,
            d = out(reg) _,
        );
    }
    f32::from_bits(top)
}

/// Lets the source in q6 try a quad with the candidates in q4. q5 has the quad's sources so far.
macro_rules! challenge {
    ($best:literal) => {
        concat!(
            "vpt.f32 eq, q4, ",
            $best,
            "\nvmint.u32 q5, q5, q6\n",
            "vptt.f32 gt, q4, ",
            $best,
            "\nvmovt ",
            $best,
            ", q4\nvmovt q5, q6"
        )
    };
}

static LANE_BITS: [u32; 4] = [8, 4, 2, 1];

/// Sets a bit of r1 for each lane of a quad that passes a test, with the first state at the top. q7 has
/// [`LANE_BITS`].
macro_rules! mark {
    ($test:literal) => {
        concat!("vpt.f32 ", $test, "\nvaddvt.u32 r2, q7\norr r1, r1, r2, lsl #28 - .Lfirst")
    };
}

/// [`super::max_plus_step`], as in [`arm::max_plus_step`].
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
    // SAFETY: this reads and writes rows of `N` of the slices above. A source is the place of a bit
    // that one of the `N` states set.
    unsafe {
        predicated!(
            [
                "vdup.32 q6, r0",
                "vldrw.u32 q7, [r2]",
                "mov r0, r1",
                "movs r1, #0",
                // Which sources can matter. Then each state stays, or comes from the leader.
                quads!(
                    "vldrw.u32 q\\q, [{scores}, #.Lat]",
                    "vldrw.u32 q4, [r0, #.Lat]",
                    mark!("gt, q\\q, q4"),
                    "vldrw.u32 q4, [{stays}, #.Lat]",
                    "vadd.f32 q\\q, q\\q, q4",
                    "vldrw.u32 q4, [{row}, #.Lat]",
                    "movs r2, #.Lfirst",
                    "vidup.u32 q5, r2, #1",
                    challenge!("q\\q"),
                    "vstrb.32 q5, [r3, #.Lfirst]"
                ),
                "cmp r1, #0",
                "beq 3f",
                // Each source that can matter tries every destination.
                "2: clz r0, r1",
                "vdup.32 q6, r0",
                "movs r2, #4 * {width}",
                "mla {row}, r2, r0, {entries}",
                "ldr r2, [{scores}, r0, lsl #2]",
                quads!(
                    "vldrw.u32 q4, [{row}, #.Lat]",
                    "vadd.f32 q4, q4, r2",
                    "vldrb.u32 q5, [r3, #.Lfirst]",
                    challenge!("q\\q"),
                    "vstrb.32 q5, [r3, #.Lfirst]"
                ),
                "mov r2, #1 << 31",
                "lsrs r2, r0",
                "bics r1, r2",
                "bne 2b",
                // The sums, and the first of the greatest. The maximum passes over this NaN.
                "3: mov {row}, #-1",
                quads!(
                    "vldrw.u32 q4, [{logs}, #.Lat]",
                    "vadd.f32 q\\q, q\\q, q4",
                    "vmaxnmv.f32 {row}, q\\q"
                ),
                "lsls r2, {row}, #1",
                "cmp r2, #{far}",
                "bhs 4f",
                quads!(
                    mark!("eq, q\\q, {row}"),
                    "vsub.f32 q\\q, q\\q, {row}",
                    "vstrw.32 q\\q, [{scores}, #.Lat]"
                ),
                "clz r0, r1",
                "4:",
            ]
            width = const N,
            far = const arm::FAR,
            scores = in(reg) scores.as_mut_ptr(),
            stays = in(reg) stays.as_ptr(),
            entries = in(reg) entries.as_ptr(),
            logs = in(reg) logs.as_ptr(),
            row = inout(reg) led.as_ptr() => top,
            inout("r0") leader,
            inout("r1") thresholds.as_ptr() => _,
            inout("r2") LANE_BITS.as_ptr() => _,
            in("r3") from.as_mut_ptr(),
        );
    }
    (top << 1 < arm::FAR).then(|| {
        // SAFETY: it is the number of a lane.
        unsafe { core::hint::assert_unchecked((leader as usize) < N) };
        (leader as u8, f32::from_bits(top))
    })
}

/// Lets one source try any number of destinations, as in [`pruned`](super::pruned).
#[inline(always)]
pub fn challenge(entries: &[f32], (score, source): (f32, u8), best: &mut [f32], from: &mut [u8]) {
    let len = entries.len().min(best.len()).min(from.len());
    // SAFETY: the loop's own predicate keeps it within `len`.
    unsafe {
        predicated!(
            [
                "vdup.32 q6, {source}",
                "wlstp.32 lr, lr, 3f",
                "2: vldrw.u32 q4, [{entries}], #16",
                "vadd.f32 q4, q4, {score}",
                "vldrw.u32 q0, [{best}]",
                "vldrb.u32 q5, [r3]",
                challenge!("q0"),
                "vstrw.32 q0, [{best}], #16",
                "vstrb.32 q5, [r3], #4",
                "letp lr, 2b",
                "3:",
            ]
            entries = inout(reg) entries.as_ptr() => _,
            best = inout(reg) best.as_mut_ptr() => _,
            score = in(reg) score.to_bits(),
            source = in(reg) u32::from(source),
            inout("r3") from.as_mut_ptr() => _,
            inout("lr") len => _,
        );
    }
}
