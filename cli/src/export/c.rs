//! A model as a header for C99 and C++11. Users' text appears only in identifiers and strings.

use super::known_answer::KnownAnswer;
use super::{EXPORT_AGAIN, Export, identifier, identifiers, wrapped};
use crate::compiled::{Compiled, Encoder, Integers};
use crate::model_file::Emission;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::fmt::Write;
use uhmm::parts::{Part, Sizes};
use uhmm::raw::Shape;

/// The header so far.
pub struct Header {
    pub text: String,
    /// What begins each name, in small letters and in capitals.
    pub name: String,
    pub upper: String,
    defined: HashSet<String>,
    /// The size on a 32-bit core of the tables and structs that it has defined.
    pub bytes: usize,
}

/// A string literal. Octal escapes cannot run on into the next character, and `??` would be a trigraph.
fn literal(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escape).collect::<String>())
}

/// The size on a 32-bit core of each type that a header defines data of.
fn size_of(kind: &str) -> usize {
    const TABLES: usize = 36;
    match kind {
        "uint8_t" => 1,
        "int16_t" => 2,
        "int64_t" => 8,
        "uhmm_classifier" => 12,
        "uhmm_codebook" => 20,
        "uhmm_gaussians" | "uhmm_part" => 28,
        "uhmm_tables" => TABLES,
        "uhmm_fixed_model" => 8 + TABLES,
        "uhmm_model" => 12 + 2 * TABLES,
        _ => 4,
    }
}

impl Header {
    pub fn new(upper: &str) -> Self {
        let (name, upper) = (upper.to_ascii_lowercase(), upper.to_owned());
        Self { text: String::new(), name, upper, defined: HashSet::new(), bytes: 0 }
    }

    /// Defines a private array, unless it has one of these items already, and returns its name. That
    /// has a hash of the items, so source files share an array only if it is the same in both.
    pub fn table(
        &mut self,
        kind: &str,
        role: &str,
        items: impl IntoIterator<Item = String>,
    ) -> String {
        let mut count = 0;
        let body = wrapped(items.into_iter().inspect(|_| count += 1));
        let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
        let hash = kind.bytes().chain(body.bytes()).fold(0xCBF2_9CE4_8422_2325, fnv);
        let name = format!("{}_{role}_{hash:016x}_", self.name);
        if self.defined.insert(name.clone()) {
            self.text += &format!("UHMM_TABLE_({kind}, {name})[] = {{{body}}};\n");
            self.bytes += count * size_of(kind);
        }
        name
    }

    pub fn integers<T: ToString>(&mut self, kind: &str, role: &str, items: &[T]) -> String {
        self.table(kind, role, items.iter().map(T::to_string))
    }

    /// Each float has the shortest digits that give back its bits.
    pub fn floats(&mut self, role: &str, items: &[f32]) -> String {
        let never = format!("{}_NEVER_", self.upper);
        let float =
            |item: &f32| if item.is_finite() { format!("{item:?}f") } else { never.clone() };
        self.table("float", role, items.iter().map(float))
    }

    /// Defines one struct, or a bank's array of them, from the members of each.
    fn structs(&mut self, kind: &str, suffix: &str, bank: bool, each: Vec<Vec<String>>) {
        let bodies: Vec<_> =
            each.into_iter().map(|members| format!("{{{}}}", wrapped(members))).collect();
        self.bytes += bodies.len() * size_of(kind);
        let (name, bodies) = (&self.name, bodies.join(", "));
        self.text += &match bank {
            true => format!("\nstatic const {kind} {name}_{suffix}[] = {{{bodies}}};\n"),
            false => format!("\nstatic const {kind} {name}_{suffix} = {bodies};\n"),
        };
    }

