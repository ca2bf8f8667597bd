//! The dense max-plus product, without the sources that cannot win.
//!
//! A chain that describes a real signal mostly stays where it is, so most states are reached best from
//! the leader. Another source i can win somewhere only if its deficit is at most
//! maxₖ (ln a(i, k) − ln a(leader, k)). That depends only on the chain, and is a table.

use super::lanes::{GROUP, each_state};
use super::matrix::Matrix;
use super::portable::Way;
use super::target::{SOFT_FLOAT, is_unrolled, keep_branch, load, load_all, store};
use crate::numeric::hint::{cold, lanewise};
use crate::numeric::rows::{block, get, row, set};
use crate::numeric::score::Score;
use crate::numeric::words::{cast, recast};

/// The deficits below which a source can win or tie, for one leader. Both are rounded up, and packed in
/// a word that compares with the bits of a deficit.
#[derive(Clone, Copy)]
pub struct Threshold(pub u32);

impl Threshold {
    /// From those in nats for any destination, and for any but the source itself.
    pub const fn new(anywhere: f32, elsewhere: f32, floats: bool) -> Self {
        /// The number of whole steps that is above a threshold.
        const fn steps(nats: f32, floats: bool, step: u32) -> u32 {
            let bits = if floats { nats.to_bits() } else { (nats * 65_536.0) as u32 };
            if nats < 0.0 { 0 } else { (bits >> step) + 1 }
        }
        Self(match floats {
            true => steps(anywhere, true, 16) << 16 | steps(elsewhere, true, 16),
            false => steps(anywhere, false, 10) << 10 | steps(elsewhere, false, 11),
        })
    }

    #[inline(always)]
    pub fn admits(self, deficit_bits: u32) -> bool {
        deficit_bits < self.0
    }

    #[inline(always)]
    pub fn admits_elsewhere<S: Score>(self, deficit_bits: u32) -> bool {
        if S::FLOATS {
            deficit_bits < self.0 << 16
        } else {
            deficit_bits >> 11 < self.0 % (1 << 10)
        }
    }
}

/// What the max-plus product reads of a chain that mixes.
#[derive(Clone, Copy, Debug)]
pub struct Pruned<'a, S> {
    pub matrix: Matrix<'a, S>,
    /// ln a(k, k), if the matrix is dense.
    pub stays: &'a [S],
    /// A row of [`Threshold`]s for each leader, if the matrix is dense.
    pub thresholds: &'a [u32],
}

/// How far each state is behind the first of the best.
#[derive(Clone, Copy)]
pub struct Standing<'a, S> {
    pub deficits: &'a [S],
    pub leader: u8,
}

/// See [`portable::max_plus`](super::portable::max_plus). Returns false if every state comes from the leader.
#[inline(always)]
pub fn max_plus<const N: usize, S: Score>(
    Pruned { matrix, stays, thresholds }: Pruned<S>,
    Standing { deficits, leader }: Standing<S>,
    best: &mut [S],
    from: &mut [u8],
) -> Option<bool> {
    let states = if N == 0 { matrix.states } else { N };
    let (deficits, stays) = (deficits.get(..states)?, stays.get(..states)?);
    let (best, from) = (best.get_mut(..states)?, from.get_mut(..states)?);
    let bits = cast::<_, u32>(deficits).get(..states)?;
    let (entries, thresholds) =
        (matrix.entries.get(..states * states)?, thresholds.get(..states * states)?);
    // For most `N` the mask is cheaper than the test, and makes it needless.
    let leader = if N == 0 { leader } else { (usize::from(leader) % N.next_power_of_two()) as u8 };
    if usize::from(leader) >= states {
        return None;
    }
    let (led, thresholds) =
        (row(entries, leader.into(), states)?, row(thresholds, leader.into(), states)?);

    // To begin with, every state comes from the leader.
    each_state!(N, states, |state| store(from.get_mut(state)?, leader));
    // An FPU has room for the whole row, and reads it faster in one run.
    let is_read_ahead = is_unrolled::<N>() && !SOFT_FLOAT;
    if is_read_ahead {
        each_state!(N, states, |state| set(best, state, load(led.get(state)?)));
    }

    // Most sources that can win at all can do so only by staying. A *rival* sets its bit, modulo 32.
    let (mut is_contested, mut rivals) = (false, 0_u32);
    each_state!(N, states, |state| {
        let (threshold, bits) = (Threshold(load(thresholds.get(state)?)), load(bits.get(state)?));
        if !is_read_ahead {
            set(best, state, load(led.get(state)?));
        }
        if threshold.admits(bits) {
            if !SOFT_FLOAT {
                cold();
            }
            if threshold.admits_elsewhere::<S>(bits) {
                cold();
                keep_branch();
                rivals |= 1 << (state % 32);
            } else {
                let stayed = load(stays.get(state)?).wrapping_minus(recast(bits));
                is_contested |= offer(
                    Way { score: stayed, source: state as u8 },
                    best.get_mut(state)?,
                    from.get_mut(state)?,
                );
            }
        }
    });
    if rivals == 0 {
        return Some(is_contested);
    }
    cold();
    while rivals != 0 {
        let mut source = rivals.trailing_zeros() as usize;
        while source < states {
            if states <= 32
                || Threshold(*thresholds.get(source)?).admits_elsewhere::<S>(*bits.get(source)?)
            {
                is_contested |= challenge(
                    source as u8,
                    load(deficits.get(source)?),
                    row(entries, source, states)?,
                    best,
                    from,
                )?;
            }
            source += 32;
        }
        rivals &= rivals - 1;
    }
    Some(is_contested)
}

/// Lets a source take each destination that it reaches better, and returns false only if it took none.
#[inline(always)]
fn challenge<S: Score>(
    source: u8,
    deficit: S,
    entries: &[S],
    best: &mut [S],
    from: &mut [u8],
) -> Option<bool> {
    #[cfg(helium)]
    if S::FLOATS {
        let best = crate::numeric::words::cast_mut(best);
        super::helium::challenge(source, recast(deficit), cast(entries), best, from);
        return Some(true);
    }
    let (mut has_won, mut first) = (false, 0);
    macro_rules! groups {
        ($width:expr) => {
            while first + ($width - 1) < best.len() {
                let entries = load_all(block::<_, $width>(entries, first)?);
                let scores = lanewise!($width, |k| entries[k].wrapping_minus(deficit));
                for k in 0..$width {
                    if get(&scores, k) >= get(best, first + k) {
                        cold();
                        has_won |= offer(
                            Way { score: get(&scores, k), source },
                            best.get_mut(first + k)?,
                            from.get_mut(first + k)?,
                        );
                    }
                }
                first += $width;
            }
        };
    }
    if !SOFT_FLOAT {
        groups!(GROUP);
    }
    groups!(1);
    Some(has_won)
}

/// Keeps a way into a state if it [beats](Way::beats) the best so far, and returns whether it did.
#[inline(always)]
fn offer<S: Score>(way: Way<S>, best: &mut S, from: &mut u8) -> bool {
    let wins = way.score > *best || {
        cold();
        way.score == *best && way.source < load(from)
    };
    if wins {
        *best = way.score;
        store(from, way.source);
    }
    wins
}
