//! What is particular to the run-time-sized API: sizes that can disagree, and a model's shape.

mod common;

use common::streams::AnyFilter;
use common::{Spec, normalised, work};
use uhmm::raw::*;
use uhmm::{Error, MAX_LAG, Note, Random, Sensor, Training};

#[test]
fn tables_of_the_wrong_size_are_refused() {
    let check = |states: usize, symbols: usize, transitions: usize, emissions: usize| {
        let even = |len, width| vec![1.0 / width as f32; len];
        let (start, transition) = (even(states, states), even(transitions, states));
        let emission = even(emissions, symbols);
        Probabilities { symbols, start: &start, transition: &transition, emission: &emission }
            .check()
    };
    assert_eq!(check(2, 255, 4, 510), Ok(()));
    let refusals = [
        check(0, 1, 0, 0),
        check(1, 256, 1, 256),
        check(2, 2, 2, 4),
        check(2, 2, 4, 2),
        GaussianParameters { means: &[0.0], variances: &[1.0] }.check(2, 1),
        GaussianParameters { means: &[0.0; 2], variances: &[1.0] }.check(2, 1),
        CodebookView::new(2, &[0.0], &[1.0]).map(drop),
        write_classifier::<f32>(&[], 0.0, 0, &mut [0; 2]),
        CountsView::new(Dimensions::new(2, 1, 1), &mut [0.0; 99]).map(drop),
        CountsView::new(Dimensions::new(1, 0, uhmm::MAX_FEATURES + 1), &mut []).map(drop),
    ];
    assert_eq!(refusals, [Err(Error::Size); 10]);
}

#[test]
fn observations_of_the_wrong_size_are_refused() {
    let (model, mut storage) = (Spec::casino().build(), [0.0; 99]);
    let mut counts = CountsView::new(Dimensions::new(2, 0, 2), &mut storage).unwrap();
    let gaussians = unit_gaussians(1, 2);
    let classifier = uhmm::Classifier::new(&[0.5; 2]).unwrap();
    let classifier = Sensor::<2, [f32; 2]>::emission(&classifier, model.emission()).unwrap();
    let ragged = [Some(&[0.0, 0.0][..]), Some(&[0.0])].into_iter();
    let scored = model.with(Scores { states: 2 }).unwrap();
    let refusals = [
        work(99, |work| log_likelihood(&scored, [0.0; 3].chunks(2), work)).map(drop),
        work(99, |work| log_likelihood(&scored, [0.0; 3].chunks(3), work)).map(drop),
        model.with(Scores { states: 3 }).map(drop),
        log_joint(&model, [0, 0].into_iter(), &[0], &mut [0.0; 2]).map(drop),
        AnyFilter::new(3, Room::Scored).push(&model, 0),
        gaussians.view().write_scores::<0>(&[0.0], &mut [0.0]).map(drop),
        classifier.admit(Some(&[0.25; 3])).map(drop),
        counts.step::<GaussianView>(None, 0, Some(&[0.0])),
        random_gaussians(ragged, 1, 2, &mut [0.0; 2], &mut [0.0; 2], &mut Random::new(0)),
    ];
    assert_eq!(refusals, [Err(Error::Size); 9]);
    assert_eq!(gaussians.view().write_scores::<0>(&[0.0; 2], &mut []), Err(Error::Buffer));
}

fn unit_gaussians(states: usize, features: usize) -> GaussiansMut<'static> {
    let ones = &vec![1.0; states * features];
    let storage = vec![0; sizes::gaussians_words(states, features)].leak();
    GaussiansMut::build(
        states,
        features,
        GaussianParameters { means: ones, variances: ones },
        storage,
    )
    .unwrap()
}

#[test]
fn gaussians_must_have_the_sizes_of_the_counts() {
    let (mut model, mut storage) = (Spec::new(&[0.5; 2], &[0.5; 4], &[]).build_mut(), [0.0; 99]);
    let mut counts = CountsView::new(Dimensions::new(2, 0, 1), &mut storage).unwrap();
    for (states, features) in [(1, 1), (2, 2)] {
        let mut wrong = unit_gaussians(states, features);
        let added = Model::new(model.chain.view(), wrong.view()).and_then(|model| {
            work(99, |work| counts.add_expected(&model, [None].into_iter(), work))
        });
        let notes = &mut [Note::default(); 2];
        let committed = counts.commit(&Training::DEFAULT, &mut model.chain, &mut wrong, notes);
        assert_eq!((added, committed), (Err(Error::Size), Err(Error::Size)));
    }
}

#[test]
fn a_decoder_takes_any_lag_in_range_and_zeros_reset_it() {
    let (model, mut words) =
        (Spec::casino().build(), vec![0; sizes::decoder_words(2, MAX_LAG + 1)]);
    for lag in [0, MAX_LAG + 1] {
        assert_eq!(Decoder::over(&mut words, 2, lag, Room::Scored).err(), Some(Error::Size));
    }
    let leader = |words: &[u32]| DecoderView::over(words, 2, Room::Scored).unwrap().leader();
    let mut decoder = Decoder::over(&mut words, 2, MAX_LAG, Room::Scored).unwrap();
    work(99, |work| decoder.push(&model, 5, work, |_| {})).unwrap();
    assert_eq!(leader(&words), Some(1));
    words.fill(0);
    assert_eq!((leader(&words), model.emission().symbols()), (None, 6));
}

#[test]
fn an_empty_sequence_needs_no_memory() {
    let (model, empty) = (&Spec::casino().build(), std::iter::empty);
    assert_eq!(work(0, |work| log_likelihood(model, empty(), work)), Ok(0.0));
    assert_eq!(work(0, |work| viterbi(model, empty(), work, &mut [], &mut [])), Ok(0.0));
    assert_eq!(work(0, |work| posteriors(model, empty(), work, &mut [])), Ok(0.0));
    assert_eq!(work(0, |work| log_backward(model, empty(), work, &mut [])), Ok(()));
    let mut last = [f32::NAN; 2];
    work(sizes::backward_words(2), |work| log_backward(model, [5].into_iter(), work, &mut last))
        .unwrap();
    assert_eq!(last, [0.0; 2]);
}

#[test]
fn a_chain_is_stored_at_the_size_of_its_band() {
    let stored = |jumps: &[usize]| {
        let entry = |at: usize| f64::from(jumps.contains(&((at % 16 + 16 - at / 16) % 16)));
        let transition =
            Vec::from_iter((0..16).flat_map(|i| normalised((16 * i..16 * i + 16).map(entry))));
        let shape = Spec::new(&[0.0625; 16], &transition, &[]).build().chain().shape();
        (shape.diagonals, shape.rows())
    };
    assert_eq!(stored(&[0]), (1, 1));
    // The main diagonal is always stored, and the others wrap round.
    assert_eq!(stored(&[1]), (2, 2));
    assert_eq!(stored(&[0, 1, 15]), (3, 3));
    assert_eq!(stored(&Vec::from_iter(0..16)), (0, 16));
}
