//! The exponential, in a form that has no branch and no table, so that a row of them is vectorised
//! on a host and interleaved on a Cortex-M.

use super::lanewise;
use core::f32::consts::LOG2_E;

/// The greatest size of an argument.
pub const RANGE: f32 = 16_384.0;

/// Adding this rounds to a whole number, and leaves that in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// A weight that is more halvings than this below the best cannot matter to a chain that mixes.
pub const NEGLIGIBLE: i32 = 83;

/// A minimax polynomial for 2ᶠ with `f` within ±½, from its highest power. Its own error is 9e-8.
#[allow(clippy::approx_constant)] // It is fitted, and only near ln 2.
pub const POWERS_OF_TWO: [f32; 6] =
    [0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147, 1.0];

/// eˣ as m·2ⁿ, with m from about √½ to √2. For an `x` beyond ±[`RANGE`] both are meaningless.
#[inline(always)]
pub fn exp_parts(x: f32) -> (f32, i32) {
    // ln 2 in two parts. The first has 9 bits, so its multiples are exact.
    const COARSE: f32 = 355.0 / 512.0;
    const FINE: f32 = -2.121_944_4e-4;
    let rounded = x * LOG2_E + ROUNDER;
    let n = rounded - ROUNDER;
    let rest = (x - n * COARSE) - n * FINE;
    (near_zero(rest), rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32)
}

/// eˣ for an `x` that is not positive, or 0 if that is below about 2 to the power −`halvings`, which
/// is at most 125.
///
/// This is for weights beside one of 1. It is a fifth shorter than [`exp_parts`], and its error of
/// 2e-7 + 1e-7·|x| is that of the f32 difference that `x` usually is.
#[inline(always)]
pub fn weights<const W: usize>(x: [f32; W], halvings: i32) -> [f32; W] {
    let doublings = lanewise!(W, |k| x[k] * LOG2_E);
    let rounded = lanewise!(W, |k| doublings[k] + ROUNDER);
    let fractions = lanewise!(W, |k| doublings[k] - (rounded[k] - ROUNDER));
    let [first, coefficients @ ..] = POWERS_OF_TWO;
    let mut powers = [first; W];
    #[allow(clippy::needless_range_loop)]
    for place in 0..coefficients.len() {
        powers = lanewise!(W, |k| powers[k] * fractions[k] + coefficients[place]);
    }
    if cfg!(feature = "micromath") {
        powers = lanewise!(W, |k| near_zero(fractions[k] * core::f32::consts::LN_2));
    }
    lanewise!(W, |k| {
        let (power, rounded) = (powers[k].to_bits(), rounded[k].to_bits());
        let counts = rounded as i32 >= ROUNDER.to_bits() as i32 - halvings;
        f32::from_bits(if counts { power.wrapping_add(rounded << 23) } else { 0 })
    })
}

/// eʳ for an `r` within ±½·ln 2, by a minimax polynomial whose own error is 3e-9.
#[cfg(not(feature = "micromath"))]
#[inline(always)]
fn near_zero(r: f32) -> f32 {
    let tail = 0.166_665_2 + r * (0.041_668_393 + r * (0.008_368_756 + r * 0.001_381_451_7));
    1.0 + (r + r * r * (0.499_999_94 + r * tail))
}

/// One shared copy in place of one for each state.
#[cfg(feature = "micromath")]
#[inline(never)]
fn near_zero(r: f32) -> f32 {
    micromath::F32(r).exp().0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exp(x: f32) -> f32 {
        exp_parts(x).0 * 2_f32.powi(exp_parts(x).1)
    }

    #[test]
    fn a_weight_is_as_exact_as_its_argument_until_it_is_dropped() {
        for x in (0..=5_700_000).map(|i| i as f32 * -1e-5) {
            let error = (f64::from(weights([x], 83)[0]) / f64::from(x).exp() - 1.0).abs();
            assert!(error < 2.2e-7 - 1e-7 * f64::from(x), "{x}: {error}");
        }
        assert_eq!(
            weights([0.0, -0.0, -58.0, -1e30, f32::NEG_INFINITY], 83),
            [1.0, 1.0, 0.0, 0.0, 0.0]
        );
    }

    #[test]
    fn exp_is_within_one_part_in_eight_million() {
        let worst = (-8_000_000..=2_300_000)
            .map(|i| i as f32 * 1e-5)
            .map(|x| (f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs())
            .fold(0.0, f64::max);
        println!("greatest relative error of exp: {worst:.1e}");
        assert!(worst < 1.25e-7);
        assert_eq!(exp(0.0), 1.0);
    }

    #[test]
    fn the_parts_are_as_exact_as_their_argument_over_the_whole_range() {
        for x in (-1_000_000..=1_000_000).map(|i| i as f32 * (RANGE / 1e6)) {
            let (mantissa, doublings) = exp_parts(x);
            let log = f64::from(mantissa).ln() + f64::from(doublings) * core::f64::consts::LN_2;
            assert!((log - f64::from(x)).abs() < 1e-6, "{x}");
        }
    }
}
