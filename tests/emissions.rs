//! Gaussians, classifiers, codebooks and banks, in Rust. tests/c/published.c has the worked examples.

mod common;

use uhmm::{Classifier, Codebook, DEFAULT_FLOOR, Error, Filter, Gaussians, Hmm, Pick, Tables};

fn chain() -> Hmm<2, 0> {
    Hmm::new(&Tables { start: [0.5; 2], transition: [[0.9, 0.1], [0.1, 0.9]], emission: [[]; 2] })
        .unwrap()
}

#[test]
fn gaussian_scores_match_f64_at_every_scale() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let scale = 10_f32.powi(rng.i32(-12..12));
        let mut draw = || [[0; 3]; 2].map(|row| row.map(|_| (0.1 + rng.f32()) * scale));
        let (means, variances, [reading, _]) =
            (draw(), draw().map(|row| row.map(|sd| sd * sd)), draw());
        let scores = Gaussians::new(&means, &variances).unwrap().scores(&reading).unwrap();
        for k in 0..2 {
            let terms = (0..3).flat_map(|d| {
                let (difference, variance) =
                    (f64::from(reading[d]) - f64::from(means[k][d]), f64::from(variances[k][d]));
                [
                    -0.5 * (std::f64::consts::TAU * variance).ln(),
                    -0.5 * difference * difference / variance,
                ]
            });
            let size: f64 = terms.clone().map(f64::abs).sum();
            assert!((f64::from(scores[k]) - terms.sum::<f64>()).abs() <= 4e-7 * size.max(1.0));
        }
    }
}

#[test]
fn a_finite_reading_however_far_gives_an_answer_or_a_refusal() {
    let (chain, mut answers, mut refusals) = (chain(), 0, 0);
    for variance in [1e-36, 1.0, 1e36] {
        let gaussians = Gaussians::new(&[[0.0], [f32::MAX]], &[[variance], [1.0]]).unwrap();
        let mut filter = Filter::new(&chain);
        for reading in (-45..=38)
            .flat_map(|power| [10_f32.powi(power), -10_f32.powi(power)])
            .chain([f32::MAX, f32::MIN, 0.0])
        {
            match filter.push(gaussians.scores(&[reading]).unwrap()) {
                Ok(()) => answers += 1,
                Err(error) => refusals += usize::from(error == Error::Impossible),
            }
            assert!((filter.belief().iter().sum::<f32>() - 1.0).abs() < 1e-6);
            assert!(
                filter.log_likelihood().is_finite() && filter.latest_log_likelihood().is_finite()
            );
        }
    }
    assert!(answers > 100 && refusals > 100 && answers + refusals == 3 * 171);
}

#[test]
fn bad_gaussians_are_refused_and_bad_features_do_not_count() {
    static UNIT: Result<Gaussians<1, 2>, Error> = Gaussians::new(&[[0.0; 2]], &[[1.0; 2]]);
    let [alone] = Gaussians::new(&[[0.0]], &[[1.0]]).unwrap().scores(&[0.0]).unwrap();
    // NaN is a missing feature. An infinity is out of range, which also costs 50 nats.
    for (bad, charge) in [(f32::NAN, 0.0), (f32::INFINITY, 50.0), (f32::NEG_INFINITY, 50.0)] {
        let [score] = UNIT.as_ref().unwrap().scores(&[0.0, bad]).unwrap();
        assert!((score - (alone - charge)).abs() < 1e-5, "{score} for {bad}");
        assert_eq!(
            Gaussians::new(&[[0.0; 2], [bad, 0.0]], &[[1.0; 2]; 2]),
            Err(Error::Parameter { row: 1 })
        );
    }
    for bad in [0.0, -1.0, 1e-37, 1e37, f32::NAN] {
        assert_eq!(
            Gaussians::new(&[[0.0; 2]; 2], &[[1.0, bad], [1.0; 2]]),
            Err(Error::Parameter { row: 0 })
        );
    }
    assert_eq!(Gaussians::new(&[[]], &[[]]), Err(Error::Size));
}

#[test]
fn a_classifiers_outputs_are_floored_and_divided_by_the_priors() {
    let classifier = Classifier::new(&[0.8, 0.2]).unwrap();
    let near = |actual: [f32; 2], expected: [f32; 2]| {
        (0..2).all(|k| (actual[k] - expected[k].ln()).abs() < 1e-6)
    };
    assert!(near(classifier.scores(&[0.4, 0.6]).unwrap(), [0.5, 3.0]));
    assert!(near(classifier.scores(&[0.0, 1.0]).unwrap(), [DEFAULT_FLOOR, 5.0]));
    assert!(near(
        Classifier::new(&[0.9999, 0.0001]).unwrap().scores(&[1.0, 0.0]).unwrap(),
        [1.0001, DEFAULT_FLOOR]
    ));
    assert_eq!(
        classifier.scores_int8(&[-128, 64], 1.0 / 256.0, -128),
        classifier.scores(&[0.0, 0.75])
    );
    assert_eq!(
        Classifier::with_floor(&[0.5; 2], 0.0).unwrap().scores(&[0.0, 0.5]),
        Ok([f32::NEG_INFINITY, 0.0])
    );
}

