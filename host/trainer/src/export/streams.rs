//! What an exported model's streams take in and how much memory they need, in either language.

use super::Export;
use super::image::Outline;
use crate::kinds::Quantised;
use uhmm::raw::monitor::monitor_words;
use uhmm::raw::{Call, Family, Input, Job, Room, Section, sizes};

/// A type's name in each language.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub c: &'static str,
    pub rust: &'static str,
}

impl Type {
    const F32: Self = Self { c: "float", rust: "f32" };
    const I8: Self = Self { c: "int8_t", rust: "i8" };
    const U8: Self = Self { c: "uint8_t", rust: "u8" };
    const I16: Self = Self { c: "int16_t", rust: "i16" };
    const I32: Self = Self { c: "int32_t", rust: "i32" };
    const I64: Self = Self { c: "int64_t", rust: "i64" };
}

/// What a push takes.
#[derive(Clone, Copy)]
pub struct Observation {
    /// As a [`Call`] names it.
    pub name: &'static str,
    /// The type of a symbol, or of one number of a reading.
    pub item: Type,
    /// That of a classifier's outputs, unless they are floats.
    pub outputs: Option<Quantised>,
}

impl Observation {
    pub fn new(image: &Outline, outputs: Option<Quantised>) -> Self {
        let either = |floats, fixed| if image.floats { floats } else { fixed };
        let name = match (image.input, outputs) {
            (Input::Symbols, _) => either("symbols", "fixed_symbols"),
            (Input::Codebook, _) => either("codebook", "fixed_codebook"),
            (Input::Readings, _) if image.has_plain_gaussians => "gaussians",
            (Input::Readings, _) => either("parts", "fixed_columns"),
            (Input::Tempered, _) => either("tempered", "fixed_tempered"),
            (Input::Classifier, None) => "float",
            (Input::Classifier, Some(Quantised::Int8)) => either("int8", "fixed_int8"),
            (Input::Classifier, Some(Quantised::Uint8)) => either("uint8", "fixed_uint8"),
            (Input::Classifier, Some(Quantised::Int16)) => either("int16", "fixed_int16"),
            (Input::Classifier, Some(Quantised::Int16Full)) => {
                either("int16_full", "fixed_int16_full")
            }
        };
        let item = match outputs {
            Some(Quantised::Int8) => Type::I8,
            Some(Quantised::Uint8) => Type::U8,
            Some(Quantised::Int16 | Quantised::Int16Full) => Type::I16,
            None if image.input == Input::Symbols => Type::U8,
            None if image.floats => Type::F32,
            None => Type::I32,
        };
        Self { name, item, outputs }
    }

    /// Whether it is a reading in whole units.
    pub fn is_integers(self) -> bool {
        self.item == Type::I32
    }
}

/// The words that a stream keeps, and those that a call borrows.
pub struct Memory {
    /// Without a filter's belief or a bank's filler, but with a spotter's price.
    pub words: usize,
    pub work: usize,
}

impl Export<'_> {
    /// The push of each of its streams.
    pub fn jobs(&self) -> &'static [Job] {
        match self.file.spotter {
            _ if self.file.models[0].monitor.is_some() => {
                &[Job::Filter, Job::Decoder, Job::Monitor]
            }
            _ if !self.file.is_bank() => &[Job::Filter, Job::Decoder],
            Some(_) => &[Job::Spotter, Job::Bank],
            None => &[Job::Bank],
        }
    }

    /// The code in the C archive for a push.
    pub fn call(&self, job: Job) -> Call {
        let states = if self.image.is_even() { self.image.most_states() } else { 0 };
        Call::new(job, self.image.family(job), self.observation.name, states)
    }

    /// Those that a stream reads, but for any that are empty.
    pub fn sections_of(&self, job: Job) -> Vec<Section> {
        let push = if job == Job::Monitor { Job::Filter } else { job };
        let purpose = self.image.purpose(push, self.call(push).family());
        let is_read = |own: Section| match own {
            Section::Rules | Section::FrontEnd | Section::Labels => true,
            Section::Monitor => job == Job::Monitor,
            _ => purpose.needs(own),
        };
        Section::ALL
            .into_iter()
            .filter(|&own| is_read(own) && !self.image.section(own).is_empty())
            .collect()
    }

    /// That of a job, in code for a family.
    pub fn memory(&self, job: Job, family: Family) -> Memory {
        let (states, models) = (self.image.most_states(), self.image.models.len());
        let wide = Room::of(family).wide();
        let words = match job {
            Job::Decoder => {
                sizes::decoder_state_words(states, wide) + sizes::ring_words(states, self.lag, wide)
            }
            Job::Bank => sizes::bank_words(models, self.image.census.states as usize, wide),
            Job::Spotter => sizes::spotter_words(states, models - 1),
            _ => sizes::filter_state_words(states, wide),
        };
        let work = match job {
            Job::Decoder => sizes::decoder_work_words(states),
            Job::Spotter => sizes::spotter_work_words(states),
            Job::Skip => sizes::skip_words(states),
            _ => sizes::sum_step_words(states, wide),
        };
        Memory { words, work }
    }

    /// Those that a monitor has besides its filter.
    pub fn monitor_words(&self) -> usize {
        monitor_words(self.file.reads().columns().len())
    }

    /// The words of its bank's filler, if that has one.
    pub fn filler_words(&self) -> Option<usize> {
        self.image.has_filler.then(|| sizes::filler_words(self.image.census.states as usize))
    }

    /// The labels of its largest model.
    pub fn label_count(&self) -> usize {
        self.file.models.iter().map(|spec| spec.label_names().len()).max().unwrap_or(0)
    }

    /// The words of a filter's belief in its states, if that is apart from its belief in its labels.
    pub fn hidden_belief_words(&self) -> usize {
        if self.image.has_labels { self.image.most_states() } else { 0 }
    }

    pub fn takes_symbols(&self) -> bool {
        self.image.input == Input::Symbols
    }

    /// The type of a belief or a price.
    pub fn score(&self) -> Type {
        if self.image.floats { Type::F32 } else { Type::I32 }
    }

    /// The type of a surprise or a log-likelihood.
    pub fn log_prob(&self) -> Type {
        if self.image.floats { Type::F32 } else { Type::I64 }
    }
}
