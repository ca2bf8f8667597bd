//! Readings beyond a feature's range that a sensor could still give.
//!
//! Such a reading says little, because it may be a glitch. It puts the nearest states a little ahead, so one
//! reading changes no state, and a few in a row outweigh a transition.

use crate::numeric::score::Score;
use crate::numeric::words::{cast, words};

words! {
    /// Some values of one feature, outside its range, that favour one state.
    #[derive(PartialEq)]
    pub struct Fringe<S> {
        /// The feature's place in its record, in the low half, and the state.
        places: u32,
        /// The least of them and the greatest.
        pub range: [S; 2],
        /// What they add to the state's score, from 0 to 16.
        pub nats: S,
    }
}

impl<S: Score> Fringe<S> {
    /// One of a feature, by its place in its record.
    pub const fn new(feature: u16, range: [S; 2], state: u8, nats: S) -> Self {
        Self { places: feature as u32 | (state as u32) << 16, range, nats }
    }

    /// The place of the fringe's feature in its record.
    pub const fn feature(&self) -> u16 {
        self.places as u16
    }

    /// The state that it favours.
    pub const fn state(&self) -> u8 {
        (self.places >> 16) as u8
    }
}

/// Favours the state of each fringe that holds its feature's value.
#[inline(always)]
pub fn favour<S: Score>(fringes: &[Fringe<S>], values: &[S], scores: &mut [S]) {
    for fringe @ &Fringe { range: [least, greatest], nats, .. } in fringes {
        if let Some(&value) = values.get(usize::from(fringe.feature()))
            && value >= least
            && value <= greatest
            && let Some(score) = scores.get_mut(usize::from(fringe.state()))
        {
            *score = score.wrapping_plus(nats);
        }
    }
}

/// Whether some words are fringes that add no more than they may.
pub fn are_sound<S: Score>(words: &[u32]) -> bool {
    let is_sound = |own: &Fringe<S>| own.nats >= S::ZERO && own.nats <= S::whole(16);
    size_of_val(words).is_multiple_of(size_of::<Fringe<S>>()) && cast(words).iter().all(is_sound)
}
