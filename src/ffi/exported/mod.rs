//! What the thin calls of an exported header reach. That header declares the ones that it uses, and the linker
//! drops the rest. Each symbol ends in `_v3_`, so a header of another layout does not link.
//!
//! # Streams
//! With `wide` from the [`Room`] of the family, these are the words of a stream and of its work.
//!
//! | Stream | Words | Work |
//! |---|---|---|
//! | Filter | The belief, and [`filter_state_words`] | [`sum_step_words`], or to skip [`skip_words`] |
//! | Decoder | [`decoder_state_words`] and [`ring_words`] | [`decoder_work_words`] |
//! | Bank | [`bank_words`], and apart from those null or [`filler_words`] | [`sum_step_words`] for the largest model |
//! | Spotter | [`spotter_words`], of which the first is its own price or 0 | [`spotter_work_words`] |
//!
//! # Calls
//! A [`Call`](crate::image::calls::Call) names each push. `image` is a [`Descriptor`]. In the other names FAMILY is
//! `Mixing`, or `Any` for any other, and SCORE is `f32` or `i32`. Those with an image read it for that family.
//!
//! | Name | Arguments |
//! |---|---|
//! | A filter's push | image, filter, observation, work |
//! | A decoder's push | image, decoder, observation, work, states, decided |
//! | A bank's push | image, bank, observation, work, filler |
//! | A spotter's push | image, spotter, observation, work, event |
//! | `uhmm_skip_FAMILY_SCORE` | image, filter, steps, work |
//! | `uhmm_flush_FAMILY_SCORE` | image, decoder, work, states, decided |
//! | `uhmm_pick_FAMILY_SCORE` | image, bank, filler, pick |
//! | `uhmm_surprise_SCORE` | the rules' section, filter, states |
//! | `uhmm_watch_SCORE` | the monitor's section, its words, reading, the filter's state, alarm |
//! | `uhmm_filter_ignored`, `uhmm_filter_state` | filter, states |
//! | `uhmm_decoder_state` | decoder, states |
//! | `uhmm_decoder_ignored`, `uhmm_bank_ignored`, `uhmm_spotter_ignored` | the stream |
//! | `uhmm_spotter_flush_SCORE` | spotter, classes, event |
//! | `uhmm_front_end_SCORE_COLUMNS_SIGNALS`, which returns a [`Due`] | its section, its words, reading, features |
//! | `uhmm_front_end_skip_SCORE`, which returns the steps | its section, its words, readings |
//! | `uhmm_front_end_ignored` | its words |
//! | `uhmm_belief_SCORE` | the labels' section, the states' belief, the labels' |
//! | `uhmm_label` | the labels' section, states, their number |
//! | `uhmm_count_readings` | event, stride |
//! | `uhmm_disown` | a stream, its bytes |
//! | `uhmm_checksum` | that of earlier words, words, their number |
//! | `uhmm_check_OBSERVATION` | a new image, its bytes, the built-in one |
//! | `uhmm_check_front_end_SCORE` | a new image, the built-in one |
//! | `uhmm_threshold_SCORE`, `uhmm_price_SCORE` | the rules' section |
//! | `uhmm_learn` | the learner's section, its words, features, label |
//! | `uhmm_commit` | the image in use, the learner's words, a new image, its words |
//! | `uhmm_score_KIND_WIDTH` and `uhmm_score_single_KIND_WIDTH`, for a width of 0 or from 2 to 16 | Only its address is taken |

mod descriptor;
mod field;
mod streams;
mod structure;

use super::bank::{uhmm_alarm, uhmm_event, uhmm_pick};
use super::decoder::uhmm_decided;
use super::memory::array;
use super::status::uhmm_status;
use crate::emission::evidence::Missing;
use crate::emission::front_end::{self, Due, with_shapes};
use crate::emission::parts::kind::{Reading, Scoring};
use crate::emission::parts::registry::{self, with_kinds};
use crate::image::calls::with_tuned;
use crate::image::layout::{Settings, checksum};
use crate::kernel::target::SOFT_FLOAT;
use crate::model::sizes::*;
use crate::numeric::math::argmax;
use crate::numeric::score::Score;
use crate::stream::{
    bank::BankView, decoder::DecoderView, filter::FilterView, room::Room, spotter::SpotterView,
};
use descriptor::{Descriptor, Observed, named, with_observations};
use streams::{Any, DenseWide, LeftToRight, Mixing};

const _: () = assert!(crate::LAYOUT == 3, "the symbols below carry it");

/// The `N` of the code for so many states. Only a device has code for each, in the arithmetic that suits it: f32
/// with an FPU, and fixed point without. Elsewhere that would gain little.
const fn specialised<S: Score>(states: usize) -> usize {
    let is_device = cfg!(all(target_os = "none", target_pointer_width = "32"));
    if is_device && S::FLOATS != SOFT_FLOAT { states } else { 0 }
}

