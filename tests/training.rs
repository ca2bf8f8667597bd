//! Counts and commits, through the typed API: worked examples, and each way that they can go wrong.

mod common;

use common::training::*;
use common::{Spec, data_file};
use uhmm::{
    CONSTANT_VARIANCE, Counts, Error, Gaussians, Hmm, MISSING, PerTable, Random, Stop, Tables,
    Training,
};

/// Two sequences of the fair (0) and loaded (1) dice. Both start fair. Fair is followed 4 times by
/// fair and twice by loaded; loaded is followed once by fair and 3 times by loaded. The fair die
/// shows faces 1, 1, 2, 3, 4, 5, 6, and the loaded one 1, 6, 6, 6, 6.
fn dice_counts() -> Counts<2, 6> {
    let mut counts = Counts::new();
    counts.add_labelled(&[0, 1, 2, 5, 5, 0, 3], &[0, 0, 0, 1, 1, 1, 0]).unwrap();
    counts.add_labelled(&[4, 5, 0, 5, 5], &[0, 0, 0, 1, 1]).unwrap();
    counts
}

#[test]
fn counting_gives_the_maximum_likelihood_tables() {
    let mut hmm = uniform();
    dice_counts().commit(&EXACT, &mut hmm).unwrap();
    let emission =
        [[2.0, 1.0, 1.0, 1.0, 1.0, 1.0].map(|n| n / 7.0), [0.2, 0.0, 0.0, 0.0, 0.0, 0.8]];
    assert_tables(
        &hmm,
        &Tables { start: [1.0, 0.0], transition: [[4.0 / 6.0, 2.0 / 6.0], [0.25, 0.75]], emission },
        0.0,
    );
}

#[test]
fn counting_gives_the_map_tables_with_a_prior_for_each() {
    let (mut hmm, pseudocounts) =
        (uniform(), PerTable { start: 1.0, transition: 2.0, emission: 0.5 });
    dice_counts().commit(&Training { pseudocounts, ..EXACT }, &mut hmm).unwrap();
    let emission =
        [[0.25, 0.15, 0.15, 0.15, 0.15, 0.15], [1.5, 0.5, 0.5, 0.5, 0.5, 4.5].map(|n| n / 8.0)];
    assert_tables(
        &hmm,
        &Tables { start: [0.75, 0.25], transition: [[0.6, 0.4], [0.375, 0.625]], emission },
        0.0,
    );
}

#[test]
fn steps_count_as_sequences_do_and_never_across_an_end() {
    let mut counts = Counts::<2, 6>::new();
    for (symbols, path) in [
        (&[0, 1, 2, 5, 5, 0, 3][..], &[0, 0, 0, 1, 1, 1, 0][..]),
        (&[4, 5, 0, 5, 5], &[0, 0, 0, 1, 1]),
    ] {
        for (&symbol, &state) in symbols.iter().zip(path) {
            assert_eq!(counts.step(2, symbol), Err(Error::State { position: 0 }));
            assert_eq!(counts.step(1 - state, 6), Err(Error::Symbol { position: 0 }));
            counts.step(state, symbol).unwrap();
        }
        counts.end_sequence();
    }
    assert_eq!(counts, dice_counts());
}

#[test]
fn baum_welch_counts_no_transition_across_an_end() {
    let mut hmm = Hmm::new(&Tables {
        start: [0.5; 2],
        transition: [[0.5; 2]; 2],
        emission: [[1.0, 0.0], [0.0, 1.0]],
    })
    .unwrap();
    hmm.fit(&[[0, 0, 0], [1, 1, 1]], &EXACT, &mut work(3)).unwrap();
    assert_eq!(hmm.probabilities().transition, [[1.0, 0.0], [0.0, 1.0]]);
}

#[test]
fn a_state_without_data_keeps_its_rows_and_is_reported() {
    let before = Tables::<3, 2>::random(&mut Random::new(1));
    let (mut hmm, mut counts) = (Hmm::new(&before).unwrap(), Counts::<3, 2>::new());
    let notes = counts.commit(&Training::DEFAULT, &mut hmm).unwrap();
    assert!(
        notes.iter().all(|note| note.kept() == PerTable::all(true))
            && hmm.probabilities() == before
    );

    counts.add_labelled(&[0, 1, 1], &[0, 0, 1]).unwrap();
    let kept = counts
        .commit(&Training::DEFAULT, &mut hmm)
        .unwrap()
        .map(|note| (note.kept().transition, note.kept().emission));
    assert_eq!(kept, [(false, false), (true, false), (true, true)]);
    let after = hmm.probabilities();
    assert_eq!(
        (&after.transition[1..], after.emission[2]),
        (&before.transition[1..], before.emission[2])
    );
}

