//! What the thin calls of an exported header reach. That header declares the ones that it uses, and
//! the linker drops the rest.
//!
//! A push is called `uhmm_STREAM_FORM_INPUT_STATES_`. `STATES` is from 1 to 16, or 0 for any number.
//! Each has code of its own on a device with an FPU. Elsewhere that would gain little, and they share.
//!
//! A filter is its belief, its state and its α. A decoder is its cursor, its rows and its ring. A bank
//! is a word for the features that it ignored, and then each member and its α; its filler lies apart.
//! `tables.count` is a decoder's lag, or the number of models, whose tables are then an array.

use super::bank::{uhmm_event, uhmm_pick};
use super::decoder::uhmm_decided;
use super::emission::gaussians;
use super::memory::{array, object_mut, private, words};
use super::status::{Refusal, status, uhmm_status};
use super::streams::Sink;
use super::tables::uhmm_tables;
use crate::emission::classifier::{ClassifierView, Output};
use crate::emission::codebook::Quantised;
use crate::emission::gaussian::GaussianView;
use crate::emission::ready::{FACTORS, LOGS, Ready, SCORES};
use crate::emission::symbols::Symbols;
use crate::emission::{Emission, Evidence, LogRow};
use crate::inference::sum_product::{Either, Fixed, Form, Guarded, Mixing, Word};
use crate::kernel::{SOFT_FLOAT, leader};
use crate::model::chain::{Chain, Domain, Logs, Shape};
use crate::model::sizes::{
    decoder_state_words, filler_words, filter_state_words, member_words, ring_bytes, spotter_words,
    spotter_work_words,
};
use crate::numeric::score::Score;
use crate::stream::bank::{self, Member};
use crate::stream::decoder::{Cursor, Online};
use crate::stream::filler::{Filler, Thresholds};
use crate::stream::filter::FilterState;
use crate::stream::spotter::{Rules, Spotter};
use crate::{Error, Pick};
use core::marker::PhantomData;
use core::slice;

/// How one kind of push takes its input, and finds its emission in the tables.
trait Kind {
    type Score: Score;
    type Argument: Copy;
    type Emission<const N: usize>: Emission<Self::Score>;
    /// Whether its decoder has a copy of the step to itself. The other kinds share one, at the cost of a call.
    const OWN_STEP: bool = false;

    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N>;
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        _: Self::Argument,
    ) -> Result<Input<Self, N>, Refusal>;
}

type Input<K, const N: usize> =
    <<K as Kind>::Emission<N> as Emission<<K as Kind>::Score>>::Input<'static>;

struct OfSymbols<S>(PhantomData<S>);
struct OfGaussians;
struct OfCodebook;
struct OfClassifier<T>(PhantomData<T>);

impl<S: Score> Kind for OfSymbols<S> {
    type Score = S;
    type Argument = u8;
    type Emission<const N: usize> = Symbols<'static, N, S>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        tables.symbols()
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        _: &uhmm_tables,
        symbol: u8,
    ) -> Result<Input<Self, N>, Refusal> {
        Ok(symbol)
    }
}

impl Kind for OfGaussians {
    type Score = f32;
    type Argument = *const f32;
    type Emission<const N: usize> = GaussianView<'static, N>;
    const OWN_STEP: bool = true;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        gaussians(tables.states::<N>(), tables.features.into(), tables.emission.cast())
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        reading: *const f32,
    ) -> Result<Input<Self, N>, Refusal> {
        core::hint::assert_unchecked(tables.features > 0);
        array(reading, tables.features.into()).map(Some)
    }
}

impl Kind for OfCodebook {
    type Score = f32;
    type Argument = *const f32;
    type Emission<const N: usize> = Quantised<'static, N>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        Quantised((*tables.codebook).view(), tables.symbols())
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        reading: *const f32,
    ) -> Result<Input<Self, N>, Refusal> {
        array(reading, tables.features.into())
    }
}

