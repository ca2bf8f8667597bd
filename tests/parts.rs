//! What each kind of part has counted can be stored, merged and decayed.

mod common;

use common::parts::{FEATURES, every_kind, reading};
use common::training::{EXACT, assert_near};
use fastrand::Rng;
use uhmm::Error;
use uhmm::parts::{PartMut, ProductMut};

const STATES: usize = 3;

type Labelled = (u8, [f32; FEATURES]);

/// Readings whose measurements are `shift` higher than usual.
fn labelled(seed: u64, len: usize, shift: f32) -> Vec<Labelled> {
    let mut rng = Rng::with_seed(seed);
    let step = |t: usize| {
        let mut reading = reading(&mut rng);
        reading[2..].iter_mut().for_each(|value| *value += shift);
        if t % 17 == 16 {
            reading[rng.usize(..FEATURES)] = f32::NAN;
        }
        (rng.u8(..STATES as u8), reading)
    };
    (0..len).map(step).collect()
}

fn count(parts: &mut [PartMut], steps: &[Labelled]) {
    let mut product = ProductMut::new(parts).unwrap();
    steps.iter().for_each(|(state, reading)| product.count(*state, reading).unwrap());
}

/// The same parts each time, which have counted some steps.
fn counted(steps: &[Labelled]) -> Vec<PartMut<'static>> {
    let mut parts = every_kind(&mut Rng::with_seed(1), STATES);
    count(&mut parts, steps);
    parts
}

fn committed(mut parts: Vec<PartMut>) -> Vec<f32> {
    ProductMut::new(&mut parts).unwrap().commit(&EXACT, &mut []).unwrap();
    parts.iter().flat_map(PartMut::parameters).copied().collect()
}

