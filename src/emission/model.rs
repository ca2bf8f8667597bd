//! A chain with its emission.

use super::evidence::Emission;
use crate::error::Error;
use crate::model::chain::Chain;
use crate::model::shape::Family;
use crate::numeric::score::Score;

/// A chain, and an emission for the same number of states. The chain's own tables choose the form of its
/// steps, so no call can use the wrong one.
#[derive(Clone, Copy, Debug)]
pub struct Model<'a, E, S = f32> {
    pub(crate) chain: Chain<'a, S>,
    pub(crate) emission: E,
}

impl<'a, E: Emission<S>, S: Score> Model<'a, E, S> {
    /// Joins the two.
    ///
    /// # Errors
    /// [`Error::Size`] unless they have the same number of states.
    #[inline(always)]
    pub fn new(chain: Chain<'a, S>, emission: E) -> Result<Self, Error> {
        if emission.states() == chain.states() {
            Ok(Self { chain, emission })
        } else {
            Err(Error::Size)
        }
    }

    /// This model's chain with another emission.
    #[inline(always)]
    pub fn with<F: Emission<S>>(&self, emission: F) -> Result<Model<'a, F, S>, Error> {
        Model::new(self.chain, emission)
    }

    /// Whether code that is compiled for a family of chains can run it.
    #[inline(always)]
    pub fn is_in(&self, family: Family) -> bool {
        self.chain.shape.is_in(family) && (family == Family::Any || self.emission.is_moderate())
    }

    /// This model, for code that assumes a family of chains, `N` states and a moderate emission.
    #[inline(always)]
    pub(crate) fn narrowed<const N: usize>(&self, family: Family) -> Option<Self> {
        let chain = self.chain.narrowed::<N>(family).filter(|_| self.is_in(family))?;
        Self::new(
            chain,
            if family == Family::Any { self.emission } else { self.emission.assume_moderate() },
        )
        .ok()
    }

    /// This model, for code that assumes that it mixes. Code for `N` states also takes it to be dense and moderate.
    #[inline(always)]
    pub(crate) fn mixing<const N: usize>(&self) -> Option<Self> {
        match N {
            0 => Self::new(self.chain.narrowed::<0>(Family::Mixing)?, self.emission).ok(),
            _ => self.narrowed::<N>(Family::Dense),
        }
    }
}

impl<'a, E: Copy, S: Score> Model<'a, E, S> {
    /// The model's chain.
    #[inline(always)]
    pub const fn chain(&self) -> Chain<'a, S> {
        self.chain
    }

    /// The model's emission.
    #[inline(always)]
    pub const fn emission(&self) -> E {
        self.emission
    }

    /// The number of states.
    #[inline(always)]
    pub const fn states(&self) -> usize {
        self.chain.states()
    }
}
