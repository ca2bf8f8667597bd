//! Seeded models of any size, and what the library says about them.
#![allow(dead_code)] // Each test binary uses its own part.

pub mod hard;
pub mod images;
pub mod parts;
pub mod paths;
pub mod reference;
mod sequence;
pub mod streams;
pub mod training;

use fastrand::Rng;
#[allow(unused_imports)]
pub use sequence::{ScoreRows, Sequence};
use uhmm::Error;
use uhmm::raw::{self, Arithmetic, ModelMut, ModelView, Probabilities, Score, Work, sizes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Every probability is above 1e-4.
    Dense,
    /// Dense, and each state stays as long as that allows.
    Sticky,
    /// Half of the entries are 0.
    Sparse,
    /// Each state stays, or moves on by one or two.
    LeftToRight,
    /// Each state stays or moves on by one, and the last leads to the first.
    Cycle,
    /// Entries range down to the least subnormal, and 0.
    Extreme,
}

pub const KINDS: [Kind; 6] =
    [Kind::Dense, Kind::Sticky, Kind::Sparse, Kind::LeftToRight, Kind::Cycle, Kind::Extreme];

impl Kind {
    /// The promised accuracy of scores, relative to max(|score|, steps), and of posteriors.
    pub fn tolerances(self) -> (f64, f64) {
        if matches!(self, Self::Dense | Self::Sticky) { (1e-6, 1e-5) } else { (1e-4, 1e-3) }
    }
}

/// Floors for [`Spec::band`], each with a kind of which the same accuracy is promised.
pub const FLOORS: [(f64, Kind); 3] =
    [(2e-4, Kind::Dense), (1e-6, Kind::Sparse), (2e-9, Kind::Sparse)];

/// A model's probabilities, in flat tables.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub symbols: usize,
    pub start: Vec<f32>,
    pub transition: Vec<f32>,
    pub emission: Vec<f32>,
}

pub fn normalised(weights: impl IntoIterator<Item = f64>) -> Vec<f32> {
    let weights: Vec<f64> = weights.into_iter().collect();
    let sum: f64 = weights.iter().sum();
    weights.iter().map(|weight| (weight / sum) as f32).collect()
}

fn random_row(rng: &mut Rng, kind: Kind, width: usize) -> Vec<f32> {
    let kept = rng.usize(..width.max(1));
    normalised((0..width).map(|index| match kind {
        Kind::Sparse if index != kept && rng.bool() => 0.0,
        Kind::Extreme if index != kept => 10_f64.powf(-50.0 * rng.f64()),
        _ => 0.05 + rng.f64(),
    }))
}

pub fn draw(rng: &mut Rng, row: &[f32]) -> usize {
    let mut left = rng.f32();
    let chosen = row.iter().position(|p| {
        left -= p;
        left < 0.0
    });
    chosen.unwrap_or_else(|| row.iter().rposition(|&p| p > 0.0).unwrap())
}

impl Spec {
    pub fn new(start: &[f32], transition: &[f32], emission: &[f32]) -> Self {
        let symbols = emission.len() / start.len();
        Self {
            symbols,
            start: start.into(),
            transition: transition.into(),
            emission: emission.into(),
        }
    }

    pub fn casino() -> Self {
        let emission = [[1.0 / 6.0; 6], [0.1, 0.1, 0.1, 0.1, 0.1, 0.5]];
        Self::new(&[0.5, 0.5], &[0.95, 0.05, 0.1, 0.9], emission.as_flattened())
    }

    /// Two states that never change, each of which favours its own symbol.
    pub fn unmixed() -> Self {
        Self::new(&[0.5, 0.5], &[1.0, 0.0, 0.0, 1.0], &[0.9, 0.1, 0.1, 0.9])
    }

