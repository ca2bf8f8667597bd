//! Baum-Welch against a plain f64 one. Run with `--nocapture` for the figures in docs/numerics.md.

mod common;

use common::reference::Reference;
use common::*;
use fastrand::Rng;
use uhmm::raw::{CountsView, Dimensions, Model, ModelMut, ModelView, TablesMut, Work, sizes};
use uhmm::{PerTable, Stop, Training};

/// Start, transition and emission, end to end, with one row a state.
type Flat = Vec<f64>;

/// Adds the expected counts of one sequence. `symbols` is empty if it has scores.
fn expect(reference: &Reference, symbols: &[u8], counts: &mut Flat) {
    let n = reference.states;
    let (start, rest) = counts.split_at_mut(n);
    let (transition, emission) = rest.split_at_mut(n * n);
    let m = emission.len() / n;
    for (gamma, &symbol) in reference.add_expected(start, transition).chunks(n).zip(symbols) {
        if symbol != uhmm::MISSING {
            (0..n).for_each(|k| emission[k * m + usize::from(symbol)] += gamma[k]);
        }
    }
}

fn reference_iteration(model: &Flat, spec: &Spec, sequences: &[Vec<u8>], pseudocount: f64) -> Flat {
    let (n, m) = (spec.states(), spec.symbols);
    let logs: Flat = model.iter().map(|p| p.ln()).collect();
    let mut counts = vec![0.0; model.len()];
    for symbols in sequences {
        let scores = symbols
            .iter()
            .flat_map(|&x| (0..n).map(move |k| n + n * n + k * m + usize::from(x)))
            .map(|i| logs[i])
            .collect();
        expect(
            &Reference {
                states: n,
                start: logs[..n].into(),
                transition: logs[n..n + n * n].into(),
                scores,
            },
            symbols,
            &mut counts,
        );
    }
    for (index, count) in counts.iter_mut().enumerate() {
        *count += if index >= n + n * n || model[index] > 0.0 { pseudocount } else { 0.0 };
    }
    let (chain, emission) = counts.split_at_mut(n + n * n);
    for row in chain.chunks_mut(n).chain(emission.chunks_mut(m)) {
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|count| *count /= sum);
    }
    counts
}

fn flatten(model: &ModelView) -> Vec<f32> {
    let n = model.states();
    let mut flat = vec![0.0; n * (1 + n + model.emission().symbols())];
    let (start, rest) = flat.split_at_mut(n);
    let (transition, emission) = rest.split_at_mut(n * n);
    model.probabilities(TablesMut { start, transition, emission }).unwrap();
    flat
}

fn follows_f64_for_20_iterations(
    name: &str,
    start: &Spec,
    sequences: &[Vec<u8>],
    pseudocount: f32,
) {
    let (n, m) = (start.states(), start.symbols);
    let (mut model, mut storage) = (start.build_mut(), vec![0.0; sizes::counts_words(n, m, 0)]);
    let mut counts = CountsView::new(Dimensions::new(n, m, 0), &mut storage).unwrap();
    let longest = sequences.iter().map(Vec::len).max().unwrap();
    let mut work = vec![f32::NAN; sizes::expect_words(n, m, longest)];
    let training = Training {
        pseudocounts: PerTable::all(pseudocount),
        iterations: 1,
        tolerance: 0.0,
        ..Training::DEFAULT
    };

    let mut expected: Flat = flatten(&model.view()).into_iter().map(f64::from).collect();
    let (mut error, mut objective) = (0.0, f32::MIN);
    for _ in 0..20 {
        let ModelMut { chain, symbols } = &mut model;
        let fit = counts
            .fit(&training, chain, symbols, &mut [], |counts, chain, symbols, tally| {
                let model = Model::new(chain, symbols.view())?;
                sequences.iter().try_for_each(|sequence| {
                    counts
                        .add_expected(&model, sequence.iter().copied(), Work::<0>::new(&mut work))
                        .map(|likelihood| tally.add(sequence.len(), likelihood))
                })
            })
            .unwrap();
        assert!(fit.stop == Stop::IterationLimit && fit.objective >= objective + 2e-7 * objective);
        objective = fit.objective;
        expected = reference_iteration(&expected, start, sequences, pseudocount.into());
        error = worst([error, greatest_difference(&flatten(&model.view()), &expected)]);
    }
    println!("{name}: {error:.0e}");
    assert!(error <= 1e-4);
}

