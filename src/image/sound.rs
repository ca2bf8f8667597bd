//! Whether the numbers in an image are such that each step's argument holds.

use crate::emission::evidence::Emission;
use crate::emission::parts::kind::Record;
use crate::emission::parts::{registry, train::PartMut};
use crate::emission::symbols::Symbols;
use crate::emission::{fringes, ranges};
use crate::error::Table as Name;
use crate::kernel::matrix::Matrix;
use crate::kernel::pruned::{Pruned, Threshold};
use crate::model::chain::{Chain, Table};
use crate::model::check::{check_rows, max_halvings};
use crate::model::shape::{FEWEST_IN_A_BAND, MIXING_HALVINGS, Shape};
use crate::numeric::cost::NEVER;
use crate::numeric::math::power_of_two;
use crate::numeric::rows::get;
use crate::numeric::score::Score;
use crate::numeric::short::Short;
use crate::numeric::words::cast;

/// No logarithm of a positive f32 is below this, and none in a chain that mixes is below the other.
const LEAST_LOG: i16 = -104;
const LEAST_MIXING_LOG: i16 = -21;

fn are_probabilities(entries: &[f32]) -> bool {
    entries.iter().all(|entry| entry.to_bits() <= 1_f32.to_bits())
}

fn are_logs<S: Score>(entries: &[S]) -> bool {
    entries.iter().all(|&log| !log.is_possible() || log >= S::whole(LEAST_LOG) && log <= S::ZERO)
}

fn is_distribution(mut entries: impl Iterator<Item = f32>) -> bool {
    entries
        .try_fold(0.0, |sum, entry| (entry >= 0.0).then_some(sum + entry))
        .is_some_and(|sum| (sum - 1.0).abs() < 1e-3)
}

/// Checks a chain that has all its tables.
pub fn chain<S: Score>(chain: &Chain<S>) -> bool {
    let Some(logs) = chain.logs().filter(|_| has_shape(chain)) else { return false };
    let is_near = |log: &S| *log >= S::whole(LEAST_MIXING_LOG);
    let are_shorts = |words: &[i32]| {
        words.iter().all(|&word| Short::is_sound(word) && word <= Short::ONE.word())
    };
    are_logs(chain.logs)
        && logs.start.iter().any(|log| log.is_possible())
        && (!chain.shape.mixes || logs.transitions.entries.iter().all(is_near))
        && (chain.thresholds.is_empty() || chain.pruned().is_some_and(prunes_only_losers))
        && chain.costs.iter().all(|&cost| cost == NEVER || (0..1 << 28).contains(&cost))
        && chain
            .costs()
            .filter(|_| chain.shape.is_left_to_right)
            .is_none_or(|costs| can_go_on(costs.transitions))
        && if S::FLOATS { has_probabilities(chain) } else { are_shorts(cast(chain.probabilities)) }
}

fn has_shape<S: Score>(Chain { shape, offsets, .. }: &Chain<S>) -> bool {
    let Shape { states, diagonals, mixes, is_left_to_right, ends, .. } = *shape;
    offsets.is_sorted_by(|a, b| a > b)
        && offsets.first().is_none_or(|&offset| (offset as usize) < states)
        && (!is_left_to_right || *offsets == [states as u32 - 1, 0])
        && (!mixes || !ends && !is_left_to_right && (diagonals == 0 || states >= FEWEST_IN_A_BAND))
}

/// Whether the stays are the diagonal, and the thresholds admit every source that can win or tie.
fn prunes_only_losers<S: Score>(Pruned { matrix, stays, thresholds }: Pruned<S>) -> bool {
    let (states, entries) = (matrix.states, matrix.entries);
    let is_safe = |leader: usize, source: usize| {
        let threshold = Threshold(get(thresholds, leader * states + source));
        let log = |from: usize, state: usize| get(entries, from * states + state);
        if leader == source {
            return threshold.0 == 0 && get(stays, source).bits() == log(source, source).bits();
        }
        (0..states).all(|state| {
            let gain = log(source, state).wrapping_minus(log(leader, state));
            gain < S::ZERO
                || threshold.admits(gain.bits())
                    && (state == source || threshold.admits_elsewhere::<S>(gain.bits()))
        })
    };
    (0..states).all(|leader| (0..states).all(|source| is_safe(leader, source)))
}

/// Whether each state of a left-to-right chain can stay, and each but the first can be moved into.
fn can_go_on(costs: Matrix<i32>) -> bool {
    costs.entries.iter().enumerate().all(|(index, &cost)| (cost == NEVER) == (index == 0))
}

fn has_probabilities<S: Score>(chain: &Chain<S>) -> bool {
    let Some(table @ Table { start, transitions, .. }) = chain.probabilities() else {
        return false;
    };
    let (states, mixes) = (chain.states(), chain.shape.mixes);
    let matrix =
        Matrix::<f32> { states, offsets: transitions.offsets, entries: cast(transitions.entries) };
    let least = matrix
        .floors()
        .unwrap_or(matrix.entries)
        .iter()
        .fold(u32::MAX, |least, entry| entry.to_bits().min(least));
    // The diagonals of a band hold only what lies above its floors.
    let entry = |source, state| {
        let above =
            matrix.sources(state).find(|&(own, _)| own == source).map_or(0.0, |(_, entry)| entry);
        matrix.floors().and_then(|floors| floors.get(source)).map_or(above, |floor| floor + above)
    };
    let own_entry = |source, state| {
        if matrix.is_dense() {
            matrix.entry(source, state).unwrap_or(0.0)
        } else {
            entry(source, state)
        }
    };
    let is_row = |source| is_distribution((0..states).map(|state| own_entry(source, state)));
    let is_column =
        |source| is_distribution(chain.transposed.iter().skip(source).step_by(states).copied());
    [cast(start), matrix.entries, chain.transposed, chain.end].into_iter().all(are_probabilities)
        && check_rows(Name::Start, cast(start), states).is_ok()
        && are_logs(table.log_start())
        && (0..states)
            .all(|source| is_row(source) && (chain.transposed.is_empty() || is_column(source)))
        && if mixes {
            least >= power_of_two(-i32::from(MIXING_HALVINGS)).to_bits()
        } else {
            u32::from(max_halvings(matrix.entries)) <= chain.shape.max_halvings
        }
}

/// Checks symbols that have both their tables.
pub fn symbols<S: Score>(symbols: &Symbols<S>) -> bool {
    let probabilities = cast(symbols.probabilities);
    are_logs(symbols.logs)
        && are_probabilities(probabilities)
        && symbols.states() > 0
        && max_halvings(probabilities) <= (symbols.header() >> 8) as u8
}

/// Checks a part, and takes its parameters.
pub fn part(record: &Record, parameters: &mut &[f32]) -> Option<()> {
    let kind = registry::entry(record.kind)?.kind;
    let lengths = PartMut::lengths(kind, record.sizes)?;
    let [least, greatest] = kind.range(record.sizes);
    ranges::check(record.sizes.features(), record.ranges).ok()?;
    kind.check(record.sizes, parameters.split_off(..lengths.parameters)?).ok()?;
    let is_inside = record.ranges.iter().all(|range| range[0] >= least && range[1] <= greatest);
    if !fringes::are_sound::<f32>(record.fringes) {
        return None;
    }
    (is_inside && record.table.len() == lengths.table && kind.is_sound(record)).then_some(())
}