    pub fn random(rng: &mut Rng, kind: Kind, states: usize, symbols: usize) -> Self {
        let start = match kind {
            Kind::LeftToRight => normalised((0..states).map(|k| f64::from(k == 0))),
            _ => random_row(rng, kind, states),
        };
        let mut transition = Vec::new();
        for i in 0..states {
            transition.extend(match kind {
                Kind::Sticky => normalised(
                    (0..states).map(|k| if k == i { 1.0 } else { 1.1e-4 * (1.0 + rng.f64()) }),
                ),
                Kind::LeftToRight => normalised(
                    (0..states).map(|k| f64::from((i..=i + 2).contains(&k)) * (0.05 + rng.f64())),
                ),
                Kind::Cycle => normalised(
                    (0..states)
                        .map(|k| f64::from(k == i || k == (i + 1) % states) * (0.05 + rng.f64())),
                ),
                _ => random_row(rng, kind, states),
            });
        }
        let emission = (0..states).flat_map(|_| random_row(rng, kind, symbols)).collect();
        Self { symbols, start, transition, emission }
    }

    /// A ring or a few diagonals, of 16 states or more. Each state's other transitions are about `floor`.
    pub fn band(rng: &mut Rng, states: usize, symbols: usize, floor: f64) -> Self {
        let jumps = match rng.u8(..3) {
            0 => vec![0, 1],
            1 => vec![0, 1, states - 1],
            _ => {
                Vec::from_iter([0].into_iter().chain((2..states / 4).map(|_| rng.usize(1..states))))
            }
        };
        let row = |i: usize| {
            let floor = floor * jumps.len() as f64 * (1.0 + rng.f64());
            normalised((0..states).map(|k| {
                if jumps.contains(&((k + states - i) % states)) {
                    0.05 + 0.9 * rng.f64()
                } else {
                    floor
                }
            }))
        };
        let spec = Self {
            transition: (0..states).flat_map(row).collect(),
            ..Self::random(rng, Kind::Dense, states, symbols)
        };
        let shape = spec.build().chain().shape();
        // Sizes that are unrolled stay dense.
        assert!(shape.mixes && (shape.diagonals > 0 || states == 16), "{shape:?}");
        spec
    }

    pub fn states(&self) -> usize {
        self.start.len()
    }

    pub fn probabilities(&self) -> Probabilities<'_> {
        Probabilities {
            symbols: self.symbols,
            start: &self.start,
            transition: &self.transition,
            emission: &self.emission,
        }
    }

    /// The library's model. Its memory is never freed.
    pub fn build_mut(&self) -> ModelMut<'static> {
        let words = vec![LITTER; sizes::model_words(self.states(), self.symbols)].leak();
        ModelMut::build(&self.probabilities(), words).unwrap()
    }

    pub fn build(&self) -> ModelView<'static> {
        Box::leak(Box::new(self.build_mut())).view()
    }

    pub fn build_fixed(&self) -> ModelView<'static, i32> {
        let words = vec![LITTER; sizes::fixed_model_words(self.states(), self.symbols)].leak();
        self.build().to_fixed(words).unwrap()
    }

    pub fn tables<const N: usize, const M: usize>(&self) -> uhmm::Tables<N, M> {
        use std::array::from_fn;
        uhmm::Tables {
            start: from_fn(|k| self.start[k]),
            transition: from_fn(|i| from_fn(|k| self.transition[i * N + k])),
            emission: from_fn(|k| from_fn(|x| self.emission[k * M + x])),
        }
    }

    /// States alone.
    pub fn path(&self, rng: &mut Rng, len: usize) -> Vec<u8> {
        let mut row = &self.start[..];
        let step = |_| {
            let state = draw(rng, row);
            row = &self.transition[state * self.states()..][..self.states()];
            state as u8
        };
        (0..len).map(step).collect()
    }

    /// States, and the symbols that they emit.
    pub fn sample(&self, rng: &mut Rng, len: usize) -> (Vec<u8>, Vec<u8>) {
        let mut row = &self.start[..];
        let step = |_| {
            let state = draw(rng, row);
            row = &self.transition[state * self.states()..][..self.states()];
            (state as u8, draw(rng, &self.emission[state * self.symbols..][..self.symbols]) as u8)
        };
        (0..len).map(step).unzip()
    }

    /// Symbols from the model or, half of the time, at random and so perhaps impossible. Some are gaps.
    pub fn any_symbols(&self, rng: &mut Rng, len: usize) -> Vec<u8> {
        let (mut symbols, noise) = (self.sample(rng, len).1, rng.bool());
        for symbol in &mut symbols {
            if rng.u8(..20) == 0 {
                *symbol = uhmm::MISSING;
            } else if noise {
                *symbol = rng.usize(..self.symbols) as u8;
            }
        }
        symbols
    }

    /// Rows of scores up to `scale` in size, of either sign, with a few −∞.
    pub fn any_scores(&self, rng: &mut Rng, len: usize, scale: f32) -> Vec<f32> {
        let mut score =
            || if rng.u8(..30) == 0 { f32::NEG_INFINITY } else { scale * (rng.f32() - 0.7) };
        (0..len * self.states()).map(|_| score()).collect()
    }
}