/// Defines one C function whose name is made of the given words.
macro_rules! export {
    ($($word:expr),*; ($($argument:ident: $type:ty),*) -> $result:ty $body:block) => {
        const _: () = {
            #[unsafe(export_name = concat!("uhmm_", $($word, "_",)* "v3_"))]
            unsafe extern "C" fn call($($argument: $type),*) -> $result {
                // SAFETY: only an exported header calls it, with the arguments that the module lists.
                unsafe { $body }
            }
        };
    };
}

/// Defines the pushes of a job and a family, for each kind of observation and each size.
macro_rules! pushes {
    ($job:ident $family:ident [$($name:ident)*] $sizes:tt) => { $(pushes!($job $family $name $sizes);)* };
    ($job:ident $family:ident $name:ident [$($size:literal)*]) => { $(pushes!($job $family $name $size);)* };
    (Filter $($rest:tt)*) => { pushes!(@ "Filter" filter $($rest)*;); };
    (Decoder $($rest:tt)*) => { pushes!(@ "Decoder" decoder $($rest)*; states: *mut u8, decided: *mut uhmm_decided); };
    (Bank $($rest:tt)*) => { pushes!(@ "Bank" bank $($rest)*; filler: *mut u32); };
    (Spotter $($rest:tt)*) => { pushes!(@ "Spotter" spotter $($rest)*; event: *mut uhmm_event); };
    (@ $job:literal $push:ident $family:ident $name:ident $size:literal; $($more:ident: $type:ty),*) => {
        export!($job, stringify!($family), stringify!($name), $size;
            (image: Descriptor, stream: *mut u32, input: <named::$name as Observed>::Argument, work: *mut u32 $(, $more: $type)*) -> uhmm_status {
            const N: usize = specialised::<<named::$name as Observed>::Score>($size);
            streams::$push::<$family, named::$name, N>(image, stream, input, work $(, $more)*)
        });
    };
}

macro_rules! tuned_pushes {
    ($($job:ident $family:ident $names:tt)*) => { $(pushes!($job $family $names [2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]);)* };
}
with_tuned!(tuned_pushes);

/// Defines what every kind of observation has: the pushes for any number of states, and the check of an update.
macro_rules! general_calls {
    ($($name:ident = $emission:ty;)*) => {$(
        general_calls!(@ $name: Filter Mixing, Filter Any, Decoder Mixing, Decoder Any);
        general_calls!(@ $name: Bank Mixing, Bank Any, Spotter LeftToRight, Spotter Any);
        export!("check", stringify!($name); (new: *const u32, bytes: usize, old: *const u32) -> uhmm_status {
            field::check::<<named::$name as Observed>::Checked, <named::$name as Observed>::Score>(new, bytes, old)
        });
    )*};
    (@ $name:ident: $($job:ident $family:ident),*) => { $(pushes!($job $family $name 0);)* };
}
with_observations!(general_calls);

/// Defines the scorers of each kind of part.
macro_rules! scorers {
    ($($name:literal: $kind:ident = $value:expr,)*) => { $(scorers!($name $kind [0 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]);)* };
    ($name:literal $kind:ident [$($width:literal)*]) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("uhmm_score_", $name, "_", $width, "_v3_"))]
            fn score(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
                registry::$kind::score::<{ specialised::<f32>($width) }>(reading, scores)
            }
        };
    )*};
}
with_kinds!(scorers);

/// Defines those for mixtures of one component, which link nothing that adds components up.
macro_rules! single_scorers {
    ($name:literal $kind:ident [$($width:literal)*]) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("uhmm_score_single_", $name, "_", $width, "_v3_"))]
            fn score(reading: &Reading, scores: &mut [f32]) -> Option<Missing> {
                registry::$kind::score_single::<{ specialised::<f32>($width) }>(reading, scores)
            }
        };
    )*};
}
single_scorers!("mixture" Mixture [0 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]);
single_scorers!("full_mixture" FullMixture [0 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16]);

/// Defines the front ends of some shapes.
macro_rules! front_ends {
    ($($columns:literal $signals:literal),*) => { $(front_ends!(@ f32 $columns $signals); front_ends!(@ i32 $columns $signals);)* };
    (@ $score:ident $columns:literal $signals:literal) => {
        export!("front_end", stringify!($score), $columns, $signals;
            (section: *const u32, words: *mut u32, reading: *const $score, features: *mut $score) -> Due {
            structure::push::<$score, $columns, $signals>(section, words, reading, features)
        });
    };
}
with_shapes!(front_ends);
front_ends!(0 0);

