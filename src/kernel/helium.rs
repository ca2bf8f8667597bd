//! For a Cortex-M55 or M85: four states an instruction, with the bits of the scalar code.
//!
//! A block has 4 to 16 lanes, in up to four quads. The last quad may overlap the one before, and works
//! out the same bits. Helium's multiply-add is fused, so it is not used.

use super::Lead;
use super::pruned::{Pruned, Standing};
use super::target::fits_helium;
use crate::numeric::exp::{COEFFICIENTS, LEAST_EXPONENT, NAT};
use crate::numeric::rows::{block, block_mut, row};
use crate::numeric::score::Score;
use core::arch::asm;

/// Repeats instructions for each quad of `{width}` lanes. In them `\q` is its number, `.Lfirst` its first
/// lane, and `.Lat` that lane's offset in a row of floats.
///
/// The text is written out four times, because the compiler judges the reach of branches by its length.
macro_rules! quads {
    (@each $body:expr; $($quad:literal)*) => {
        concat!($(
            ".irp q, ", $quad, "\n.if 4 * \\q < {width}\n.set .Lfirst, 4 * \\q\n",
            ".if .Lfirst + 4 >= {width}\n.set .Lfirst, {width} - 4\n",
            ".endif\n.set .Lat, 4 * .Lfirst\n", $body, ".endif\n.endr\n",
        )*)
    };
    ($($line:expr),*) => { quads!(@each concat!($($line, "\n",)*); 0 1 2 3) };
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

/// Assembly that may change q0 to q7, and sets the predicate. Rust cannot be told of that, so this puts it back.
macro_rules! predicated {
    ([$($line:expr,)*] $($operands:tt)*) => {
        vectors!("vmrs {predicate}, p0", $($line,)* "vmsr p0, {predicate}", predicate = out(reg) _, $($operands)*)
    };
}

/// Defines `$name`, which applies `$operation` to each quad of operands in q1.
macro_rules! zip {
    ($(#[$doc:meta])* $name:ident($($factor:ident)?): $($operation:literal),*) => {
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(results: &mut [f32], operands: &[f32] $(, $factor: f32)?) {
            // SAFETY: the loop's own predicate keeps it within both.
            unsafe {
                vectors!(
                    "wlstp.32 lr, lr, 3f",
                    "2: vldrw.u32 q1, [{operands}], #16",
                    $($operation,)*
                    "vstrw.32 q1, [{results}], #16",
                    "letp lr, 2b",
                    "3:",
                    operands = inout(reg) operands.as_ptr() => _,
                    results = inout(reg) results.as_mut_ptr() => _,
                    $($factor = in(reg) $factor.to_bits(),)?
                    inout("lr") operands.len().min(results.len()) => _,
                );
            }
        }
    };
}
zip!(#[doc = "[`super::scale`]."] scale(factor): "vmul.f32 q1, q1, {factor}");
zip!(#[doc = "[`super::multiply`]."] multiply(): "vldrw.u32 q0, [{results}]", "vmul.f32 q1, q0, q1");
zip!(#[doc = "[`super::store`]."] store():);

/// [`super::sum`] of whole quads.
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

/// One block of [`super::sum_product`].
#[inline(always)]
pub fn sum_product<const W: usize>(
    first: usize,
    entries: &[f32],
    vector: &[f32],
    sums: &mut [f32],
) -> Option<()> {
    let states = Some(vector.len()).filter(|&states| fits_helium::<W>() && first + W <= states)?;
    let (entries, sums) =
        (entries.get(..states * states)?.get(first..)?, block_mut::<_, W>(sums, first)?);
    // SAFETY: this reads the vector and the block's part of each row, and writes the sums.
    unsafe {
        vectors!(
            quads!("vmov.i32 q\\q, #0"),
            "2: ldr {value}, [{vector}], #4",
            quads!("vldrw.u32 q4, [{entries}, #.Lat]", "vmul.f32 q4, q4, {value}", "vadd.f32 q\\q, q\\q, q4"),
            "add {entries}, {stride}",
            "le lr, 2b",
            quads!("vstrw.32 q\\q, [{sums}, #.Lat]"),
            width = const W,
            entries = inout(reg) entries.as_ptr() => _,
            vector = inout(reg) vector.as_ptr() => _,
            stride = in(reg) 4 * states,
            sums = in(reg) sums,
            value = out(reg) _,
            inout("lr") states => _,
        );
    }
    Some(())
}

/// [`super::add_parabolas`].
#[inline(always)]
pub fn add_parabolas<const W: usize>(
    table: &[f32],
    states: usize,
    first: usize,
    values: &[f32],
    scores: &mut [f32; W],
) -> Option<()> {
    let table = table
        .get(..states * (1 + 3 * values.len()))
        .filter(|_| fits_helium::<W>() && first + W <= states && !values.is_empty())?;
    // SAFETY: this reads the values and the block's part of the rows, and rewrites the scores.
    unsafe {
        vectors!(
            quads!("vldrw.u32 q\\q, [{centres}, #.Lat]"),
            "add {centres}, {stride}",
            "2: ldr {value}, [{values}], #4",
            "add {weights}, {centres}, {stride}",
            // A gap has the other sign here, which its square does not show.
            quads!(
                "vldrw.u32 q4, [{centres}, #.Lat]",
                "vsub.f32 q4, q4, {value}",
                "vldrw.u32 q5, [{weights}, #.Lat]",
                "vmul.f32 q5, q5, q4",
                "vmul.f32 q5, q5, q4",
                "vadd.f32 q\\q, q\\q, q5"
            ),
            "add {centres}, {weights}, {stride}, lsl #1",
            "le lr, 2b",
            quads!("vldrw.u32 q4, [{scores}, #.Lat]", "vadd.f32 q\\q, q4, q\\q"),
            quads!("vstrw.32 q\\q, [{scores}, #.Lat]"),
            width = const W,
            centres = inout(reg) table.as_ptr().wrapping_add(first) => _,
            values = inout(reg) values.as_ptr() => _,
            stride = in(reg) 4 * states,
            scores = in(reg) scores,
            weights = out(reg) _,
            value = out(reg) _,
            inout("lr") values.len() => _,
        );
    }
    Some(())
}

/// [`super::greatest`].
#[inline(always)]
pub fn greatest(values: &[f32]) -> f32 {
    let mut top = f32::NEG_INFINITY.to_bits();
    // SAFETY: the loop's own predicate keeps it within the values.
    unsafe {
        vectors!(
            "wlstp.32 lr, lr, 3f",
            "2: vldrw.u32 q0, [{values}], #16",
            "vmaxnmv.f32 {top}, q0",
            "letp lr, 2b",
            "3:",
            values = inout(reg) values.as_ptr() => _,
            top = inout(reg) top,
            inout("lr") values.len() => _,
        );
    }
    f32::from_bits(top)
}

/// [`super::portable::weigh`].
#[inline(always)]
pub fn weigh(values: &mut [f32], scores: &[f32], top: f32) {
    const CONSTANTS: [i32; 7] = {
        let [a, b, c, d, e] = COEFFICIENTS;
        [a, b, c, LEAST_EXPONENT, NAT.to_bits() as i32, d, e]
    };
    // SAFETY: this reads the constants, and the loop's own predicate keeps it within both rows.
    unsafe {
        predicated!(
            [
                "ldrd {a}, {b}, [{constants}]",
                "vdup.32 q4, {a}",
                "vdup.32 q5, {b}",
                "ldrd {a}, {b}, [{constants}, #8]",
                "vdup.32 q6, {a}",
                "vdup.32 q7, {b}",
                "ldrd {a}, {b}, [{constants}, #16]",
                "ldr {constants}, [{constants}, #24]",
                "wlstp.32 lr, lr, 3f",
                // q0 has the exponents, and q1 their fractions.
                "2: vldrw.u32 q0, [{scores}], #16",
                "vsub.f32 q0, q0, {top}",
                "vmul.f32 q0, q0, {a}",
                "vcvt.s32.f32 q0, q0",
                "vshl.i32 q1, q0, #8",
                "vbic.i32 q1, #0x80000000",
                "vmulh.s32 q2, q4, q1\nvadd.i32 q2, q2, q5",
                "vmulh.s32 q2, q2, q1\nvadd.i32 q2, q2, q6",
                "vmulh.s32 q2, q2, q1\nvadd.i32 q2, q2, {b}",
                "vmulh.s32 q2, q2, q1\nvadd.i32 q2, q2, {constants}",
                "vmulh.s32 q2, q2, q1\nvadd.i32 q2, q2, q0",
                "vmov.f32 q1, #1.0",
                "vpte.s32 ge, q0, q7",
                "vaddt.i32 q2, q2, q1",
                "vmove.i32 q2, #0",
                "vldrw.u32 q0, [{values}]",
                "vmul.f32 q0, q0, q2",
                "vstrw.32 q0, [{values}], #16",
                "letp lr, 2b",
                "3:",
            ]
            values = inout(reg) values.as_mut_ptr() => _,
            scores = inout(reg) scores.as_ptr() => _,
            constants = inout(reg) CONSTANTS.as_ptr() => _,
            top = in(reg) top.to_bits(),
            a = out(reg) _,
            b = out(reg) _,
            inout("lr") values.len().min(scores.len()) => _,
        );
    }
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

/// Lets a source take each of any number of destinations that it reaches better.
#[inline(always)]
pub fn challenge(source: u8, deficit: f32, entries: &[f32], best: &mut [f32], from: &mut [u8]) {
    // SAFETY: the loop's own predicate keeps it within all three.
    unsafe {
        predicated!(
            [
                "vdup.32 q6, {source}",
                "wlstp.32 lr, lr, 3f",
                "2: vldrw.u32 q4, [{entries}], #16",
                "vsub.f32 q4, q4, {deficit}",
                "vldrw.u32 q0, [{best}]",
                "vldrb.u32 q5, [r3]",
                challenge!("q0"),
                "vstrw.32 q0, [{best}], #16",
                "vstrb.32 q5, [r3], #4",
                "letp lr, 2b",
                "3:",
            ]
            source = in(reg) u32::from(source),
            deficit = in(reg) deficit.to_bits(),
            entries = inout(reg) entries.as_ptr() => _,
            best = inout(reg) best.as_mut_ptr() => _,
            inout("r3") from.as_mut_ptr() => _,
            inout("lr") entries.len().min(best.len()).min(from.len()) => _,
        );
    }
}

static LANE_BITS: [u32; 4] = [8, 4, 2, 1];

/// Sets a bit of r1 for each lane of a quad that passes a test, with the first state at the top. q7 has
/// [`LANE_BITS`].
macro_rules! mark {
    ($test:literal) => {
        concat!("vpt", $test, "\nvaddvt.u32 r2, q7\norr r1, r1, r2, lsl #28 - .Lfirst")
    };
}

/// [`super::pruned::max_plus`].
#[inline(always)]
pub fn max_plus<const N: usize>(
    Pruned { matrix, stays, thresholds }: Pruned<f32>,
    Standing { deficits, leader }: Standing<f32>,
    best: &mut [f32],
    from: &mut [u8],
) -> Option<bool> {
    let (entries, led) = (matrix.entries.get(..N * N)?, row(matrix.entries, leader.into(), N)?);
    let (stays, thresholds) = (stays.get(..N)?, row(thresholds, leader.into(), N)?);
    let (deficits, best, from) = (deficits.get(..N)?, best.get_mut(..N)?, from.get_mut(..N)?);
    if !fits_helium::<N>() {
        return None;
    }
    let contenders: u32;
    // SAFETY: this reads and writes rows of `N` of the slices above. A source is the place of a bit
    // that one of the `N` states set.
    unsafe {
        predicated!(
            [
                "vdup.32 q6, r0",
                "vldrw.u32 q7, [r2]",
                "mov r0, r1",
                "movs r1, #0",
                // Which sources can matter. Meanwhile each state comes from the leader.
                quads!(
                    "vldrw.u32 q4, [{deficits}, #.Lat]",
                    "vldrw.u32 q5, [r0, #.Lat]",
                    mark!(".u32 hi, q5, q4"),
                    "vldrw.u32 q\\q, [{row}, #.Lat]",
                    "vstrb.32 q6, [r3, #.Lfirst]"
                ),
                "cmp r1, #0",
                "beq 3f",
                // Each of them stays. In the other half of its threshold is whether it can win elsewhere.
                "movs r1, #0",
                quads!(
                    "vldrw.u32 q4, [{deficits}, #.Lat]",
                    "vldrw.u32 q5, [r0, #.Lat]",
                    "vshl.i32 q5, q5, #16",
                    mark!(".u32 hi, q5, q4"),
                    "vldrw.u32 q5, [{stays}, #.Lat]",
                    "vsub.f32 q4, q5, q4",
                    "movs r2, #.Lfirst",
                    "vidup.u32 q6, r2, #1",
                    "vldrb.u32 q5, [r3, #.Lfirst]",
                    challenge!("q\\q"),
                    "vstrb.32 q5, [r3, #.Lfirst]"
                ),
                "cmp r1, #0",
                "beq 4f",
                "2: clz r0, r1",
                "vdup.32 q6, r0",
                "movs r2, #4 * {width}",
                "mla {row}, r2, r0, {entries}",
                "ldr r2, [{deficits}, r0, lsl #2]",
                quads!(
                    "vldrw.u32 q4, [{row}, #.Lat]",
                    "vsub.f32 q4, q4, r2",
                    "vldrb.u32 q5, [r3, #.Lfirst]",
                    challenge!("q\\q"),
                    "vstrb.32 q5, [r3, #.Lfirst]"
                ),
                "mov r2, #1 << 31",
                "lsrs r2, r0",
                "bics r1, r2",
                "bne 2b",
                "4: movs r1, #1",
                "3:",
                quads!("vstrw.32 q\\q, [{best}, #.Lat]"),
            ]
            width = const N,
            deficits = in(reg) deficits.as_ptr(),
            stays = in(reg) stays.as_ptr(),
            entries = in(reg) entries.as_ptr(),
            best = in(reg) best.as_mut_ptr(),
            row = inout(reg) led.as_ptr() => _,
            inout("r0") u32::from(leader) => _,
            inout("r1") thresholds.as_ptr() => contenders,
            inout("r2") LANE_BITS.as_ptr() => _,
            in("r3") from.as_mut_ptr(),
        );
    }
    Some(contenders != 0 && from.iter().any(|&source| source != leader))
}

/// [`super::near_deficits`].
#[inline(always)]
pub fn near_deficits<const N: usize>(
    best: &[f32],
    scores: &[f32],
    deficits: &mut [f32],
) -> Option<Lead<f32>> {
    const FAR: u32 = 128_f32.to_bits() << 1;
    let (best, scores, deficits) =
        (block::<_, N>(best, 0)?, block::<_, N>(scores, 0)?, block_mut::<_, N>(deficits, 0)?);
    if !fits_helium::<N>() {
        return None;
    }
    let (top, leaders): (u32, u32);
    // SAFETY: this reads and writes rows of `N` of the arrays above.
    unsafe {
        predicated!(
            [
                "vldrw.u32 q7, [r2]",
                quads!(
                    "vldrw.u32 q\\q, [{best}, #.Lat]",
                    "vldrw.u32 q4, [{scores}, #.Lat]",
                    "vadd.f32 q\\q, q\\q, q4",
                    "vmaxnmv.f32 {top}, q\\q"
                ),
                "lsls r2, {top}, #1",
                "cmp r2, #{far}",
                "bhs 2f",
                "vdup.32 q4, {top}",
                quads!(mark!(".f32 eq, q\\q, q4"), "vsub.f32 q\\q, q4, q\\q", "vstrw.32 q\\q, [{deficits}, #.Lat]"),
                "2:",
            ]
            width = const N,
            far = const FAR,
            best = in(reg) best,
            scores = in(reg) scores,
            deficits = in(reg) deficits,
            top = inout(reg) f32::NEG_INFINITY.to_bits() => top,
            inout("r1") 0 => leaders,
            inout("r2") LANE_BITS.as_ptr() => _,
        );
    }
    (top << 1 < FAR)
        .then_some(Lead { score: f32::from_bits(top), state: leaders.leading_zeros() as u8 })
}

/// [`super::near_deficits`] for any number of states.
#[inline(always)]
pub fn any_near_deficits(best: &[f32], scores: &[f32], deficits: &mut [f32]) -> Option<Lead<f32>> {
    let (best, scores) = (best.get(..deficits.len())?, scores.get(..deficits.len())?);
    let top: u32;
    // SAFETY: each loop's own predicate keeps it within the rows, which are as long.
    unsafe {
        vectors!(
            "wlstp.32 lr, lr, 3f",
            "2: vldrw.u32 q0, [{best}], #16",
            "vldrw.u32 q1, [{scores}], #16",
            "vadd.f32 q0, q0, q1",
            "vmaxnmv.f32 {top}, q0",
            "letp lr, 2b",
            "3:",
            best = inout(reg) best.as_ptr() => _,
            scores = inout(reg) scores.as_ptr() => _,
            top = inout(reg) f32::NEG_INFINITY.to_bits() => top,
            inout("lr") deficits.len() => _,
        );
        if !f32::from_bits(top).is_near() {
            return None;
        }
        vectors!(
            "vdup.32 q2, {top}",
            "wlstp.32 lr, lr, 3f",
            "2: vldrw.u32 q0, [{best}], #16",
            "vldrw.u32 q1, [{scores}], #16",
            "vadd.f32 q0, q0, q1",
            "vsub.f32 q0, q2, q0",
            "vstrw.32 q0, [{deficits}], #16",
            "letp lr, 2b",
            "3:",
            best = inout(reg) best.as_ptr() => _,
            scores = inout(reg) scores.as_ptr() => _,
            deficits = inout(reg) deficits.as_mut_ptr() => _,
            top = in(reg) top,
            inout("lr") deficits.len() => _,
        );
    }
    let state = deficits.iter().position(|deficit| deficit.to_bits() << 1 == 0).unwrap_or(0);
    Some(Lead { score: f32::from_bits(top), state: state as u8 })
}
