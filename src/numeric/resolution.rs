//! How finely a feature is measured.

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
    /// Takes in a value, unless it is NaN.
    #[inline(always)]
    pub fn see(&mut self, value: f32) {
        let [last, before] = self.recent;
        if value.is_nan() {
        } else if self.step == 0.0 {
            (self.step, self.recent) = (f32::MAX, [value; 2]);
        } else if value != last {
            self.refine((value - last).abs());
            self.refine((value - before).abs());
            self.recent = [value, last];
        }
    }

    #[inline(always)]
    fn refine(&mut self, step: f32) {
        if step < self.step && step >= f32::MIN_POSITIVE {
            self.step = step;
        }
    }

    pub fn merge(&mut self, other: Self) {
        if other.step > 0.0 {
            other.recent.into_iter().rev().for_each(|value| self.see(value));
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
