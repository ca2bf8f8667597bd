//! How an image lies: a [`Header`], each [`Section`] in turn, and the CRC-32 of all that.

use crate::model::shape::Family;
use crate::numeric::words::words;
use crate::stream::filler::Thresholds;
use crate::stream::surprise::AlarmRules;

/// The version of the layout of a model's tables. Exported source checks it.
pub const LAYOUT: u16 = 3;

/// The first word of every image.
pub const MAGIC: u32 = u32::from_le_bytes(*b"uhmm");

/// One part of an image. Most have a record for each model, one after another, and any may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// The [`Census`], and then each chain's shape and offsets.
    Shapes,
    /// Each model's parts, columns or classifier, or in f32 the probabilities of its symbols.
    Emission,
    /// Each [`Chain`](crate::model::chain::Chain)'s π and a, for the sum-product step.
    Probabilities,
    /// Their logarithms, and those of its end probabilities.
    Logs,
    /// What lets the max-plus step skip sources, for each dense chain that mixes.
    Thresholds,
    /// The [`Settings`], and then the rules of each class that a spotter finds.
    Rules,
    /// The logarithms as costs, for each chain that does not mix.
    Costs,
    /// The logarithms of each model's symbols.
    SymbolLogs,
    /// The codebook that all the models share.
    Codebook,
    /// Each chain's transitions with a row for each destination, for backward passes.
    Transposed,
    /// The end probabilities of each chain that has them.
    End,
    /// The parameters of each model's parts, which only sampling and training read.
    Parameters,
    /// The front end that all the models share, if they have one.
    FrontEnd,
    /// The labels of the first model's states, unless it is plain or is one of a bank.
    Labels,
    /// The first model's monitor, if it has one.
    Monitor,
    /// What a learner needs of the first model, if that can be personalised.
    Learner,
}

impl Section {
    /// Each, in order. Those that most streams need come first.
    pub const ALL: [Self; 16] = {
        use Section::*;
        [
            Shapes,
            Emission,
            Probabilities,
            Logs,
            Thresholds,
            Rules,
            Costs,
            SymbolLogs,
            Codebook,
            Transposed,
            End,
            Parameters,
            FrontEnd,
            Labels,
            Monitor,
            Learner,
        ]
    };
}

/// What an image's models observe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// Symbols.
    Symbols,
    /// Readings, by way of a codebook.
    Codebook,
    /// A classifier's outputs.
    Classifier,
    /// Readings: in f32 a product of parts, and in fixed point columns.
    Readings,
    /// Readings, with tempered scores: in f32 from a product of parts, and in fixed point from mixtures.
    Tempered,
}

impl Input {
    /// Whether it is readings that need no codebook.
    #[inline(always)]
    pub const fn is_readings(self) -> bool {
        matches!(self, Self::Readings | Self::Tempered)
    }

    pub(super) const ALL: [Self; 5] =
        [Self::Symbols, Self::Codebook, Self::Classifier, Self::Readings, Self::Tempered];
}

words! {
    /// What comes first.
    #[allow(missing_docs)]
    pub struct Header {
        pub magic: u32,
        pub layout: u32,
        /// 1 in fixed point, and otherwise 0.
        pub is_fixed: u32,
        pub input: u32,
        /// The words in each section.
        pub lengths: [u32; Section::ALL.len()],
    }
}

impl Header {
    /// The words in a header.
    pub const WORDS: usize = size_of::<Self>() / 4;

    /// The word that has a section's length.
    pub const fn length_word(section: Section) -> usize {
        Self::WORDS - Section::ALL.len() + section as usize
    }
}

words! {
    /// How many models and states an image has.
    #[derive(Default, PartialEq, Eq)]
    pub struct Census {
        /// At least one.
        pub models: u32,
        /// The states of all the models together.
        pub states: u32,
        /// The states of the largest model.
        pub most_states: u32,
    }
}

