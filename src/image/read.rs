//! Finds the models in an image's sections.

use super::layout::{Census, Input, Purpose, Section};
use crate::emission::classifier::{ClassifierView, Output};
use crate::emission::codebook::{Quantised, Quantiser};
use crate::emission::evidence::Emission;
use crate::emission::fixed::columns::FixedColumns;
use crate::emission::fixed::mixtures::FixedMixtures;
use crate::emission::model::Model;
use crate::emission::parts::kind::Scorer;
use crate::emission::parts::plain::GaussianView;
use crate::emission::parts::product::{Parts, ProductWord, Readings, Scorers, Stored};
use crate::emission::symbols::Symbols;
use crate::emission::tempered::Tempered;
use crate::model::chain::{Chain, ChainSources};
use crate::model::shape::Family;
use crate::model::source::Source;
use crate::numeric::score::Score;

/// The sections of a sound image, wherever they lie.
pub trait Sections<'a>: Copy {
    /// How one is read.
    type Source: Source<'a>;
    /// What scores its parts.
    type Scorers: Scorers;

    /// One of them.
    fn source(self, section: Section) -> Self::Source;
    /// The scorers of its parts.
    fn scorers(self) -> Self::Scorers;
}

/// An image as exported Rust prints it.
#[derive(Clone, Copy, Debug)]
pub struct Printed<'a> {
    /// Each [`Section`].
    pub sections: [&'a [u32]; Section::ALL.len()],
    /// One for each of a model's parts.
    pub scorers: &'a [Scorer],
}

impl<'a> Sections<'a> for &Printed<'a> {
    type Source = Option<&'a [u32]>;
    type Scorers = &'a [Scorer];

    #[inline(always)]
    fn source(self, section: Section) -> Self::Source {
        self.sections.get(section as usize).copied()
    }

    #[inline(always)]
    fn scorers(self) -> Self::Scorers {
        self.scorers
    }
}

/// Goes through an image's models.
#[derive(Clone, Copy, Debug)]
pub struct Reader<W, K> {
    pub(super) census: Census,
    pub(super) chains: ChainSources<W>,
    pub(super) emission: W,
    pub(super) symbol_logs: W,
    codebook: W,
    /// The numbers in a reading, which all models share.
    features: usize,
    scorers: K,
}

impl<'a, W: Source<'a>, K: Scorers> Reader<W, K> {
    /// One that touches only the sections that a purpose needs.
    #[inline(always)]
    pub(crate) fn new(
        sections: impl Sections<'a, Source = W, Scorers = K>,
        purpose: Purpose,
    ) -> Option<Self> {
        macro_rules! source {
            ($section:ident) => {
                if purpose.needs(Section::$section) {
                    sections.source(Section::$section)
                } else {
                    W::ABSENT
                }
            };
        }
        let mut shapes = source!(Shapes);
        let has_factors =
            purpose.floats || !matches!(purpose.input, Input::Symbols | Input::Codebook);
        let emission = if has_factors { source!(Emission) } else { W::ABSENT };
        let header = if purpose.input == Input::Readings { emission.peek() } else { None };
        Some(Self {
            census: shapes.one()?,
            chains: ChainSources {
                shapes,
                probabilities: source!(Probabilities),
                transposed: source!(Transposed),
                end: source!(End),
                logs: source!(Logs),
                thresholds: source!(Thresholds),
                costs: source!(Costs),
            },
            emission,
            features: header.map_or(0, |header| ProductWord::of_word(header).features.into()),
            symbol_logs: source!(SymbolLogs),
            codebook: source!(Codebook),
            scorers: sections.scorers(),
        })
    }

    /// The next chain, which is in a family and has `N` states unless that is 0.
    #[inline(always)]
    pub(crate) fn chain<const N: usize, S: Score>(
        &mut self,
        family: Family,
    ) -> Option<Chain<'a, S>> {
        Chain::read::<N>(&mut self.chains, family)
    }

    /// The next model, whose chain is in a family and has `N` states unless that is 0.
    #[inline(always)]
    pub(crate) fn model<const N: usize, S: Score, E: Recorded<'a, W, K, S>>(
        &mut self,
        family: Family,
    ) -> Option<Model<'a, E, S>> {
        let chain = self.chain::<N, S>(family)?;
        let emission = E::read(self, chain.states())?;
        let emission = if family == Family::Any { emission } else { emission.assume_moderate() };
        Some(Model { chain, emission })
    }
}

/// An emission that an image can hold.
pub trait Recorded<'a, W, K, S: Score>: Emission<S> {
    /// What it observes.
    const INPUT: Input;
    /// Whether it can stand only for plain Gaussians.
    const IS_PLAIN: bool = false;

    /// Takes the next model's.
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self>;

    /// The numbers in one observation.
    fn width(&self) -> usize;
}

impl<'a, W: Source<'a>, K, S: Score> Recorded<'a, W, K, S> for Symbols<'a, S> {
    const INPUT: Input = Input::Symbols;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        Symbols::read(&mut reader.emission, &mut reader.symbol_logs, states)
    }

    #[inline(always)]
    fn width(&self) -> usize {
        1
    }
}

impl<'a, W: Source<'a>, K, C: Quantiser<'a>> Recorded<'a, W, K, C::Score> for Quantised<'a, C> {
    const INPUT: Input = Input::Codebook;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        // All the models share one codebook, so each reads it from the start.
        let mut shared = reader.codebook;
        Some(Self { codebook: C::read(&mut shared)?, symbols: Recorded::read(reader, states)? })
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.codebook.features()
    }
}

impl<'a, W: Source<'a>, K, T: Output, S: Score> Recorded<'a, W, K, S> for ClassifierView<'a, T, S> {
    const INPUT: Input = Input::Classifier;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        ClassifierView::read(&mut reader.emission, states)
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.outputs()
    }
}

impl<'a, W: Source<'a>, K: Scorers> Recorded<'a, W, K, f32> for Readings<Stored<W, K>> {
    const INPUT: Input = Input::Readings;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        Stored::read(&mut reader.emission, reader.scorers, states)
            .map(|parts| Self::new(states, parts))
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.parts.features()
    }
}

impl<'a, W: Source<'a>, K> Recorded<'a, W, K, f32> for GaussianView<'a> {
    const INPUT: Input = Input::Readings;
    const IS_PLAIN: bool = true;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        // The reader has the features from this `ProductWord` already.
        reader.emission.word()?;
        GaussianView::read_sized(&mut reader.emission, states, reader.features)
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.parts.features()
    }
}

impl<'a, W: Source<'a>, K> Recorded<'a, W, K, i32> for FixedColumns<'a> {
    const INPUT: Input = Input::Readings;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        FixedColumns::read(&mut reader.emission, states)
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.features()
    }
}

impl<'a, W: Source<'a>, K: Scorers> Recorded<'a, W, K, f32>
    for Tempered<'a, Readings<Stored<W, K>>>
{
    const INPUT: Input = Input::Tempered;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        Tempered::read(&mut reader.emission, states)?
            .around(|densities| Recorded::read(reader, densities))
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.inner.parts.features()
    }
}

impl<'a, W: Source<'a>, K> Recorded<'a, W, K, i32> for Tempered<'a, FixedMixtures<'a>, i32> {
    const INPUT: Input = Input::Tempered;

    #[inline(always)]
    fn read(reader: &mut Reader<W, K>, states: usize) -> Option<Self> {
        Tempered::read(&mut reader.emission, states)?
            .around(|densities| FixedMixtures::read(&mut reader.emission, densities))
    }

    #[inline(always)]
    fn width(&self) -> usize {
        self.inner.features()
    }
}
