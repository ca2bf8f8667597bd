//! A seeded part of each kind. Their memory is never freed.

use super::normalised;
use fastrand::Rng;
use uhmm::parts::{Categorical, FullMixture, Kind, Mixture, PartMut, Poisson, Sizes};

/// The features of [`every_kind`]: a symbol, a count, and two for each mixture.
pub const FEATURES: usize = 6;

fn part(
    kind: &'static dyn Kind,
    [states, features, size]: [usize; 3],
    parameters: &[f32],
) -> PartMut<'static> {
    let sizes = Sizes { states: states as u16, features: features as u16, size: size as u16 };
    PartMut::build(
        kind,
        sizes,
        parameters,
        vec![f32::NAN; PartMut::words(kind, sizes).unwrap()].leak(),
    )
    .unwrap()
}

/// So many numbers from 0.5 to 2.5.
pub fn numbers(rng: &mut Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| 0.5 + 2.0 * rng.f32()).collect()
}

fn distributions(rng: &mut Rng, states: usize, width: usize) -> Vec<f32> {
    (0..states).flat_map(|_| normalised((0..width).map(|_| 0.1 + rng.f64()))).collect()
}

/// A mixture with diagonal covariance.
pub fn mixture(
    rng: &mut Rng,
    states: usize,
    features: usize,
    components: usize,
) -> PartMut<'static> {
    let parameters =
        [distributions(rng, states, components), numbers(rng, 2 * states * components * features)];
    part(&Mixture::KIND, [states, features, components], &parameters.concat())
}

pub fn every_kind(rng: &mut Rng, states: usize) -> Vec<PartMut<'static>> {
    let covariances =
        numbers(rng, 2 * states).into_iter().flat_map(|own| [own, 0.3, 0.3, 1.0]).collect();
    let full = [distributions(rng, states, 2), numbers(rng, 4 * states), covariances];
    vec![
        part(&Categorical, [states, 1, 3], &distributions(rng, states, 3)),
        part(&Poisson, [states, 1, 1], &numbers(rng, states)),
        mixture(rng, states, 2, 2),
        part(&FullMixture::KIND, [states, 2, 2], &full.concat()),
    ]
}

/// A reading that [`every_kind`] finds in range.
pub fn reading(rng: &mut Rng) -> [f32; FEATURES] {
    std::array::from_fn(|feature| if feature < 2 { rng.u8(..3).into() } else { 3.0 * rng.f32() })
}
