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