#[test]
fn logits_and_bad_classifier_settings_are_refused() {
    let classifier = Classifier::new(&[0.5; 2]).unwrap();
    for bad in [-0.1, 1.5, f32::NAN] {
        assert_eq!(classifier.scores(&[0.5, bad]), Err(Error::Reading));
        assert_eq!(Classifier::with_floor(&[0.5; 2], bad), Err(Error::Setting));
    }
    assert_eq!(classifier.scores_int8(&[-5, 90], 0.1, 0), Err(Error::Reading));
    assert_eq!(classifier.scores_int8(&[0, 0], 0.0, 0), Err(Error::Setting));
    assert_eq!(classifier.scores_int8(&[0, 0], f32::INFINITY, 0), Err(Error::Setting));
    assert!(Classifier::with_floor(&[0.5; 2], 1.0).is_ok());
    assert_eq!(classifier.scores_int8(&[0, 0], 0.01, i32::MIN), Err(Error::Setting));
    assert_eq!(Classifier::new(&[1.0, 0.0]), Err(Error::Parameter { row: 1 }));
    assert!(matches!(Classifier::new(&[0.5, 0.4]), Err(Error::RowSum { .. })));
}

#[test]
fn a_codebook_finds_the_nearest_centre_by_its_weights() {
    let centres = [[0.0, 0.0], [2.0, 100.0], [2.0, 100.0]];
    let (plain, weighted) =
        (Codebook::new(&centres).unwrap(), Codebook::with_weights(&centres, &[1.0, 1e-4]).unwrap());
    assert_eq!((plain.symbol(&[2.0, 30.0]), weighted.symbol(&[2.0, 30.0])), (Ok(0), Ok(1)));
    assert_eq!(plain.symbol(&[1.0, 50.0]), Ok(0));
    assert_eq!(plain.symbol(&[f32::NAN, 0.0]), Err(Error::Reading));
    assert_eq!(plain.symbol(&[1e30, 0.0]), Err(Error::Reading));
    assert_eq!(Codebook::with_weights(&centres, &[1.0, 0.0]), Err(Error::Setting));
    assert_eq!(Codebook::new(&[[0.0], [f32::NAN]]), Err(Error::Parameter { row: 1 }));
}

#[test]
fn a_bank_reports_its_best_model_and_the_margin() {
    let pick = |logs: &[f32]| {
        Pick::from_log_likelihoods(logs.iter().map(|&log| Ok::<_, Error>(log)))
            .map(|pick| (pick.index, pick.log_likelihood, pick.margin))
    };
    const NEVER: f32 = f32::NEG_INFINITY;
    assert_eq!(pick(&[-5.0, -1.0, -3.0, -4.0]), Ok((1, -1.0, 2.0)));
    assert_eq!(pick(&[-2.0, -9.0, -1.0]), Ok((2, -1.0, 1.0)));
    assert_eq!(pick(&[-7.0, -1.0, -1.0]), Ok((1, -1.0, 0.0)));
    assert_eq!(pick(&[NEVER, -1.0]), Ok((1, -1.0, f32::INFINITY)));
    assert_eq!(pick(&[NEVER, NEVER]), Err(Error::Impossible));
    assert_eq!(pick(&[0.0, f32::NAN]), Err(Error::Score { position: 1 }));
    assert_eq!(pick(&[f32::INFINITY]), Err(Error::Score { position: 0 }));
    assert_eq!(pick(&[]), Err(Error::Size));
    assert_eq!(Pick::from_bank(&[chain()], &[0]), Err(Error::Symbol { position: 0 }));
}

#[test]
fn each_model_of_a_bank_reads_with_its_own_codebook() {
    let hmm =
        Hmm::new(&Tables { start: [1.0], transition: [[1.0]], emission: [[0.9, 0.1]] }).unwrap();
    // The models are the same, but their likelier symbol stands for opposite readings.
    let codebooks =
        [[[0.0], [10.0]], [[10.0], [0.0]]].map(|centres| Codebook::new(&centres).unwrap());
    let models = [hmm.clone(), hmm];
    for (class, reading) in [[0.5], [9.5]].into_iter().enumerate() {
        let mut bank = uhmm::Bank::new(&models);
        (0..3).for_each(|_| bank.push_reading(&codebooks, &reading).unwrap());
        let pick = bank.pick().unwrap();
        assert!(pick.index == class && (pick.margin - 3.0 * 9_f32.ln()).abs() < 1e-5, "{pick:?}");
    }
}

#[test]
fn a_codebook_of_two_symbols_is_refused_by_a_model_of_three() {
    let models =
        [Hmm::new(&Tables { start: [1.0], transition: [[1.0]], emission: [[0.5, 0.3, 0.2]] })
            .unwrap()];
    let codebook = Codebook::new(&[[0.0], [1.0]]).unwrap();
    let refusals = [
        uhmm::Filter::new(&models[0]).push_reading(&codebook, &[0.0]),
        uhmm::Decoder::<1, 3, { uhmm::ring_rows(2) }>::new(&models[0]).push_reading(
            &codebook,
            &[0.0],
            |_| unreachable!(),
        ),
        uhmm::Bank::new(&models).push_reading(&[codebook], &[0.0]),
    ];
    assert_eq!(refusals, [Err(Error::Size); 3]);
}
