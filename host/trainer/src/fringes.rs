//! The states that a plausible reading beyond a column's range is evidence for.

use crate::model::Spec;
use uhmm::raw::Fringe;

/// A reading favours at most so many states, because each takes flash.
const MOST_FAVOURED: usize = 4;

/// States are as near as each other to within this share of their deviations.
const TIE: f32 = 0.25;
/// So many readings in a row pay for the cheapest transition into a state, and each adds so many nats.
const ROWS: f32 = 3.5;
const NATS: [f32; 2] = [0.25, 4.0];

/// Where one state of one model lies in a column, counting upwards or downwards.
struct Level {
    model: usize,
    state: usize,
    mean: f32,
    deviation: f32,
}

/// The states that reach furthest in a `direction`, to within their deviations. There are none if all do.
fn furthest(specs: &[Spec], column: usize, direction: f32) -> Vec<Level> {
    let mut levels = Vec::new();
    for (model, spec) in specs.iter().enumerate() {
        let (part, place) = spec.emission.by_column().nth(column).expect("the models read alike");
        levels.extend((0..spec.states.len()).map(|state| {
            let own = part.moments(state, place);
            Level { model, state, mean: direction * own.mean, deviation: own.variance.sqrt() }
        }));
    }
    let (count, top) = (levels.len(), levels.iter().max_by(|a, b| a.mean.total_cmp(&b.mean)));
    let &Level { mean, deviation, .. } = top.expect("there is a state");
    levels.retain(|own| mean - own.mean <= TIE * deviation.min(own.deviation));
    levels.sort_by(|a, b| b.mean.total_cmp(&a.mean));
    levels.truncate(if levels.len() < count { MOST_FAVOURED } else { 0 });
    levels
}

/// What one reading adds to a state.
fn weight(spec: &Spec, state: usize) -> f32 {
    let others = spec.transition.iter().enumerate().filter(|&(from, _)| from != state);
    let likeliest = others.map(|(_, row)| row[state]).reduce(f32::max);
    likeliest.map_or(1.0, |own| (-libm::logf(own) / ROWS).clamp(NATS[0], NATS[1]))
}

/// Those of each of some models that read a log alike. A feature is a column's number.
pub fn fringes(specs: &[Spec]) -> Vec<Vec<Fringe<f32>>> {
    let mut each = vec![Vec::new(); specs.len()];
    // A front end deals with its own.
    let plausible = if specs[0].front_end.is_some() { &[][..] } else { &specs[0].plausible };
    let columns = plausible.iter().zip(specs[0].emission.valid()).enumerate();
    for (column, (intervals, [least, greatest])) in columns {
        for &[low, high] in intervals {
            let below = (-1.0, [low, high.min(least.next_down())]);
            let above = (1.0, [low.max(greatest.next_up()), high]);
            for (direction, range) in [below, above].into_iter().filter(|(_, [a, b])| a <= b) {
                for Level { model, state, .. } in furthest(specs, column, direction) {
                    let nats = weight(&specs[model], state);
                    each[model].push(Fringe::new(column as u16, range, state as u8, nats));
                }
            }
        }
    }
    each
}
