//! Full covariance, from readings that lack features or repeat them.

mod common;

use common::training::{EXACT, assert_near, uniform, work};
use fastrand::Rng;
use uhmm::parts::{FullMixture, PartMut, ProductMut, Sizes, sizes};
use uhmm::{PerTable, Training};

type Reading = [f32; 3];

fn normal(rng: &mut Rng) -> f32 {
    (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos()
}

/// Uncorrelated features, far from any reading. Its memory is never freed.
fn blank(states: usize) -> PartMut<'static> {
    let sizes = Sizes { states: states as u16, features: 3, size: 1 };
    let identity = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
    let parameters =
        [vec![1.0; states], vec![-500.0; 3 * states], identity.repeat(states)].concat();
    let storage = vec![f32::NAN; sizes::full_mixture_words(states, 3, 1)].leak();
    PartMut::build(&FullMixture::KIND, sizes, &parameters, storage).unwrap()
}

fn counted(states: usize, readings: &[Reading], path: &[u8]) -> PartMut<'static> {
    let (mut parts, readings) = ([blank(states)], readings.iter().map(|own| Some(&own[..])));
    ProductMut::new(&mut parts).unwrap().count_labelled(readings, path).unwrap();
    parts.into_iter().next().unwrap()
}

/// Commits a part of one state, and returns the correlations xy, xz and yz.
fn correlations(part: PartMut) -> [f32; 3] {
    let mut parts = [part];
    ProductMut::new(&mut parts).unwrap().commit(&EXACT, &mut []).unwrap();
    let (parameters, mut storage) =
        (parts[0].parameters(), [0.0; sizes::full_mixture_words(1, 3, 1)]);
    let sizes = Sizes { states: 1, features: 3, size: 1 };
    assert!(PartMut::build(&FullMixture::KIND, sizes, parameters, &mut storage).is_ok());
    let entry = |i: usize, j: usize| parameters[4 + 3 * i + j];
    [(0, 1), (0, 2), (1, 2)].map(|(i, j)| entry(i, j) / (entry(i, i) * entry(j, j)).sqrt())
}

/// Readings whose correlations are 0.9, −0.8 and −0.72. Each lacks the feature that `absent` gives, if any.
fn incomplete(seed: u64, absent: fn(usize) -> usize) -> Vec<Reading> {
    let mut rng = Rng::with_seed(seed);
    let reading = |t| {
        let [a, b, c] = [(); 3].map(|()| normal(&mut rng));
        let mut reading = [a, 100.0 + 0.9 * a + 0.436 * b, 50.0 * (0.6 * c - 0.8 * a)];
        reading.get_mut(absent(t)).into_iter().for_each(|value| *value = f32::NAN);
        reading
    };
    (0..9000).map(reading).collect()
}

#[test]
fn one_count_learns_the_correlations_of_incomplete_readings() {
    // Each pair is seen; y and z never meet; a few readings are complete; most are.
    let patterns: [fn(usize) -> usize; 4] =
        [|t| t % 3, |t| 1 + t % 2, |t| if t % 1000 == 0 { 3 } else { t % 3 }, |t| t % 20];
    for absent in patterns {
        let part = counted(1, &incomplete(1, absent), &[0; 9000]);
        assert_near(&correlations(part), &[0.9, -0.8, -0.72], 0.04);
    }
}

#[test]
fn the_counts_of_incomplete_readings_merge_and_fade() {
    let (old, mut new) = (incomplete(2, |t| t % 3), incomplete(3, |t| t % 3));
    new.iter_mut().for_each(|reading| reading[1] = 201.0 - reading[1]);
    let mut part = counted(1, &old, &[0; 9000]);
    part.decay(0.5).unwrap();
    part.merge(counted(1, &new, &[0; 9000]).values()).unwrap();
    let same = counted(1, &[&old[..], &new, &new].concat(), &[0; 27_000]);
    assert_near(&correlations(part), &correlations(same), 5e-3);
}

#[test]
fn pairs_that_contradict_each_other_leave_a_valid_covariance() {
    let (mut rng, gap) = (Rng::with_seed(4), f32::NAN);
    let reading = |t: usize| {
        let x = normal(&mut rng);
        [[x, x, gap], [x, gap, x], [gap, x, -x]][t % 3]
    };
    let found = correlations(counted(1, &Vec::from_iter((0..900).map(reading)), &[0; 900]));
    assert!(found[0] > 0.2 && found[1] > 0.2 && found[2] < -0.2, "{found:?}");
}

#[test]
fn a_copy_in_another_unit_does_not_favour_narrow_states() {
    let (mut rng, round) = (Rng::with_seed(5), |value: f32| (100.0 * value).round() / 100.0);
    let truth = Vec::from_iter((0..3000).map(|t| (t / 50 % 2) as u8));
    let readings = Vec::from_iter(truth.iter().map(|&state| {
        let celsius = 20.0 + 0.8 * normal(&mut rng);
        [celsius, 40.0 + 1.5 * f32::from(state) + normal(&mut rng), 1.8 * celsius + 32.0].map(round)
    }));
    let slices = Vec::from_iter(readings.iter().map(|own| u8::from(own[0] > 20.0)));
    let [right, sliced] = [truth, slices].map(|path| {
        let (mut parts, mut chain) = ([counted(2, &readings, &path)], uniform::<2, 0>());
        ProductMut::new(&mut parts).unwrap().commit(&EXACT, &mut []).unwrap();
        let frozen = PerTable { emission: true, ..PerTable::all(false) };
        let training = Training { frozen, ..EXACT };
        let fitted = chain.fit_parts(&mut parts, &[&readings], &training, &mut work(3000));
        fitted.unwrap().0
    });
    assert!(right.log_likelihood > sliced.log_likelihood, "{right:?}, {sliced:?}");
}