impl Census {
    /// With one more model.
    pub(super) fn and(self, states: usize) -> Self {
        let states = states as u32;
        Self {
            models: self.models + 1,
            states: self.states.saturating_add(states),
            most_states: self.most_states.max(states),
        }
    }
}

words! {
    /// What an image's streams need besides its models.
    #[derive(Default)]
    pub struct Settings<S> {
        /// The decoder's lag.
        pub lag: u32,
        /// What a sequence must reach to fit the bank's pick. With no classes, every sequence fits.
        pub thresholds: Thresholds<S>,
        /// The score that a spotter's event must exceed.
        pub price: S,
        /// The inputs for which a spotter's candidate must stand.
        pub wait: u32,
        /// The rules for the filter's surprise.
        pub alarm: AlarmRules<S>,
        /// A hash of the columns, the labels and the structure. An image can replace only one that has the same.
        pub structure_hash: u32,
    }
}

/// What a program does with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// A filter's push.
    Filter,
    /// A filter's skip or forecast.
    Skip,
    /// A decoder's push or flush.
    Decoder,
    /// A bank's push.
    Bank,
    /// A bank's pick.
    Pick,
    /// A spotter's push.
    Spotter,
    /// A monitor's own part of a push, which is given [`Section::Monitor`] apart. The push of its filter comes first,
    /// and reads what [`Job::Filter`] does.
    Monitor,
    /// Anything at all.
    Any,
}

/// What decides which sections are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Purpose {
    pub job: Job,
    pub family: Family,
    pub input: Input,
    /// Whether the image is in f32.
    pub floats: bool,
}

impl Purpose {
    /// Whether it reads a section. A program need not hold any other.
    #[inline(always)]
    pub const fn needs(self, section: Section) -> bool {
        let Self { job, family, input, floats } = self;
        let may_mix = !matches!(family, Family::LeftToRight | Family::DenseWide);
        let is_wide = !matches!(family, Family::Dense | Family::Mixing);
        let (sums, paths) = (matches!(job, Job::Filter | Job::Bank), matches!(job, Job::Decoder));
        let observes = sums || paths || matches!(job, Job::Spotter);
        let needs_products = !(matches!(family, Family::LeftToRight) && input.is_readings());
        let has_symbols = matches!(input, Input::Symbols | Input::Codebook);
        matches!(job, Job::Any)
            || match section {
                Section::Shapes => true,
                Section::Emission => observes && (!has_symbols || sums && floats),
                Section::SymbolLogs => observes && has_symbols && (!sums || !floats || is_wide),
                Section::Codebook => observes && matches!(input, Input::Codebook),
                Section::Probabilities => sums && (may_mix || floats && needs_products),
                Section::Logs => paths && may_mix || matches!(job, Job::Skip | Job::Spotter),
                Section::Thresholds => paths && may_mix,
                Section::Costs => is_wide && (sums || paths || matches!(job, Job::Pick)),
                Section::Rules => matches!(job, Job::Decoder | Job::Pick | Job::Spotter),
                Section::Transposed | Section::End | Section::Parameters => false,
                // These are given to calls of their own.
                Section::FrontEnd | Section::Labels | Section::Monitor | Section::Learner => false,
            }
    }
}

/// The CRC-32 of Ethernet and zlib, over each word's bytes from the lowest. `before` is that of any earlier words, or 0.
#[inline(never)]
pub fn checksum(before: u32, words: &[u32]) -> u32 {
    let mut crc = !before;
    for word in words {
        crc ^= word;
        // Opaque, or the compiler would spend 500 bytes on unrolling this.
        for _ in 0..core::hint::black_box(u32::BITS) {
            crc = (crc >> 1) ^ (0xEDB8_8320 * (crc & 1));
        }
    }
    !crc
}

#[cfg(test)]
mod tests {
    use super::checksum;

    #[test]
    fn the_crc_is_that_of_zlib() {
        let [first, second] = [b"1234", b"5678"].map(|own| [u32::from_le_bytes(*own)]);
        assert_eq!(checksum(checksum(0, &first), &second), 0x9AE0_DAAF);
    }
}
