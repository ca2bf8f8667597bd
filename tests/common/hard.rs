//! Models and input at the edges of the arguments that the library's shortcuts rest on.

use super::{Kind, Spec, normalised};
use fastrand::Rng;

/// The least transition of a chain that takes a short form.
const THRESHOLD: f64 = 1.0 / (1 << 30) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hard {
    /// Every row has the same two values, so that many paths tie.
    Tied,
    /// Each state has one likely successor, and the rest are just above 1e-4.
    Rare,
    /// The rest are just above the threshold.
    BarelyMixing,
    /// Some are just below it.
    NotQuiteMixing,
    /// Each state stays or moves on by one, and one of those is often just above the threshold.
    BarelyLeftToRight,
    /// Or just below it.
    NotQuiteLeftToRight,
}

pub const HARD: [Hard; 6] = [
    Hard::Tied,
    Hard::Rare,
    Hard::BarelyMixing,
    Hard::NotQuiteMixing,
    Hard::BarelyLeftToRight,
    Hard::NotQuiteLeftToRight,
];

impl Hard {
    /// An ordinary kind of which the same accuracy is promised.
    pub fn kind(self) -> Kind {
        if matches!(self, Self::Tied | Self::Rare) { Kind::Dense } else { Kind::Sparse }
    }

    pub fn spec(self, rng: &mut Rng, states: usize, symbols: usize) -> Spec {
        let slight = |rng: &mut Rng| match self {
            Self::Tied => 0.5,
            Self::Rare => 1.1e-4,
            Self::NotQuiteMixing | Self::NotQuiteLeftToRight => THRESHOLD * 0.999,
            _ => THRESHOLD * [1.001, 1.999][rng.usize(..2)],
        };
        let (banded, sticky) =
            (matches!(self, Self::BarelyLeftToRight | Self::NotQuiteLeftToRight), rng.bool());
        let mut transition = Vec::new();
        for i in 0..states {
            let likely = match banded {
                true => (i + rng.usize(..2)).min(states - 1),
                false if sticky => i,
                false => rng.usize(..states),
            };
            transition.extend(normalised((0..states).map(|k| match k {
                _ if k == likely => 1.0,
                _ if banded && k != i && k != i + 1 => 0.0,
                _ if banded && i > 0 && rng.bool() => 0.5,
                _ => slight(rng),
            })));
        }
        // Emissions allow the short form down to 2⁻⁶⁰.
        let least = match self.kind() {
            Kind::Dense => slight(rng),
            _ => 2_f64.powf([-59.9, -60.1, -20.0][rng.usize(..3)]),
        };
        let mut row = |width: usize, least: f64| {
            let likely = rng.usize(..width);
            normalised((0..width).map(|k| if k == likely { 1.0 } else { least }))
        };
        let emission = (0..states).flat_map(|_| row(symbols, least)).collect();
        let start = row(states, if self.kind() == Kind::Dense { least } else { least * least });
        Spec { symbols, start, transition, emission }
    }
}

/// Rows of scores whose leader is mostly one that the chain makes unlikely. The other states tie with
/// it, or trail by about as much as the chain can make up, or as the library drops.
pub fn scores(rng: &mut Rng, spec: &Spec, steps: usize) -> Vec<f32> {
    let (states, mut leader, mut scores) = (spec.states(), 0, Vec::new());
    for _ in 0..steps {
        let (row, first) = (&spec.transition[leader * states..][..states], rng.usize(..states));
        let unlikely = (first..states).chain(0..first).find(|&k| row[k] > 0.0 && row[k] < 0.1);
        leader = unlikely.filter(|_| rng.u8(..4) > 0).unwrap_or(first);
        let halvings = |rng: &mut Rng| match rng.usize(..12) {
            choice @ ..9 => [0, 13, 26, 30, 38, 55, 60, 82, 84][choice] as f32,
            _ => 100.0 * rng.f32(),
        };
        let shared = rng.bool().then(|| halvings(rng));
        scores.extend((0..states).map(|k| match k == leader {
            true => 0.0,
            false => -shared.unwrap_or_else(|| halvings(rng)) * std::f32::consts::LN_2,
        }));
    }
    scores
}
