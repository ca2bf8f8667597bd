//! How finely a feature is measured.

use super::hint::cold;
use super::moments::GREATEST_READING;
use super::words::words;

words! {
    /// The least step that a feature has been seen to take.
    ///
    /// Each value is compared with the last two that differed, so states that take turns do not hide it.
    pub struct Resolution {
        /// 0 before any value, and `f32::MAX` until two have differed.
        step: f32,
        recent: [f32; 2],
        unused: f32,
    }
}

impl Resolution {
    /// Takes in some values, but for any that are NaN.
    #[inline(always)]
    pub fn see(&mut self, values: &[f32]) {
        // Vectors soon find that no value comes within the least step of the two before it, as is usual.
        if let [first, second, .., before, last] = *values
            && cfg!(target_pointer_width = "64")
        {
            self.see_each(&[first, second]);
            let is_far = |a: f32, b: f32| (a - b).abs() >= self.step;
            let from = |start: usize| values.get(start..).unwrap_or_default();
            let threes = values.iter().zip(from(1)).zip(from(2));
            if threes.fold(is_far(first, second), |all, ((&a, &b), &c)| {
                all & is_far(c, a) & is_far(c, b)
            }) {
                self.recent = [last, before];
                return;
            }
            return self.see_each(from(2));
        }
        self.see_each(values);
    }

    #[inline(always)]
    fn see_each(&mut self, values: &[f32]) {
        for &value in values.iter().filter(|value| !value.is_nan()) {
            let [last, before] = self.recent;
            if self.step == 0.0 {
                (self.step, self.recent) = (f32::MAX, [value; 2]);
            } else if value != last {
                self.refine((value - last).abs());
                self.refine((value - before).abs());
                self.recent = [value, last];
            }
        }
    }

    #[inline(always)]
    fn refine(&mut self, step: f32) {
        if step < self.step && step >= f32::MIN_POSITIVE {
            cold();
            self.step = step;
        }
    }

    pub fn merge(&mut self, other: Self) {
        if other.step > 0.0 {
            let [last, before] = other.recent;
            self.see_each(&[before, last]);
            self.refine(other.step);
        }
    }

    /// The least step, if there has been one.
    pub fn step(self) -> Option<f32> {
        Some(self.step).filter(|&step| step > 0.0 && step <= 2.0 * GREATEST_READING)
    }

    pub fn is_sound(self) -> bool {
        (0.0..=f32::MAX).contains(&self.step)
            && self.recent.iter().all(|value| value.abs() <= GREATEST_READING)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::words::zeroed;

    #[test]
    fn a_block_is_seen_as_its_values_are_in_turn() {
        let mut rng = fastrand::Rng::with_seed(1);
        for levels in [3, 30, 3000, 3_000_000].repeat(50) {
            let [mut whole, mut each]: [Resolution; 2] = zeroed();
            for _ in 0..20 {
                let len = rng.usize(..12);
                let value = |_| if rng.u8(..40) == 0 { f32::NAN } else { rng.u32(..levels) as f32 };
                let values = Vec::from_iter((0..len).map(value));
                whole.see(&values);
                each.see_each(&values);
                assert_eq!((whole.step, whole.recent), (each.step, each.recent));
            }
        }
    }
}
