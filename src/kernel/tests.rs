//! Holds every fast kernel, sized and general, to a plain statement of it, bit for bit.

use super::costs::Meet;
use super::tokens::Tokens;
use super::*;
use crate::model::chain::Chain;
use crate::model::sizes::{fixed_model_words, model_words};
use crate::numeric::cost::{Cost, FRACTION_BITS};
use crate::numeric::math::power_of_two;
use crate::numeric::short::{ONE, Short};
use crate::numeric::words::{Words, cast, recast};
use crate::raw::{ModelMut, Probabilities};
use fastrand::Rng;

/// The weight of a transition from state `i` to state `k`, of so many.
type Weight = fn(rng: &mut Rng, i: usize, k: usize, states: usize) -> f32;

/// The kinds of chain.
const CHAINS: [Weight; 13] = [
    |rng, _, _, _| 0.01 + rng.f32(),
    // Ties.
    |_, _, _, _| 1.0,
    |_, i, k, _| if i == k { 4.0 } else { 1.0 },
    // Either side of the least transition of a chain that mixes.
    |rng, i, k, _| {
        if i == k { 1.0 } else { power_of_two(-30) * [0.999, 1.001, 2.0][rng.usize(..3)] }
    },
    |rng, i, k, _| if i == k { 1.0 } else { power_of_two(-30) * [1.001, 2.0][rng.usize(..2)] },
    // No state is likely to stay.
    |rng, i, k, _| if i == k || rng.bool() { power_of_two(-29) } else { 1.0 },
    |rng, i, k, _| if i == k || rng.bool() { power_of_two(-20) } else { 1.0 },
    // Zeros, in a dense table and in bands.
    |rng, i, k, _| f32::from(i == k || rng.bool()),
    |rng, i, k, _| f32::from(k == i || k == i + 1) * (0.01 + rng.f32()),
    |_, i, k, _| f32::from(i.abs_diff(k) <= 1),
    |rng, i, k, _| {
        f32::from(k == i || k == i + 2 || i == k + 5) * [1.0, power_of_two(-30)][rng.usize(..2)]
    },
    // Bands with floors, without ties and with them.
    |rng, i, k, states| {
        if k == i || k == (i + 1) % states { 0.1 + rng.f32() } else { 1e-4 / (1 + i) as f32 }
    },
    |_, i, k, _| if i.abs_diff(k) <= 1 { 2.0 } else { 1.0 },
];

/// One chain in both arithmetics.
#[derive(Clone, Copy)]
struct Chains {
    floats: Chain<'static>,
    fixed: Chain<'static, i32>,
}

/// A random chain, whose memory is never freed.
fn chains(rng: &mut Rng, states: usize, weight: Weight) -> Chains {
    let row = |i| {
        let weights = Vec::from_iter((0..states).map(|k| weight(rng, i, k, states)));
        let sum: f32 = weights.iter().sum();
        weights.into_iter().map(move |weight| weight / sum)
    };
    let transition = &Vec::from_iter((0..states).flat_map(row));
    let tables =
        Probabilities { symbols: 0, start: &transition[..states], transition, emission: &[] };
    let model = ModelMut::build(&tables, vec![0; model_words(states, 0)].leak()).unwrap();
    let model = Box::leak(Box::new(model)).view();
    let fixed = model.to_fixed(vec![0; fixed_model_words(states, 0)].leak()).unwrap();
    Chains { floats: model.chain, fixed: fixed.chain }
}

/// Runs a check on every kind of chain that passes a filter, for sizes that the compiler knows and sizes
/// that it does not.
macro_rules! for_every_chain {
    (|$shape:ident| $filter:expr, |$rng:ident, $chains:ident| $check:expr) => {
        fn run<const N: usize>(states: usize) -> usize {
            let ($rng, mut checked) = (&mut Rng::with_seed(states as u64), 0);
            for weight in CHAINS {
                let $chains = chains($rng, states, weight);
                let $shape = $chains.floats.shape;
                for _ in (0..2 + 600 / states).filter(|_| $filter) {
                    $check;
                    checked += 1;
                }
            }
            checked
        }
        let general = (1..=41).chain([47, 57, 64, 65, 100, 255, 256]).map(run::<0>).sum::<usize>();
        let sized = for_every_chain!(1 2 3 4 5 6 7 8 9 13 16 17 33);
        assert!(general > 0 && sized > 0);
    };
    ($($states:literal)*) => { 0 $(+ run::<$states>($states))* };
}

fn bits<T: Words>(values: &[T]) -> Vec<u32> {
    cast(values).to_vec()
}

