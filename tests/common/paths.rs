//! Brute force: every path through a small model, in f64.

use super::{Kind, Spec, normalised};
use fastrand::Rng;
use uhmm::{Hmm, MISSING, Tables};

pub const STATES: usize = 3;
pub const SYMBOLS: usize = 4;
pub type Small = Hmm<STATES, SYMBOLS>;

pub fn small(spec: &Spec) -> Small {
    let transition = spec.transition.as_chunks().0.try_into().unwrap();
    let emission = spec.emission.as_chunks().0.try_into().unwrap();
    Hmm::new(&Tables { start: spec.start[..].try_into().unwrap(), transition, emission }).unwrap()
}

/// A model of this kind, with end probabilities of which some are 0.
pub fn with_any_end(rng: &mut Rng, kind: Kind) -> Small {
    let kept = rng.usize(..STATES);
    let end =
        normalised((0..STATES).map(|k| f64::from(k == kept || rng.bool()) * (0.01 + rng.f64())));
    small(&Spec::random(rng, kind, STATES, SYMBOLS)).with_end(end[..].try_into().unwrap()).unwrap()
}

/// Each path for some symbols, with the probability of both.
pub fn paths(hmm: &Small, symbols: &[u8]) -> Vec<(Vec<u8>, f64)> {
    let Tables { start, transition, emission } = hmm.probabilities();
    let path = |number: usize| {
        let states =
            Vec::from_iter((0..symbols.len() as u32).map(|t| number / STATES.pow(t) % STATES));
        let moves = states.windows(2).map(|pair| transition[pair[0]][pair[1]]);
        let emitted = states.iter().zip(symbols).filter(|(_, x)| **x != MISSING);
        let emitted = emitted.map(|(&k, &x)| emission[k][usize::from(x)]);
        let ends = [start[states[0]], hmm.end().map_or(1.0, |end| end[states[symbols.len() - 1]])];
        let probability = moves.chain(emitted).chain(ends).map(f64::from).product();
        (states.iter().map(|&k| k as u8).collect(), probability)
    };
    (0..STATES.pow(symbols.len() as u32)).map(path).collect()
}

/// Symbols with a few gaps.
pub fn any_symbols(rng: &mut Rng, len: usize) -> Vec<u8> {
    (0..len).map(|_| if rng.u8(..10) == 0 { MISSING } else { rng.u8(..SYMBOLS as u8) }).collect()
}