#[test]
fn sequences_of_one_step_leave_the_transitions_alone() {
    let before = Tables::<2, 2>::random(&mut Random::new(2));
    let mut hmm = Hmm::new(&before).unwrap();
    let (_, notes) =
        hmm.fit(&[&[0][..], &[1], &[], &[1]], &Training::DEFAULT, &mut work(1)).unwrap();
    assert!(notes.iter().all(|note| note.kept() == PerTable { start: false, transition: true, emission: false }));
    assert_eq!(hmm.probabilities().transition, before.transition);
}

#[test]
fn a_gaussian_that_the_data_never_nears_keeps_its_values() {
    let (mut hmm, mut gaussians) =
        (uniform::<2, 0>(), Gaussians::new(&[[0.0], [500.0]], &[[1.0], [2.0]]).unwrap());
    let readings = [Some([0.5]), None, Some([-0.5]), Some([3.0])];
    let (_, notes) =
        hmm.fit_readings(&mut gaussians, &[readings], &Training::DEFAULT, &mut work(4)).unwrap();
    assert_eq!((gaussians.means(), gaussians.variances()[1]), (&[[1.0], [500.0]], [2.0]));
    assert_eq!(notes.map(|note| note.kept().emission), [false, true]);
}

#[test]
fn a_symbol_never_seen_stays_possible_unless_the_pseudocount_is_0() {
    for (training, possible) in [(Training::DEFAULT, true), (EXACT, false)] {
        let mut hmm = Hmm::<2, 3>::new(&Tables::random(&mut Random::new(3))).unwrap();
        hmm.fit(&[[0, 0, 1, 1, MISSING, 0, 1]], &training, &mut work(7)).unwrap();
        assert_eq!(hmm.log_likelihood(&[0, 2]).unwrap().is_finite(), possible);
    }
}

#[test]
fn zeros_of_the_chain_stay_and_zeros_of_the_emissions_get_their_pseudocount() {
    let tables = Tables {
        start: [1.0, 0.0],
        transition: [[0.5, 0.5], [0.0, 1.0]],
        emission: [[1.0, 0.0], [0.0, 1.0]],
    };
    let training = Training { pseudocounts: PerTable::all(1.0), ..EXACT };
    let mut fitted = Hmm::new(&tables).unwrap();
    let (fit, _) = fitted.fit(&[[0, 0, 1, 1]], &training, &mut work(4)).unwrap();
    assert_eq!(fit.stop, Stop::Converged);
    let fitted = fitted.probabilities();
    assert!(
        fitted.start[1] == 0.0 && fitted.transition[1][0] == 0.0 && fitted.emission[0][1] > 0.1
    );

    let (mut counted, mut counts) = (Hmm::new(&tables).unwrap(), Counts::<2, 2>::new());
    counts.add_labelled(&[0, 0, 1, 1, 0], &[0, 0, 1, 1, 0]).unwrap();
    assert_eq!(
        counts.commit(&training, &mut counted).unwrap().map(|note| note.forbidden()),
        [false, true]
    );
    assert_tables(&counted, &Tables { emission: [[0.8, 0.2], [0.25, 0.75]], ..tables }, 0.0);
}

