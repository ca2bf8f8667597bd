//! Holds every fast product to [`portable`], bit for bit.

use super::*;
use crate::model::chain::{Chain, Logs};
use crate::model::sizes::{fixed_model_words, model_words};
use crate::numeric::log_sum::ONE;
use crate::numeric::math::power_of_two;
use crate::raw::{Model, ModelMut, Probabilities};
use fastrand::Rng;

/// The kinds of chain, each as the weight of a transition from state `i` to state `k`.
const CHAINS: [fn(&mut Rng, usize, usize) -> f32; 9] = [
    |rng, _, _| 0.01 + rng.f32(),
    // Ties.
    |_, _, _| 1.0,
    |_, i, k| if i == k { 4.0 } else { 1.0 },
    // Either side of the least transition of a chain that mixes.
    |rng, i, k| if i == k { 1.0 } else { power_of_two(-30) * [0.999, 1.001, 2.0][rng.usize(..3)] },
    // No state is likely to stay.
    |rng, i, k| if i == k || rng.bool() { power_of_two(-29) } else { 1.0 },
    // Zeros, in a dense table and in bands.
    |rng, i, k| f32::from(i == k || rng.bool()),
    |rng, i, k| f32::from(k == i || k == i + 1) * (0.01 + rng.f32()),
    |_, i, k| f32::from(i.abs_diff(k) <= 1),
    |rng, i, k| {
        f32::from(k == i || k == i + 2 || i == k + 5) * [1.0, power_of_two(-30)][rng.usize(..2)]
    },
];