impl<T: Output> Kind for OfClassifier<T> {
    type Score = f32;
    type Argument = *const T;
    type Emission<const N: usize> = ClassifierView<'static, N, T>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        ClassifierView::trusted(slice::from_raw_parts(
            tables.emission.cast(),
            1 + tables.states::<N>(),
        ))
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        outputs: *const T,
    ) -> Result<Input<Self, N>, Refusal> {
        array(outputs, tables.states::<N>()).map(Some)
    }
}

/// A stream's chain, which is known to mix if `MIXES`. Only a decoder's is `WHOLE`: any other stops
/// after the transitions.
#[inline(always)]
unsafe fn chain<'a, const N: usize, D: Domain, const MIXES: bool, const WHOLE: bool>(
    tables: &uhmm_tables,
) -> Chain<'a, N, D> {
    let shape = tables.shape::<N>();
    let shape = if D::LOGS { Shape { decay: 0, ..shape } } else { shape };
    let shape = if MIXES { Shape { diagonals: 0, kind: Shape::MIXING, ..shape } } else { shape };
    let chain = tables.part(shape, if WHOLE { shape.len::<D>() } else { shape.forward_len() });
    if MIXES { chain.ending(&[]) } else { chain }
}

#[inline(always)]
unsafe fn filter_state<'a, F: Form>(
    filter: *mut u32,
    states: usize,
) -> (&'a mut FilterState<F>, *mut u32) {
    private::<_, { filter_state_words(0, 0) }>(filter.add(states))
}

/// `work` has a row more than α.
#[inline]
unsafe extern "C" fn filter<
    F: Form,
    const MIXES: bool,
    K: Kind<Score = Word<F>>,
    const N: usize,
>(
    tables: &uhmm_tables,
    filter: *mut u32,
    argument: K::Argument,
    work: *mut u32,
) -> uhmm_status {
    #[inline(always)]
    unsafe fn push<F: Form, const MIXES: bool, const N: usize, E: Emission<Word<F>>>(
        (tables, filter, work): (&uhmm_tables, *mut u32, *mut u32),
        (emission, input): (E, E::Input<'_>),
    ) -> Result<(), Error> {
        let (chain, states) = (chain::<N, _, MIXES, false>(tables), tables.states::<N>());
        let ((state, rest), belief) = (filter_state::<F>(filter, states), words(filter, states).0);
        let (alpha, work) =
            (words(rest, F::ROWS * states).0, words(work, (E::ROWS + F::ROWS) * states).0);
        state.push((&chain, &emission), input, [alpha, belief, work]).map(drop)
    }
    /// The guarded step is long, so the kinds of input share it.
    #[inline(never)]
    unsafe fn shared<F: Form, const KIND: u8, const N: usize>(
        (tables, filter): (&uhmm_tables, *mut u32),
        (row, work): (*const Word<F>, *mut u32),
        (decay, (ignored, wild)): (u16, (u16, u16)),
    ) -> Result<(), Error> {
        let ready = Ready::<_, KIND> {
            row: slice::from_raw_parts(row, tables.states::<N>()),
            decay,
            ignored,
            wild,
        };
        push::<F, false, N, _>((tables, filter, work), (ready, ()))
    }
    status(
        #[inline(always)]
        || {
            let (emission, input) = (K::emission::<N>(tables), K::input::<N>(tables, argument)?);
            object_mut(filter)?;
            if MIXES {
                return Ok(push::<F, true, N, _>((tables, filter, work), (emission, input))?);
            }
            let (admitted, (row, work)) =
                (emission.admit(input)?, words(work, tables.states::<N>()));
            let stream = (tables, filter);
            let ignored = (K::Emission::<N>::ignored(admitted), K::Emission::<N>::wild(admitted));
            Ok(match emission.evidence(admitted, row).ok_or(Error::Size)? {
                Evidence::Factors { row, decay, .. } => {
                    shared::<F, FACTORS, N>(stream, (row.as_ptr().cast(), work), (decay, ignored))
                }
                Evidence::Logs(LogRow { row, bounded: true }) => {
                    shared::<F, LOGS, N>(stream, (row.as_ptr(), work), (0, ignored))
                }
                Evidence::Logs(LogRow { row, bounded: false }) => {
                    shared::<F, SCORES, N>(stream, (row.as_ptr(), work), (0, ignored))
                }
            }?)
        },
    )
}

#[inline(always)]
unsafe fn online<'a, S: Score, const MIXES: bool, const N: usize>(
    tables: &uhmm_tables,
    decoder: *mut u32,
) -> Online<'a, N, S> {
    let (chain, states, lag) =
        (chain::<N, Logs<S>, MIXES, true>(tables), tables.states::<N>(), tables.count);
    core::hint::assert_unchecked(lag as usize <= crate::MAX_LAG);
    let (cursor, rest) = private::<_, { decoder_state_words(0) }>(decoder);
    let (rows, rest) = words(rest, 3 * states);
    let ring = slice::from_raw_parts_mut(rest.cast(), ring_bytes(states, lag as usize));
    Online { chain, lag, cursor, rows, ring }
}