/// The old contents of memory: NaN as a float, and vast as an integer.
pub const LITTER: u32 = 0x7FFF_FFFF;

/// Lends just so many words of work.
pub fn work<R>(words: usize, job: impl FnOnce(Work) -> R) -> R {
    job(Work::new(&mut vec![LITTER; words]))
}

pub fn log_likelihood<S: Arithmetic>(
    model: &ModelView<'static, S>,
    sequence: impl Sequence<S>,
) -> Result<S::LogProb, Error> {
    work(sizes::likelihood_words(model.states()), |work| {
        raw::log_likelihood(&sequence.model(model), sequence.inputs(), work)
    })
}

pub fn log_joint(
    model: &ModelView<'static>,
    sequence: impl Sequence,
    path: &[u8],
) -> Result<f32, Error> {
    raw::log_joint(
        &sequence.model(model),
        sequence.inputs(),
        path,
        &mut vec![f32::NAN; model.states()],
    )
}

pub fn viterbi<S: Score>(
    model: &ModelView<'static, S>,
    sequence: impl Sequence<S>,
) -> Result<(Vec<u8>, S::LogProb), Error> {
    let (states, mut path) = (model.states(), vec![0; sequence.steps()]);
    let mut pointers = vec![0xFF; states * path.len()];
    let score = work(sizes::viterbi_words(states), |work| {
        raw::viterbi(&sequence.model(model), sequence.inputs(), work, &mut pointers, &mut path)
    })?;
    Ok((path, score))
}

pub fn posteriors(
    model: &ModelView<'static>,
    sequence: impl Sequence,
) -> Result<(Vec<f32>, f32), Error> {
    let (states, steps) = (model.states(), sequence.steps());
    let mut posteriors = vec![f32::NAN; states * steps];
    let score = work(sizes::posteriors_words(states, steps), |work| {
        raw::posteriors(&sequence.model(model), sequence.inputs(), work, &mut posteriors)
    })?;
    Ok((posteriors, score))
}

/// The error of a score, relative to max(|score|, steps). Impossible must match exactly.
pub fn score_error(actual: impl Into<f64>, expected: f64, steps: usize) -> f64 {
    let actual = actual.into();
    if actual == expected {
        0.0
    } else {
        worst([(actual - expected).abs() / expected.abs().max(steps as f64)])
    }
}

/// The greatest error, where NaN counts as infinite.
pub fn worst(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors
        .into_iter()
        .map(|error| if error.is_nan() { f64::INFINITY } else { error })
        .fold(0.0, f64::max)
}

pub fn greatest_difference(actual: &[f32], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    worst(
        actual.iter().zip(expected).map(|(&actual, expected)| (f64::from(actual) - expected).abs()),
    )
}

/// A file of the real data, or `None`, with a note, where `UHMM_DATA` is not set.
pub fn data_file(name: &str) -> Option<String> {
    let Some(directory) = std::env::var_os("UHMM_DATA") else {
        eprintln!("skipped: UHMM_DATA is not set");
        return None;
    };
    Some(std::fs::read_to_string(std::path::Path::new(&directory).join(name)).unwrap())
}