#[test]
fn whatever_is_refused_leaves_the_counts_and_the_model_as_they_were() {
    let (mut hmm, mut counts) = (uniform(), dice_counts());
    let mut loaded = Counts::<2, 6>::new();
    loaded.add_labelled(&[5, 5, 5], &[0, 1, 1]).unwrap();
    loaded.commit(&EXACT, &mut hmm).unwrap();
    let before = hmm.clone();
    assert_eq!(counts.add_expected(&hmm, &[5, 5, 0], &mut work(3)), Err(Error::Impossible));
    assert_eq!(
        counts.add_expected(&hmm, &[5, 0, 6], &mut work(3)),
        Err(Error::Symbol { position: 2 })
    );
    assert_eq!(
        counts.add_expected(&hmm, &[5; 3], &mut [[0.0; 2]; Counts::<2, 6>::work_rows(3) - 1]),
        Err(Error::Buffer)
    );
    assert_eq!(counts.add_labelled(&[0, 0, 6], &[0, 0, 0]), Err(Error::Symbol { position: 2 }));
    assert_eq!(counts.add_labelled(&[0, 0, 0], &[0, 0, 2]), Err(Error::State { position: 2 }));
    assert_eq!(counts.add_labelled(&[0, 0, 0], &[0, 0]), Err(Error::Size));
    assert_eq!(counts.decay(1.5), Err(Error::Setting));
    assert_eq!(counts.merge(&[0.0; 3]), Err(Error::Size));
    for (index, bad) in [(0, -1.0), (6, f32::NAN), (7, 1.0), (30, 1e31)] {
        let mut values = loaded.values().to_vec();
        values[index] = bad;
        assert_eq!(counts.merge(&values), Err(Error::Counts));
    }
    assert_eq!(
        counts.commit(&Training { pseudocounts: PerTable::all(-1.0), ..EXACT }, &mut hmm),
        Err(Error::Setting)
    );
    assert_eq!(hmm.fit(&[[5, 5], [5, 0]], &EXACT, &mut work(2)), Err(Error::Impossible));
    assert_eq!((counts, hmm), (dice_counts(), before));

    let mut counts = Counts::<1, 0, 1>::new();
    for bad in [f32::NEG_INFINITY, f32::INFINITY, 2e17] {
        assert_eq!(counts.step_reading(0, &[bad]), Err(Error::Reading));
        assert_eq!(counts.add_labelled_readings(&[[0.0], [bad]], &[0, 0]), Err(Error::Reading));
        assert_eq!(
            counts.add_expected_readings(&uniform(), &unit(), &[[0.0], [bad]], &mut work(2)),
            Err(Error::Reading)
        );
    }
    assert_eq!(counts, Counts::new());
}

#[test]
fn a_hundred_million_steps_are_all_counted() {
    let (mut hmm, mut counts) = (uniform(), Counts::<2, 2>::new());
    for step in 0..100_000_000 {
        counts.step(u8::from(step % 10 == 9), u8::from(step % 5 == 0)).unwrap();
    }
    counts.commit(&EXACT, &mut hmm).unwrap();
    let (transition, emission) =
        ([[8.0 / 9.0, 1.0 / 9.0], [1.0, 0.0]], [[7.0 / 9.0, 2.0 / 9.0], [1.0, 0.0]]);
    assert_tables(&hmm, &Tables { start: [1.0, 0.0], transition, emission }, 1e-7);
}

#[test]
fn a_small_variance_beside_a_large_mean_survives_a_hundred_million_steps() {
    let (mut gaussians, mut counts) = (unit(), Counts::<1, 0, 1>::new());
    // The second half is one pascal higher, which a stalled mean would miss.
    for step in 0..100_000_000 {
        counts
            .step_reading(0, &[101_325.0 + [-2.0, 2.0][step % 2] + f32::from(step >= 50_000_000)])
            .unwrap();
    }
    counts.commit_gaussians(&EXACT, &mut uniform(), &mut gaussians).unwrap();
    assert_eq!(gaussians.means(), &[[101_325.5]]);
    assert_near(&gaussians.variances()[0], &[4.25], 1e-4);
}

#[test]
fn the_default_floor_follows_a_features_unit() {
    // The same currents in nanoamperes and in amperes, and a feature whose first state has only rounding errors.
    let rows = [(1.0, 0.0), (3.0, 1e-17), (11.0, 1.0), (13.0, 1.0)];
    let rows = rows.map(|(current, level)| [current, 1e-9 * current, level]);
    let (mut gaussians, mut counts) = (unit(), Counts::<2, 0, 3>::new());
    counts.add_labelled_readings(&rows, &[0, 0, 1, 1]).unwrap();
    counts.commit_gaussians(&Training::DEFAULT, &mut uniform(), &mut gaussians).unwrap();
    for (own, expected) in gaussians.variances()[0].into_iter().zip([1.0, 1e-18, 0.25e-12]) {
        assert!((own / expected - 1.0).abs() < 1e-5, "{own} is not {expected}");
    }
}

#[test]
fn variances_meet_their_floors() {
    // The features are constant in each state, constant in all, and too small for the least variance.
    let (mut gaussians, mut counts) = (unit(), Counts::<2, 0, 3>::new());
    counts
        .add_labelled_readings(
            &[[0.0, 7.3, 0.0], [0.0, 7.3, 1e-9], [200.0, 7.3, 0.0], [200.0, 7.3, 0.0]],
            &[0, 0, 1, 1],
        )
        .unwrap();
    let training = Training { least_variance: 1e-12, ..Training::DEFAULT };
    let notes = counts.commit_gaussians(&training, &mut uniform(), &mut gaussians).unwrap();
    assert!(notes.iter().all(|note| note.floored()));
    assert_eq!(gaussians.variances(), &[[200.0 * 200.0 / 32.0, CONSTANT_VARIANCE, 1e-12]; 2]);
    counts
        .commit_gaussians(
            &Training { variance_fraction: 0.0, least_variance: 0.5, ..EXACT },
            &mut uniform(),
            &mut gaussians,
        )
        .unwrap();
    assert_eq!(gaussians.variances(), &[[200.0 * 200.0 / 32.0, 0.5, 0.5]; 2]);
}