/// Defines the calls that read no emission.
macro_rules! others {
    ($($score:ident)*) => {$(
        others!(@ Mixing $score);
        others!(@ Any $score);
        export!("surprise", stringify!($score); (rules: *const Settings<$score>, filter: *const u32, states: usize) -> <$score as Score>::LogProb {
            filter_view::<$score>(filter, states).map(|filter| filter.surprise(&(*rules).alarm)).unwrap_or_default()
        });
        export!("threshold", stringify!($score); (rules: *const Settings<$score>) -> $score { (*rules).alarm.threshold });
        export!("price", stringify!($score); (rules: *const Settings<$score>) -> $score { (*rules).price });
        export!("check_front_end", stringify!($score); (new: *const u32, old: *const u32) -> uhmm_status {
            field::check_rest::<$score>(new, old)
        });
        export!("front_end_skip", stringify!($score); (section: *const u32, words: *mut u32, readings: u32) -> u32 {
            structure::skip::<$score>(section, words, readings).unwrap_or(0)
        });
        export!("watch", stringify!($score);
            (section: *const u32, words: *mut u32, reading: *const $score, state: u8, alarm: *mut uhmm_alarm) -> () {
            structure::watch(section, words, reading, state, alarm)
        });
        export!("belief", stringify!($score); (section: *const u32, of_states: *const $score, belief: *mut $score) -> () {
            structure::belief(section, of_states, belief)
        });
        export!("spotter_flush", stringify!($score); (spotter: *mut u32, classes: usize, event: *mut uhmm_event) -> uhmm_status {
            streams::flush_spotter::<$score>(spotter, classes, event)
        });
    )*};
    (@ $family:ident $score:ident) => {
        export!("skip", stringify!($family), stringify!($score); (image: Descriptor, filter: *mut u32, steps: u32, work: *mut u32) -> uhmm_status {
            streams::skip::<$family, $score>(image, filter, steps, work)
        });
        export!("flush", stringify!($family), stringify!($score);
            (image: Descriptor, decoder: *mut u32, work: *mut u32, states: *mut u8, decided: *mut uhmm_decided) -> uhmm_status {
            streams::flush::<$family, $score>(image, decoder, work, states, decided)
        });
        export!("pick", stringify!($family), stringify!($score);
            (image: Descriptor, bank: *const u32, filler: *const u32, pick: *mut uhmm_pick) -> uhmm_status {
            streams::pick::<$family, $score>(image, bank, filler, pick)
        });
    };
}
others!(f32 i32);

/// A filter without its belief and its α.
///
/// # Safety
/// `filter` is null, or one for so many states.
unsafe fn filter_view<'a, S: crate::inference::sum_product::Arithmetic>(
    filter: *const u32,
    states: usize,
) -> Option<FilterView<'a, S>> {
    // SAFETY: the caller's promise.
    let words = unsafe { array(filter, states + filter_state_words(0, 0)) }.ok()?;
    FilterView::over(words.get(states..)?, 0, Room::Mixing).ok()
}

/// # Safety
/// `decoder` is null, or one for at least so many states.
unsafe fn decoder_view<'a>(decoder: *const u32, states: usize) -> Option<DecoderView<'a>> {
    // SAFETY: the caller's promise.
    DecoderView::over(
        unsafe { array(decoder, decoder_state_words(states, 0)) }.ok()?,
        states,
        Room::Mixing,
    )
    .ok()
}

// Beliefs are not negative, so in floating point too they are in the order of their bits.
export!("filter_state"; (filter: *const u32, states: usize) -> u8 { array(filter, states).map_or(0, argmax) as u8 });
export!("filter_ignored"; (filter: *const u32, states: usize) -> usize {
    filter_view::<i32>(filter, states).map_or(0, |filter| filter.ignored())
});
export!("decoder_state"; (decoder: *const u32, states: usize) -> u8 {
    decoder_view(decoder, states).and_then(|decoder| decoder.leader()).unwrap_or(0)
});
export!("decoder_ignored"; (decoder: *const u32) -> usize { decoder_view(decoder, 0).map_or(0, |decoder| decoder.ignored()) });
export!("bank_ignored"; (bank: *const u32) -> usize {
    BankView::over(array(bank, bank_words(0, 0, 0)).unwrap_or_default(), Room::Mixing).map_or(0, |bank| bank.ignored())
});
export!("spotter_ignored"; (spotter: *const u32) -> usize {
    SpotterView::<i32>::over(array(spotter, spotter_words(0, 0)).unwrap_or_default()).map_or(0, SpotterView::ignored)
});
export!("front_end_ignored"; (words: *const u32) -> usize {
    front_end::ignored(array(words, front_end::LEAST_WORDS).unwrap_or_default())
});
export!("label"; (section: *const u32, states: *mut u8, count: usize) -> () { structure::label(section, states, count) });
export!("count_readings"; (event: *mut uhmm_event, stride: u32) -> () { structure::count_readings(event, stride) });
export!("disown"; (stream: *mut u32, bytes: usize) -> () { field::disown(stream, bytes) });
export!("checksum"; (before: u32, words: *const u32, len: usize) -> u32 { checksum(before, core::slice::from_raw_parts(words, len)) });
export!("learn"; (section: *const u32, words: *mut u32, features: *const f32, label: u8) -> () { field::learn(section, words, features, label) });
export!("commit"; (old: *const u32, words: *const u32, new: *mut u32, len: usize) -> uhmm_status { field::commit(old, words, new, len) });
