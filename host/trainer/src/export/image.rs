//! An image as the printers take it, whichever its arithmetic.

use std::ops::Range;
use uhmm::Error;
use uhmm::parts::Sizes;
use uhmm::raw::{
    Census, Family, Image, Input, Job, Purpose, Record, Section, Shape, StoredParts, TemperedParts,
    front_end, registry, sizes,
};

/// The library has an unrolled scorer for each of these widths.
const UNROLLED: Range<usize> = 2..17;

/// The sections whose lengths may change in an update. A device's check of one allows the same two.
pub const VARYING: [Section; 2] = [Section::Emission, Section::FrontEnd];

/// A checked image's words, and where each model lies in them.
pub struct Outline {
    sections: [Vec<u32>; Section::ALL.len()],
    pub floats: bool,
    pub input: Input,
    pub census: Census,
    pub has_plain_gaussians: bool,
    pub has_filler: bool,
    pub front_end: Option<front_end::Outline>,
    pub front_end_shape: front_end::UnrolledShape,
    /// Whether its states have labels of their own.
    pub has_labels: bool,
    /// The family for a spotter, and that for every other job.
    spotter_family: Family,
    family: Family,
    pub models: Vec<Model>,
    /// One for each part of a model. All the models share them.
    pub scorers: Vec<Scorer>,
}

pub struct Model {
    pub shape: Shape,
    /// Its words in each section. Those of `Emission` are only its symbols or its parts, in a plain model.
    shares: [Range<usize>; Section::ALL.len()],
    pub parts: Vec<Part>,
}

pub struct Part {
    pub sizes: Sizes,
    pub ranges: Vec<[f32; 2]>,
    /// Its words in `Emission`.
    pub record: Range<usize>,
}

pub struct Scorer {
    pub kind: &'static registry::Entry,
    /// The size for which it is unrolled, or 0.
    pub width: usize,
    /// Whether it is for mixtures of one component.
    pub is_single: bool,
}

impl Outline {
    /// `symbols` is how many each model has, if that is what it observes.
    pub fn new(words: &[u32], floats: bool, symbols: usize) -> Result<Self, Error> {
        if !floats {
            return Ok(Self::of(&Image::<i32>::check(words)?, symbols, &[]));
        }
        let image = Image::<f32>::check(words)?;
        let plain = image.models::<StoredParts>().into_iter().flatten().map(|own| own.emission());
        let tempered =
            image.models::<TemperedParts>().into_iter().flatten().map(|own| own.emission().inner());
        let parts = plain.chain(tempered).map(|own| Vec::from_iter(own.parts().records()));
        Ok(Self::of(&image, symbols, &Vec::from_iter(parts)))
    }

    fn of<S: front_end::Number>(image: &Image<S>, symbols: usize, parts: &[Vec<Record>]) -> Self {
        let has_symbols = matches!(image.input(), Input::Symbols | Input::Codebook);
        let mut next = [0; Section::ALL.len()];
        next[Section::Shapes as usize] = size_of::<Census>() / 4;
        let mut models = Vec::new();
        for (index, chain) in image.chains().enumerate() {
            let (shape, records) = (chain.shape(), parts.get(index).map_or(&[][..], |own| own));
            let lengths = shape.lengths(S::FLOATS);
            let mut take = |section: Section, len: usize| {
                next[section as usize] += len;
                next[section as usize] - len..next[section as usize]
            };
            let symbol_words = sizes::symbol_words(shape.states, symbols);
            let shares = Section::ALL.map(|section| {
                let len = match section {
                    Section::Shapes => 1 + shape.diagonals,
                    Section::Probabilities => lengths.probabilities,
                    Section::Transposed => lengths.transposed,
                    Section::End => lengths.end,
                    Section::Logs => lengths.logs,
                    Section::Thresholds => lengths.thresholds,
                    Section::Costs => lengths.costs,
                    Section::SymbolLogs if has_symbols => symbol_words,
                    Section::Emission if has_symbols && S::FLOATS => symbol_words,
                    // The word that counts the parts, which follow.
                    Section::Emission if !records.is_empty() => 1,
                    _ => 0,
                };
                take(section, len)
            });
            let parts = records.iter().map(|record| Part {
                sizes: record.sizes(),
                ranges: record.ranges().to_vec(),
                record: take(Section::Emission, record.words()),
            });
            models.push(Model { shape, shares, parts: parts.collect() });
        }
        let part_count = parts.first().map_or(0, Vec::len);
        Self {
            sections: Section::ALL.map(|section| image.section(section).to_vec()),
            floats: S::FLOATS,
            input: image.input(),
            census: image.census(),
            has_plain_gaussians: image.has_plain_gaussians(),
            has_filler: image.settings().thresholds.classes > 0,
            front_end: image.front_end().map(|own| own.outline()),
            front_end_shape: image.front_end().map(|own| own.shape()).unwrap_or_default(),
            has_labels: image.labels().is_some(),
            spotter_family: image.family(Job::Spotter),
            family: image.family(Job::Filter),
            models,
            scorers: (0..part_count).map(|index| Scorer::of(parts, index)).collect(),
        }
    }

    pub fn section(&self, section: Section) -> &[u32] {
        &self.sections[section as usize]
    }

    /// See [`Image::family`].
    pub fn family(&self, job: Job) -> Family {
        if job == Job::Spotter { self.spotter_family } else { self.family }
    }

    /// See [`Image::purpose`].
    pub fn purpose(&self, job: Job, family: Family) -> Purpose {
        Purpose { job, family, input: self.input, floats: self.floats }
    }

    /// The states of the largest model.
    pub fn most_states(&self) -> usize {
        self.census.most_states as usize
    }

    /// Whether all the models have as many.
    pub fn is_even(&self) -> bool {
        self.models.iter().all(|model| model.shape.states == self.most_states())
    }

    /// Whether its streams call [`scorers`](Self::scorers).
    pub fn streams_need_scorers(&self) -> bool {
        !self.scorers.is_empty() && !self.has_plain_gaussians
    }
}

impl Model {
    pub fn share(&self, section: Section) -> Range<usize> {
        self.shares[section as usize].clone()
    }
}

impl Scorer {
    /// The one that suits the part at `index` in every model.
    fn of(models: &[Vec<Record>], index: usize) -> Self {
        let kind = registry::entry(models[0][index].kind()).expect("the image has been checked");
        let width_in = |parts: &Vec<Record>| kind.kind.width(parts[index].sizes());
        let width = width_in(&models[0]);
        let suits = UNROLLED.contains(&width) && models.iter().all(|own| width_in(own) == width);
        let is_single =
            kind.name.ends_with("mixture") && models.iter().all(|own| own[index].sizes().size == 1);
        Self { kind, width: if suits { width } else { 0 }, is_single }
    }
}
