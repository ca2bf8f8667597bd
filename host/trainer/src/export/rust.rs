//! A model as `no_std` Rust, for `mod` or `include!`. Users' text appears only in identifiers and strings.

use super::image::{Model, Outline};
use super::known_answer::KnownAnswer;
use super::rust_streams::{self, row, scorer, table};
use super::{Constant, EXPORT_AGAIN, Export, Names, constants, rust_self_test, wrapped};
use crate::kinds::{Classifier, Codebook, Emission, Gaussian, Part};
use crate::model::{Spec, build::Storage};
use anyhow::{Result, ensure};
use std::fmt::Write;
use uhmm::Error;
use uhmm::raw::TablesMut;

/// Every item has these: a program need not use them all, and the numbers are not for people.
const ATTRIBUTES: &str =
    "#[allow(dead_code, missing_docs, long_running_const_eval, clippy::all)]\n#[rustfmt::skip]";

/// Unwraps a constructor at compile time.
fn built(constructor: String, then: &str) -> String {
    format!(
        "match {constructor} {{\n    Ok(built) => {then},\n    Err(_) => panic!(\"{EXPORT_AGAIN}\"),\n}}"
    )
}

/// Like [`built`], for Gaussians or a codebook, with the emission's ranges if it has any.
fn with_ranges(constructor: String, emission: &Emission) -> String {
    let own = emission.only().map_or(&[][..], |part| part.ranges());
    let ranges = table(&Vec::from_iter(own.iter().map(|range| range.to_vec())));
    match own {
        [] => built(constructor, "built"),
        _ => built(constructor, &built(format!("built.with_ranges(&{ranges})"), "built")),
    }
}

/// `uhmm::Tables` that `fill` writes flat.
fn tables(spec: &Spec, fill: impl FnOnce(TablesMut) -> Result<(), Error>) -> Result<String> {
    let (states, symbols) = (spec.states.len(), spec.emission.symbol_count());
    let [start, transition, emission] =
        &mut [1, states, symbols].map(|width| vec![0.0; states * width]);
    fill(TablesMut { start, transition, emission })?;
    let rows = |flat: &[f32], width| {
        table(&Vec::from_iter((0..states).map(|k| flat[k * width..][..width].to_vec())))
    };
    let (start, transition, emission) =
        (row(start), rows(transition, states), rows(emission, symbols));
    Ok(format!(
        "&uhmm::Tables {{ start: {start}, transition: {transition}, emission: {emission} }}"
    ))
}

/// An `Hmm` or a `FixedHmm`. These own their tables, so the compiler builds them.
fn model(spec: &Spec, floats: bool) -> Result<String> {
    let mut storage = Storage::default();
    let model = spec.build(&mut storage)?.model;
    let model = model.view();
    let probabilities = tables(spec, |tables| model.probabilities(tables))?;
    let logarithms = tables(spec, |tables| model.logarithms(tables))?;
    let last = if floats { "built" } else { "uhmm::fixed::FixedHmm::new(&built)" };
    let then = match model.chain().end() {
        [] => last.into(),
        end => built(format!("built.with_end(&{})", row(end)), last),
    };
    Ok(built(format!("uhmm::Hmm::from_tables({probabilities}, {logarithms})"), &then))
}

/// The constructor of a `Codebook`, a `Classifier` or `Gaussians`.
fn sensor(emission: &Emission) -> String {
    match emission.only() {
        Some(Part::Codebook(Codebook { centres, weights, .. })) => with_ranges(
            format!("uhmm::Codebook::with_weights(&{}, &{})", table(centres), row(weights)),
            emission,
        ),
        Some(Part::Classifier(Classifier { priors, floor, .. })) => {
            built(format!("uhmm::Classifier::with_floor(&{}, {floor:?})", row(priors)), "built")
        }
        Some(Part::Gaussian(Gaussian { means, variances, .. })) => with_ranges(
            format!("uhmm::Gaussians::new(&{}, &{})", table(means), table(variances)),
            emission,
        ),
        _ => String::new(),
    }
}

/// The product of a model's parts, which lie in the image.
fn product(image: &Outline, model: &Model) -> String {
    let each = model.parts.iter().zip(&image.scorers).map(|(part, own)| {
        let record = format!(
            "stream::EMISSION.split_at({}).0.split_at({}).1",
            part.record.end, part.record.start
        );
        format!("uhmm::parts::PartView::over({}, {record}, STATES)", scorer(own))
    });
    format!("uhmm::parts::Product::new(STATES, const {{ &[{}] }})", wrapped(each))
}