#[test]
fn frozen_tables_stay_to_the_bit() {
    let before = Tables::<2, 6>::random(&mut Random::new(6));
    for bits in 0..8 {
        let frozen =
            PerTable { start: bits & 1 != 0, transition: bits & 2 != 0, emission: bits & 4 != 0 };
        let mut hmm = Hmm::new(&before).unwrap();
        dice_counts().commit(&Training { frozen, ..EXACT }, &mut hmm).unwrap();
        let after = hmm.probabilities();
        let same = PerTable {
            start: after.start == before.start,
            transition: after.transition == before.transition,
            emission: after.emission == before.emission,
        };
        assert_eq!(same, frozen);

        let (mut gaussians, mut counts) = (unit(), Counts::<1, 0, 1>::new());
        counts.step_reading(0, &[3.0]).unwrap();
        counts
            .commit_gaussians(&Training { frozen, ..EXACT }, &mut uniform(), &mut gaussians)
            .unwrap();
        assert_eq!(gaussians == unit(), frozen.emission);
    }
}

#[test]
fn merged_counts_are_those_of_all_the_data_and_decayed_ones_weigh_less() {
    let count = |sequences: &[(&[[f32; 1]], &[u8])]| {
        let mut counts = Counts::<2, 0, 1>::new();
        sequences
            .iter()
            .for_each(|(readings, path)| counts.add_labelled_readings(readings, path).unwrap());
        counts
    };
    let learnt = |mut counts: Counts<2, 0, 1>| {
        let (mut hmm, mut gaussians) = (uniform(), unit());
        counts.commit_gaussians(&EXACT, &mut hmm, &mut gaussians).unwrap();
        let tables = hmm.probabilities();
        [
            &tables.start,
            tables.transition.as_flattened(),
            gaussians.means().as_flattened(),
            gaussians.variances().as_flattened(),
        ]
        .concat()
    };
    let old: (&[_], &[_]) = (&[[1.0], [2.0], [9.0], [7.0]], &[0, 0, 1, 1]);
    let new: (&[_], &[_]) = (&[[5.0], [4.0], [3.5]], &[1, 0, 0]);
    for (factor, weight) in [(1.0, 1), (0.5, 2), (0.25, 4)] {
        let mut merged = count(&[old]);
        merged.decay(factor).unwrap();
        merged.merge(count(&[new]).values()).unwrap();
        assert_near(
            &learnt(merged),
            &learnt(count(&[vec![old], vec![new; weight]].concat())),
            1e-6,
        );
    }
    let mut forgotten = count(&[old]);
    forgotten.decay(0.0).unwrap();
    forgotten.merge(count(&[new]).values()).unwrap();
    assert_near(&learnt(forgotten.clone()), &learnt(count(&[new])), 0.0);
    forgotten.reset();
    assert_eq!(forgotten, Counts::new());
}

#[test]
fn a_merge_refuses_corrupt_moments_and_counts_that_would_overflow() {
    let mut wide = Counts::<2, 0, 1>::new();
    wide.add_labelled_readings(&[[-1e17], [1e17]], &[0, 0]).unwrap();
    let mut merged = Counts::<2, 0, 1>::new();
    merged.merge(wide.values()).unwrap();
    assert_eq!(merged, wide);
    // Each value takes two floats. These are the second state's weight, mean and variance.
    for (index, bad) in [(14, -1.0), (20, 2e17), (20, f32::NAN), (22, -1.0), (22, 1e35)] {
        let mut values = wide.values().to_vec();
        values[index] = bad;
        assert_eq!(merged.merge(&values), Err(Error::Counts), "{index}");
    }
    let mut values = wide.values().to_vec();
    values[0] = 6e29;
    assert_eq!((merged.merge(&values), merged.merge(&values)), (Ok(()), Err(Error::Counts)));
}