    /// Defines what a model's `uhmm_tables` point to, and returns their initialiser. Those of a
    /// `stream` have the model's whole emission, and only as much of its chain as that stream reads.
    pub fn tables(
        &mut self,
        export: &Export,
        index: usize,
        logs: bool,
        stream: Option<&str>,
    ) -> String {
        let is_decoder = stream == Some("decoder");
        let (Compiled { model, encoder, .. }, fixed) =
            (export.models[index], export.fixed.get(index));
        let ((shape, offsets, products), (decay, probabilities, symbol_logs)) =
            (model.chain.parts(), model.symbols.parts());
        let len = |whole: usize| {
            if stream.is_some() && !is_decoder { shape.forward_len() } else { whole }
        };
        let chain = match (
            fixed,
            fixed.and_then(|fixed| fixed.shorts).filter(|_| stream == Some("filter")),
        ) {
            (_, Some(shorts)) => self.integers("int32_t", "chain", shorts.parts().2),
            (Some(fixed), _) => self.integers(
                "int32_t",
                "logs",
                &fixed.model.logs.parts().2[..len(model.logs.parts().2.len())],
            ),
            _ if logs => {
                self.floats("logs", &model.logs.parts().2[..len(model.logs.parts().2.len())])
            }
            _ => self.floats("chain", &products[..len(products.len())]),
        };
        let (mut symbols, mut codebook) = (model.symbols.symbols(), "NULL".into());
        let emission = match (fixed, stream.and(Some(encoder))) {
            (Some(fixed), own) => match own.map(|_| fixed.encoder) {
                Some(Integers::Columns(..) | Integers::Classifier(_)) => {
                    self.integers("int32_t", "emission", fixed.table)
                }
                own => {
                    if let Some(Integers::Codebook(..)) = own {
                        codebook = self.integers("int32_t", "codebook", fixed.table);
                    }
                    self.integers("int32_t", "symbols", fixed.model.symbols.parts().2)
                }
            },
            (_, Some(Encoder::Gaussians(gaussians))) => self.floats("gaussians", gaussians.table()),
            (_, Some(Encoder::Classifier(classifier))) => {
                self.floats("classifier", classifier.table())
            }
            (_, Some(Encoder::Parts(product))) => {
                symbols = product.parts().len();
                let parts = self.parts(export, index);
                self.table("uhmm_part", "parts", parts)
            }
            (_, own) => {
                if let Some(members) = own.and_then(|_| self.codebook(export)) {
                    codebook = self.table(
                        "uhmm_codebook",
                        "codebook",
                        [format!("{{{}}}", members.join(", "))],
                    );
                }
                self.floats("symbols", if logs { symbol_logs } else { probabilities })
            }
        };
        // A linear spotter knows where its models end.
        let is_known = stream == Some("spotter") && export.spots_linearly();
        let end = match fixed {
            _ if model.chain.end().is_empty() || is_known => "NULL".into(),
            Some(fixed) => self.integers("int32_t", "end", fixed.model.logs.end()),
            None => self.floats("end", if logs { model.logs.end() } else { model.chain.end() }),
        };
        let offsets = if offsets.is_empty() {
            "NULL".into()
        } else {
            self.integers("int16_t", "offsets", offsets)
        };
        let Shape { states, diagonals, decay: chain_decay, kind } = shape;
        let count =
            if is_decoder { export.streams.lag } else { stream.map_or(0, |_| export.models.len()) };
        let features = export.file.emission().columns().len();
        let sizes = format!(
            "{states}, {diagonals}, {chain_decay}, {kind}, {symbols}, {decay}, {features}, {count}"
        );
        format!("{{{sizes}, {offsets},\n        {chain}, {end}, {emission}, {codebook}}}")
    }

    /// Defines the tables of a model's parts, and returns the initialiser of each.
    fn parts(&mut self, export: &Export, index: usize) -> Vec<String> {
        let each = export.models[index].parts.iter().zip(export.file.models[index].emission.parts()).map(|(built, part)| {
            let (Sizes { states, features, size }, table) = (built.view().sizes(), built.view().table());
            let (len, table, scorer) = (table.len(), self.floats("part", table), super::scorer(part).0);
            format!("{{UHMM_PART_TAG, {states}, {features}, {size}, {len}, {table}, {scorer}, NULL, NULL}}")
        });
        each.collect()
    }