/// `work` has a row more than [`decoder_work_words`](crate::model::sizes::decoder_work_words).
#[inline]
unsafe extern "C" fn decoder<const MIXES: bool, K: Kind, const N: usize>(
    tables: &uhmm_tables,
    decoder: *mut u32,
    argument: K::Argument,
    work: *mut u32,
    states: *mut u8,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    #[inline(always)]
    unsafe fn push<S: Score, const MIXES: bool, const KIND: u8, const N: usize>(
        (tables, decoder): (&uhmm_tables, *mut u32),
        (row, work): (*const S, *mut u32),
        (ignored, sink): (u16, Sink),
    ) -> Result<(), Refusal> {
        let states = tables.states::<N>();
        let ready = Ready::<S, KIND> {
            row: slice::from_raw_parts(row, states),
            decay: 0,
            ignored,
            wild: 0,
        };
        let (work, rest) = words(work, 2 * states);
        let work = (work, slice::from_raw_parts_mut(rest.cast(), states));
        let online = online::<S, MIXES, N>(tables, decoder);
        Ok(online.push::<MIXES, _>((&ready, ()), work, (drop, sink.taker()))?)
    }
    #[inline(never)]
    unsafe fn shared<S: Score, const MIXES: bool, const KIND: u8, const N: usize>(
        stream: (&uhmm_tables, *mut u32),
        memory: (*const S, *mut u32),
        rest: (u16, Sink),
    ) -> Result<(), Refusal> {
        push::<S, MIXES, KIND, N>(stream, memory, rest)
    }
    status(
        #[inline(always)]
        || {
            let (sink, emission) = (Sink::new(states, decided)?, K::emission::<N>(tables));
            let (row, work) = words(work, tables.states::<N>());
            object_mut(decoder)?;
            let admitted = emission.admit(K::input::<N>(tables, argument)?)?;
            let LogRow { row, bounded } = emission.logs(admitted, row).ok_or(Error::Size)?;
            let (stream, memory) = ((tables, decoder), (row.as_ptr(), work));
            let rest = (K::Emission::<N>::ignored(admitted), sink);
            match bounded {
                false if const { MIXES && K::OWN_STEP } => {
                    push::<_, MIXES, SCORES, N>(stream, memory, rest)
                }
                false => shared::<_, MIXES, SCORES, N>(stream, memory, rest),
                true => shared::<_, MIXES, LOGS, N>(stream, memory, rest),
            }
        },
    )
}

/// Each of a bank's models, with its member and its α.
#[inline(always)]
unsafe fn members<'a, F: Form, const N: usize>(
    first: *const uhmm_tables,
    bank: *mut u32,
) -> impl Iterator<Item = (&'a uhmm_tables, &'a mut Member<F>, &'a mut [Word<F>])> {
    let mut rest = bank.add(1);
    slice::from_raw_parts(first, (*first).count as usize).iter().map(move |tables| {
        let (member, alpha) = private::<_, { member_words(0, 0) }>(rest);
        let (alpha, after) = words(alpha, F::ROWS * tables.states::<N>());
        rest = after;
        (tables, member, alpha)
    })
}

