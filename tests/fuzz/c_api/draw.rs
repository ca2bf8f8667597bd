//! Turns the fuzzer's bytes into choices. Zeros, and the end of the bytes, choose what is ordinary.

use fastrand::Rng;

pub struct Draw<'a>(&'a [u8]);

impl<'a> Draw<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or_default()
    }

    pub fn below(&mut self, limit: usize) -> usize {
        let high = if limit > 256 { self.byte() } else { 0 };
        usize::from(u16::from_le_bytes([self.byte(), high])) % limit
    }

    /// Not the first or the last byte value, which the fuzzer favours.
    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == chances / 2
    }

    pub fn among<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// From 0 to `most`, and usually small.
    pub fn size(&mut self, most: usize) -> usize {
        match self.byte() {
            200..=219 => self.below(40).min(most),
            220..=222 => self.below(most + 1),
            223 => most.saturating_sub(self.below(2)),
            byte => (usize::from(byte) + 2) % 10.min(most + 1),
        }
    }

    /// For tables that are too large to draw entry by entry.
    pub fn rng(&mut self) -> Rng {
        Rng::with_seed(self.byte().into())
    }

    /// Any float, and often one at or beside a limit.
    pub fn float(&mut self) -> f32 {
        const LIMITS: [f32; 12] = [
            0.0,
            1.0,
            1.01,
            0.5,
            1e-45,
            1e-36,
            1e17,
            1e30,
            1e36,
            f32::MAX,
            f32::INFINITY,
            f32::NAN,
        ];
        let limit = self.among(&LIMITS);
        match self.below(8) {
            0..=2 => limit,
            3 => -limit,
            4 => limit.next_up(),
            5 => limit.next_down(),
            6 => f32::from(self.byte()) / 256.0,
            _ => f32::from_le_bytes([self.byte(), self.byte(), self.byte(), self.byte()]),
        }
    }

    pub fn float_or(&mut self, ordinary: f32) -> f32 {
        if self.one_in(8) { self.float() } else { ordinary }
    }

    /// Now and then replaces a few entries.
    pub fn spoil<T>(&mut self, entries: &mut [T], with: impl Fn(&mut Self) -> T) {
        if !entries.is_empty() && self.one_in(8) {
            for _ in 0..=self.below(4) {
                entries[self.below(entries.len())] = with(self);
            }
        }
    }

    /// `len` floats of `ordinary`, a few of which may be anything.
    pub fn floats(&mut self, len: usize, ordinary: impl Fn(&mut Rng) -> f32) -> Vec<f32> {
        let mut rng = self.rng();
        let mut floats: Vec<f32> = (0..len).map(|_| ordinary(&mut rng)).collect();
        self.spoil(&mut floats, Self::float);
        floats
    }
}