    /// Defines a model's tables, and returns the members of its struct.
    fn model(&mut self, export: &Export, index: usize) -> Vec<String> {
        let model = export.models[index].model;
        let sizes = format!("{}, {}", model.chain.states(), model.symbols.symbols());
        let logs = self.tables(export, index, true, None);
        match export.fixed.is_empty() {
            true => vec![
                "UHMM_MODEL_TAG".into(),
                sizes,
                self.tables(export, index, false, None),
                logs,
                "NULL".into(),
            ],
            false => vec!["UHMM_FIXED_MODEL_TAG".into(), sizes, logs],
        }
    }

    /// The members of the codebook's struct, if there is one.
    fn codebook(&mut self, export: &Export) -> Option<Vec<String>> {
        let Emission::Codebook { centres, weights, ranges, .. } = export.file.emission() else {
            return None;
        };
        let sizes = format!("UHMM_CODEBOOK_TAG, {}, {}", centres.len(), weights.len());
        Some(vec![
            sizes,
            self.floats("centres", &centres.concat()),
            self.floats("weights", weights),
            if ranges.is_empty() {
                "NULL".into()
            } else {
                self.floats("ranges", ranges.as_flattened())
            },
        ])
    }

    /// Defines the structs that the general calls take.
    pub fn general(&mut self, export: &Export) {
        let each = (0..export.models.len()).map(|index| self.model(export, index)).collect();
        let kind = if export.fixed.is_empty() { "uhmm_model" } else { "uhmm_fixed_model" };
        self.structs(
            kind,
            if export.file.is_bank() { "models" } else { "model" },
            export.file.is_bank(),
            each,
        );
        if let Some(members) = self.codebook(export) {
            self.structs("uhmm_codebook", "codebook", false, vec![members]);
        }
        if !export.fixed.is_empty() {
            return;
        }
        if !export.models[0].parts.is_empty() {
            let each = Vec::from_iter(
                (0..export.models.len())
                    .map(|index| format!("{{{}}}", wrapped(self.parts(export, index)))),
            );
            self.bytes += export.models.len() * export.models[0].parts.len() * size_of("uhmm_part");
            let (classes, all) = if export.file.is_bank() {
                ("[]", format!("{{{}}}", each.join(", ")))
            } else {
                ("", each.concat())
            };
            self.text += &format!(
                "\nstatic const uhmm_part {}_parts{classes}[{}_PARTS] = {all};\n",
                self.name, self.upper
            );
        }
        if let Emission::Classifier { priors, floor, .. } = export.file.emission() {
            let sizes = format!("UHMM_CLASSIFIER_TAG, {}, {floor:?}f", priors.len());
            let members = vec![sizes, self.floats("priors", priors)];
            self.structs("uhmm_classifier", "classifier", false, vec![members]);
        }
        let mut each = Vec::new();
        for (spec, compiled) in export.file.models.iter().zip(&export.models) {
            if let (Emission::Gaussian { means, variances, .. }, Encoder::Gaussians(view)) =
                (&spec.emission, compiled.encoder)
            {
                each.push(vec![
                    format!("UHMM_GAUSSIANS_TAG, {}, {}", means.len(), view.features()),
                    self.floats("means", &means.concat()),
                    self.floats("variances", &variances.concat()),
                    self.floats("ranges", view.ranges().as_flattened()),
                    self.floats("gaussians", view.table()),
                    "NULL".into(),
                ]);
            }
        }
        if !each.is_empty() {
            self.structs("uhmm_gaussians", "gaussians", export.file.is_bank(), each);
        }
    }
}