/// The statics that the typed API takes. Only a plain model has any.
fn statics(export: &Export) -> Result<Vec<String>> {
    let Export { file, image, .. } = export;
    // One model's, or a bank's array of them.
    let each = |one: &str, many: &str, kind: &str, values: Vec<String>| match file.is_bank() {
        true => format!("pub static {many}: [{kind}; CLASSES] = [{}];", values.join(", ")),
        false => format!("pub static {one}: {kind} = {};", values.concat()),
    };
    let models = file.models.iter().map(|spec| model(spec, image.floats)).collect::<Result<_>>()?;
    let kind = if image.floats { "uhmm::Hmm" } else { "uhmm::fixed::FixedHmm" };
    let mut items = vec![each("MODEL", "MODELS", &format!("{kind}<STATES, SYMBOLS>"), models)];
    let first = sensor(file.emission());
    items.extend(match file.emission().only() {
        Some(Part::Categorical(_)) => None,
        Some(Part::Codebook(_)) => {
            Some(format!("pub static CODEBOOK: uhmm::Codebook<SYMBOLS, FEATURES> = {first};"))
        }
        _ if !image.floats => None,
        Some(Part::Classifier(_)) => {
            Some(format!("pub static CLASSIFIER: uhmm::Classifier<STATES> = {first};"))
        }
        Some(Part::Gaussian(_)) => {
            let values = file.models.iter().map(|spec| sensor(&spec.emission)).collect();
            Some(each("GAUSSIANS", "GAUSSIANS", "uhmm::Gaussians<STATES, FEATURES>", values))
        }
        _ => {
            let values = image.models.iter().map(|model| product(image, model)).collect();
            let kind = "uhmm::parts::Product<'static, uhmm::parts::PartView<'static>, STATES>";
            Some(each("PRODUCT", "PRODUCTS", kind, values))
        }
    });
    Ok(items)
}

/// The sizes, and the constants for users' names.
fn names(export: &Export) -> Vec<String> {
    let size = |Constant { name, value }| format!("pub const {name}: usize = {value};");
    let mut items = Vec::from_iter(export.sizes().into_iter().map(size));
    // A module of their own keeps the names apart from ours, whatever they are.
    let module = |kind: &str, constants: Vec<Constant<usize>>| {
        let number = if matches!(kind, "state" | "symbol") { "u8" } else { "usize" };
        let upper = kind.to_uppercase();
        let line = |Constant { name, value }| {
            format!("    pub const {upper}_{name}: {number} = {value};\n")
        };
        format!("pub mod {kind} {{\n{}}}", String::from_iter(constants.into_iter().map(line)))
    };
    for Names { kind, names } in export.names() {
        let (upper, texts) =
            (kind.to_uppercase(), wrapped(names.iter().map(|name| format!("{name:?}"))));
        items.push(module(kind, constants(&names, 0..)));
        items.push(format!("pub static {upper}_NAMES: [&str; {}] = [{texts}];", names.len()));
    }
    let (levels, resolutions) = (export.levels(), export.resolutions());
    if !levels.is_empty() {
        items.push(format!(
            "/// The numbers that stand for symbols in a reading.\n{}",
            module("symbol", levels)
        ));
    }
    if !resolutions.is_empty() {
        let units = row(&Vec::from_iter(resolutions.iter().map(|own| own.value)));
        items.push(format!("/// What 1 stands for in each feature of a reading.\npub const RESOLUTIONS: [f32; FEATURES] = {units};"));
    }
    items
}

pub fn source(export: &Export, known_answer: Option<KnownAnswer>) -> Result<String> {
    ensure!(!export.is_updatable, "--updatable is for a C header");
    ensure!(
        export.image.is_even(),
        "in Rust, the models of a bank must have the same number of states"
    );
    let mut items = names(export);
    items.extend(if export.file.is_plain() { statics(export)? } else { Vec::new() });
    items.push(rust_streams::module(export));
    items.extend(known_answer.iter().flat_map(|known| rust_self_test::items(export, known)));

    let mut text = String::from(
        "// Written by `uhmm export`: do not edit. The model is constant, and needs no init call and no RAM.\n",
    );
    writeln!(
        text,
        "\n#[rustfmt::skip]\nconst _: () = assert!(uhmm::LAYOUT == {}, \"{EXPORT_AGAIN}\");",
        uhmm::LAYOUT
    )?;
    items.iter().try_for_each(|item| writeln!(text, "\n{ATTRIBUTES}\n{item}"))?;
    Ok(text)
}