/// `work` has a row more than the largest α, which has `most` states.
#[inline]
unsafe extern "C" fn bank<F: Form, const MIXES: bool, K: Kind<Score = Word<F>>, const N: usize>(
    tables: *const uhmm_tables,
    bank: *mut u32,
    argument: K::Argument,
    work: *mut u32,
    most: usize,
    filler: *mut u32,
) -> uhmm_status {
    status(
        #[inline(always)]
        || {
            let (ignored, first) = (object_mut(bank)?, K::emission::<N>(&*tables));
            let model = |tables: &uhmm_tables| {
                (chain::<N, _, MIXES, false>(tables), K::emission::<N>(tables))
            };
            let work = words(work, (1 + F::ROWS) * if N == 0 { most } else { N }).0;
            let observation = (first, K::input::<N>(&*tables, argument)?);
            let admitted = bank::push(observation, members::<F, N>(tables, bank), model, work)?;
            *ignored = K::Emission::<N>::ignored(admitted).into();
            if !filler.is_null() {
                let all = slice::from_raw_parts(tables, (*tables).count as usize);
                let (filler, theta) = private::<Filler<_>, { filler_words(0) }>(filler);
                let theta = words(theta, all.iter().map(|tables| tables.states::<N>()).sum()).0;
                filler.push(
                    all.iter().map(|tables| K::emission::<N>(tables)),
                    admitted,
                    (theta, work),
                );
            }
            Ok(())
        },
    )
}

/// A spotter is its own price or 0, its state, and its tokens. `rules` are the price that training
/// chose, the wait, and then each class's two lengths.
#[inline]
unsafe extern "C" fn spotter<const LINEAR: bool, K: Kind, const N: usize>(
    tables: *const uhmm_tables,
    spotter: *mut u32,
    argument: K::Argument,
    work: *mut u32,
    rules: *const u32,
    event: *mut uhmm_event,
) -> uhmm_status {
    status(
        #[inline(always)]
        || {
            let (event, &mut price) = (object_mut(event)?, object_mut(spotter)?);
            let classes = slice::from_raw_parts(tables, (*tables).count as usize - 1);
            let background = &*tables.add(classes.len());
            let (states, input) = (background.states::<N>(), K::input::<N>(background, argument)?);
            let price = if price << 1 == 0 { rules } else { spotter }.cast::<K::Score>().read();
            let lengths = slice::from_raw_parts(rules.add(2).cast(), classes.len());
            let rules = Rules { price, wait: *rules.add(1), lengths };
            let features = background.features;
            let class = |own: &uhmm_tables| {
                // What the loop would otherwise check for each class.
                core::hint::assert_unchecked(!LINEAR || own.diagonals == 2);
                let emission = K::emission::<N>(&uhmm_tables { features, ..*own });
                (chain::<N, _, false, false>(own), emission)
            };
            let models = (
                rules,
                classes.iter().map(class),
                (chain::<N, _, LINEAR, false>(background), K::emission::<N>(background)),
            );
            let (state, tokens) = private::<Spotter<_>, { spotter_words(0, 0) }>(spotter.add(1));
            let tokens = words(tokens, states + 2 * states * classes.len()).0;
            let memory = (tokens, words(work, spotter_work_words(states)).0);
            event.report(state.push::<N, LINEAR, _>(models, input, memory)?);
            Ok(())
        },
    )
}

unsafe fn flush_spotter<S: Score>(
    spotter: *mut u32,
    classes: usize,
    event: *mut uhmm_event,
) -> uhmm_status {
    status(|| {
        let (event, _) = (object_mut(event)?, object_mut(spotter)?);
        event.report((*spotter.add(1).cast::<Spotter<S>>()).flush(classes));
        Ok(())
    })
}