#[test]
fn a_dense_model_follows_f64_on_a_million_steps() {
    let mut rng = Rng::with_seed(1);
    let symbols = Spec::casino().sample(&mut rng, 1_000_000).1;
    follows_f64_for_20_iterations(
        "dense",
        &Spec::random(&mut rng, Kind::Dense, 3, 6),
        &[symbols],
        0.0,
    );
}

#[test]
fn a_left_to_right_model_follows_f64_on_a_million_steps() {
    let mut rng = Rng::with_seed(2);
    let mut truth = Spec::random(&mut rng, Kind::LeftToRight, 3, 5);
    truth.transition = vec![0.9999, 0.0001, 0.0, 0.0, 0.9999, 0.0001, 0.0, 0.0, 1.0];
    let sequences: Vec<_> = (0..25).map(|_| truth.sample(&mut rng, 40_000).1).collect();
    let start = Spec {
        transition: vec![0.99, 0.01, 0.0, 0.0, 0.99, 0.01, 0.0, 0.0, 1.0],
        ..Spec::random(&mut rng, Kind::LeftToRight, 3, 5)
    };
    follows_f64_for_20_iterations("left-to-right", &start, &sequences, 0.1);
}

#[test]
fn expected_counts_match_f64_for_every_kind_and_size() {
    let mut rng = Rng::with_seed(3);
    let ordinary =
        (1..=12).chain([21, 40]).flat_map(|states| KINDS.map(|kind| (states, kind, None)));
    let bands = [16, 23, 40]
        .into_iter()
        .flat_map(|states| FLOORS.map(|(floor, kind)| (states, kind, Some(floor))));
    for (states, kind, floor) in ordinary.chain(bands) {
        let spec = match floor {
            Some(floor) => Spec::band(&mut rng, states, 4, floor),
            None => Spec::random(&mut rng, kind, states, 4),
        };
        let steps = rng.usize(1..700);
        let (model, mut storage) = (spec.build(), vec![0.0; sizes::counts_words(states, 4, 0)]);
        let (mut counts, mut expected) = (
            CountsView::new(Dimensions::new(states, 4, 0), &mut storage).unwrap(),
            vec![0.0; states * (states + 5)],
        );
        let mut work = vec![f32::NAN; sizes::expect_words(states, 4, steps)];
        for scale in [1.0, 30.0, 3000.0] {
            let (symbols, scores) =
                (spec.any_symbols(&mut rng, steps), spec.any_scores(&mut rng, steps, scale));
            let scores = ScoreRows::new(&scores, states);
            if let Ok(likelihood) =
                counts.add_expected(&model, symbols.iter().copied(), Work::<0>::new(&mut work))
            {
                assert_eq!(Ok(likelihood), log_likelihood(&model, &symbols[..]));
                expect(&Reference::new(&spec, &symbols[..]), &symbols, &mut expected);
            }
            if counts
                .add_expected(&scores.model(&model), scores.inputs(), Work::<0>::new(&mut work))
                .is_ok()
            {
                expect(&Reference::new(&spec, scores), &[], &mut expected);
            }
        }
        // Counts are pairs of floats, and those of the symbols have a row a symbol.
        let chain = states * (states + 1);
        let place = |index: usize| {
            if index < chain {
                index
            } else {
                chain + (index - chain) % 4 * states + (index - chain) / 4
            }
        };
        let errors = expected
            .iter()
            .enumerate()
            .map(|(index, &expected)| score_error(storage[2 * place(index)], expected, 1));
        assert!(worst(errors) < 1e-4, "{kind:?}, {states} states");
    }
}
