//! Seeded random numbers that are the same on every target.

use super::math::{ln, power_of_two};

/// A source of random numbers: SplitMix64, by Steele, Lea and Flood. It is not for cryptography.
#[derive(Clone, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Random(u64);

impl Random {
    /// Any seed will do, and neighbouring seeds give unrelated numbers.
    pub const fn new(seed: u64) -> Self {
        Self(seed)
    }

    #[inline(never)]
    fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) >> 32) as u32
    }

    /// Uniform from 0 to just under 1.
    pub fn uniform(&mut self) -> f32 {
        (self.bits() >> 8) as i32 as f32 * power_of_two(-24)
    }

    /// Normal with mean 0 and variance 1, by Marsaglia's polar method.
    pub(crate) fn normal(&mut self) -> f32 {
        loop {
            let (x, y) = (2.0 * self.uniform() - 1.0, 2.0 * self.uniform() - 1.0);
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                return x * libm::sqrtf(-2.0 * ln(square) / square);
            }
        }
    }

    /// The place of one of `probabilities`, which sum to 1. It is never that of a 0.
    #[inline(always)]
    pub(crate) fn choose(&mut self, probabilities: impl Iterator<Item = f32>) -> u8 {
        let (mut left, mut likeliest) = ((self.bits() >> 2) as i32, (0, 0.0));
        for (place, probability) in probabilities.enumerate() {
            left -= (probability * power_of_two(30)) as i32;
            if left < 0 {
                return place as u8;
            } else if probability > likeliest.1 {
                likeliest = (place, probability);
            }
        }
        // What rounding left over distorts the likeliest the least.
        likeliest.0 as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_row_leaves_over_goes_to_its_likeliest_entry() {
        let mut random = Random::new(1);
        assert!((0..100).all(|_| random.choose([0.0, 1e-9, 3e-9, 2e-9, 0.0].into_iter()) == 2));
    }

    /// The upper halves of SplitMix64's first outputs.
    #[test]
    fn a_seed_gives_the_published_sequence() {
        let mut random = Random::new(0);
        assert_eq!([random.bits(), random.bits()], [0xE220_A839, 0x6E78_9E6A]);
    }
}