/// The `N` of the code for so many states.
const fn specialised(states: usize) -> usize {
    if cfg!(target_os = "none") && !SOFT_FLOAT { states } else { 0 }
}

/// Defines one C function whose name is made of the given words.
macro_rules! export {
    ($($word:expr),*; ($($argument:ident: $type:ty),*) -> $result:ty $body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!("uhmm_", $($word, "_"),*))]
            unsafe extern "C" fn call($($argument: $type),*) -> $result $body
        };
    };
}

/// Defines a stream's pushes: for each of its forms, for each kind of input, and for each size.
macro_rules! pushes {
    ($stream:ident: [$($form:tt),*] * $kinds:tt * $sizes:tt) => { $(pushes!($stream $form $kinds $sizes);)* };
    ($stream:ident $form:tt [$($kind:tt),*] $sizes:tt) => { $(pushes!(@ $stream $form $kind $sizes);)* };
    (@ $stream:ident $form:tt $kind:tt [$($size:literal)*]) => { $(pushes!(@@ $stream $form $kind $size);)* };
    (@@ filter ($name:literal, $form:ty, $mixes:literal) ($input:literal, $kind:ty) $size:literal) => {
        export!("filter", $name, $input, $size;
            (tables: &uhmm_tables, stream: *mut u32, input: <$kind as Kind>::Argument, work: *mut u32) -> uhmm_status {
            filter::<$form, $mixes, $kind, { specialised($size) }>(tables, stream, input, work)
        });
    };
    (@@ decoder ($name:literal, $mixes:literal) ($input:literal, $kind:ty) $size:literal) => {
        export!("decoder", $name, $input, $size;
            (tables: &uhmm_tables, stream: *mut u32, input: <$kind as Kind>::Argument, work: *mut u32,
             states: *mut u8, decided: *mut uhmm_decided) -> uhmm_status {
            decoder::<$mixes, $kind, { specialised($size) }>(tables, stream, input, work, states, decided)
        });
    };
    (@@ bank ($name:literal, $form:ty, $mixes:literal) ($input:literal, $kind:ty) $size:literal) => {
        export!("bank", $name, $input, $size;
            (tables: *const uhmm_tables, stream: *mut u32, input: <$kind as Kind>::Argument, work: *mut u32,
             most: usize, filler: *mut u32) -> uhmm_status {
            bank::<$form, $mixes, $kind, { specialised($size) }>(tables, stream, input, work, most, filler)
        });
    };
    (@@ spotter ($name:literal, $linear:literal) ($input:literal, $kind:ty) $size:literal) => {
        export!("spotter", $name, $input, $size;
            (tables: *const uhmm_tables, stream: *mut u32, input: <$kind as Kind>::Argument, work: *mut u32,
             rules: *const u32, event: *mut uhmm_event) -> uhmm_status {
            spotter::<$linear, $kind, { specialised($size) }>(tables, stream, input, work, rules, event)
        });
    };
}

macro_rules! all_pushes {
    ($readings:tt $classifiers:tt $sizes:tt) => {
        pushes!(filter: [("mixing", Mixing, true), ("guarded", Guarded, false)] * $readings * $sizes);
        pushes!(filter: [("mixing", Mixing, true), ("guarded", Guarded, false)] * $classifiers * $sizes);
        pushes!(decoder: [("mixing", true), ("guarded", false)] * $readings * $sizes);
        pushes!(decoder: [("mixing", true), ("guarded", false)] * $classifiers * $sizes);
        pushes!(bank: [("mixing", Mixing, true), ("guarded", Guarded, false)] * $readings * $sizes);
        pushes!(bank: [("either", Either, false)] * $readings * [0]);
        pushes!(bank: [("either", Either, false)] * $classifiers * [0]);
        pushes!(spotter: [("linear", true)] * $readings * $sizes);
        pushes!(spotter: [("any", false)] * $readings * [0]);
        pushes!(spotter: [("any", false)] * $classifiers * [0]);
    };
}
all_pushes!(
    [("symbols", OfSymbols<f32>), ("gaussians", OfGaussians), ("codebook", OfCodebook)]
    [("float", OfClassifier<f32>), ("int8", OfClassifier<i8>), ("uint8", OfClassifier<u8>), ("int16", OfClassifier<i16>)]
    [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]
);
pushes!(filter: [("fixed", Fixed, false)] * [("symbols", OfSymbols<i32>)] * [0]);
pushes!(decoder: [("fixed", false)] * [("symbols", OfSymbols<i32>)] * [0]);
pushes!(spotter: [("fixed_linear", true), ("fixed_any", false)] * [("symbols", OfSymbols<i32>)] * [0]);
pushes!(bank: [("fixed", Fixed, false)] * [("symbols", OfSymbols<i32>)] * [0]);

