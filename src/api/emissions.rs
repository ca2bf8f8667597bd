//! Emissions with their sizes in their types.

use super::observation::Reading;
use crate::emission::classifier::{self, ClassifierView, DEFAULT_FLOOR, Output, write_classifier};
use crate::emission::codebook::{CodebookView, Quantised};
use crate::emission::evidence::Emission;
use crate::emission::parts::plain::{GaussianParameters, GaussianView, GaussiansMut};
use crate::emission::ranges::{self, UNBOUNDED, find_missing};
use crate::emission::symbols::Symbols;
use crate::error::Error;
use crate::numeric::random::Random;
use crate::numeric::words::{Join, flat, flat_mut, zeroed};
use crate::train::start::random_gaussians;

/// What turns a reading of type `R` into evidence for `N` states: [`Gaussians`], a [`Classifier`] or a
/// [`Codebook`]. A stream's `push_reading` takes one, and is faster than pushing its scores.
pub trait Sensor<const N: usize, R> {
    #[doc(hidden)]
    type Emission<'a>: Emission
    where
        Self: 'a;
    #[doc(hidden)]
    fn emission<'a>(&'a self, symbols: Symbols<'a>) -> Result<Self::Emission<'a>, Error>;
    #[doc(hidden)]
    fn input<'a>(reading: &R) -> <Self::Emission<'a> as Emission>::Input<'_>
    where
        Self: 'a;
}

/// One Gaussian for each of `N` states, over `D` features that are independent given the state.
///
/// ```
/// use uhmm::{Filter, Gaussians, Hmm, Tables};
///
/// // A motor's current and vibration, when it is off and on.
/// let motor = Gaussians::new(&[[0.0, 0.1], [2.0, 1.5]], &[[0.01, 0.01], [0.2, 0.5]])?;
/// let chain = Hmm::new(&Tables {
///     start: [0.5, 0.5],
///     transition: [[0.99, 0.01], [0.01, 0.99]],
///     emission: [[]; 2],
/// })?;
/// let mut filter = Filter::new(&chain);
/// filter.push_reading(&motor, &[1.7, 0.9])?;
/// assert!(filter.belief()[1] > 0.99);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Gaussians<const N: usize, const D: usize>(Join<Parameters<N, D>, Record<N, D>>);

/// As [`GaussiansMut`] lays them out: a weight for each state, and then the means and the variances.
type Parameters<const N: usize, const D: usize> = Join<[f32; N], [[[f32; D]; N]; 2]>;
/// As many words as their record has.
type Record<const N: usize, const D: usize> =
    Join<Join<[u32; 3], [u32; N]>, [Join<[[u32; N]; 3], [u32; 2]>; D]>;

impl<const N: usize, const D: usize> Gaussians<N, D> {
    /// Takes one row a state. These are variances, not standard deviations.
    ///
    /// # Errors
    /// [`Error::Parameter`] if a mean is not finite, or a variance is not from 1e-36 to 1e36.
    pub const fn new(means: &[[f32; D]; N], variances: &[[f32; D]; N]) -> Result<Self, Error> {
        let mut this = Self(zeroed());
        let given =
            GaussianParameters { means: means.as_flattened(), variances: variances.as_flattened() };
        match GaussiansMut::build(N, D, given, flat_mut(&mut this.0)) {
            Ok(_) => Ok(this),
            Err(error) => Err(error),
        }
    }

    /// Gives each feature a least and a greatest valid value. Outside them it counts as missing, and
    /// lowers every state's score by 50 nats: a glitch then decides nothing, but an anomaly score shows it.
    /// Baum-Welch leaves it out too, and a commit widens a range that does not hold a state.
    ///
    /// ```
    /// let thermometer = uhmm::Gaussians::new(&[[20.0], [80.0]], &[[4.0], [9.0]])?;
    /// let thermometer = thermometer.with_ranges(&[[-40.0, 125.0]])?;
    /// assert_eq!(thermometer.scores(&[-999.0])?, [-50.0; 2]);
    /// assert_eq!(thermometer.ignored(&[-999.0]), 1);
    /// # Ok::<(), uhmm::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Parameter`], with the feature, if a range is not finite or is back to front.
    pub const fn with_ranges(mut self, ranges: &[[f32; 2]; D]) -> Result<Self, Error> {
        let Some(mut gaussians) = GaussiansMut::over(N, D, flat_mut(&mut self.0)) else {
            return Err(Error::Size);
        };
        match gaussians.set_ranges(ranges) {
            Ok(()) => Ok(self),
            Err(error) => Err(error),
        }
    }

    /// Each feature's range. One that has none has that of `f32`, unless training found it constant.
    pub fn ranges(&self) -> &[[f32; 2]] {
        self.view().ranges()
    }

    /// How many features of a reading count as missing.
    pub fn ignored(&self, reading: &[f32; D]) -> usize {
        find_missing(reading, self.ranges()).count()
    }