fn row<T>(states: usize, entry: impl FnMut(usize) -> T) -> Vec<T> {
    (0..states).map(entry).collect()
}

/// Entries that are 0, equal, or far apart.
fn vector(rng: &mut Rng, states: usize) -> Vec<f32> {
    row(states, |_| match rng.u8(..4) {
        0 => 0.0,
        1 => 1.0,
        _ => (1.0 + rng.f32()) * power_of_two(rng.i32(-40..20)),
    })
}

/// The nearest score to so many nats.
fn score<S: Score>(nats: f32) -> S {
    if S::FLOATS { recast(nats) } else { recast((nats * ONE as f32) as i32) }
}

/// Each sum starts with what the floors give, and takes the stored entries in order.
fn plain_sum_product(matrix: Matrix<f32>, vector: &[f32]) -> Vec<f32> {
    let by_floors = |floors: &[f32]| reduce(vector.len(), |i| vector[i] * floors[i], |a, b| a + b);
    let floor = matrix.floors().map_or(0.0, by_floors);
    row(vector.len(), |k| matrix.sources(k).fold(floor, |sum, (i, entry)| sum + vector[i] * entry))
}

fn check_sum_product<const N: usize>(rng: &mut Rng, chain: Chain) {
    let (states, own) = (chain.states(), chain.probabilities().unwrap().transitions);
    let vector = vector(rng, states);
    let check = |name: &str, matrix, product: &dyn Fn(&mut [f32])| {
        let mut sums = vec![f32::NAN; states];
        product(&mut sums);
        assert_eq!(
            bits(&sums),
            bits(&plain_sum_product(matrix, &vector)),
            "{name}: {:?}",
            chain.shape
        );
    };
    for matrix in [Some(own), chain.transposed()].into_iter().flatten() {
        check("fast", matrix, &|sums| sum_product::<N>(matrix, &vector, sums).unwrap());
        if matrix.is_dense() {
            check("portable", matrix, &|sums| portable::sum_product(matrix.entries, &vector, sums));
        }
    }
    if chain.shape.is_left_to_right {
        check("left to right", own, &|sums| left_to_right::<N>(own, &vector, sums).unwrap());
    }
}

#[test]
fn sum_products_match_the_plain_one() {
    for_every_chain!(|_shape| true, |rng, chains| check_sum_product::<N>(rng, chains.floats));
}

fn check_rows<const N: usize>(rng: &mut Rng, states: usize) {
    let [left, right, before] = [states, states, states * states].map(|len| vector(rng, len));
    let mut sums = before.clone();
    lanes::add_outer_product::<N>(&left, &right, &mut sums).unwrap();
    assert_eq!(
        bits(&sums),
        bits(&row(states * states, |at| before[at] + left[at / states] * right[at % states]))
    );

    let mut values = left.clone();
    multiply::<N>(&mut values, &right);
    assert_eq!(bits(&values), bits(&row(states, |k| left[k] * right[k])));
    scale::<N>(&mut values, &left, 0.3);
    assert_eq!(bits(&values), bits(&row(states, |k| left[k] * 0.3)));
    store::<N>(&right, &mut values);
    assert_eq!(bits(&values), bits(&right));
    assert_eq!(greatest::<N>(&left), left.iter().copied().fold(0.0, f32::max));
    assert_eq!(sum::<N>(&left).to_bits(), reduce(states, |k| left[k], |a, b| a + b).to_bits());
}

#[test]
fn operations_on_rows_match_the_plain_ones() {
    for_every_chain!(|shape| shape.is_left_to_right, |rng, chains| check_rows::<N>(
        rng,
        chains.floats.states()
    ));
}

fn check_weigh<const N: usize>(rng: &mut Rng, states: usize) {
    let (values, offset) = (vector(rng, states), [0.0, 30.0, -1e6][rng.usize(..3)]);
    let scores = row(states, |_| match rng.u8(..8) {
        0 => offset,
        1 => [f32::NEG_INFINITY, f32::MIN, -1e10, -200.0][rng.usize(..4)] + offset,
        // Where a state is dropped.
        2 => offset - core::f32::consts::LN_2 * (82.99 + 0.02 * rng.f32()),
        _ => offset - 70.0 * rng.f32(),
    });
    let top = Some(scores.iter().copied().fold(f32::NEG_INFINITY, f32::max))
        .filter(|top| top.is_finite());
    let [mut fast, mut by_lanes, mut expected] = [(); 3].map(|()| values.clone());
    assert_eq!(greatest::<N>(&scores), top.unwrap_or(f32::NEG_INFINITY));
    if let Some(top) = top {
        weigh::<N>(&mut fast, &scores, top).unwrap();
        portable::weigh(&mut expected, &scores, top);
        // A host has its own form, so it would not run that of the devices.
        let mut weigh_by_lanes = || {
            use lanes::weigh as block;
            blocks!(N, states, block(&mut by_lanes, &scores, top));
            Some(())
        };
        weigh_by_lanes().unwrap();
    }
    assert_eq!([bits(&fast), bits(&by_lanes)], [bits(&expected), bits(&expected)], "{scores:?}");
}

