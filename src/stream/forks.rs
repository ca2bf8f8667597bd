//! How far back the survivors all agree, at a cost a step that does not depend on the lag.
//!
//! The survivors form a tree. List the states that they were in at the step before the newest, in
//! the order in which a drawing of that tree has them, each with the number of steps for which it
//! has been apart from the one before it. The greatest of those numbers reaches the root. A step
//! puts each state's children in its place, and merges the gaps around one that has none.

use crate::numeric::rows::{copy, fill, set};
use crate::numeric::score::Score;
use crate::numeric::words::{Halves, cast_mut};

/// A gap stops growing here, beyond any lag.
const LONGEST: u32 = 1 << 22;

/// Each word has a state in its low byte, and its gap above that.
pub struct Forks<'a> {
    pub list: &'a mut [u32],
    pub len: usize,
}

impl Forks<'_> {
    /// Takes in a step's back-pointers, and returns on how many of the newest steps the survivors
    /// differ. `earlier` has those of the step before, unless that is decided. `work` has two rows.
    #[inline(always)]
    pub fn advance<S: Score>(
        &mut self,
        (scores, leader): (&[S], u8),
        from: &mut [u8],
        earlier: Option<&[u8]>,
        work: &mut [S],
    ) -> u32 {
        // What is decided cannot hold anything up, so all may as well have come from one state.
        if earlier.is_none() {
            fill(from, 0);
        }
        let main = from.get(usize::from(leader)).copied().unwrap_or(0);
        let mut others =
            from.iter().zip(scores).filter(|&(&from, score)| from != main && score.is_possible());
        match earlier.zip(others.next()) {
            Some((earlier, (&second, _))) => {
                let parents = [main, second].into_iter().chain(others.map(|(&from, _)| from));
                1 + self.branch(parents, earlier, work).unwrap_or(LONGEST)
            }
            None => {
                set(self.list, 0, main.into());
                self.len = 1;
                let rival =
                    |(state, score): (usize, &S)| state != leader.into() && score.is_possible();
                scores.iter().enumerate().any(rival).into()
            }
        }
    }

    /// Makes the list that of `parents`, among which are repeats, and returns its greatest gap.
    #[inline(always)]
    fn branch<S: Score>(
        &mut self,
        parents: impl Iterator<Item = u8>,
        earlier: &[u8],
        work: &mut [S],
    ) -> Option<u32> {
        // For each state, its first child and its next sibling, counting from 1. A sibling is stored
        // as one more again, so that 0 means "not yet seen".
        let (links, list) = cast_mut::<S, u32>(work).split_at_mut_checked(self.list.len())?;
        let links: &mut [Halves] = cast_mut(links);
        fill(links, Halves(0, 0));
        parents.for_each(|state| {
            let state = usize::from(state);
            if let (Some(Halves(_, 0)), Some(&parent)) = (links.get(state), earlier.get(state))
                && let Some(Halves(first, _)) = links.get_mut(usize::from(parent))
            {
                let sibling = core::mem::replace(first, 1 + state as u16);
                links.get_mut(state).into_iter().for_each(|link| link.1 = 1 + sibling);
            }
        });
        let (mut len, mut gap, mut greatest) = (0, 0, 0);
        for &fork in self.list.get(..self.len)? {
            gap = gap.max(fork >> 8);
            let mut child = links.get(fork as u8 as usize)?.0;
            while let Some(state) = child.checked_sub(1) {
                gap = if len == 0 { 0 } else { LONGEST.min(gap + 1) };
                *list.get_mut(len)? = gap << 8 | u32::from(state);
                (len, greatest, gap) = (len + 1, greatest.max(gap), 0);
                child = links.get(usize::from(state))?.1.wrapping_sub(1);
            }
        }
        copy(list.get(..len)?, self.list);
        self.len = len.max(1);
        Some(greatest)
    }
}
