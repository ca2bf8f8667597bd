//! The online decoder, for a typed model and for one whose size is known only at run time.

use super::emissions::Sensor;
use super::hmm::Hmm;
use super::observation::Observation;
use crate::Error;
use crate::emission::Emission;
use crate::emission::symbols::Symbols;
use crate::model::chain::{Chain, Logs};
use crate::model::sizes::ring_bytes;
use crate::numeric::rows::{take, take_rows};
use crate::numeric::score::Score;
use crate::stream::decoder::{Cursor, Decision, MAX_LAG, Online};

/// The rows of `N` bytes that a [`Decoder`] needs for a lag of `lag`.
pub const fn ring_rows(lag: usize) -> usize {
    lag.saturating_add(lag.div_ceil(8)).saturating_add(2)
}

/// A decoder without its model and its total: plain data.
#[derive(Clone, Debug)]
pub struct PlainDecoder<const N: usize, const ROWS: usize, S = f32> {
    cursor: Cursor,
    rows: [[S; N]; 3],
    ring: [[u8; N]; ROWS],
}

#[allow(missing_docs)] // See their namesakes on `Decoder`.
impl<const N: usize, const ROWS: usize, S: Score> PlainDecoder<N, ROWS, S> {
    pub const NEW: Self =
        Self { cursor: Cursor::NEW, rows: [[S::ZERO; N]; 3], ring: [[0; N]; ROWS] };

    const LAG: usize = {
        assert!(
            ROWS >= ring_rows(1) && ROWS <= ring_rows(MAX_LAG),
            "ROWS must be ring_rows(lag), for a lag from 1 to MAX_LAG"
        );
        let lag = ROWS - 2 - (ROWS - 2).div_ceil(9);
        assert!(ROWS * N >= ring_bytes(N, lag));
        lag
    };

    #[inline(always)]
    fn online<'a>(&'a mut self, chain: Chain<'a, N, Logs<S>>) -> Online<'a, N, S> {
        let Self { cursor, rows, ring } = self;
        let (rows, ring) = (rows.as_flattened_mut(), ring.as_flattened_mut());
        Online { chain, lag: Self::LAG as u32, cursor, rows, ring }
    }

    /// It gives `taken` what it takes out of the scores.
    #[inline(always)]
    pub fn push<E: Emission<S>>(
        &mut self,
        (chain, emission): (Chain<N, Logs<S>>, E),
        input: E::Input<'_>,
        (taken, decided): (impl FnMut(S::Long), impl FnMut(Decision)),
    ) -> Result<(), Error> {
        let (mut work, mut from) = ([[S::ZERO; N]; 3], [0; N]);
        self.online(chain).push_any(
            (&emission, input),
            (work.as_flattened_mut(), &mut from),
            (taken, decided),
        )
    }

    pub fn flush(&mut self, chain: Chain<N, Logs<S>>, decided: impl FnMut(Decision)) {
        // Only memory that has been overwritten is refused.
        let _ = self.online(chain).flush::<false>(&mut [S::ZERO; N], decided);
    }

    pub fn state(&self) -> Option<u8> {
        self.cursor.leader()
    }

    pub fn ignored(&self) -> usize {
        self.cursor.ignored()
    }
}

/// Decodes endless input. `ROWS` is [`ring_rows`] of the lag: the most observations by which a
/// decision may trail its own.
///
/// A state is given out as soon as all surviving paths agree on it, and is then exactly batch
/// Viterbi's. If the lag runs out first, the best path so far decides, and the decision is *forced*.
/// That never alters the scores, so a wrong guess cannot trap the decoder. Where the best path cannot
/// follow a forced state, the output takes the shortest possible way back to it, if that meets it
/// within 8 steps. Otherwise there is a *break*. So between breaks the path is always possible.
///
/// ```
/// use uhmm::{Decoder, Hmm, Tables, ring_rows};
///
/// let door = Hmm::new(&Tables {
///     start: [0.5, 0.5],
///     transition: [[0.95, 0.05], [0.05, 0.95]],
///     emission: [[0.8, 0.2], [0.2, 0.8]],
/// })?;
/// let mut decoder = Decoder::<2, 2, { ring_rows(16) }>::new(&door);
/// let mut path = heapless::Vec::<u8, 10>::new();
/// for reading in [0, 0, 1, 0, 0, 1, 1, 1, 1, 1] {
///     decoder.push(reading, |decision| path.extend([decision.state]))?;
/// }
/// decoder.flush(|decision| path.extend([decision.state]));
/// assert_eq!(path, [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]);
/// # Ok::<(), uhmm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decoder<
    'm,
    const N: usize,
    const M: usize,
    const ROWS: usize,
    H: Decodable<N> = Hmm<N, M>,