#[test]
fn weighing_matches_the_portable_form() {
    for_every_chain!(|shape| shape.mixes, |rng, chains| check_weigh::<N>(
        rng,
        chains.floats.states()
    ));
}

/// Deficits that are 0, impossible, far, or at the edge of a tie with the leader somewhere.
fn deficits<S: Score>(rng: &mut Rng, chain: Chain<S>, leader: usize) -> Vec<S> {
    let mut deficits = row(chain.states(), |source| {
        let k = if rng.bool() { source } else { rng.usize(..chain.states()) };
        let tie = Some(chain.log(source, k).wrapping_minus(chain.log(leader, k)))
            .filter(|&tie| tie > S::ZERO);
        match (rng.u8(..8), tie) {
            (0, _) => S::ZERO,
            (1, _) => S::ZERO.wrapping_minus(S::IMPOSSIBLE),
            (2 | 3, Some(tie)) => tie,
            (4 | 5, Some(tie)) => recast(tie.bits().wrapping_add_signed([-1, 1][rng.usize(..2)])),
            (6, _) => score(120.0 + 20_000.0 * rng.f32().powi(8)),
            _ => score(0.01 + 40.0 * rng.f32()),
        }
    });
    // The leader is the first with none.
    deficits[..leader]
        .iter_mut()
        .filter(|deficit| **deficit == S::ZERO)
        .for_each(|own| *own = score(0.001));
    deficits[leader] = S::ZERO;
    deficits
}

fn check_max_plus<const N: usize, S: Score>(rng: &mut Rng, chain: Chain<S>) {
    let (states, pruned, leader) =
        (chain.states(), chain.pruned().unwrap(), rng.usize(..chain.states()));
    let deficits = &deficits(rng, chain, leader)[..];
    let sources = Vec::from_iter(
        (0..states).filter(|&i| deficits[i] != S::ZERO.wrapping_minus(S::IMPOSSIBLE)),
    );
    let expected: (Vec<u32>, Vec<u8>) = Iterator::unzip((0..states).map(|k| {
        let ways = sources.iter().map(|&i| (chain.log(i, k).wrapping_minus(deficits[i]), i as u8));
        let (score, source) =
            ways.reduce(|best, way| if way.0 > best.0 { way } else { best }).unwrap();
        (score.bits(), source)
    }));

    type Product<'a, S> = &'a dyn Fn(&mut [S], &mut [u8]) -> bool;
    let check = |name: &str, product: Product<S>| {
        let (mut best, mut from) = (vec![score(1.0); states], vec![0xFF; states]);
        let is_contested = product(&mut best, &mut from);
        assert!(is_contested || from.iter().all(|&source| usize::from(source) == leader), "{name}");
        assert_eq!(
            (bits(&best), from),
            expected,
            "{name}: {:?}, led by {leader} in {deficits:?}",
            chain.shape
        );
    };
    let standing = Standing { deficits, leader: leader as u8 };
    check("portable", &|best, from| {
        portable::max_plus(pruned.matrix, deficits, best, from);
        true
    });
    if pruned.matrix.is_dense() {
        check("pruned", &|best, from| {
            pruned::max_plus::<N, S>(pruned, standing, best, from).unwrap()
        });
    }
    // Only a long sequence looks for wide vectors.
    for steps in [0, usize::MAX] {
        let mut work = Work::<N>::new::<u32>(&mut []).for_states(states, 0).unwrap();
        prepare_max_plus(&mut work, steps);
        check("chosen", &|best, from| max_plus(pruned, standing, best, from, &work).unwrap());
    }
}

#[test]
fn max_plus_products_match_the_plain_one() {
    for_every_chain!(|shape| shape.mixes, |rng, chains| check_max_plus::<N, _>(rng, chains.floats));
}

#[test]
fn max_plus_products_match_it_in_fixed_point_too() {
    for_every_chain!(|shape| shape.mixes, |rng, chains| check_max_plus::<N, _>(rng, chains.fixed));
}

