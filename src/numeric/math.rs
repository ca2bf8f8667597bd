//! Elementary functions that give the same bits on every target.

/// The natural logarithm. It is always libm's: micromath's is off by 6e-5 just above 1.
#[inline(never)]
pub fn ln(x: f32) -> f32 {
    libm::logf(x)
}

/// The natural logarithm of a positive finite number, where libm cannot run: in a `const fn`.
pub const fn const_ln(x: f32) -> f32 {
    let scale = if x < 1.0 { 24 } else { 0 };
    let (m, n) = split(x * power_of_two(scale));
    series_ln(m, n - scale)
}

/// The natural logarithm of a finite number that is not negative, in half the time of [`ln`].
#[inline(always)]
pub fn quick_ln(x: f32) -> f32 {
    let (mut x, mut scale) = (x, 0);
    if x.to_bits() < f32::MIN_POSITIVE.to_bits() {
        super::hint::cold();
        if x.to_bits() == 0 {
            return f32::NEG_INFINITY;
        }
        (x, scale) = (x * power_of_two(24), 24);
    }
    let (m, n) = split(x);
    series_ln(m, n - scale)
}

/// ln (m·2ⁿ) for an `m` from √½ to √2, by the series ln m = 2·atanh((m − 1) / (m + 1)).
#[inline(always)]
pub const fn series_ln(m: f32, n: i32) -> f32 {
    let z = (m - 1.0) / (m + 1.0);
    let w = z * z;
    let tail = z * w * (2.0 / 3.0 + w * (2.0 / 5.0 + w * (2.0 / 7.0 + w * (2.0 / 9.0))));
    n as f32 * core::f32::consts::LN_2 + (2.0 * z + tail)
}

/// 2 to the power `n`, for `n` from −126 to 127.
#[inline(always)]
pub const fn power_of_two(n: i32) -> f32 {
    f32::from_bits(((n + 127) as u32) << 23)
}

/// ⌊log₂ x⌋ of a positive normal `x`, and −127 of zero or a subnormal.
#[inline(always)]
pub const fn floor_log2(x: f32) -> i32 {
    (x.to_bits() >> 23) as i32 - 127
}

/// Splits a positive normal `x` exactly into m and n, with x = m·2ⁿ and m between √½ and √2.
#[inline]
pub const fn split(x: f32) -> (f32, i32) {
    let bits = x.to_bits() as i32;
    let n = bits.wrapping_sub(core::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    (f32::from_bits(bits.wrapping_sub(n << 23) as u32), n)
}

/// `x`, or 0 if it is below `least`.
#[inline(always)]
pub fn flush(x: f32, least: f32) -> f32 {
    if x < least { 0.0 } else { x }
}

/// `x` limited to ±`limit`. Unlike `f32::clamp` it cannot panic.
#[inline(always)]
pub fn saturate(x: f32, limit: f32) -> f32 {
    if x.abs() > limit { limit.copysign(x) } else { x }
}

/// The greater of two. Unlike `f32::max` it is never a call to the C library.
#[inline(always)]
pub fn max<T: PartialOrd>(a: T, b: T) -> T {
    if a > b { a } else { b }
}

/// The lesser of two, likewise.
#[inline(always)]
pub fn min<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// The index of the greatest value, which in a tie is the lowest.
#[inline(always)]
pub fn argmax<T: PartialOrd>(values: impl IntoIterator<Item = T>) -> usize {
    let greater = |best: (usize, T), next: (usize, T)| if next.1 > best.1 { next } else { best };
    values.into_iter().enumerate().reduce(greater).map_or(0, |(index, _)| index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_of_two_and_their_logarithms_agree() {
        assert!((-126..=127).all(|n| floor_log2(power_of_two(n)) == n));
    }

    #[test]
    fn const_ln_is_within_three_parts_in_ten_million() {
        for x in (1..f32::MAX.to_bits()).step_by(997).map(f32::from_bits) {
            let expected = f64::from(x).ln();
            assert!((f64::from(const_ln(x)) - expected).abs() <= 3e-7 * expected.abs(), "{x}");
        }
    }
}