> {
    hmm: &'m H,
    total: <H::Score as Score>::Total,
    plain: PlainDecoder<N, ROWS, H::Score>,
}

/// A model of `N` states that a [`Decoder`] can follow: an [`Hmm`], or one in fixed point.
pub trait Decodable<const N: usize> {
    /// `f32` or `i32`.
    type Score: Score;
    /// The model's logarithms.
    fn logs(&self) -> (Chain<'_, N, Logs<Self::Score>>, Symbols<'_, N, Self::Score>);
}

impl<const N: usize, const M: usize> Decodable<N> for Hmm<N, M> {
    type Score = f32;

    #[inline(always)]
    fn logs(&self) -> (Chain<'_, N, Logs>, Symbols<'_, N>) {
        (self.view().logs, self.view().symbols)
    }
}

impl<'m, const N: usize, const M: usize, const ROWS: usize, H: Decodable<N>>
    Decoder<'m, N, M, ROWS, H>
{
    /// The lag that `ROWS` allows.
    pub const LAG: usize = PlainDecoder::<N, ROWS, H::Score>::LAG;

    /// A decoder that has seen nothing.
    pub const fn new(hmm: &'m H) -> Self {
        Self { hmm, total: H::Score::NO_TOTAL, plain: PlainDecoder::NEW }
    }

    /// Takes in a symbol, a row of scores or [`MISSING`](crate::MISSING), and gives `decided` each
    /// state that this settles, oldest first: from none to the lag plus one.
    ///
    /// # Errors
    /// Exactly those of [`Filter::push`](crate::Filter::push). The decoder is then as it was.
    pub fn push<O: Observation<N, H::Score>>(
        &mut self,
        observation: O,
        decided: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let (chain, symbols) = self.hmm.logs();
        let taken = |top| H::Score::add(&mut self.total, top);
        self.plain.push((chain, O::emission(symbols)), observation.input(), (taken, decided))
    }

    /// Gives out every undecided state, from the best path: at the end of the input, batch Viterbi's.
    /// More observations may follow, and their states continue from these.
    pub fn flush(&mut self, decided: impl FnMut(Decision)) {
        self.plain.flush(self.hmm.logs().0, decided);
    }

    /// The state that the best path is in now, with no delay, and that path's log-probability.
    /// There is none before the first observation.
    pub fn best(&self) -> Option<(u8, <H::Score as Score>::LogProb)> {
        self.plain.state().map(|state| (state, H::Score::log_prob(self.total)))
    }

    /// How many features of the latest observation counted as missing.
    pub fn ignored(&self) -> usize {
        self.plain.ignored()
    }

    /// Forgets every observation, and the undecided states.
    pub fn reset(&mut self) {
        (self.total, self.plain.cursor) = (H::Score::NO_TOTAL, Cursor::NEW);
    }
}

impl<const N: usize, const M: usize, const ROWS: usize> Decoder<'_, N, M, ROWS> {
    /// Like [`push`](Self::push), for a reading and the [`Sensor`] that explains it.
    pub fn push_reading<R, S: Sensor<N, R>>(
        &mut self,
        sensor: &S,
        reading: &R,
        decided: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let (chain, symbols) = self.hmm.logs();
        let taken = |top| f32::add(&mut self.total, top);
        self.plain.push((chain, sensor.emission(symbols)), S::input(reading), (taken, decided))
    }
}

/// A [`Decoder`] whose sizes are known only at run time, in borrowed memory.
#[derive(Debug)]
pub struct DecoderView<'a, S: Score = f32> {
    chain: Chain<'a, 0, Logs<S>>,
    lag: u32,
    cursor: Cursor,
    total: S::Total,
    rows: &'a mut [S],
    bytes: &'a mut [u8],
}

