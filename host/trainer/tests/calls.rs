//! The library's calls, on data in memory.

use std::sync::atomic::{AtomicUsize, Ordering};
use uhmm::Random;
use uhmm_trainer::kinds::Covariance;
use uhmm_trainer::train::{Choice, Kind, Options, Progress};
use uhmm_trainer::{DataSet, Finding, ModelFile, Place, decode, score, train};

/// Two levels, which last for 50 rows each.
fn levels(rows: usize) -> Vec<f32> {
    let mut random = Random::new(1);
    (0..rows).map(|row| (row / 50 % 2 * 10) as f32 + random.uniform()).collect()
}

fn two_states() -> Options {
    Options { states: Some(2..=2), ..Options::default() }
}

#[test]
fn a_finding_has_its_row_and_its_column() {
    let mut values = levels(400);
    values[123] = -999.0;
    let trained = train(DataSet::new(&["x"], values).unwrap(), &two_states(), &|_| {}).unwrap();
    let code = trained.findings.iter().find(|own| own.message.contains("error code")).unwrap();
    assert_eq!(code.place, Place::Cells { row: 123, columns: vec!["x".into()] });
}

#[test]
fn so_has_a_refusal() {
    let data = DataSet::new(&["x", "y"], vec![1.0, 2.0, 3.0, 1e20]).unwrap();
    let error = train(data, &two_states(), &|_| {}).err().unwrap();
    let place = &error.cause.downcast_ref::<Finding>().unwrap().place;
    assert_eq!(*place, Place::Cells { row: 1, columns: vec!["y".into()] });
}

#[test]
fn a_model_gives_the_same_answers_after_it_is_saved() {
    let (data, passes) = (DataSet::new(&["x"], levels(400)).unwrap(), AtomicUsize::new(0));
    let count = |progress| {
        passes.fetch_add(matches!(progress, Progress::Pass).into(), Ordering::Relaxed);
    };
    let model = train(data.clone(), &two_states(), &count).unwrap().model;
    assert!(passes.into_inner() > 0);
    let saved = ModelFile::parse(model.to_json().unwrap().as_bytes()).unwrap();
    let states = decode(saved.one(None).unwrap(), &data, Default::default()).unwrap().states;
    assert_eq!(states, Vec::from_iter((0..400).map(|row| (row / 50 % 2) as u8)));
    let [before, after] = [&model, &saved].map(|own| score(own, &data, Default::default()));
    assert_eq!(before.unwrap().picks, after.unwrap().picks);
}

#[test]
fn data_that_does_not_suit_is_refused() {
    assert!(DataSet::new(&["x", "y"], vec![1.0; 3]).is_err());
    assert!(DataSet::new(&["x"], vec![1.0; 3]).unwrap().with_labels("mode", ["a"]).is_err());
    let data = DataSet::new(&["x"], levels(100)).unwrap();
    let model = train(data, &two_states(), &|_| {}).unwrap().model;
    let wider = DataSet::new(&["x", "y"], levels(100)).unwrap();
    assert!(decode(model.one(None).unwrap(), &wider, Default::default()).is_err());
}

#[test]
fn a_model_reads_the_data_that_it_learnt_from_whatever_order_it_gave_its_columns_and_symbols() {
    let modes = Vec::from_iter((0..400).map(|row| ["a", "b"][row / 50 % 2]));
    let noise = levels(1200).into_iter().map(f32::fract).collect::<Vec<_>>();
    let row = |row: usize| [noise[3 * row], [5.0, -1.0][row / 50 % 2], noise[3 * row + 1]];
    let data = DataSet::new(&["x", "gear", "y"], (0..400).flat_map(row).collect()).unwrap();
    let data = data.with_labels("mode", &modes).unwrap();
    let kinds = vec![Choice { column: Some("gear".into()), kind: Kind::Categorical }];
    let options = Options { kinds, covariance: Some(Covariance::Full), ..Options::default() };
    let model = train(data.clone(), &options, &|_| {}).unwrap().model;
    assert_eq!(model.emission().columns(), ["x", "y", "gear"]);
    let states = decode(model.one(None).unwrap(), &data, Default::default()).unwrap().states;
    assert_eq!(states, Vec::from_iter((0..400).map(|row| (row / 50 % 2) as u8)));
    let odd = DataSet::new(&["x", "gear", "y"], vec![0.5, 2.0, 0.5]).unwrap();
    assert!(score(&model, &odd, Default::default()).is_err());
}

#[test]
fn a_model_that_was_edited_badly_is_refused() {
    let data = DataSet::new(&["x"], levels(100)).unwrap();
    let mut model = train(data.clone(), &two_states(), &|_| {}).unwrap().model;
    model.models[0].transition.pop();
    assert!(decode(&model.models[0], &data, Default::default()).is_err());
    model.models.clear();
    assert!(score(&model, &data, Default::default()).is_err());
}
