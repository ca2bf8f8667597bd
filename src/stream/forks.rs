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
    pub len: &'a mut u16,
}

/// The state that every state comes from, if there is one, and if the leader is seen to have a rival.
#[inline(always)]
pub fn only_parent<S: Score>(from: &[u8], (scores, leader): (&[S], u8)) -> Option<u8> {
    let (&parent, others) = from.split_first()?;
    for &other in others {
        if other != parent {
            return None;
        }
    }
    scores.get(usize::from(leader == 0))?.is_possible().then_some(parent)
}

impl Forks<'_> {
    /// Takes in a step's back-pointers, and returns on how many of the newest steps the survivors
    /// differ. `earlier` has those of the step before, unless that is decided. `work` has two rows.
    #[inline(always)]
    pub fn advance<S: Score>(
        &mut self,
        (scores, leader): (&[S], u8),
        from: &[u8],
        earlier: Option<&[u8]>,
        work: &mut [S],
    ) -> u32 {
        // What is decided cannot hold anything up, so all may as well have come from one state.
        let gap = match earlier {
            Some(earlier) => self.branch((scores, leader), from, earlier, cast_mut(work)),
            None => Some(0),
        };
        match gap {
            Some(0) => self.join((scores, leader)),
            gap => 1 + gap.unwrap_or(LONGEST),
        }
    }

    /// Makes the list that of one parent.
    #[inline(always)]
    fn join<S: Score>(&mut self, (scores, leader): (&[S], u8)) -> u32 {
        set(self.list, 0, 0);
        *self.len = 1;
        let rival = |(state, score): (usize, &S)| state != leader.into() && score.is_possible();
        scores.iter().enumerate().any(rival).into()
    }

    /// Makes the list that of the possible states' parents, and returns its greatest gap. If there is
    /// only one parent, it just returns 0.
    #[inline(always)]
    fn branch<S: Score>(
        &mut self,
        (scores, leader): (&[S], u8),
        from: &[u8],
        earlier: &[u8],
        work: &mut [u32],
    ) -> Option<u32> {
        // For each state, its first child and its next sibling, counting from 1. A sibling is stored
        // as one more again, so that 0 means "not yet seen".
        let (links, list) = work.split_at_mut_checked(self.list.len())?;
        fill(links, 0);
        let (links, main) = (cast_mut::<_, Halves>(links), *from.get(usize::from(leader))?);
        // A list of one is every state's parent, whichever state it names.
        let only = self.list.first().filter(|_| *self.len == 1).map(|&fork| fork as u8);
        let earlier = |state: u8| only.or_else(|| earlier.get(usize::from(state)).copied());
        let mut is_forked = false;
        for (state, &parent) in from.iter().enumerate() {
            if parent != main && scores.get(state)?.is_possible() {
                link(links, parent, earlier(parent)?)?;
                is_forked = true;
            }
        }
        if !is_forked {
            return Some(0);
        }
        link(links, main, earlier(main)?)?;
        let (mut len, mut gap, mut greatest) = (0, 0, 0);
        for &fork in self.list.get(..usize::from(*self.len))? {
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
        *self.len = len.max(1) as u16;
        Some(greatest)
    }
}

/// Adds a state to its parent's children, unless it is among them.
#[inline(always)]
fn link(links: &mut [Halves], state: u8, parent: u8) -> Option<()> {
    let place = usize::from(state);
    if links.get(place)?.1 == 0 {
        let first = &mut links.get_mut(usize::from(parent))?.0;
        let sibling = core::mem::replace(first, 1 + u16::from(state));
        links.get_mut(place)?.1 = 1 + sibling;
    }
    Some(())
}