impl<'a, S: Score> DecoderView<'a, S> {
    /// A decoder with a lag from 1 to [`MAX_LAG`]. It takes six rows of `words`, and of `bytes` one
    /// row more than [`ring_bytes`].
    pub fn new(
        chain: Chain<'a, 0, Logs<S>>,
        lag: usize,
        mut words: &'a mut [S],
        mut bytes: &'a mut [u8],
    ) -> Result<Self, Error> {
        if !(1..=MAX_LAG).contains(&lag) {
            return Err(Error::Size);
        }
        let rows = take_rows(&mut words, 6, chain.states())?;
        let bytes = take(&mut bytes, chain.states() + ring_bytes(chain.states(), lag))?;
        Ok(Self { chain, lag: lag as u32, cursor: Cursor::NEW, total: S::NO_TOTAL, rows, bytes })
    }

    /// The decoder, and its work memory.
    #[allow(clippy::type_complexity)]
    fn parts(&mut self) -> (Online<'_, 0, S>, (&mut [S], &mut [u8])) {
        let Self { chain, lag, .. } = *self;
        let (rows, work) = self.rows.split_at_mut_checked(3 * chain.states()).unwrap_or_default();
        let (from, ring) = self.bytes.split_at_mut_checked(chain.states()).unwrap_or_default();
        (Online { chain, lag, cursor: &mut self.cursor, rows, ring }, (work, from))
    }

    /// See [`Decoder::push`].
    pub fn push<E: Emission<S>>(
        &mut self,
        emission: &E,
        input: E::Input<'_>,
        decided: impl FnMut(Decision),
    ) -> Result<(), Error> {
        let mut total = self.total;
        let (online, work) = self.parts();
        online.push_any((emission, input), work, (|top| S::add(&mut total, top), decided))?;
        self.total = total;
        Ok(())
    }

    /// See [`Decoder::flush`].
    pub fn flush(&mut self, decided: impl FnMut(Decision)) {
        let (online, (work, _)) = self.parts();
        // Only memory that has been overwritten is refused.
        let _ = online.flush::<false>(work, decided);
    }

    /// See [`Decoder::best`].
    pub fn best(&self) -> Option<(u8, S::LogProb)> {
        self.cursor.leader().map(|state| (state, S::log_prob(self.total)))
    }

    /// See [`Decoder::reset`].
    pub fn reset(&mut self) {
        (self.cursor, self.total) = (Cursor::NEW, S::NO_TOTAL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tables;

    /// The total grows with the input, and so do the gaps between survivors that never meet.
    #[test]
    fn nothing_overflows_or_decays_past_2_to_the_32_steps() {
        let emission = [[0.9, 0.1], [0.2, 0.8]];
        let (mixing, apart) = ([[0.9, 0.1], [0.3, 0.7]], [[1.0, 0.0], [0.0, 1.0]]);
        // A gap has 24 bits.
        for (transition, steps) in [(mixing, 100_000), (apart, (1 << 24) + 100)] {
            let hmm = Hmm::new(&Tables { start: [0.5; 2], transition, emission }).unwrap();
            let mut young = Decoder::<2, 2, { ring_rows(5) }>::new(&hmm);
            let mut old = young.clone();
            (0..6).for_each(|_| old.total.add_doublings(i32::MIN));

            let (mut rng, mut given) = (fastrand::Rng::with_seed(1), 0);
            for step in 0..steps {
                let symbol = if step < 100_000 { rng.u8(..2) } else { crate::MISSING };
                let mut decisions = [const { heapless::Vec::<_, 6>::new() }; 2];
                for (decoder, decisions) in [&mut young, &mut old].into_iter().zip(&mut decisions) {
                    decoder.push(symbol, |decision| decisions.push(decision).unwrap()).unwrap();
                }
                assert_eq!(decisions[0], decisions[1]);
                assert!(
                    transition == mixing || decisions[0].iter().all(|decision| decision.forced)
                );
                given += decisions[0].len();
            }
            assert!(given >= steps - 5 && old.best().unwrap().1 < -8e9);
            (0..12).for_each(|_| old.total.add_doublings(1 << 30));
            assert_eq!(old.best(), young.best());
        }
    }
}
