//! What an update must share with the model that a program was built with.

use super::Export;
use super::image::VARYING;
use crate::text::some_of;
use anyhow::{Result, ensure};
use uhmm::raw::{Job, Section, Shape};

/// One thing that must stay the same.
#[derive(PartialEq)]
struct Facet {
    name: &'static str,
    value: String,
}

/// The 64-bit FNV-1a hash.
pub fn hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xCBF2_9CE4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
    })
}

impl Export<'_> {
    /// They include all that a device compares.
    fn facets(&self) -> Vec<Facet> {
        let Self { file, image, .. } = self;
        let (first, parts) = (&file.models[0], file.reads().parts());
        let symbols = Vec::from_iter(parts.iter().map(|own| own.symbols()));
        let labels = Vec::from_iter(file.models.iter().map(|own| own.label_names()));
        let features = first.front_end.as_ref().map(|own| (own.features.to_string(), own.block));
        let kinds = image.scorers.iter().map(|own| (own.kind.name, own.width, own.is_single));
        let shapes =
            image.section(Section::Shapes).iter().map(|own| own & !Shape::MAX_HALVINGS_BITS);
        let fixed = Section::ALL.into_iter().filter(|own| !VARYING.contains(own));
        let lengths = Vec::from_iter(fixed.map(|own| image.section(own).len()));
        let families = [Job::Filter, Job::Spotter].map(|job| image.family(job));
        let front_end = image.front_end.map(|own| own.words);
        let facet = |name, value: &dyn std::fmt::Debug| Facet { name, value: format!("{value:?}") };
        vec![
            facet("columns", &(file.reads().columns(), symbols)),
            facet("labels", &(&file.classes, labels)),
            facet("features", &(features, front_end)),
            facet("resolutions", &self.compiled.units),
            facet("emissions", &(image.input, image.floats, Vec::from_iter(kinds))),
            facet(
                "structure",
                &(Vec::from_iter(shapes), lengths, families, image.has_filler, self.lag),
            ),
        ]
    }

    /// A hash of those.
    pub fn form(&self) -> u32 {
        hash(self.facets().into_iter().flat_map(|own| own.value.into_bytes())) as u32
    }

    /// Refuses a model that a program which was built with `old` would refuse.
    pub fn check_replaces(&self, old: &Self) -> Result<()> {
        let pairs = self.facets().into_iter().zip(old.facets());
        let changed =
            Vec::from_iter(pairs.filter(|(new, old)| new != old).map(|(own, _)| own.name.into()));
        ensure!(
            changed.is_empty(),
            "firmware built from the model of --replaces would refuse this one: they differ in their {}. Train it with --from the old model",
            some_of(&changed)
        );
        Ok(())
    }

    /// The words of a buffer for any image that `train --from` is likely to give. Those have more or fewer ranges.
    pub fn image_words(&self) -> usize {
        (self.compiled.words.len() * 9 / 8 + 16 * self.file.reads().columns().len())
            .next_multiple_of(16)
    }
}
