//! The way on from a forced decision that the best path has since left.

use super::ring::{IMPOSSIBLE, Ring};
use crate::kernel::portable::best_source;
use crate::model::chain::{Chain, Logs};
use crate::numeric::score::Score;

/// A detour meets the best path within this many steps. A longer one would give out more wrong
/// states than a break is worth, and one that never met it would trap the output.
const LONGEST: usize = 8;

/// The state to give out after `last`, which the survivor that ends in `leader` cannot follow. That
/// survivor has just been traced to its oldest step.
///
/// It starts the shortest possible way back to the survivor, if there is a short one. The search runs
/// forwards, and labels each state that it reaches with the first of its way.
#[inline(never)]
pub fn detour<S: Score>(
    chain: Chain<0, Logs<S>>,
    mut ring: Ring<0>,
    (last, leader): (u8, u8),
    work: &mut [u8],
) -> Option<u8> {
    let (mut labels, mut earlier) =
        work.get_mut(..2 * chain.states())?.split_at_mut_checked(chain.states())?;
    // No way starts with the state that cannot follow `last`, so it can stand for "not reached".
    let unreached = ring.ancestor(0, leader);
    for step in 0..ring.pending().min(LONGEST as u32) {
        core::mem::swap(&mut labels, &mut earlier);
        let reached = |source: usize| earlier.get(source).copied().filter(|&way| way != unreached);
        for (state, (label, &from)) in labels.iter_mut().zip(ring.row(step)).enumerate() {
            let way = match step {
                _ if from == IMPOSSIBLE => None,
                0 => chain.allows(last, state as u8).then_some(state as u8),
                _ => best_source(chain.transitions(), state, |source, entry| {
                    reached(source).map(|_| entry)
                })
                .and_then(|(_, source)| reached(source.into())),
            };
            *label = way.unwrap_or(unreached);
        }
        match *labels.get(usize::from(ring.ancestor(step, leader)))? {
            way if way != unreached => return Some(way),
            _ => {}
        }
    }
    None
}
