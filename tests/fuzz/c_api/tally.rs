//! The values of counts in f64, and how observations change them.

use crate::ranges::{Range, holds, unpinned};
use uhmm::ffi::model::UHMM_MISSING;

/// The values of counts, in the order in which they are stored.
#[derive(Clone)]
pub struct Tally {
    pub start: Vec<f64>,
    pub transition: Vec<f64>,
    /// One row a symbol.
    pub symbols: Vec<f64>,
    pub weights: Vec<f64>,
    /// A mean and a variance, for each state and feature.
    pub moments: Vec<[f64; 2]>,
    /// Likewise, the weight of the readings that lacked the feature.
    absent: Vec<f64>,
    pub grains: Vec<Grain>,
    pub end: Vec<f64>,
    /// The weight of those that had it. It is not stored, and f64 could not always subtract for it.
    pub present: Vec<f64>,
}

/// The least step of a feature, from either of its last two values that differed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grain {
    /// 0 before any value, and `f32::MAX` until there is a step.
    least: f32,
    recent: [f32; 2],
}

impl Grain {
    fn see(&mut self, value: f32) {
        if self.least == 0.0 {
            *self = Self { least: f32::MAX, recent: [value; 2] };
        } else if value != self.recent[0] {
            self.recent.into_iter().for_each(|other| self.take((value - other).abs()));
            self.recent = [value, self.recent[0]];
        }
    }

    fn take(&mut self, step: f32) {
        if step.is_normal() {
            self.least = self.least.min(step);
        }
    }

    pub fn step(self) -> Option<f64> {
        (self.least > 0.0 && self.least <= 2e17).then_some(self.least.into())
    }

    pub fn is_sound(self) -> bool {
        (0.0..=f32::MAX).contains(&self.least) && self.recent.iter().all(|x| x.abs() <= 1e17)
    }
}

impl Tally {
    /// Zeros stand for the values that are left off, as in those that version 0.1.0 stored.
    pub fn new((n, m, d): (usize, usize, usize), values: &[f32]) -> Self {
        let mut values = values.iter().copied().chain(std::iter::repeat(0.0));
        let mut pair = || [(); 2].map(|()| values.next().unwrap());
        let parts = [n, n * n, n * m, n, 2 * n * d, n * d]
            .map(|len| Vec::from_iter((0..len).map(|_| pair().map(f64::from))));
        let grains = Vec::from_iter((0..d).map(|_| [pair(), pair()])).into_iter();
        let end = (0..n).map(|_| pair().map(f64::from).iter().sum()).collect();
        let present = parts[5].iter().enumerate().map(|(at, absent)| {
            let weight = parts[3][at / d];
            (weight[0] - absent[0]) + (weight[1] - absent[1])
        });
        let present = present.collect();
        let [start, transition, symbols, weights, moments, absent] =
            parts.map(|sums| Vec::from_iter(sums.iter().map(|sum| sum[0] + sum[1])));
        Self {
            start,
            transition,
            symbols,
            weights,
            moments: moments.as_chunks().0.to_vec(),
            absent,
            grains: grains
                .map(|[[least, last], [before, _]]| Grain { least, recent: [last, before] })
                .collect(),
            end,
            present,
        }
    }

    pub fn counts(&mut self) -> impl Iterator<Item = &mut f64> {
        let Self { start, transition, symbols, weights, absent, end, .. } = self;
        [start, transition, symbols, weights, absent, end].into_iter().flatten()
    }

    /// The counts of a state's transitions and emissions, or after the last state those of the start.
    fn of_state(&mut self, state: usize) -> Vec<&mut f64> {
        let n = self.start.len();
        match self.transition.chunks_mut(n).nth(state) {
            Some(row) => (row.iter_mut().chain(self.symbols.iter_mut().skip(state).step_by(n)))
                .chain([&mut self.weights[state]])
                .collect(),
            None => self.start.iter_mut().collect(),
        }
    }

    /// The sum of those, for each state and then for the start.
    pub fn masses(&mut self) -> Vec<f64> {
        (0..=self.start.len()).map(|k| self.of_state(k).into_iter().map(|x| *x).sum()).collect()
    }

