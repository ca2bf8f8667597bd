//! The numbers that firmware uses for a new model's symbols and states.
//!
//! Firmware pushes a small whole number as it is, and a label that is both a state and a symbol as the
//! state's number. So those are their places, and a filler takes each place between them.

use crate::kinds::{Categorical, Part};
use crate::model::{ModelFile, Spec};

/// The probability of a filler. It is the same in every state, so such a symbol tells nothing.
const FILLER: f32 = 1e-6;

/// The numbers from 0 to the greatest name, if the names are all whole numbers that fit a symbol.
fn whole_numbers(names: &[String]) -> Option<Vec<String>> {
    let number =
        |name: &String| name.parse::<u8>().ok().filter(|number| number.to_string() == *name);
    let greatest = names.iter().map(number).collect::<Option<Vec<u8>>>()?.into_iter().max()?;
    (greatest < uhmm::MISSING).then(|| (0..=greatest).map(|number| number.to_string()).collect())
}

/// For each `new` name, its place among the `old`.
fn places(old: &[String], new: &[String]) -> Vec<Option<usize>> {
    new.iter().map(|name| old.iter().position(|own| own == name)).collect()
}

/// A row of probabilities in its new order, with fillers.
fn spread(row: &[f32], places: &[Option<usize>], filler: f32) -> Vec<f32> {
    let rest = 1.0 - filler * (places.len() - row.len()) as f32;
    places.iter().map(|place| place.map_or(filler, |place| rest * row[place])).collect()
}

/// Gives numbered states the places of their `symbols`. A filler state emits only its own number.
fn align_states(spec: &mut Spec, symbols: &[String]) {
    let places = places(&spec.states, symbols);
    let Some((Part::Categorical(Categorical { probabilities, .. }), _)) =
        spec.emission.parts_mut().next()
    else {
        return;
    };
    // A chain with zeros, such as a left-to-right one, stays as sparse.
    let filler = if spec.transition.concat().contains(&0.0) { 0.0 } else { FILLER };
    let own = |state: usize| {
        spread(
            &[1.0],
            &Vec::from_iter((0..places.len()).map(|k| (k == state).then_some(0))),
            FILLER,
        )
    };
    *probabilities = (places.iter().enumerate())
        .map(|(state, place)| {
            place.map_or_else(|| own(state), |place| probabilities[place].clone())
        })
        .collect();
    let rows =
        places.iter().map(|place| place.map_or(&spec.start, |place| &spec.transition[place]));
    spec.transition = rows.map(|row| spread(row, &places, filler)).collect();
    if !spec.rests_on.is_empty() {
        spec.rests_on = spread(&spec.rests_on, &places, 0.0);
    }
    if !spec.end.is_empty() {
        spec.end = spread(&spec.end, &places, 0.0);
    }
    (spec.start, spec.states) = (spread(&spec.start, &places, filler), symbols.to_vec());
}

/// Renumbers one part's symbols. Returns them if numbered `states` should have their places too.
fn align(part: &mut Part, states: &[String]) -> Option<Vec<String>> {
    let Part::Categorical(Categorical { symbols, probabilities, .. }) = part else { return None };
    let others = symbols.iter().filter(|symbol| !states.contains(symbol));
    // As when the symbols are a classifier's guesses at numbered states.
    let shared = whole_numbers(states).filter(|_| others.clone().next().is_none());
    let new = match shared.clone().or(whole_numbers(symbols)) {
        Some(numbers) => numbers,
        None if others.clone().count() < symbols.len() => {
            states.iter().chain(others).cloned().collect()
        }
        None => return None,
    };
    let places = Some(places(symbols, &new)).filter(|_| new.len() <= uhmm::MAX_SYMBOLS)?;
    probabilities.iter_mut().for_each(|row| *row = spread(row, &places, FILLER));
    *symbols = new;
    shared
}

/// Renumbers each model of a file that has just been trained from nothing.
pub fn settle(file: &mut ModelFile) {
    for spec in &mut file.models {
        // Only a model's one column of symbols may stand for its states.
        let states = if spec.emission.only().is_some() { &spec.states[..] } else { &[] };
        let each = Vec::from_iter(spec.emission.parts_mut().map(|(part, _)| align(part, states)));
        if let [Some(numbers)] = &each[..] {
            align_states(spec, numbers);
        }
    }
}