#[test]
fn a_faded_outlier_leaves_no_trace() {
    let (mut gaussians, mut counts) = (unit(), Counts::<1, 0, 1>::new());
    counts.step_reading(0, &[1e9]).unwrap();
    counts.decay(1e-25).unwrap();
    counts.step_reading(0, &[1.25]).unwrap();
    counts.commit_gaussians(&EXACT, &mut uniform(), &mut gaussians).unwrap();
    assert_eq!(gaussians.means(), &[[1.25]]);

    let mut counts = dice_counts();
    counts.decay(1e-35).unwrap();
    assert_eq!(counts, Counts::new(), "no count becomes subnormal");
}

#[test]
fn expected_counts_do_not_drift_on_a_long_constant_sequence() {
    let hmm =
        Hmm::new(&Tables { start: [0.3, 0.7], transition: [[0.3, 0.7]; 2], emission: [[1.0]; 2] });
    let (mut counts, steps) = (Counts::<2, 1>::new(), 100_000);
    counts.add_expected(&hmm.unwrap(), &vec![0; steps], &mut work(steps)).unwrap();
    // After those of the start come four transition counts and two for the symbol.
    let shares =
        Vec::from_iter(counts.values()[4..16].iter().step_by(2).map(|count| count / steps as f32));
    assert_near(&shares, &[0.09, 0.21, 0.21, 0.49, 0.3, 0.7], 1e-5);
}

#[test]
fn a_leader_that_is_later_ruled_out_gets_no_count() {
    let hmm = Hmm::new(&Tables {
        start: [0.5; 2],
        transition: [[1.0, 0.0], [0.0, 1.0]],
        emission: [[255.0 / 256.0, 1.0 / 256.0, 0.0], [1.0 / 256.0, 1.0 / 256.0, 254.0 / 256.0]],
    });
    for (zeros, ones) in (8..14).flat_map(|zeros| (0..30).map(move |ones| (zeros, ones))) {
        let (symbols, mut counts) =
            ([vec![0; zeros], vec![1; ones], vec![2]].concat(), Counts::<2, 3>::new());
        counts.add_expected(hmm.as_ref().unwrap(), &symbols, &mut work(symbols.len())).unwrap();
        let mut labelled = Counts::<2, 3>::new();
        labelled.add_labelled(&symbols, &vec![1; symbols.len()]).unwrap();
        assert_near(counts.values(), labelled.values(), 1e-3);
    }
}

#[test]
fn a_reset_ends_the_sequence() {
    let mut counts = Counts::<2, 6>::new();
    counts.step(1, 1).unwrap();
    counts.reset();
    assert_eq!(counts, Counts::new());
}

#[test]
fn no_pseudocount_is_so_small_that_its_symbol_becomes_impossible() {
    let (mut hmm, training) = (uniform(), Training { pseudocounts: PerTable::all(1e-45), ..EXACT });
    dice_counts().commit(&training, &mut hmm).unwrap();
    assert!(hmm.probabilities().emission[1][1].is_normal());
}

#[test]
fn notes_tell_only_of_tables_that_are_trained() {
    let identity = [[1.0, 0.0], [0.0, 1.0]];
    let hmm = Hmm::new(&Tables { start: [0.0, 1.0], transition: identity, emission: [[]; 2] });
    let mut counts = Counts::<2, 0, 1>::new();
    counts.add_labelled_readings(&[[0.0], [1.0], [4.0], [7.0]], &[0, 0, 1, 1]).unwrap();
    counts.add_labelled_readings(&[[5.0]], &[1]).unwrap();
    for (start, transition) in [(false, true), (true, false), (true, true)] {
        let training =
            Training { frozen: PerTable { start, transition, emission: false }, ..EXACT };
        let [note, other] =
            counts.commit_gaussians(&training, &mut hmm.clone().unwrap(), &mut unit()).unwrap();
        assert_eq!(
            (note.forbidden(), note.is_clear()),
            (!(start && transition), start && transition)
        );
        assert!(!note.floored() && other.is_clear());
    }
}

#[test]
fn settings_and_readings_are_checked_in_every_part() {
    for bad in [
        Training { variance_fraction: 1.1, ..EXACT },
        Training { least_variance: 1e-37, ..EXACT },
        Training { tolerance: f32::NAN, ..EXACT },
    ] {
        assert_eq!(bad.check(), Err(Error::Setting));
    }
    assert_eq!(
        Counts::<1, 0, 2>::new().step_reading(0, &[0.0, f32::INFINITY]),
        Err(Error::Reading)
    );
}

