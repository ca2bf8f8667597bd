//! The bodies of the pushes.
//!
//! A filter is its belief, its state and its α. A decoder is its cursor, its rows and its ring. A bank
//! is a word for the features that it ignored, and then each member and its α; its filler lies apart.
//! `tables.count` is a decoder's lag, or the number of models, whose tables are then an array.

use super::kinds::Kind;
use crate::Error;
use crate::emission::ready::{FACTORS, LOGS, Ready, SCORES};
use crate::emission::{Emission, Evidence, LogRow};
use crate::ffi::memory::{object_mut, private, words};
use crate::ffi::status::{Refusal, status, uhmm_status};
use crate::ffi::{bank::uhmm_event, decoder::uhmm_decided, streams::Sink, tables::uhmm_tables};
use crate::inference::sum_product::{Form, Word};
use crate::model::chain::{Chain, Domain, Logs, Shape};
use crate::model::sizes::*;
use crate::numeric::score::Score;
use crate::stream::bank::{self, Member};
use crate::stream::decoder::Online;
use crate::stream::filler::Filler;
use crate::stream::filter::FilterState;
use crate::stream::spotter::{Rules, Spotter};
use core::slice;

/// A stream's chain, which is known to mix if `MIXES`. Only a decoder's is `WHOLE`: any other stops
/// after the transitions.
#[inline(always)]
pub unsafe fn chain<'a, const N: usize, D: Domain, const MIXES: bool, const WHOLE: bool>(
    tables: &uhmm_tables,
) -> Chain<'a, N, D> {
    let shape = tables.shape::<N>();
    let shape = if D::LOGS { Shape { decay: 0, ..shape } } else { shape };
    let shape = if MIXES { Shape { diagonals: 0, kind: Shape::MIXING, ..shape } } else { shape };
    let chain = tables.part(shape, if WHOLE { shape.len::<D>() } else { shape.forward_len() });
    if MIXES { chain.ending(&[]) } else { chain }
}

#[inline(always)]
pub unsafe fn filter_state<'a, F: Form>(
    filter: *mut u32,
    states: usize,
) -> (&'a mut FilterState<F>, *mut u32) {
    private::<_, { filter_state_words(0, 0) }>(filter.add(states))
}

/// `work` has a row more than α.
#[inline]
pub unsafe extern "C" fn filter<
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
pub unsafe fn online<'a, S: Score, const MIXES: bool, const N: usize>(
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
pub unsafe extern "C" fn decoder<const MIXES: bool, K: Kind, const N: usize>(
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
                true if const { MIXES && K::OWN_STEP } => {
                    push::<_, MIXES, LOGS, N>(stream, memory, rest)
                }
                true => shared::<_, MIXES, LOGS, N>(stream, memory, rest),
            }
        },
    )
}

/// Each of a bank's models, with its member and its α.
#[inline(always)]
pub unsafe fn members<'a, F: Form, const N: usize>(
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
pub unsafe extern "C" fn bank<
    F: Form,
    const MIXES: bool,
    K: Kind<Score = Word<F>>,
    const N: usize,
>(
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
pub unsafe extern "C" fn spotter<const LINEAR: bool, K: Kind, const N: usize>(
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

pub unsafe fn flush_spotter<S: Score>(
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

/// `tables` are the decoder's, and `work` has [`skip_words`].
pub unsafe fn skip<F: Form>(
    tables: &uhmm_tables,
    filter: *mut u32,
    steps: u32,
    work: *mut u32,
) -> uhmm_status {
    status(|| {
        let (states, _) = (tables.states::<0>(), object_mut(filter)?);
        let ((state, rest), belief) = (filter_state::<F>(filter, states), words(filter, states).0);
        let memory = [words(rest, F::ROWS * states).0, belief, words(work, skip_words(states)).0];
        Ok(state.skip(&chain::<0, _, false, false>(tables), steps, memory).map(drop)?)
    })
}