/// Costs that are equal, impossible, far apart, or about as far as 32 bits reach. One is possible.
fn any_costs(rng: &mut Rng, states: usize) -> Vec<Cost> {
    const NAT: i64 = 1 << FRACTION_BITS;
    let (least, kept) = ([0, -5 * NAT, 1 << 50][rng.usize(..3)], rng.usize(..states));
    row(states, |state| match rng.u8(..8) {
        _ if state == kept => Cost::new(least),
        0 => Cost::new(least),
        1 | 2 => Cost::IMPOSSIBLE,
        3 => Cost::new(least + 128 * NAT + rng.i64(-2..3)),
        4 => Cost::new(least + (rng.i64(0..1 << 55) >> rng.u8(..30))),
        5 => Cost::new(least + rng.i64(0..140 * NAT)),
        _ => Cost::new(least + rng.i64(0..3 * NAT)),
    })
}

/// The cost of the way from one state to another, unless it is impossible.
fn way(matrix: Matrix<i32>, before: &[Cost], source: usize, state: usize) -> Option<Cost> {
    let entry = Cost::of_entry(matrix.entry(source, state)?);
    (entry.is_possible() && before[source].is_possible())
        .then(|| before[source].plus_ordinary(entry))
}

fn check_min_plus(rng: &mut Rng, chain: Chain) {
    let (states, matrix) = (chain.states(), chain.costs().unwrap().transitions);
    let before = any_costs(rng, states);
    let expected = row(states, |k| {
        (0..states).filter_map(|i| Some((way(matrix, &before, i, k)?, i as u8))).min()
    });
    let (mut next, mut from) = (vec![Cost::new(-1); states], vec![0xFF; states]);
    let leader = (0..before.len()).min_by_key(|&state| before[state]).unwrap();
    costs::min_plus::<0>(matrix, &before, leader as u8, &mut next, &mut from).unwrap();
    assert!(from.iter().all(|&source| usize::from(source) < states));
    let found = row(states, |k| next[k].is_possible().then_some((next[k], from[k])));
    assert_eq!(found, expected, "{:?}, after {before:?}", chain.shape);
}

#[test]
fn min_plus_products_match_the_plain_one() {
    for_every_chain!(|shape| !shape.mixes && N == 0 || shape.is_left_to_right, |rng, chains| {
        check_min_plus(rng, chains.floats)
    });
}

/// Joins two ways with a function, and keeps what it is shown.
struct Witness {
    join: fn(Cost, Cost) -> Cost,
    seen: Vec<(usize, Cost)>,
}

impl Meet for Witness {
    fn meet(&mut self, _: usize, moved: Cost, stayed: Cost) -> Cost {
        (self.join)(moved, stayed)
    }

    fn see(&mut self, state: usize, cost: Cost) {
        self.seen.push((state, cost));
    }
}

fn check_costs_left_to_right<const N: usize, S: Score>(rng: &mut Rng, chain: Chain<S>) {
    let (states, matrix) = (chain.states(), chain.costs().unwrap().transitions);
    let (before, size) = (any_costs(rng, states), [1e-4, 1.0, 100.0, 1000.0, 3e4][rng.usize(..5)]);
    let mut scores = row(states, |_| score::<S>(size * (rng.f32() - 0.7)));
    let step = |scores: &[S], join| {
        let (mut costs, mut witness) = (before.clone(), Witness { join, seen: Vec::new() });
        let done = costs::left_to_right::<N, S, _>(
            LeftToRight::of(matrix).unwrap(),
            scores,
            &mut costs,
            &mut witness,
        );
        assert!(done.is_none() || witness.seen.into_iter().eq(costs.iter().copied().enumerate()));
        (done, costs)
    };
    for join in [Cost::either, Cost::min] {
        let expected = row(states, |k| {
            let ways = (k.saturating_sub(1)..=k).filter_map(|i| way(matrix, &before, i, k));
            ways.reduce(join).map(|cost| cost.plus_ordinary(scores[k].cost()))
        });
        let (done, costs) = step(&scores, join);
        assert_eq!(
            (done, row(states, |k| Some(costs[k]).filter(|cost| cost.is_possible()))),
            (Some(()), expected)
        );
    }
    scores[rng.usize(..states)] = if S::FLOATS && rng.bool() { score(-2e7) } else { S::IMPOSSIBLE };
    assert_eq!(
        step(&scores, Cost::min),
        (None, before.clone()),
        "it leaves such a score to the general step"
    );
}

#[test]
fn left_to_right_steps_in_costs_match_the_plain_one() {
    for_every_chain!(|shape| shape.is_left_to_right, |rng, chains| {
        check_costs_left_to_right::<N, _>(rng, chains.floats);
        check_costs_left_to_right::<N, _>(rng, chains.fixed);
    });
}

