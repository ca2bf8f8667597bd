//! What is particular to the run-time-sized API: sizes that can disagree, and a model's shape.

mod common;

use common::{Spec, normalised};
use uhmm::raw::*;
use uhmm::{Error, MAX_LAG, Note, Random, Training};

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
        GaussiansMut::check(2, 1, &[0.0], &[1.0]),
        GaussiansMut::check(2, 1, &[0.0; 2], &[1.0]),
        CodebookView::new(2, &[0.0], &[1.0]).map(drop),
        <ClassifierView>::build(&[], 0.0, &mut [0.0; 9]).map(drop),
        CountsView::new((2, 1, 1), &mut [0.0; 99]).map(drop),
        CountsView::new((1, 0, uhmm::MAX_FEATURES + 1), &mut []).map(drop),
    ];
    assert_eq!(refusals, [Err(Error::Size); 10]);
}

#[test]
fn observations_of_the_wrong_size_are_refused() {
    let (model, mut storage) = (Spec::casino().build(), [[0.0; 99]; 4]);
    let [counts, gaussians, classifier, work] = &mut storage;
    let mut counts = CountsView::new((2, 0, 2), counts).unwrap();
    let gaussians = GaussiansMut::build((1, 2), &[0.0; 2], &[1.0; 2], gaussians).unwrap();
    let classifier = <ClassifierView>::build(&[0.5; 2], 0.0, classifier).unwrap();
    let ragged = [Some(&[0.0, 0.0][..]), Some(&[0.0])].into_iter();
    let (two, three) = (Scores::<0>::new(2), Scores::<0>::new(3));
    let refusals = [
        log_likelihood((model.chain, two), [0.0; 3].chunks(2), work).map(drop),
        log_likelihood((model.chain, two), [0.0; 3].chunks(3), work).map(drop),
        log_likelihood((model.chain, three), [0.0; 3].chunks(3), work).map(drop),
        log_joint((model.logs, model.symbols), [0, 0].into_iter(), &[0], work).map(drop),
        <FilterView>::new(3, work).unwrap().push((&model.chain, &model.symbols), 0),
        gaussians.view().scores(&[0.0], &mut [0.0]),
        classifier.admit(Some(&[0.25; 3])).map(drop),
        counts.step::<GaussianView>(None, 0, Some(&[0.0])),
        random_gaussians(ragged, (1, 2), &mut [0.0; 2], &mut [0.0; 2], &mut Random::new(0)),
    ];
    assert_eq!(refusals, [Err(Error::Size); 9]);
    assert_eq!(gaussians.view().scores(&[0.0; 2], &mut []), Err(Error::Buffer));
}

#[test]
fn gaussians_must_have_the_sizes_of_the_counts() {
    let (mut model, mut storage) = (Spec::new(&[0.5; 2], &[0.5; 4], &[]).build_mut(), [0.0; 99]);
    let mut counts = CountsView::new((2, 0, 1), &mut storage).unwrap();
    for (states, features) in [(1, 1), (2, 2)] {
        let (ones, mut storage) = (vec![1.0; states * features], [0.0; 99]);
        let mut wrong =
            GaussiansMut::build((states, features), &ones, &ones, &mut storage).unwrap();
        let gap = [None].into_iter();
        let added =
            counts.add_expected((model.chain.products(), wrong.view()), gap, &mut [0.0; 99]);
        let notes = &mut [Note::default(); 2];
        let committed = counts.commit(&Training::DEFAULT, (&mut model.chain, &mut wrong), notes);
        assert_eq!((added, committed), (Err(Error::Size), Err(Error::Size)));
    }
}

#[test]
fn a_decoder_takes_any_lag_in_range_and_resets() {
    let model = Spec::casino().build();
    let (mut scores, mut bytes) = ([0.0; 12], vec![0; 2 + sizes::ring_bytes(2, MAX_LAG + 1)]);
    for lag in [0, MAX_LAG + 1] {
        let refused = DecoderView::new(model.logs, lag, &mut scores, &mut bytes);
        assert_eq!(refused.err(), Some(Error::Size));
    }
    let mut decoder = DecoderView::new(model.logs, MAX_LAG, &mut scores, &mut bytes).unwrap();
    decoder.push(&model.symbols, 5, |_| {}).unwrap();
    decoder.reset();
    assert_eq!((decoder.best(), model.symbols.symbols()), (None, 6));
}

#[test]
fn an_empty_sequence_needs_no_memory() {
    let (Model { chain, logs, symbols }, empty) = (Spec::casino().build(), std::iter::empty);
    assert_eq!(log_likelihood((chain, symbols), empty(), &mut []), Ok(0.0));
    assert_eq!(viterbi((logs, symbols), empty(), (&mut [], &mut []), &mut []), Ok(0.0));
    assert_eq!(posteriors((chain, symbols), empty(), &mut [], &mut []), Ok(0.0));
    assert_eq!(log_backward((chain, symbols), empty(), &mut [], &mut []), Ok(()));
    let mut last = [f32::NAN; 2];
    log_backward((chain, symbols), [5].into_iter(), &mut [0.0; 8], &mut last).unwrap();
    assert_eq!(last, [0.0; 2]);
}

#[test]
fn a_chain_is_stored_at_the_size_of_its_band() {
    let stored = |jumps: &[usize]| {
        let entry = |at: usize| f64::from(jumps.contains(&((at % 16 + 16 - at / 16) % 16)));
        let transition =
            Vec::from_iter((0..16).flat_map(|i| normalised((16 * i..16 * i + 16).map(entry))));
        let (_, offsets, table) = Spec::new(&[0.0625; 16], &transition, &[]).build().chain.parts();
        (offsets, table.len() / 16)
    };
    assert_eq!(stored(&[0]), (&[0][..], 2));
    assert_eq!(stored(&[1]), (&[-1, 15][..], 3));
    assert_eq!(stored(&[0, 1, 15]), (&[-15, -1, 0, 1, 15][..], 6));
    assert_eq!(stored(&Vec::from_iter(0..16)), (&[][..], 33));
}
