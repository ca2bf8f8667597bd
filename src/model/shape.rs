//! What the algorithms need to know about a chain, found once when it is built.

use super::check::MAX_STATES;

/// The size of a chain, the form of its step, and the layout of its tables. It is stored as one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)] // The flags that code may assume lie apart, or the compiler packs them with the rest and forgets them.
pub struct Shape {
    /// Whether every transition is at least 2⁻³⁰, no start probability is subnormal, and there are no end
    /// probabilities. No state of such a chain can be left far behind, so its steps take the mixing
    /// form. Any other chain's take the wide form.
    pub mixes: bool,
    /// The number of states.
    pub states: usize,
    /// Whether each state can stay, can move on to the next, and can do nothing else.
    pub is_left_to_right: bool,
    /// How many diagonals are stored, or 0 for a dense chain.
    pub diagonals: usize,
    /// No transition but 0 is more than this many halvings below 1.
    pub max_halvings: u32,
    /// Whether it has end probabilities.
    pub ends: bool,
}

/// Every transition of a chain that mixes is at most this many halvings below 1.
pub const MIXING_HALVINGS: u8 = 30;

/// A chain that mixes and has fewer states is dense, because unrolled code is as fast.
pub const FEWEST_IN_A_BAND: usize = crate::kernel::target::MAX_UNROLLED + 1;

/// A family of chains for which code is compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Chains that mix and are dense.
    Dense,
    /// Chains that mix.
    Mixing,
    /// Left-to-right chains.
    LeftToRight,
    /// Dense chains that do not mix, as those with a few zeros.
    DenseWide,
    /// All chains.
    Any,
}

impl Shape {
    /// The bits of its word that hold the `max_halvings`, on which no size depends.
    pub const MAX_HALVINGS_BITS: u32 = u32::from_le_bytes([0, 0, u8::MAX, 0]);

    /// As a word.
    pub const fn word(self) -> u32 {
        let flags = self.mixes as u8 | (self.is_left_to_right as u8) << 1 | (self.ends as u8) << 2;
        u32::from_le_bytes([
            (self.states - 1) as u8,
            self.diagonals as u8,
            self.max_halvings as u8,
            flags,
        ])
    }

    /// From a word.
    #[inline(always)]
    pub const fn of_word(word: u32) -> Self {
        let [last_state, diagonals, max_halvings, flags] = word.to_le_bytes();
        Self {
            states: last_state as usize % MAX_STATES + 1,
            diagonals: diagonals as usize,
            max_halvings: max_halvings as u32,
            mixes: flags & 1 != 0,
            is_left_to_right: flags & 2 != 0,
            ends: flags & 4 != 0,
        }
    }

    /// Whether it is one of a family.
    #[inline(always)]
    pub fn is_in(self, family: Family) -> bool {
        match family {
            Family::Dense => self.mixes && self.diagonals == 0,
            Family::Mixing => self.mixes,
            Family::LeftToRight => self.is_left_to_right,
            Family::DenseWide => !self.mixes && self.diagonals == 0,
            Family::Any => true,
        }
    }

    /// This shape, with all that the compiler may assume of a family that it is in, and of `N` states
    /// unless that is 0.
    #[inline(always)]
    pub const fn assuming<const N: usize>(self, family: Family) -> Self {
        let this = Self { states: if N == 0 { self.states } else { N }, ..self };
        let mixing = Self { mixes: true, is_left_to_right: false, ends: false, ..this };
        match family {
            Family::Dense => Self { diagonals: 0, ..mixing },
            Family::Mixing if N != 0 && N < FEWEST_IN_A_BAND => Self { diagonals: 0, ..mixing },
            Family::Mixing => mixing,
            Family::LeftToRight => {
                Self { diagonals: 2, mixes: false, is_left_to_right: true, ..this }
            }
            Family::DenseWide => {
                Self { diagonals: 0, mixes: false, is_left_to_right: false, ..this }
            }
            Family::Any => this,
        }
    }

    /// The rows that hold the transitions.
    #[inline(always)]
    pub const fn rows(self) -> usize {
        if self.diagonals == 0 { self.states } else { self.diagonals + self.mixes as usize }
    }

    /// The length of each of its tables, in floating or in fixed point.
    #[inline(always)]
    pub const fn lengths(self, floats: bool) -> Lengths {
        let (states, is_dense) = (self.states, self.diagonals == 0);
        let common = states * (1 + self.rows());
        let end = if self.ends { states } else { 0 };
        Lengths {
            probabilities: match self.mixes {
                true if floats => common + states,
                false if !floats => 0,
                _ => common,
            },
            transposed: if floats && (self.mixes || is_dense) { states * states } else { 0 },
            end: if floats { end } else { 0 },
            logs: common + end,
            thresholds: if self.mixes && is_dense { states * (1 + states) } else { 0 },
            costs: if self.mixes { 0 } else { common + end },
        }
    }
}

/// The words in each of a [`Chain`](super::chain::Chain)'s tables.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Lengths {
    pub probabilities: usize,
    pub transposed: usize,
    pub end: usize,
    pub logs: usize,
    pub thresholds: usize,
    pub costs: usize,
}