fn merged(mut parts: Vec<PartMut<'static>>, others: &[PartMut]) -> Vec<PartMut<'static>> {
    parts.iter_mut().zip(others).for_each(|(own, other)| own.merge(other.values()).unwrap());
    parts
}

#[test]
fn merged_halves_give_the_whole() {
    let (first, second) = (labelled(2, 500, 0.0), labelled(3, 700, 1.0));
    let whole = committed(counted(&[&first[..], &second].concat()));
    assert_near(&committed(merged(counted(&first), &counted(&second))), &whole, 1e-5);
    assert_near(&committed(merged(counted(&second), &counted(&first))), &whole, 1e-5);
    assert_ne!(committed(counted(&first)), whole);
}

#[test]
fn stored_values_restore_the_counts_and_empty_ones_add_nothing() {
    let steps = labelled(4, 600, 0.0);
    let expected = committed(counted(&steps));
    assert_near(&committed(merged(counted(&[]), &counted(&steps))), &expected, 1e-6);
    assert_near(&committed(merged(counted(&steps), &counted(&[]))), &expected, 1e-6);
}

#[test]
fn after_a_decay_by_a_half_new_readings_count_twice() {
    let (old, new) = (labelled(5, 600, 0.0), labelled(6, 400, 1.0));
    for (factor, same) in [
        (0.5, [&old[..], &new, &new].concat()),
        (1.0, [&old[..], &new].concat()),
        (0.0, new.clone()),
    ] {
        let mut parts = counted(&old);
        parts.iter_mut().for_each(|part| part.decay(factor).unwrap());
        // With nothing new, a second decay forgets no more.
        parts.iter_mut().for_each(|part| part.decay(factor).unwrap());
        count(&mut parts, &new);
        assert_near(&committed(parts), &committed(counted(&same)), 1e-5);
    }
}

#[test]
fn corrupt_values_and_bad_factors_are_refused_and_change_nothing() {
    for mut part in counted(&labelled(7, 200, 0.0)) {
        let values = part.values().to_vec();
        for other in [&values[1..], &values[2..], &[&values[..], &[0.0; 2]].concat(), &[]] {
            assert_eq!(part.merge(other), Err(Error::Size));
        }
        // Values come in pairs, and the second of some is padding.
        for (place, bad) in (0..values.len())
            .step_by(2)
            .flat_map(|place| [f32::NAN, f32::INFINITY].map(|bad| (place, bad)))
        {
            let mut corrupt = values.clone();
            corrupt[place] = bad;
            assert_eq!(
                part.merge(&corrupt),
                Err(Error::Counts),
                "{bad} at {place} of {}",
                values.len()
            );
        }
        assert_eq!(
            [-0.1, 1.1, f32::NAN].map(|factor| part.decay(factor)),
            [Err(Error::Setting); 3]
        );
        assert_eq!(part.values(), values);
    }
}

#[test]
fn a_mixture_with_missing_features_gives_the_density_of_the_others() {
    use uhmm::parts::{Mixture, Product, Sizes};

    const COMPONENTS: usize = 3;
    // The widths are far apart, so that the log-normalisers are large beside the log-weights.
    const DEVIATIONS: [f32; 3] = [1e-6, 1.0, 1e5];
    let mut rng = Rng::with_seed(8);
    // Beyond 16 states they are scored in blocks.
    for states in [1, 3, 19] {
        let weights = [[0.7, 0.299, 0.001], [0.0, 0.5, 0.5]].iter().cycle().take(states);
        let weights = Vec::from_iter(weights.flatten().copied());
        let mut draw = || DEVIATIONS.map(|deviation| deviation * (0.5 + rng.f32()));
        let means = Vec::from_iter(weights.iter().map(|_| draw()));
        let variances = Vec::from_iter(weights.iter().map(|_| draw().map(|own| own * own)));
        let sizes = Sizes { states: states as u16, features: 3, size: COMPONENTS as u16 };
        let parameters = [&weights, means.as_flattened(), variances.as_flattened()].concat();
        let mut storage = vec![0.0; PartMut::words(&Mixture::KIND, sizes).unwrap()];
        let parts = [PartMut::build(&Mixture::KIND, sizes, &parameters, &mut storage).unwrap()];

        for absent in 0..8_u32 {
            let (whole, mut scores) = (draw(), vec![0.0; states]);
            let present = (0..3).filter(|feature| absent >> feature & 1 == 0);
            let mut reading = [f32::NAN; 3];
            present.clone().for_each(|feature| reading[feature] = whole[feature]);
            let missing = Product::<_>::new(states, &parts).write_scores(&reading, &mut scores);
            assert_eq!(missing, Ok(absent.count_ones() as usize));

            let density = |row: usize, feature: usize| {
                let gap = f64::from(reading[feature]) - f64::from(means[row][feature]);
                let variance = f64::from(variances[row][feature]);
                (-0.5 * gap * gap / variance).exp() / (std::f64::consts::TAU * variance).sqrt()
            };
            let weighted = |row: usize| {
                f64::from(weights[row]) * present.clone().map(|k| density(row, k)).product::<f64>()
            };
            for (state, &score) in scores.iter().enumerate() {
                let rows = state * COMPONENTS..(state + 1) * COMPONENTS;
                let expected = rows.map(weighted).sum::<f64>().ln();
                let error = (f64::from(score) - expected).abs();
                // The terms are up to 13 nats in size, where an f32's last bit is worth 1e-6.
                assert!(error < 4e-6, "{score} for {expected}");
            }
        }
    }
}

#[test]
fn a_run_of_labelled_readings_counts_as_each_in_turn_does() {
    let steps = labelled(9, 1000, 0.0);
    let path = Vec::from_iter(steps.iter().map(|(state, _)| *state));
    let is_there = |t: usize| t % 50 != 7;
    let readings = steps.iter().enumerate().map(|(t, (_, own))| is_there(t).then_some(&own[..]));
    let mut parts = counted(&[]);
    let mut product = ProductMut::new(&mut parts).unwrap();

    let wrong = [&path[..999], &[STATES as u8]].concat();
    assert_eq!(
        product.count_labelled(readings.clone(), &wrong),
        Err(Error::State { position: 999 })
    );
    assert_eq!(product.count_labelled(readings.clone(), &path[1..]), Err(Error::Size));
    let vast = [Some(&steps[0].1[..]), Some(&[1e18; FEATURES])];
    assert_eq!(product.count_labelled(vast.into_iter(), &[0, 0]), Err(Error::Reading));

    product.count_labelled(readings, &path).unwrap();
    let there = Vec::from_iter((0..steps.len()).filter(|&t| is_there(t)).map(|t| steps[t]));
    assert_near(&committed(parts), &committed(counted(&there)), 1e-5);
}

#[test]
fn every_symbol_of_a_large_alphabet_is_counted() {
    use uhmm::parts::{Categorical, Sizes};

    let sizes = Sizes { states: 1, features: 1, size: 255 };
    let mut storage = vec![0.0; PartMut::words(&Categorical, sizes).unwrap()];
    let mut parts =
        vec![PartMut::build(&Categorical, sizes, &[1.0 / 255.0; 255], &mut storage).unwrap()];
    let (mut rng, mut expected) = (Rng::with_seed(10), [0.0; 255]);
    let symbols = Vec::from_iter((0..1024).map(|_| f32::from(rng.u8(..255))));
    symbols.iter().for_each(|&symbol| expected[symbol as usize] += 1.0 / 1024.0);
    let mut product = ProductMut::new(&mut parts).unwrap();
    product.count_labelled(symbols.chunks(1).map(Some), &[0; 1024]).unwrap();
    assert_near(&committed(parts), &expected, 1e-7);
}

#[test]
fn training_scores_gaps_and_glitches_as_a_single_reading_is_scored() {
    use common::training::{uniform, work};
    use uhmm::{Training, parts::Product};

    let mut readings = Vec::from_iter(labelled(11, 150, 0.0).into_iter().map(|(_, own)| Some(own)));
    readings[64] = None;
    // One part finds a number out of range, and then two do.
    readings[70].as_mut().unwrap()[0] = 9.0;
    readings[149].as_mut().unwrap()[..2].fill(-1.0);
    let mut parts = counted(&[]);
    let each = readings.iter().flatten().map(|reading| {
        let scores: [f32; STATES] = Product::new(STATES, &parts).scores(reading).unwrap();
        (scores.iter().map(|&score| f64::from(score).exp()).sum::<f64>() / STATES as f64).ln()
    });
    let (expected, training) = (each.sum::<f64>() as f32, Training { iterations: 0, ..EXACT });
    let fitted =
        uniform::<STATES, 0>().fit_parts(&mut parts, &[&readings], &training, &mut work(150));
    assert_near(&[fitted.unwrap().0.log_likelihood], &[expected], 1e-3);
}
