//! The exponential, as an integer polynomial that writes the bits of an f32.
//!
//! It needs no table and no FPU, and takes half the instructions of one in floating point.

#[cfg(not(feature = "micromath"))]
use super::multiply::multiply_add;
use core::f32::consts::LOG2_E;

/// A nat as an exponent of two in Q23.
pub const NAT: f32 = LOG2_E * (1 << 23) as f32;

/// The least exponent whose power is not taken as 0. A chain that mixes has no use for a lower one.
pub const LEAST_EXPONENT: i32 = -83 << 23;

/// A minimax fit of (2ᶠ − 1) / f − 1 for f from 0 to 1, whose own error is 8e-8. The coefficients run
/// from the highest power, in Q28, to the lowest, in Q24.
#[cfg(not(feature = "micromath"))]
pub const COEFFICIENTS: [i32; 5] = [501_204, 1_210_246, 3_744_669, 8_058_582, -5_148_066];

/// 2 to the power `exponent`, which is in Q23 and not positive. Below [`LEAST_EXPONENT`] it is 0.
#[inline(always)]
pub fn power(exponent: i32) -> f32 {
    let bits = bits_from_one(exponent).wrapping_add(1_f32.to_bits() as i32);
    f32::from_bits(if exponent < LEAST_EXPONENT { 0 } else { bits as u32 })
}

/// For an `exponent` of n + f, the bits of 2ⁿ·2ᶠ less those of 1. The exponent itself would stand for
/// 2ⁿ·(1 + f), so the polynomial only corrects it.
#[cfg(not(feature = "micromath"))]
#[inline(always)]
fn bits_from_one(exponent: i32) -> i32 {
    let fraction = (exponent << 8) & i32::MAX;
    let [mut correction, coefficients @ ..] = COEFFICIENTS;
    for coefficient in coefficients {
        correction = multiply_add(correction, fraction, coefficient);
    }
    multiply_add(correction, fraction, exponent)
}

/// One shared copy in place of one for each state.
#[cfg(feature = "micromath")]
#[inline(never)]
fn bits_from_one(exponent: i32) -> i32 {
    let whole = exponent.wrapping_add(1 << 22) & (-1 << 23);
    let power = micromath::F32(exponent.wrapping_sub(whole) as f32 * (1.0 / NAT)).exp().0;
    (power.to_bits().wrapping_sub(1_f32.to_bits()) as i32).wrapping_add(whole)
}

/// eˣ for an `x` that is not positive, to within 2e-7 + 1e-7·|x|. Below 2⁻⁸³ it is 0.
#[inline(always)]
pub fn weight(x: f32) -> f32 {
    power((x * NAT) as i32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_weight_is_as_exact_as_its_argument_until_it_is_dropped() {
        for x in (0..=5_700_000).map(|i| i as f32 * -1e-5) {
            let error = (f64::from(weight(x)) / f64::from(x).exp() - 1.0).abs();
            assert!(error < 2.2e-7 - 1e-7 * f64::from(x), "{x}: {error}");
        }
        let ends = [0.0, -0.0, -58.0, -1e30, f32::NEG_INFINITY];
        assert_eq!(ends.map(weight), [1.0, 1.0, 0.0, 0.0, 0.0]);
    }
}
