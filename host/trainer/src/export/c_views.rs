//! The structs that the general calls take. They point into the same sections as the streams.

use super::c::Header;
use super::image::{self, Model};
use super::wrapped;
use crate::kinds::{Classifier, Codebook, Emission, Gaussian, Part};
use uhmm::parts::Sizes;
use uhmm::raw::Section;

/// A type of uhmm.h, and its size on a 32-bit core.
struct Struct {
    name: &'static str,
    bytes: usize,
}

const MODEL: Struct = Struct { name: "uhmm_model", bytes: 48 };
const FIXED_MODEL: Struct = Struct { name: "uhmm_fixed_model", bytes: 44 };
const GAUSSIANS: Struct = Struct { name: "uhmm_gaussians", bytes: 28 };
const PART: Struct = Struct { name: "uhmm_part", bytes: 24 };
const CODEBOOK: Struct = Struct { name: "uhmm_codebook", bytes: 20 };
const CLASSIFIER: Struct = Struct { name: "uhmm_classifier", bytes: 12 };

/// The members of `uhmm_records_`, in order.
const RECORDS: [Section; 9] = {
    use Section::*;
    [Shapes, Probabilities, Transposed, End, Logs, Thresholds, Costs, Emission, SymbolLogs]
};

fn braced(members: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", wrapped(members))
}

impl Header<'_> {
    /// Only a plain model has any.
    pub fn views(&mut self) {
        if !self.export.file.is_plain() {
            return;
        }
        let (export, models) = (self.export, &self.export.image.models);
        let each = models.iter().map(|model| self.model(model)).collect();
        let kind = if export.image.floats { MODEL } else { FIXED_MODEL };
        self.define_each(kind, if export.file.is_bank() { "models" } else { "model" }, "", each);
        match export.file.emission().only() {
            Some(Part::Codebook(Codebook { centres, weights, ranges, .. })) => {
                let members = [
                    format!("UHMM_CODEBOOK_TAG, {}, {}", centres.len(), weights.len()),
                    self.floats("centres", &centres.concat()),
                    self.floats("weights", weights),
                    match ranges.as_flattened() {
                        [] => "NULL".into(),
                        ranges => self.floats("ranges", ranges),
                    },
                ];
                self.define(CODEBOOK, "codebook", 1, braced(members));
            }
            _ if !export.image.floats => {}
            Some(Part::Classifier(Classifier { priors, floor, .. })) => {
                let sizes = format!("UHMM_CLASSIFIER_TAG, {}, {floor:?}f", priors.len());
                let members = [sizes, self.floats("priors", priors)];
                self.define(CLASSIFIER, "classifier", 1, braced(members));
            }
            _ if export.has_parts() => {
                let each = models.iter().map(|model| self.parts(model)).collect();
                let row = Struct { bytes: PART.bytes * export.image.scorers.len(), ..PART };
                self.define_each(row, "parts", &format!("[{}_PARTS]", self.upper), each);
            }
            Some(Part::Gaussian(_)) => {
                let each = export.file.models.iter().zip(models);
                let each = each.filter_map(|(spec, model)| self.gaussians(&spec.emission, model));
                let each = each.collect();
                self.define_each(GAUSSIANS, "gaussians", "", each);
            }
            _ => {}
        }
    }

    /// Defines a constant that holds so many structs.
    fn define(&mut self, kind: Struct, declarator: &str, count: usize, value: String) {
        self.bytes += count * kind.bytes;
        self.text +=
            &format!("\nstatic const {} {}_{declarator} = {value};\n\n", kind.name, self.name);
    }

    /// Defines one model's constant, or a bank's array of them.
    fn define_each(&mut self, kind: Struct, name: &str, dimension: &str, each: Vec<String>) {
        let (count, values) = (each.len(), each.join(", "));
        match self.export.file.is_bank() {
            true => {
                self.define(kind, &format!("{name}[]{dimension}"), count, format!("{{{values}}}"))
            }
            false => self.define(kind, &format!("{name}{dimension}"), count, values),
        }
    }

    /// The address of one word of a section.
    fn address(&mut self, section: Section, word: usize) -> String {
        let array = self.section(section);
        if word == 0 { array } else { format!("{array} + {word}") }
    }

    fn model(&mut self, model: &Model) -> String {
        let (image, symbols) = (&self.export.image, self.export.file.emission().symbol_count());
        // A model with no symbols still takes a gap, which has probability 1 in every state.
        let gap = |entry: f32| [vec![0], vec![entry.to_bits(); image.most_states()]].concat();
        let records = RECORDS.map(|section| match section {
            Section::Emission if symbols == 0 && image.floats => self.words("gap", &gap(1.0)),
            Section::SymbolLogs if symbols == 0 => self.words("gap", &gap(0.0)),
            _ if model.share(section).is_empty() => self.section(Section::Shapes),
            _ => self.address(section, model.share(section).start),
        });
        let records = wrapped(records).replace("\n", "\n    ");
        let sizes = format!("{}, {symbols}", model.shape.states);
        match image.floats {
            true => format!("{{\n    UHMM_MODEL_TAG, {sizes}, {{{records}}}, NULL,\n}}"),
            false => format!("{{\n    UHMM_FIXED_MODEL_TAG, {sizes}, {{{records}}},\n}}"),
        }
    }

    fn parts(&mut self, model: &Model) -> String {
        let each = model.parts.iter().zip(&self.export.image.scorers).map(|(part, scorer)| {
            let Sizes { states, features, size } = part.sizes;
            let record = self.address(Section::Emission, part.record.start);
            let scorer = self.scorer(scorer);
            format!(
                "{{UHMM_PART_TAG, {states}, {features}, {size}, {record}, {scorer}, NULL, NULL}}"
            )
        });
        braced(each)
    }

    /// Users read the means, the variances and the ranges, so those are arrays of floats.
    fn gaussians(&mut self, emission: &Emission, model: &Model) -> Option<String> {
        let Part::Gaussian(Gaussian { means, variances, .. }) = emission.only()? else {
            return None;
        };
        let image::Part { sizes, ranges, record } = model.parts.first()?;
        Some(braced([
            format!("UHMM_GAUSSIANS_TAG, {}, {}", sizes.states, sizes.features),
            self.floats("means", &means.concat()),
            self.floats("variances", &variances.concat()),
            self.floats("ranges", ranges.as_flattened()),
            self.address(Section::Emission, record.start),
            "NULL".into(),
        ]))
    }
}