pub fn source(export: &Export, stem: &str) -> Result<String> {
    ensure!(
        !stem.eq_ignore_ascii_case("uhmm"),
        "uhmm.h is the library's own header: choose another name for the output"
    );
    let mut upper = identifier(stem).trim_end_matches('_').to_owned();
    if !upper.starts_with(|c: char| c.is_ascii_alphabetic()) || upper.starts_with("UHMM") {
        upper = format!("HMM_{upper}").trim_end_matches('_').to_owned();
    }
    let layout = uhmm::LAYOUT;
    let mut header = Header::new(&upper);
    let strings = if export.known_answer.is_some() { "#include <string.h>\n" } else { "" };
    write!(
        header.text,
        "/*
 * Written by `uhmm export`: do not edit. The model is constant, and needs no init call and no RAM.
 * With GCC or Clang, source files share one copy of its tables.
 * Names that end in an underscore are private.
 */
#ifndef {upper}_UHMM_H_
#define {upper}_UHMM_H_

{strings}#include <uhmm.h>

#if UHMM_LAYOUT != {layout}
#error \"{EXPORT_AGAIN}\"
#endif

"
    )?;
    for (size, value) in export.sizes() {
        writeln!(header.text, "#define {upper}_{size} {value}")?;
    }
    writeln!(
        header.text,
        "
#if {upper}_STATES > UHMM_MAX_STATES || {} > UHMM_MAX_FEATURES || {} > UHMM_MAX_LAG
#error \"This model has more states, features or lag than a 16-bit size_t allows.\"
#endif",
        export.file.emission().columns().len(),
        export.streams.lag
    )?;
    for (what, names) in export.names() {
        let constants = identifiers(names)
            .into_iter()
            .enumerate()
            .map(|(index, word)| format!("    {upper}_{}_{word} = {index}", what.to_uppercase()));
        writeln!(header.text, "\nenum {{\n{}\n}};", constants.collect::<Vec<_>>().join(",\n"))?;
        let names = wrapped(names.iter().map(|name| literal(name)));
        writeln!(
            header.text,
            "static const char *const {}_{what}_names[] = {{{names}}};",
            header.name
        )?;
    }
    if let levels @ [_, ..] = &export.levels()[..] {
        let constants = Vec::from_iter(
            levels.iter().map(|(word, number)| format!("    {upper}_SYMBOL_{word} = {number}")),
        );
        writeln!(
            header.text,
            "\n/* The numbers that stand for symbols in a reading. */\nenum {{\n{}\n}};",
            constants.join(",\n")
        )?;
    }
    for (place, (word, unit)) in export.resolutions().into_iter().enumerate() {
        header.text += if place == 0 {
            "\n/* What 1 stands for in each feature of a reading. */\n"
        } else {
            ""
        };
        writeln!(header.text, "#define {upper}_RESOLUTION_{word} {unit:?}")?;
    }
    let has_zeros = |Compiled { model, parts, .. }: &Compiled| {
        let mut tables = [model.logs.parts().2, model.logs.end(), model.symbols.parts().2]
            .into_iter()
            .chain(parts.iter().map(|part| part.view().table()));
        tables.any(|table| table.contains(&f32::NEG_INFINITY))
    };
    if export.fixed.is_empty() && export.models.iter().any(has_zeros) {
        writeln!(
            header.text,
            "\n/* The logarithm of 0. */\n#ifdef __GNUC__\n#define {upper}_NEVER_ (-__builtin_inff())\n#else\n#include <math.h>\n#define {upper}_NEVER_ (-INFINITY)\n#endif"
        )?;
    }
    header.text += "\n";
    header.general(export);
    header.streams(export)?;
    match &export.known_answer {
        Some(KnownAnswer::Calls(known)) => header.test_calls(export, known)?,
        Some(KnownAnswer::Streams(known)) => header.test_streams(export, known)?,
        None => {}
    }
    Ok(header.text + "\n#endif\n")
}