    /// A random starting point: means spread among the readings, with the variance of them all.
    ///
    /// # Errors
    /// [`Error::Reading`], or [`Error::Size`] if there are no readings.
    pub fn random<R: Reading<D>>(readings: &[R], random: &mut Random) -> Result<Self, Error> {
        let (mut means, mut variances) = ([[0.0; D]; N], [[0.0; D]; N]);
        random_gaussians(
            readings.iter().map(R::values),
            N,
            D,
            means.as_flattened_mut(),
            variances.as_flattened_mut(),
            random,
        )?;
        Self::new(&means, &variances)
    }

    /// The log-density of a reading in each state, by the features that are [in range](Self::with_ranges).
    /// NaN is a missing feature. A score that is below what an f32 holds is −∞.
    ///
    /// # Errors
    /// None, for these sizes.
    pub fn scores(&self, reading: &[f32; D]) -> Result<[f32; N], Error> {
        let mut scores = [0.0; N];
        self.view().write_scores::<N>(reading, &mut scores).map(|_| scores)
    }

    /// The means, one row a state.
    pub const fn means(&self) -> &[[f32; D]; N] {
        &self.0.0.1[0]
    }

    /// The variances, one row a state.
    pub const fn variances(&self) -> &[[f32; D]; N] {
        &self.0.0.1[1]
    }

    /// A reading from `state`. A seed gives the same readings on every target.
    ///
    /// # Errors
    /// [`Error::State`] if there is no such state.
    pub fn sample(&self, state: u8, random: &mut Random) -> Result<[f32; D], Error> {
        let (mut reading, [means, variances]) =
            ([0.0; D], self.0.0.1.each_ref().map(|rows| rows.as_flattened()));
        GaussianParameters { means, variances }
            .sample(state, random, &mut reading)
            .map(|()| reading)
    }

    /// The Gaussians as the [`raw`](crate::raw) API takes them.
    #[inline(always)]
    pub const fn view(&self) -> GaussianView<'_> {
        GaussianView::over(N, D, flat(&self.0.1))
    }

    pub(crate) fn view_mut(&mut self) -> Result<GaussiansMut<'_>, Error> {
        GaussiansMut::over(N, D, flat_mut(&mut self.0)).ok_or(Error::Size)
    }
}

/// A feature that is NaN or out of range is missing, and the others count.
impl<const N: usize, const D: usize> Sensor<N, [f32; D]> for Gaussians<N, D> {
    type Emission<'a> = GaussianView<'a>;

    #[inline(always)]
    fn emission<'a>(&'a self, _: Symbols<'a>) -> Result<Self::Emission<'a>, Error> {
        Ok(self.view())
    }

    #[inline(always)]
    fn input<'a>(reading: &[f32; D]) -> <Self::Emission<'a> as Emission>::Input<'_> {
        Some(reading)
    }
}

/// Turns a classifier's probabilities, one class a state, into scores.
///
/// A classifier gives P(class | x), and a hidden Markov model needs P(x | class). By Bayes' rule
/// that is P(class | x) / P(class), up to a factor that all states share. So paths and beliefs are
/// right, and log-likelihoods are relative to that factor.
///
/// That ratio has a floor. Otherwise one output of exactly 0, which quantised networks often give,
/// would rule a state out whatever came before and after. A floor on the output itself would not do:
/// for a class rarer than the floor, it would turn a 0 into evidence in favour.
///
/// ```
/// use uhmm::Classifier;
///
/// // The share of each class in the classifier's training data.
/// let classifier = Classifier::new(&[0.8, 0.2])?;
/// let [quiet, speech] = classifier.scores(&[0.5, 0.5])?;
/// assert!(speech > quiet);
/// let [quiet, _] = classifier.scores_int8(&[-128, 127], 1.0 / 256.0, -128)?;
/// assert!(quiet.is_finite());
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Classifier<const N: usize>(Join<u32, Join<f32, [f32; N]>>);

impl<const N: usize> Classifier<N> {
    /// Takes the class priors that the classifier was trained with. The floor is [`DEFAULT_FLOOR`].
    ///
    /// # Errors
    /// [`Error::Parameter`] if a prior is not positive, or [`Error::RowSum`].
    pub const fn new(priors: &[f32; N]) -> Result<Self, Error> {
        Self::with_floor(priors, DEFAULT_FLOOR)
    }

    /// Like [`new`](Self::new), with a floor from 0, which is none, to 1.
    pub const fn with_floor(priors: &[f32; N], floor: f32) -> Result<Self, Error> {
        let mut this = Self(zeroed());
        match write_classifier::<f32>(priors, floor, N, flat_mut(&mut this.0)) {
            Ok(_) => Ok(this),
            Err(error) => Err(error),
        }
    }