/// Defines the calls that read a filter or a bank of one form.
macro_rules! readers {
    ($($name:literal: $form:ty),*) => {$(
        export!("filter", $name, "surprise"; (filter: *mut u32, states: usize) -> <Word<$form> as Score>::LogProb {
            filter_state::<$form>(filter, states).0.surprise()
        });
        export!("bank", $name, "pick";
            (tables: *const uhmm_tables, bank: *mut u32, pick: *mut uhmm_pick, work: *mut u32,
             filler: Option<&Filler<Word<$form>>>, least: *const Thresholds<Word<$form>>) -> uhmm_status {
            status(#[inline(always)] || {
                let (pick, _) = (object_mut(pick)?, object_mut(bank)?);
                let each = members::<$form, 0>(tables, bank).map(|(tables, member, alpha)| {
                    Ok(member.log_likelihood(&chain::<0, _, false, false>(tables), alpha, words(work, alpha.len()).0))
                });
                let fits = |index, best| filler.is_none_or(|filler| filler.fits(&*least, index, best));
                Pick::among::<Word<$form>, Refusal>(each, fits).map(|best| *pick = best.into())
            })
        });
    )*};
}
readers!("mixing": Mixing, "guarded": Guarded, "either": Either, "fixed": Fixed);

/// Defines the flush of one form of decoder.
macro_rules! flushes {
    ($($name:literal: $score:ty, $mixes:literal),*) => {$(
        export!("decoder", $name, "flush";
            (tables: &uhmm_tables, decoder: *mut u32, work: *mut u32, states: *mut u8, decided: *mut uhmm_decided) -> uhmm_status {
            status(#[inline(always)] || {
                let (sink, _) = (Sink::new(states, decided)?, object_mut(decoder)?);
                let work = words(work, tables.states::<0>()).0;
                Ok(online::<$score, $mixes, 0>(tables, decoder).flush::<$mixes>(work, sink.taker())?)
            })
        });
    )*};
}
flushes!("mixing": f32, true, "guarded": f32, false, "fixed": i32, false);

// Beliefs are not negative, so in floating point too they are in the order of their bits.
export!("filter_state"; (belief: *const i32, states: usize) -> u8 {
    leader(slice::from_raw_parts(belief, states), false).0
});
export!("filter_ignored"; (filter: *mut u32, states: usize) -> usize {
    filter_state::<Mixing>(filter, states).0.ignored()
});
export!("decoder_state"; (cursor: &Cursor, states: usize) -> u8 {
    cursor.leader().filter(|&state| usize::from(state) < states).unwrap_or(0)
});
export!("spotter_flush"; (spotter: *mut u32, classes: usize, event: *mut uhmm_event) -> uhmm_status {
    flush_spotter::<f32>(spotter, classes, event)
});
export!("spotter_fixed_flush"; (spotter: *mut u32, classes: usize, event: *mut uhmm_event) -> uhmm_status {
    flush_spotter::<i32>(spotter, classes, event)
});
export!("spotter_ignored"; (spotter: *const u32) -> usize { (*spotter.add(1).cast::<Spotter>()).ignored() });
export!("decoder_ignored"; (cursor: &Cursor) -> usize { cursor.ignored() });