/// A model of each kind. Its memory is never freed.
fn models(rng: &mut Rng, states: usize) -> [Model<'static>; CHAINS.len()] {
    CHAINS.map(|weight| {
        let row = |i| {
            let weights = Vec::from_iter((0..states).map(|k| weight(rng, i, k)));
            let sum: f32 = weights.iter().sum();
            weights.into_iter().map(move |weight| weight / sum)
        };
        let transition = &Vec::from_iter((0..states).flat_map(row));
        let tables =
            Probabilities { symbols: 0, start: &transition[..states], transition, emission: &[] };
        let (header, offsets) = (Box::leak(Box::default()), vec![0; states].leak());
        let floats = vec![0.0; model_words(states, 0)].leak();
        ModelMut::build(&tables, header, offsets, floats).unwrap().into_view()
    })
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

/// Entries that are 0, equal, or far apart.
fn vector(rng: &mut Rng, states: usize) -> Vec<f32> {
    let mut entry = || match rng.u8(..4) {
        0 => 0.0,
        1 => 1.0,
        _ => (1.0 + rng.f32()) * power_of_two(rng.i32(-40..20)),
    };
    (0..states).map(|_| entry()).collect()
}

fn check_sum_product<const N: usize>(rng: &mut Rng, chain: Chain<N>) {
    let (states, vector) = (chain.states(), vector(rng, chain.states()));
    let [mut sums, mut expected] = [(); 2].map(|()| vec![f32::NAN; states]);
    for matrix in [chain.transitions(), chain.reversed().unwrap()] {
        portable::sum_product(matrix.any_size(), (&vector, 0.0), &mut expected);
        sum_product(matrix, &vector, &mut sums);
        assert_eq!(bits(&sums), bits(&expected), "{states} states");
        if matrix.is_dense() {
            let least = vector[rng.usize(..states)];
            portable::sum_product(matrix.any_size(), (&vector, least), &mut expected);
            dense_sum_product(matrix, (&vector, Some(least)), &mut sums);
            assert_eq!(bits(&sums), bits(&expected), "{states} states, from {least}");
        }
    }
    if let Some(band) = chain.left_to_right() {
        let factors = self::vector(rng, states);
        portable::sum_product(chain.transitions().any_size(), (&vector, 0.0), &mut expected);
        expected.iter_mut().zip(&factors).for_each(|(sum, factor)| *sum *= factor);
        sums.copy_from_slice(&vector);
        lanes::left_to_right::<N>(band, &factors, &mut sums).unwrap();
        assert_eq!(bits(&sums), bits(&expected), "{states} states, left to right");
    }
}

fn check_outer_product<const N: usize>(rng: &mut Rng, chain: Chain<N>) {
    let (states, matrix) = (chain.states(), chain.transitions());
    let [left, right, before] = [states, states, states * states].map(|len| vector(rng, len));
    let mut sums = before.clone();
    add_outer_product(matrix, &left, &right, &mut sums);
    for (i, left) in left.iter().enumerate() {
        matrix.row(i, |k, _| {
            let place = i * states + k;
            assert_eq!(sums[place].to_bits(), (before[place] + left * right[k]).to_bits());
        });
    }
}

/// `score` converts from nats, and `next` gives a score's neighbour above or below.
fn check_max_plus<const N: usize, S: Score>(
    rng: &mut Rng,
    chain: Chain<N, Logs<S>>,
    score: fn(f32) -> S,
    next: fn(S, bool) -> S,
) {
    let (states, matrix) = (chain.states(), chain.transitions());
    let leader = rng.usize(..states);
    let draw = |source: usize| {
        // This score makes the source tie with the leader somewhere.
        let k = rng.usize(..states);
        let (led, own) = (chain.transition(leader, k), chain.transition(source, k));
        let tie = Some(led.minus(own))
            .filter(|&tie| led.is_possible() && own.is_possible() && tie < S::ZERO);
        let threshold = chain.pruning().thresholds.get(leader * states + source).copied();
        let threshold =
            threshold.filter(|&least| matrix.is_dense() && least.is_possible() && least < S::ZERO);
        match (rng.u8(..8), tie, threshold) {
            _ if source == leader => S::ZERO,
            (0, ..) => S::ZERO,
            (1, ..) => S::IMPOSSIBLE,
            (2 | 3, Some(tie), _) => tie,
            (4, Some(near), _) | (5, _, Some(near)) => next(near, rng.bool()),
            (6, _, Some(threshold)) => threshold,
            _ => score(-0.01 - 40.0 * rng.f32()),
        }
    };
    let scores = &Vec::from_iter((0..states).map(draw))[..];
    let candidate = |i: usize, entry| scores[i].is_possible().then(|| scores[i].plus(entry));
    let expected = Vec::from_iter((0..states).map(|k| portable::best_source(matrix, k, candidate)));

    let check = |name: &str, product: &dyn Fn(&mut [S], &mut [u8])| {
        let (mut best, mut from) = (vec![score(1.0); states], vec![0xFF; states]);
        product(&mut best, &mut from);
        assert!(from.iter().all(|&source| usize::from(source) < states), "{name}");
        for (k, ((best, from), expected)) in best.into_iter().zip(from).zip(&expected).enumerate() {
            assert_eq!(
                best.is_possible().then_some((best.rank(), from)),
                expected.map(|(best, from)| (best.rank(), from)),
                "{name}: state {k} of {states}, led by {leader} in {scores:?}"
            );
        }
    };
    if !matrix.is_dense() {
        return check("banded", &|best, from| {
            banded_max_plus(matrix.any_size(), scores, best, from)
        });
    }
    let (pruning, previous) = (chain.pruning(), (scores, leader as u8));
    check("pruned", &|best, from| pruned::max_plus(matrix, pruning, previous, best, from).unwrap());
    for wide in [None, WideVectors::find(states, usize::MAX)] {
        check("dense", &|best, from| {
            dense_max_plus((matrix, pruning, wide), previous, best, from).unwrap()
        });
    }
}

/// Runs a check on every kind of chain, for sizes that the compiler knows and sizes that it does not.
macro_rules! for_every_model {
    (|$rng:ident, $model:ident| $check:block) => {
        fn run<const N: usize>(states: usize) {
            let $rng = &mut Rng::with_seed(states as u64);
            for Model { chain, logs, symbols } in models($rng, states) {
                let $model = Model::<N> { chain: chain.sized(), logs: logs.sized(), symbols: symbols.sized() };
                for _ in 0..2 + 600 / states $check
            }
        }
        (1..=41).chain([47, 57, 64, 65, 100, 255, 256]).for_each(run::<0>);
        for_every_model!(1 2 3 4 5 6 7 8 9 13 16 17 33);
    };
    ($($states:literal)*) => { $(run::<$states>($states);)* };
}

#[test]
fn sum_products_match_the_portable_one_to_the_bit() {
    for_every_model!(|rng, model| {
        check_sum_product(rng, model.chain);
    });
}

#[test]
fn outer_products_match_the_plain_one_to_the_bit() {
    for_every_model!(|rng, model| {
        check_outer_product(rng, model.chain);
    });
}

#[test]
fn max_plus_products_match_the_portable_one_to_the_bit() {
    for_every_model!(|rng, model| {
        let next = |score: f32, up| if up { score.next_up() } else { score.next_down() };
        check_max_plus(rng, model.logs, |nats| nats, next);
    });
}

#[test]
fn max_plus_products_match_it_in_fixed_point_too() {
    for_every_model!(|rng, model| {
        let states = model.logs.states();
        let (mut offsets, mut words) = (vec![0; states], vec![0; fixed_model_words(states, 0)]);
        let logs = model.to_fixed(&mut offsets, &mut words).unwrap().logs;
        let next = |score, up| if up { score + 1 } else { score - 1 };
        check_max_plus(rng, logs, |nats| (nats * ONE as f32) as i32, next);
    });
}

#[test]
fn the_leader_is_the_first_of_the_greatest() {
    let mut rng = Rng::with_seed(1);
    for states in (1..=40).chain([255, 256]).flat_map(|states| [states; 20]) {
        let scores = Vec::from_iter((0..states).map(|_| f32::from(rng.u8(..4)).ln() - 2.0));
        let top = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let first = scores.iter().position(|&score| score == top).unwrap() as u8;
        assert_eq!([leader(&scores, false), leader(&scores, true)], [(first, top); 2]);
    }
}