    /// ln (P(class | x) / P(class)) for each class.
    ///
    /// # Errors
    /// [`Error::Reading`] if an output is not from 0 to 1.
    pub fn scores(&self, probabilities: &[f32; N]) -> Result<[f32; N], Error> {
        Ok(self.scores_of(classifier::checked(probabilities)?))
    }

    /// Like [`scores`](Self::scores), for quantised outputs, which stand for (output − `zero_point`)·`scale`.
    pub fn scores_int8(
        &self,
        outputs: &[i8; N],
        scale: f32,
        zero_point: i32,
    ) -> Result<[f32; N], Error> {
        Ok(self.scores_of(classifier::dequantised(outputs, scale, zero_point)?))
    }

    fn scores_of(&self, probabilities: impl Iterator<Item = f32>) -> [f32; N] {
        let (mut scores, Join(floor, weights)) = ([0.0; N], self.0.1);
        classifier::scores(floor, weights.into_iter(), probabilities, &mut scores);
        scores
    }
}

/// Outputs are probabilities, or TensorFlow Lite's softmax as `i8`, `u8` or `i16`. NaN makes a gap.
impl<const N: usize, T: Output> Sensor<N, [T; N]> for Classifier<N> {
    type Emission<'a> = ClassifierView<'a, T>;

    #[inline(always)]
    fn emission<'a>(&'a self, _: Symbols<'a>) -> Result<Self::Emission<'a>, Error> {
        ClassifierView::read(&mut Some(flat(&self.0)), N).ok_or(Error::Size)
    }

    #[inline(always)]
    fn input<'a>(outputs: &[T; N]) -> <Self::Emission<'a> as Emission>::Input<'_> {
        Some(outputs)
    }
}

/// `M` centres in a space of `D` features.
///
/// ```
/// use uhmm::Codebook;
///
/// let tilt = Codebook::new(&[[0.0, 1.0], [1.0, 0.0], [-1.0, 0.0]])?;
/// assert_eq!(tilt.symbol(&[-0.8, 0.3])?, 2);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Codebook<const M: usize, const D: usize> {
    centres: [[f32; D]; M],
    weights: [f32; D],
    ranges: [[f32; 2]; D],
}

impl<const M: usize, const D: usize> Codebook<M, D> {
    /// A codebook by Euclidean distance, with one row a symbol.
    ///
    /// # Errors
    /// [`Error::Parameter`] if a centre is not finite.
    pub const fn new(centres: &[[f32; D]; M]) -> Result<Self, Error> {
        Self::with_weights(centres, &[1.0; D])
    }

    /// A codebook that multiplies each feature's squared difference by a weight, from 1e-36 to 1e36.
    /// The inverses of the features' variances standardise them.
    pub const fn with_weights(centres: &[[f32; D]; M], weights: &[f32; D]) -> Result<Self, Error> {
        match CodebookView::new(M, centres.as_flattened(), weights) {
            Ok(_) => Ok(Self { centres: *centres, weights: *weights, ranges: [UNBOUNDED; D] }),
            Err(error) => Err(error),
        }
    }

    /// Gives each feature a least and a greatest valid value. Outside them it counts as missing.
    ///
    /// # Errors
    /// Those of [`Gaussians::with_ranges`].
    pub const fn with_ranges(self, ranges: &[[f32; 2]; D]) -> Result<Self, Error> {
        match ranges::check(D, ranges) {
            Ok(()) => Ok(Self { ranges: *ranges, ..self }),
            Err(error) => Err(error),
        }
    }

    /// How many features of a reading count as missing.
    pub fn ignored(&self, reading: &[f32; D]) -> usize {
        find_missing(reading, &self.ranges).count()
    }

    /// The symbol of the nearest centre, which in a tie is the lowest. If no feature is in range, it
    /// is [`MISSING`](crate::MISSING).
    ///
    /// # Errors
    /// [`Error::Reading`] if a feature is NaN or infinite, or every distance overflows.
    pub fn symbol(&self, reading: &[f32; D]) -> Result<u8, Error> {
        self.view().symbol(reading)
    }

    fn view(&self) -> CodebookView<'_> {
        CodebookView {
            centres: self.centres.as_flattened(),
            weights: &self.weights,
            ranges: &self.ranges,
        }
    }
}

/// A feature that is NaN or out of range is missing, and the others choose the symbol.
/// A model with another number of symbols refuses it with [`Error::Size`].
impl<const N: usize, const M: usize, const D: usize> Sensor<N, [f32; D]> for Codebook<M, D> {
    type Emission<'a> = Quantised<'a>;

    #[inline(always)]
    fn emission<'a>(&'a self, symbols: Symbols<'a>) -> Result<Self::Emission<'a>, Error> {
        Quantised::new(self.view(), symbols)
    }

    #[inline(always)]
    fn input<'a>(reading: &[f32; D]) -> <Self::Emission<'a> as Emission>::Input<'_> {
        reading
    }
}
