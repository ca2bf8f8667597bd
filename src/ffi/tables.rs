//! A model's tables, as C holds them.

use crate::emission::symbols::Symbols;
use crate::model::chain::{Chain, Domain, Shape};
use crate::model::check::valid_sizes;
use crate::numeric::score::Score;
use crate::numeric::words::cast;
use core::ffi::c_void;
use core::{ptr, slice};

/// The version of the layout of the structs in this header.
pub const UHMM_LAYOUT: u16 = 2;

const _: () = assert!(UHMM_LAYOUT == crate::LAYOUT);

/// A chain and an emission, as probabilities or as logarithms. Its members belong to the library.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct uhmm_tables {
    pub states: u16,
    pub diagonals: u16,
    pub decay: u8,
    pub kind: u8,
    pub symbols: u8,
    pub symbol_decay: u8,
    pub features: u16,
    pub count: u32,
    pub offsets: *const i16,
    pub chain: *const c_void,
    pub end: *const c_void,
    pub emission: *const c_void,
    pub codebook: *const c_void,
}

impl uhmm_tables {
    pub(super) fn new<D: Domain>(chain: Chain<0, D>, symbols: Symbols<0, D::Entry>) -> Self {
        let (Shape { states, diagonals, decay, kind }, offsets, table) = chain.parts();
        let (symbol_decay, probabilities, logs) = symbols.parts();
        Self {
            states,
            diagonals,
            decay,
            kind,
            symbols: symbols.symbols() as u8,
            symbol_decay: symbol_decay as u8,
            features: 0,
            count: 0,
            offsets: offsets.as_ptr(),
            chain: table.as_ptr().cast(),
            end: if chain.end().is_empty() { ptr::null() } else { chain.end().as_ptr().cast() },
            emission: if D::LOGS { logs.as_ptr().cast() } else { probabilities.as_ptr().cast() },
            codebook: ptr::null(),
        }
    }

    /// The number of states, which is `N` unless that is 0.
    #[inline(always)]
    pub(super) unsafe fn states<const N: usize>(&self) -> usize {
        let states = if N == 0 { self.states.into() } else { N };
        core::hint::assert_unchecked(valid_sizes(states, 0));
        states
    }

    #[inline(always)]
    pub(super) unsafe fn shape<const N: usize>(&self) -> Shape {
        let Self { diagonals, decay, kind, .. } = *self;
        core::hint::assert_unchecked(kind != Shape::LEFT_TO_RIGHT || diagonals == 2);
        Shape { states: self.states::<N>() as u16, diagonals, decay, kind }
    }

    /// The first `len` entries of the chain's table.
    #[inline(always)]
    pub(super) unsafe fn part<'a, const N: usize, D: Domain>(
        &self,
        shape: Shape,
        len: usize,
    ) -> Chain<'a, N, D> {
        let offsets = match shape.diagonals {
            0 => &[],
            len => slice::from_raw_parts(self.offsets, len.into()),
        };
        let end = match self.end.is_null() {
            true => &[],
            false => slice::from_raw_parts(self.end.cast(), shape.states.into()),
        };
        Chain::trusted(shape, offsets, slice::from_raw_parts(self.chain.cast(), len)).ending(end)
    }

    #[inline(always)]
    pub(super) unsafe fn chain<'a, const N: usize, D: Domain>(&self) -> Chain<'a, N, D> {
        self.part(self.shape::<N>(), self.shape::<N>().len::<D>())
    }

    /// The symbols, for the algorithms that read this kind of table.
    #[inline(always)]
    pub(super) unsafe fn symbols<'a, const N: usize, S: Score>(&self) -> Symbols<'a, N, S> {
        let (states, rows) = (self.states::<N>(), usize::from(self.symbols) + 1);
        let table: &[S] = slice::from_raw_parts(self.emission.cast(), rows * states);
        Symbols::from_parts((states, self.symbols), (self.symbol_decay.into(), cast(table), table))
    }
}