#[test]
fn decay_at_every_step_follows_a_drifting_sensor() {
    let (mut gaussians, mut counts) = (unit(), Counts::<1, 0, 1>::new());
    for step in 0..100_000 {
        counts.decay(0.999).unwrap();
        counts.step_reading(0, &[step as f32 / 1000.0]).unwrap();
    }
    counts.commit_gaussians(&EXACT, &mut uniform(), &mut gaussians).unwrap();
    assert_near(&[gaussians.means()[0][0], gaussians.variances()[0][0]], &[99.0, 0.999], 1e-3);
}

#[test]
fn scores_teach_the_chain_what_the_same_symbols_would() {
    let tables = Spec::casino().tables::<2, 6>();
    let (mut by_symbols, mut by_scores) = (Hmm::new(&tables).unwrap(), Hmm::new(&tables).unwrap());
    let rolls: Vec<u8> =
        by_symbols.sample(&mut Random::new(7)).take(2000).map(|step| step.1).collect();
    let scores: Vec<[f32; 2]> =
        rolls.iter().map(|&roll| tables.emission.map(|row| row[usize::from(roll)].ln())).collect();
    let training = Training {
        frozen: PerTable { emission: true, ..PerTable::all(false) },
        iterations: 5,
        tolerance: 0.0,
        ..Training::DEFAULT
    };
    by_symbols.fit(&[rolls], &training, &mut work(2000)).unwrap();
    by_scores.fit(&[scores], &training, &mut work(2000)).unwrap();
    assert_tables(&by_scores, &by_symbols.probabilities(), 1e-5);
    assert_ne!(by_scores.probabilities(), tables);
}

/// The figures are hmmlearn 0.3.3's, on the data of Candanedo and Feldheim (2016).
#[test]
fn the_occupancy_labels_give_the_reference_model() {
    let Some(file) = data_file("occupancy/datatraining.txt") else { return };
    let (mut hmm, mut gaussians, mut counts) = (uniform(), unit(), Counts::<2, 0, 2>::new());
    for line in file.lines().skip(1) {
        let fields: Vec<&str> = line.split(',').collect();
        counts
            .step_reading(fields[7].parse().unwrap(), &[4, 5].map(|i| fields[i].parse().unwrap()))
            .unwrap();
    }
    counts.commit_gaussians(&EXACT, &mut hmm, &mut gaussians).unwrap();
    let stays = [0, 1].map(|k| hmm.probabilities().transition[k][k]);
    let actual =
        [gaussians.means().as_flattened(), gaussians.variances().as_flattened(), &stays].concat();
    let expected = [
        27.776442,
        490.320312,
        459.854347,
        1037.704786,
        8026.674,
        23380.761,
        1787.1445,
        142501.77,
        0.99688182,
        0.98842593,
    ];
    assert!(
        actual
            .iter()
            .zip(expected)
            .all(|(&actual, expected)| (f64::from(actual) / expected - 1.0).abs() < 2e-7),
        "{actual:?}"
    );
}

#[test]
fn a_state_with_a_trace_of_expected_data_is_not_wiped_out_by_the_prior() {
    let (transition, emission) =
        ([[0.999, 0.001], [0.01, 0.99]], [[0.4995, 0.4995, 0.001], [0.001, 0.001, 0.998]]);
    let mut hmm = Hmm::new(&Tables { start: [1.0, 0.0], transition, emission }).unwrap();
    let (_, notes) = hmm.fit(&[[0, 1].repeat(500)], &Training::DEFAULT, &mut work(1000)).unwrap();
    assert_eq!(
        (hmm.probabilities().transition[1], hmm.probabilities().emission[1]),
        (transition[1], emission[1])
    );
    assert!(notes[0].is_clear() && notes[1].kept().transition && notes[1].kept().emission);
}

#[test]
fn vast_scores_still_count_one_transition_a_step() {
    let transition = [[0.9, 0.1, 0.0], [0.0, 0.9, 0.1], [0.0, 0.0, 1.0]];
    let hmm = Hmm::new(&Tables { start: [0.4, 0.3, 0.3], transition, emission: [[]; 3] }).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let scores = [[0; 3]; 6]
            .map(|row| row.map(|_| [0.0, -5.0, -20.0, -1e9, -1e30, f32::MIN][rng.usize(..6)]));
        let mut counts = Counts::<3, 0>::new();
        counts.add_expected(&hmm, &scores, &mut work(6)).unwrap();
        // A start, five transitions and an end.
        assert_near(&[counts.values().iter().sum()], &[7.0], 1e-5);
    }
}
