//! The choice of form, made at each step.

use super::guarded::halves;
use super::{Form, Guarded, Mixing};
use crate::emission::Evidence;
use crate::model::chain::{Chain, Products};
use crate::numeric::total::{Shift, Total};

/// [`Mixing`] or [`Guarded`], whichever the model allows at each step. A stream whose model may be
/// trained between two pushes needs this.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Either(Guarded);

impl Form for Either {
    type Domain = Products;
    const ROWS: usize = 2;
    const PLAIN: Self = Self(Guarded::PLAIN);
    const ONE: f32 = 1.0;
    const HAS_SHORTCUT: bool = true;

    #[inline(always)]
    fn begin<const N: usize>(
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        take: impl FnMut(Shift),
    ) -> Option<Self> {
        match Mixing::takes(chain, evidence) {
            true => Mixing::begin(chain, evidence, halves(vector).0, take).map(|_| Self::PLAIN),
            false => Guarded::begin(&chain.sized::<0>(), evidence, vector, take).map(Self),
        }
    }

    /// A mixing step leaves a scaled vector with no headroom, which a guarded step never does.
    #[inline(always)]
    fn step<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        (from, to): (&[f32], &mut [f32]),
        take: impl FnMut(Shift),
    ) -> Option<Self> {
        match Mixing::takes(chain, evidence) && self.0.is_scaled() {
            true => Mixing.step(chain, evidence, (from, halves(to).0), take).map(|_| Self::PLAIN),
            false => self.0.step(&chain.sized::<0>(), evidence, (from, to), take).map(Self),
        }
    }

    #[inline(always)]
    fn shortcut<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        take: impl FnMut(Shift),
    ) -> Option<Self> {
        self.0.shortcut(chain, evidence, vector, take).map(Self)
    }

    #[inline(always)]
    fn end<const N: usize>(
        self,
        chain: &Chain<N>,
        vector: &mut [f32],
        take: impl FnMut(Shift),
    ) -> Option<Self> {
        self.0.end(chain, vector, take).map(Self)
    }

    #[inline(always)]
    fn store(self, vector: &[f32], to: &mut [f32]) {
        self.0.store(vector, to);
    }

    #[inline(always)]
    fn measure(self, vector: &mut [f32], take: impl FnMut(Shift)) -> Option<f32> {
        self.0.measure(vector, take)
    }

    #[inline(always)]
    fn shares(self, vector: &[f32], mass: f32, shares: &mut [f32]) {
        match self.0.0 {
            0 => Mixing.shares(vector, mass, shares),
            _ => self.0.shares(vector, mass, shares),
        }
    }

    fn log_share(self, vector: &[f32], mass: f32, state: usize) -> f32 {
        self.0.log_share(vector, mass, state)
    }

    #[inline(always)]
    fn log_mass(mass: f32, before: f32, total: Total) -> f32 {
        Mixing::log_mass(mass, before, total)
    }
}
