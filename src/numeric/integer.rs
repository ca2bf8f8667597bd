//! Logarithms and square roots of integers, to about one part in 2¹⁵.

use super::rows::set;
use super::short::{Short, neighbours, table};

/// √(1 + x/32) for x from 0 to 96, out of 2¹⁵, less 1.
const ROOTS: [u16; 97] = table!(97, |step| {
    let (square, mut root, mut left) = (1.0 + step as f64 / 32.0, 1.5, 6);
    while left > 0 {
        (root, left) = ((root + square / root) / 2.0, left - 1);
    }
    32_768.0 * root - 1.0
});

/// The leading zeros of a number that is not 0. Without the instruction, `u32::leading_zeros` is a helper outside Arm's ABI.
#[inline(always)]
fn leading_zeros(mut number: u32) -> u32 {
    if cfg!(any(arm_dsp, not(target_os = "none"))) {
        return number.leading_zeros();
    }
    let mut zeros = 0;
    for step in [16, 8, 4, 2, 1] {
        if number >> (32 - step) == 0 {
            (number, zeros) = (number << step, zeros + step);
        }
    }
    zeros
}

/// A number's first 32 bits, from its highest 1.
struct Leading {
    bits: u32,
    /// ⌊log₂⌋ of the number.
    doublings: u32,
}

impl Leading {
    /// 0 counts as 1.
    #[inline(always)]
    fn of(number: u64) -> Self {
        let (high, low) = ((number >> 32) as u32, number as u32);
        if high == 0 {
            let (low, zeros) = (low.max(1), leading_zeros(low | 1));
            return Self { bits: low << zeros, doublings: 31 - zeros };
        }
        let zeros = leading_zeros(high);
        Self { bits: high << zeros | low >> 1 >> (31 - zeros), doublings: 63 - zeros }
    }
}

/// ⌊log₂ max(`number`, 1)⌋. Without an instruction for it, one copy is enough.
#[cfg_attr(arm_dsp, inline(always))]
#[cfg_attr(not(arm_dsp), inline(never))]
pub fn log2(number: u64) -> u32 {
    Leading::of(number).doublings
}

/// ln max(`number`, 1), in Q16.
#[inline(never)]
pub fn ln(number: u64) -> i32 {
    let Leading { bits, doublings } = Leading::of(number);
    Short { digits: bits >> 16, doublings: doublings as i32 }.ln()
}

/// √max(`number`, 1).
#[inline(always)]
pub fn sqrt(number: u64) -> u32 {
    let Leading { bits, doublings } = Leading::of(number);
    // From 1 to 4, out of 2³⁰.
    let square = bits >> (1 - doublings % 2);
    let (low, high) = neighbours(&ROOTS, (square >> 25).wrapping_sub(32));
    let root = ((low + 1) << 16) + high.wrapping_sub(low).wrapping_mul(square >> 9 & 0xFFFF);
    root >> (31 - doublings / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn logarithms_and_roots_are_close_at_every_size() {
        let mut rng = fastrand::Rng::with_seed(1);
        let drawn = (0..100_000).map(|_| rng.u64(..) >> rng.u32(..64));
        for number in drawn.chain([0, 1, 2, 4, 1 << 32, u64::MAX]) {
            assert_eq!(log2(number), number.max(1).ilog2());
            let exact = number.max(1) as f64;
            assert!((f64::from(ln(number)) / 65536.0 - exact.ln()).abs() < 2e-4, "{number}");
            let error = (f64::from(sqrt(number)) - exact.sqrt()).abs();
            assert!(error < 1.0 + 6e-5 * exact.sqrt(), "{number}");
        }
    }
}
