//! The order of the states that training has found.

use crate::k_means::Moments;
use crate::model::Spec;

/// Means that are within this many standard deviations are a tie, which the next key breaks.
const TIE: f32 = 0.1;

/// Sorts states by the first of some keys, each a value and a tolerance for every state.
fn sort_by_keys(order: &mut [usize], keys: &[Vec<(f32, f32)>]) {
    let Some((key, rest)) = keys.split_first() else { return };
    order.sort_by(|&a, &b| key[a].0.total_cmp(&key[b].0));
    let ties = order.chunk_by_mut(|&a, &b| key[b].0 - key[a].0 <= key[a].1.max(key[b].1));
    ties.filter(|tie| tie.len() > 1).for_each(|tie| sort_by_keys(tie, rest));
}

/// Puts found states in the order of their means, column by column, and then of their spreads. Returns
/// the old number of each.
pub fn states(spec: &mut Spec) -> Vec<usize> {
    let (count, mut keys) = (spec.states.len(), [Vec::<Vec<(f32, f32)>>::new(), Vec::new()]);
    for (part, place) in spec.emission.by_column().take(64) {
        let (levels, spreads) = (0..count)
            .map(|state| {
                let Moments { mean, variance } = part.moments(state, place);
                let spread = variance.sqrt();
                ((mean, TIE * spread), (spread, TIE * spread))
            })
            .unzip();
        keys[0].push(levels);
        keys[1].push(spreads);
    }
    let exact = keys[0][0].iter().map(|&(mean, _): &(f32, f32)| (mean, 0.0)).collect();
    let mut order = Vec::from_iter(0..count);
    sort_by_keys(&mut order, &[keys.concat(), vec![exact]].concat());
    let moved = |table: &[f32]| {
        let each = table.len() / count;
        Vec::from_iter(order.iter().flat_map(|old| &table[old * each..][..each]).copied())
    };
    spec.transition = order.iter().map(|&old| moved(&spec.transition[old])).collect();
    (spec.start, spec.end) = (moved(&spec.start), moved(&spec.end));
    let tables = spec.emission.tables();
    spec.emission.set_tables(tables.iter().flat_map(|table| moved(table)));
    order
}
