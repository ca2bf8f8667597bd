//! Readings beyond a feature's range that a sensor could still give.
//!
//! Such a reading says little, because it may be a glitch. It puts the nearest states one nat ahead, so one
//! reading changes no state, and a few in a row outweigh any transition.

use crate::numeric::score::Score;
use crate::numeric::words::words;

words! {
    /// Some values of one feature, outside its range, that favour one state.
    #[derive(PartialEq)]
    pub struct Margin<S> {
        /// Its place among the features of its record.
        pub feature: u32,
        /// The least of them and the greatest.
        pub range: [S; 2],
        /// The state.
        pub state: u32,
    }
}

/// Adds a nat to the state of each margin that holds its feature's value.
#[inline(always)]
pub fn favour<S: Score>(margins: &[Margin<S>], values: &[S], scores: &mut [S]) {
    for &Margin { feature, range: [least, greatest], state } in margins {
        if let Some(&value) = values.get(feature as usize)
            && value >= least
            && value <= greatest
            && let Some(score) = scores.get_mut(state as usize)
        {
            *score = score.wrapping_plus(S::whole(1));
        }
    }
}
