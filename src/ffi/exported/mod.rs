//! What the thin calls of an exported header reach. That header declares the ones that it uses, and
//! the linker drops the rest.
//!
//! A push is called `uhmm_STREAM_FORM_INPUT_STATES_`. `STATES` is from 1 to 16, or 0 for any number.
//! Each has code of its own on a device, in the arithmetic that suits it: f32 with an FPU, and fixed
//! point without. Elsewhere that would gain little, and they share.

mod kinds;
mod streams;

use super::bank::{uhmm_event, uhmm_pick};
use super::memory::{object_mut, words};
use super::status::{Refusal, status, uhmm_status};
use super::{decoder::uhmm_decided, streams::Sink, tables::uhmm_tables};
use crate::Pick;
use crate::inference::sum_product::{Either, Fixed, FixedMixing, Guarded, Mixing, Word};
use crate::kernel::{SOFT_FLOAT, leader};
use crate::numeric::score::Score;
use crate::stream::decoder::Cursor;
use crate::stream::filler::{Filler, Thresholds};
use crate::stream::spotter::Spotter;
use core::slice;
use kinds::*;
use streams::*;

/// The `N` of the code for so many states.
const fn specialised<K: Kind>(states: usize) -> usize {
    let is_device = cfg!(all(target_os = "none", target_pointer_width = "32"));
    if is_device && K::Score::FLOATS != SOFT_FLOAT { states } else { 0 }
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
            filter::<$form, $mixes, $kind, { specialised::<$kind>($size) }>(tables, stream, input, work)
        });
    };
    (@@ decoder ($name:literal, $mixes:literal) ($input:literal, $kind:ty) $size:literal) => {
        export!("decoder", $name, $input, $size;
            (tables: &uhmm_tables, stream: *mut u32, input: <$kind as Kind>::Argument, work: *mut u32,
             states: *mut u8, decided: *mut uhmm_decided) -> uhmm_status {
            decoder::<$mixes, $kind, { specialised::<$kind>($size) }>(tables, stream, input, work, states, decided)
        });
    };
    (@@ bank ($name:literal, $form:ty, $mixes:literal) ($input:literal, $kind:ty) $size:literal) => {
        export!("bank", $name, $input, $size;
            (tables: *const uhmm_tables, stream: *mut u32, input: <$kind as Kind>::Argument, work: *mut u32,
             most: usize, filler: *mut u32) -> uhmm_status {
            bank::<$form, $mixes, $kind, { specialised::<$kind>($size) }>(tables, stream, input, work, most, filler)
        });
    };
    (@@ spotter ($name:literal, $linear:literal) ($input:literal, $kind:ty) $size:literal) => {
        export!("spotter", $name, $input, $size;
            (tables: *const uhmm_tables, stream: *mut u32, input: <$kind as Kind>::Argument, work: *mut u32,
             rules: *const u32, event: *mut uhmm_event) -> uhmm_status {
            spotter::<$linear, $kind, { specialised::<$kind>($size) }>(tables, stream, input, work, rules, event)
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
    [("symbols", OfSymbols<f32>), ("gaussians", OfGaussians), ("codebook", OfCodebook), ("parts", OfParts)]
    [("float", OfClassifier<f32>), ("int8", OfClassifier<i8>), ("uint8", OfClassifier<u8>), ("int16", OfClassifier<i16>)]
    [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]
);

macro_rules! fixed_pushes {
    (@ $kinds:tt $sizes:tt) => {
        pushes!(filter: [("fixed", Fixed, false)] * $kinds * [0]);
        pushes!(decoder: [("fixedmixing", true)] * $kinds * $sizes);
        pushes!(decoder: [("fixed", false)] * $kinds * [0]);
        pushes!(bank: [("fixed", Fixed, false)] * $kinds * [0]);
        pushes!(spotter: [("fixed_any", false)] * $kinds * [0]);
    };
    ($readings:tt [$(($name:literal, $output:ty)),*] $sizes:tt) => {
        pushes!(filter: [("fixedmixing", FixedMixing, true)] * $readings * $sizes);
        pushes!(filter: [("fixedmixing", FixedMixing, true)] * [$(($name, OfFixedClassifier<$output, true>)),*] * $sizes);
        fixed_pushes!(@ $readings $sizes);
        fixed_pushes!(@ [$(($name, OfFixedClassifier<$output, false>)),*] $sizes);
        pushes!(spotter: [("fixed_linear", true)] * $readings * [0]);
    };
}
fixed_pushes!(
    [("symbols", OfSymbols<i32>), ("columns", OfFixedColumns), ("codebook", OfFixedCodebook)]
    [("int8", i8), ("uint8", u8), ("int16", i16)]
    [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]
);

/// Defines a filter's other calls, for one form.
macro_rules! filters {
    ($($name:literal: $form:ty),*) => {$(
        export!("filter", $name, "surprise"; (filter: *mut u32, states: usize) -> <Word<$form> as Score>::LogProb {
            filter_state::<$form>(filter, states).0.surprise()
        });
        export!("filter", $name, "skip"; (tables: &uhmm_tables, filter: *mut u32, steps: u32, work: *mut u32) -> uhmm_status {
            skip::<$form>(tables, filter, steps, work)
        });
    )*};
}
filters!("mixing": Mixing, "guarded": Guarded, "fixedmixing": FixedMixing, "fixed": Fixed);

/// Defines the pick of one form of bank.
macro_rules! picks {
    ($($name:literal: $form:ty),*) => {$(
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
picks!("mixing": Mixing, "guarded": Guarded, "either": Either, "fixed": Fixed);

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
flushes!("mixing": f32, true, "guarded": f32, false, "fixedmixing": i32, true, "fixed": i32, false);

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