fn check_tokens<const N: usize, S: Score>(rng: &mut Rng, chain: Chain<S>) {
    let (states, now, offset) = (chain.states(), rng.u32(..), score::<S>(10.0 * rng.f32() - 7.0));
    let mut any = |_| match rng.u8(..6) {
        0 => S::IMPOSSIBLE,
        1 => S::ZERO,
        _ => score(30.0 * rng.f32() - 20.0),
    };
    let (evidence, mut before) = (row(states, &mut any), row(states, &mut any));
    // These make a move tie with a stay.
    let tied = rng.usize(1..states);
    (before[tied - 1], before[tied]) = (chain.log(tied, tied), chain.log(tied - 1, tied));
    let fresh = score::<S>(if rng.bool() { 0.0 } else { 5.0 * rng.f32() });
    let started = row(states, |_| rng.u32(..));
    let expected: (Vec<u32>, Vec<u32>) = Iterator::unzip((0..states).map(|k| {
        let stayed = (before[k].plus(chain.log(k, k)), started[k]);
        let moved = k
            .checked_sub(1)
            .map_or((fresh, now), |i| (before[i].plus(chain.log(i, k)), started[i]));
        let (best, start) = if stayed.0 > moved.0 { stayed } else { moved };
        (best.plus(evidence[k]).minus(offset).bits(), start)
    }));
    let (mut scores, mut starts) = (before.clone(), started.clone());
    let diagonals = LeftToRight::of(chain.logs().unwrap().transitions).unwrap();
    tokens::left_to_right::<N, S>(
        diagonals,
        &evidence,
        tokens::Tick { now, fresh, offset },
        &mut Tokens { scores: &mut scores, starts: &mut starts, filler_scores: &mut [] },
    )
    .unwrap();
    assert_eq!((bits(&scores), starts), expected, "{before:?}");

    let rival = |k: usize| {
        crate::numeric::math::max(before[k].minus(fresh), S::ZERO).plus(evidence[k].minus(offset))
    };
    let (expected, mut filler_scores) = (row(states, rival), before.clone());
    let top = tokens::stay_or_switch::<N, S>(&mut filler_scores, &evidence, fresh, offset).unwrap();
    assert_eq!(bits(&filler_scores), bits(&expected));
    assert_eq!(top, expected.into_iter().fold(S::ZERO, crate::numeric::math::max));
}

#[test]
fn tokens_move_as_the_plain_statement_has_it() {
    for_every_chain!(|shape| shape.is_left_to_right, |rng, chains| {
        check_tokens::<N, _>(rng, chains.floats);
        check_tokens::<N, _>(rng, chains.fixed);
    });
}

fn check_short_dot<const N: usize>(rng: &mut Rng, states: usize) {
    let value = |word| {
        f64::from(Short::of_word(word).digits) * 2_f64.powi(Short::of_word(word).doublings - 15)
    };
    let [entries, column] = [(); 2].map(|()| {
        let spread = rng.i32(1..40);
        row(states, |_| {
            Short { digits: rng.u32(1 << 15..1 << 16), doublings: -rng.i32(0..spread) }.word()
        })
    });
    let known = rng.usize(..states);
    let known = (entries[known] >> 16) + (column[known] >> 16);
    let sum = short::dot::<N>(&entries, &column, known);
    assert_eq!(sum, short::dot::<0>(&entries, &column, known));
    let exact: f64 = (0..states).map(|i| value(entries[i]) * value(column[i])).sum();
    assert!(
        (value(sum.word()) / exact - 1.0).abs() < 1e-4 + 4e-6 * states as f64,
        "{sum:?} for {exact}"
    );
}

#[test]
fn sums_of_short_floats_are_the_same_at_any_size_and_near_the_exact_ones() {
    for_every_chain!(|shape| shape.mixes, |rng, chains| check_short_dot::<N>(
        rng,
        chains.fixed.states()
    ));
}

#[test]
fn the_leader_is_the_first_of_the_greatest() {
    fn check<S: Score>(nats: &[f32], first: usize) {
        let scores = row(nats.len(), |k| score::<S>(nats[k]));
        let Lead { score, state } = lead(scores.len(), |k| scores[k]);
        assert_eq!((score, usize::from(state)), (scores[first], first));
    }
    let mut rng = Rng::with_seed(1);
    for states in (1..=40).chain([255, 256]).flat_map(|states| [states; 20]) {
        let nats = row(states, |_| f32::from(rng.u8(..4)).ln() - 2.0);
        let first = nats.iter().position(|own| nats.iter().all(|other| own >= other)).unwrap();
        check::<f32>(&nats, first);
        check::<i32>(&nats, first);
    }
}