    pub fn scale(&mut self, state: usize, factor: f64) {
        let d = self.grains.len();
        self.of_state(state).into_iter().for_each(|count| *count *= factor);
        self.end
            .iter_mut()
            .filter(|_| state == self.start.len())
            .for_each(|count| *count *= factor);
        for table in [&mut self.absent, &mut self.present] {
            table.iter_mut().skip(state * d).take(d).for_each(|count| *count *= factor);
        }
    }

    pub fn add_step(
        &mut self,
        previous: Option<u8>,
        state: u8,
        symbol: u8,
        reading: Option<&[f32]>,
    ) {
        let (n, k) = (self.start.len(), usize::from(state));
        match previous {
            Some(i) => self.transition[usize::from(i) * n + k] += 1.0,
            None => self.start[k] += 1.0,
        }
        self.add_symbol(k, 1.0, symbol);
        if let Some(reading) = reading {
            self.add_reading([(k, 1.0)], reading, &[]);
        }
    }

    pub fn add_end(&mut self, last: Option<u8>) {
        last.into_iter().for_each(|state| self.end[usize::from(state)] += 1.0);
    }

    /// Takes the posteriors of a whole sequence.
    pub fn add_expected_end(&mut self, gammas: &[f64]) {
        self.end.iter_mut().rev().zip(gammas.iter().rev()).for_each(|(end, gamma)| *end += gamma);
    }

    pub fn add_symbol(&mut self, state: usize, weight: f64, symbol: u8) {
        if symbol != UHMM_MISSING {
            self.symbols[usize::from(symbol) * self.start.len() + state] += weight;
        }
    }

    /// Shares a reading among some states. Labelled readings have no `ranges`.
    pub fn add_reading(
        &mut self,
        shares: impl IntoIterator<Item = (usize, f64)>,
        reading: &[f32],
        ranges: &[Range],
    ) {
        let counts = |feature: usize, value: f32| {
            ranges.get(feature).map_or(!value.is_nan(), |&own| holds(unpinned(own), value))
        };
        for (state, weight) in shares {
            self.weights[state] += weight;
            for (feature, &value) in reading.iter().enumerate() {
                let at = state * reading.len() + feature;
                match counts(feature, value) {
                    true => self.pool(at, weight, [value.into(), 0.0]),
                    false => self.absent[at] += weight,
                }
            }
        }
        for (feature, (grain, &value)) in self.grains.iter_mut().zip(reading).enumerate() {
            if counts(feature, value) {
                grain.see(value);
            }
        }
    }

    fn pool(&mut self, at: usize, weight: f64, other: [f64; 2]) {
        let own = self.present[at].max(0.0);
        if weight >= 1e-30 {
            let parts = [(own, self.moments[at]), (weight, other)];
            self.moments[at] =
                pooled(parts.map(|(w, part)| (w / (own + weight), part)).into_iter());
        }
        self.present[at] += weight;
    }

    pub fn merge(&mut self, mut other: Self) {
        self.counts().zip(other.counts()).for_each(|(own, other)| *own += *other);
        for (at, (&weight, &moments)) in other.present.iter().zip(&other.moments).enumerate() {
            self.pool(at, weight, moments);
        }
        for (own, other) in self.grains.iter_mut().zip(other.grains) {
            if other.least > 0.0 {
                other.recent.into_iter().rev().for_each(|value| own.see(value));
                own.take(other.least);
            }
        }
    }
}

/// The mean and variance of a mixture, from each part's share and its own.
pub fn pooled(parts: impl Iterator<Item = (f64, [f64; 2])> + Clone) -> [f64; 2] {
    // About the heaviest part's mean, so that equal means give a variance of exactly 0.
    let base = parts.clone().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, [mean, _])| mean);
    let shift: f64 = parts.clone().map(|(share, [mean, _])| share * (mean - base)).sum();
    [
        base + shift,
        parts
            .map(|(share, [mean, variance])| share * (variance + (mean - base - shift).powi(2)))
            .sum(),
    ]
}
