//! Sums of probabilities that are held as fixed-point logarithms, by two small tables.

/// One nat, or a probability of 1.
pub const ONE: i32 = 1 << 16;

/// The fraction bits of a weight. 256 weights of 1 fit in a `u32`.
pub const WEIGHT_BITS: u32 = 23;
pub const LN_2: i32 = 45_426;

/// A table of `$value` at each `$index`. The compiler does this arithmetic, not the device.
macro_rules! table {
    ($len:literal, |$index:ident| $value:expr) => {{
        let (mut table, mut $index) = ([0; $len], 0);
        while $index < $len {
            $crate::numeric::rows::set(&mut table, $index, ($value + 0.5) as _);
            $index += 1;
        }
        table
    }};
}
pub(super) use table;

/// e to the power of minus each sixteenth of a nat, as a weight.
const WEIGHTS: [u32; 256] = table!(256, |sixteenths| {
    let (mut weight, mut left) = ((1 << WEIGHT_BITS) as f64, sixteenths);
    while left > 0 {
        weight *= 0.939_413_062_813_475_8;
        left -= 1;
    }
    weight
});
/// ln (1 + x) at each 64th.
const LOGARITHMS: [u16; 65] =
    table!(65, |x| ONE as f32 * super::math::const_ln(1.0 + x as f32 / 64.0));

/// e to the power −`distance`, which is not negative. Beyond 16 nats it is 0.
#[inline(always)]
pub fn weight(distance: i32) -> u32 {
    // For r up to 1/16, 1 − e⁻ʳ is r − r²/2 to within 4e-5.
    let rest = distance as u32 % (1 << 12);
    let fall = rest - ((rest * rest) >> 17);
    WEIGHTS
        .get(usize::try_from(distance as u32 >> 12).unwrap_or(usize::MAX))
        .map_or(0, |coarse| coarse - (((coarse >> 4) * fall) >> 12))
}

/// The logarithm of a sum of weights, which is at least 1.
#[inline(always)]
#[allow(clippy::indexing_slicing)] // The index is masked.
pub fn logarithm(mut sum: u32) -> i32 {
    let mut whole = 0;
    while sum >> (WEIGHT_BITS + 1) != 0 {
        sum >>= 1;
        whole += LN_2;
    }
    let (index, rest) =
        ((sum >> (WEIGHT_BITS - 6)) as usize % 64, (sum >> (WEIGHT_BITS - 16)) as i32 % 1024);
    let (low, high) = (i32::from(LOGARITHMS[index]), i32::from(LOGARITHMS[index + 1]));
    whole + low + (((high - low) * rest + 512) >> 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_and_logarithms_are_right_to_four_digits() {
        let (one, unit) = (f64::from(ONE), f64::from(1 << WEIGHT_BITS));
        for distance in 0..20 * ONE {
            let expected = (-f64::from(distance) / one).exp();
            assert!(
                (f64::from(weight(distance)) / unit - expected).abs() <= 5e-5 * expected + 4e-7,
                "{distance}"
            );
        }
        for sum in (1 << WEIGHT_BITS..=256 << WEIGHT_BITS).step_by(1001) {
            assert!(
                (f64::from(logarithm(sum)) / one - (f64::from(sum) / unit).ln()).abs() <= 1e-4,
                "{sum}"
            );
        }
        assert_eq!(logarithm(weight(0)), 0);
    }
}
