//! A model as `no_std` Rust, for `mod` or `include!`. Users' text appears only in identifiers and strings.

use super::known_answer::{Calls, KnownAnswer, Pushes};
use super::{EXPORT_AGAIN, Export, identifiers, wrapped};
use crate::compiled::Compiled;
use crate::model_file::Emission;
use anyhow::{Result, ensure};
use std::fmt::Write;
use uhmm::parts::Part;

/// Every item has these: a program need not use them all, and the numbers are not for people.
const ATTRIBUTES: &str =
    "#[allow(dead_code, missing_docs, long_running_const_eval, clippy::all)]\n#[rustfmt::skip]";

/// Each float has the shortest digits that give back its bits.
pub fn row(items: &[f32]) -> String {
    let float = |item: &f32| {
        if item.is_finite() { format!("{item:?}") } else { "f32::NEG_INFINITY".into() }
    };
    format!("[{}]", items.iter().map(float).collect::<Vec<_>>().join(", "))
}

fn table(rows: &[Vec<f32>]) -> String {
    format!("[{}]", wrapped(rows.iter().map(|items| row(items))))
}

/// Unwraps a constructor at compile time.
pub fn built(constructor: String, then: &str) -> String {
    format!(
        "match {constructor} {{\n    Ok(built) => {then},\n    Err(_) => panic!(\"{EXPORT_AGAIN}\"),\n}}"
    )
}

/// Like [`built`], for Gaussians or a codebook, with the emission's ranges if it has any.
pub fn with_ranges(constructor: String, emission: &Emission) -> String {
    let ranges = table(&Vec::from_iter(emission.ranges().iter().map(|range| range.to_vec())));
    match emission.ranges() {
        [] => built(constructor, "built"),
        _ => built(constructor, &built(format!("built.with_ranges(&{ranges})"), "built")),
    }
}

/// `uhmm::Tables` that `fill` writes flat.
fn tables(compiled: &Compiled, fill: impl FnOnce([&mut [f32]; 3])) -> String {
    let (states, symbols) = (compiled.states(), compiled.model.symbols.symbols());
    let mut flat = [1, states, symbols].map(|width| vec![0.0; states * width]);
    fill(flat.each_mut().map(|table| &mut table[..]));
    let rows = |flat: &[f32], width| {
        table(&Vec::from_iter((0..states).map(|k| flat[k * width..][..width].to_vec())))
    };
    let (start, transition, emission) =
        (row(&flat[0]), rows(&flat[1], states), rows(&flat[2], symbols));
    format!("&uhmm::Tables {{ start: {start}, transition: {transition}, emission: {emission} }}")
}

fn model(compiled: &Compiled, fixed: bool) -> String {
    let arguments = [
        tables(compiled, |flat| {
            compiled.model.probabilities(flat).expect("the tables have its sizes")
        }),
        tables(compiled, |flat| compiled.model.unpack_logs(flat)),
    ];
    let last = if fixed { "uhmm::fixed::FixedHmm::new(&built)" } else { "built" };
    let then = match compiled.model.chain.end() {
        [] => last.into(),
        end => built(format!("built.with_end(&{})", row(end)), last),
    };
    built(format!("uhmm::Hmm::from_tables({})", arguments.join(", ")), &then)
}

/// One static, or a bank's array of them.
fn statics(bank: bool, (one, many): (&str, &str), kind: &str, values: Vec<String>) -> String {
    match bank {
        true => format!("pub static {many}: [{kind}; CLASSES] = [{}];", values.join(", ")),
        false => format!("pub static {one}: {kind} = {};", values.concat()),
    }
}

/// The product of a model's parts.
fn product(compiled: &Compiled, emission: &Emission) -> String {
    let each = compiled.parts.iter().zip(emission.parts()).map(|(built, part)| {
        let (sizes, table, kind) = (built.view().sizes(), row(built.view().table()), super::scorer(part).1);
        format!("uhmm::parts::PartView::from_table(uhmm::parts::{kind}::score, uhmm::parts::{sizes:?}, &{table})")
    });
    format!("uhmm::parts::Product::new(STATES, const {{ &[{}] }})", wrapped(each))
}

const TEST: &str = "/// Whether this device gives the same bits as the computer that exported the model.\npub fn self_test() -> bool";

fn test_streams(export: &Export, Pushes { input, answers }: &Pushes) -> String {
    let (stream, check) = match export.file.is_bank() {
        true => (
            "Bank",
            format!(
                "INPUT.iter().all(|row| stream.push(row).is_ok())\n        && stream.pick().is_ok_and(|pick| pick.log_likelihood.to_bits() == {})",
                answers[0]
            ),
        ),
        false => (
            "Filter",
            format!(
                "INPUT.iter().zip({answers:?}).all(|(row, answer): (_, i64)| stream.push(row).is_ok() && stream.surprise() == answer)"
            ),
        ),
    };
    let (item, steps) = (export.streams.item.1, input.len());
    format!(
        "{TEST} {{\n    const INPUT: [[{item}; FEATURES]; {steps}] = {input:?};\n    let mut stream = stream::{stream}::new();\n    {check}\n}}"
    )
}

fn test_calls(export: &Export, known: &Calls) -> String {
    let (bank, emission, steps) =
        (export.file.is_bank(), export.file.emission(), known.input.len());
    let input = match emission {
        Emission::Categorical { .. } => format!(
            "[u8; {steps}] = {:?}",
            known.input.iter().map(|row| row[0] as u8).collect::<Vec<_>>()
        ),
        _ => format!("[[f32; {}]; {steps}] = {}", known.input[0].len(), table(&known.input)),
    };
    let (blank, encode) = match emission {
        Emission::Categorical { .. } => ("0_u8", "Ok::<u8, uhmm::Error>(*row)"),
        Emission::Codebook { .. } => ("0_u8", "CODEBOOK.symbol(row)"),
        Emission::Gaussian { .. } => (
            "[0.0_f32; STATES]",
            if bank { "GAUSSIANS[index].scores(row)" } else { "GAUSSIANS.scores(row)" },
        ),
        Emission::Classifier { .. } => ("[0.0_f32; STATES]", "CLASSIFIER.scores(row)"),
        _ => (
            "[0.0_f32; STATES]",
            if bank { "PRODUCTS[index].scores(row)" } else { "PRODUCT.scores(row)" },
        ),
    };
    let models = if bank { "MODELS.iter()" } else { "core::iter::once(&MODEL)" };
    let bits = if export.fixed.is_empty() { ".map(|log| i64::from(log.to_bits()))" } else { "" };
    let (answers, path) = (&known.log_likelihoods, &known.path);
    format!(
        "{TEST} {{
    const INPUT: {input};
    let answers: [i64; {}] = {answers:?};
    {models}.zip(answers).enumerate().all(|(index, (model, answer))| {{
        let (mut observations, mut path) = ([{blank}; {steps}], [0_u8; {steps}]);
        INPUT.iter().zip(&mut observations).all(|(row, slot)| {encode}.map(|encoded| *slot = encoded).is_ok())
            && model.log_likelihood(&observations){bits} == Ok(answer)
            && (index > 0 || (model.viterbi(&observations, &mut [[0; STATES]; {steps}], &mut path).is_ok() && path == {path:?}))
    }})
}}",
        answers.len()
    )
}

pub fn source(export: &Export) -> Result<String> {
    let (bank, fixed) = (export.file.is_bank(), !export.fixed.is_empty());
    ensure!(
        export.models.iter().all(|model| model.states() == export.models[0].states()),
        "in Rust, the models of a bank must have the same number of states"
    );
    let mut items: Vec<String> = export
        .sizes()
        .iter()
        .map(|(size, value)| format!("pub const {size}: usize = {value};"))
        .collect();
    for (what, names) in export.names() {
        let (kind, upper) =
            (if matches!(what, "state" | "symbol") { "u8" } else { "usize" }, what.to_uppercase());
        // A module of their own keeps the names apart from ours, whatever they are.
        let constant = |(index, word): (usize, String)| {
            format!("    pub const {upper}_{word}: {kind} = {index};\n")
        };
        items.push(format!(
            "pub mod {what} {{\n{}}}",
            identifiers(names).into_iter().enumerate().map(constant).collect::<String>()
        ));
        items.push(format!(
            "pub static {upper}_NAMES: [&str; {}] = [{}];",
            names.len(),
            wrapped(names.iter().map(|name| format!("{name:?}")))
        ));
    }
    if let levels @ [_, ..] = &export.levels()[..] {
        let constants = levels
            .iter()
            .map(|(word, number)| format!("    pub const SYMBOL_{word}: u8 = {number};\n"));
        items.push(format!(
            "/// The numbers that stand for symbols in a reading.\npub mod symbol {{\n{}}}",
            String::from_iter(constants)
        ));
    }
    if let units @ [_, ..] = &Vec::from_iter(export.resolutions().into_iter().map(|own| own.1))[..]
    {
        items.push(format!("/// What 1 stands for in each feature of a reading.\npub const RESOLUTIONS: [f32; FEATURES] = {};", row(units)));
    }
    let kind =
        if fixed { "uhmm::fixed::FixedHmm<STATES, SYMBOLS>" } else { "uhmm::Hmm<STATES, SYMBOLS>" };
    items.push(statics(
        bank,
        ("MODEL", "MODELS"),
        kind,
        export.models.iter().map(|compiled| model(compiled, fixed)).collect(),
    ));

    let helper = |emission: &Emission| match emission {
        Emission::Codebook { centres, weights, .. } => with_ranges(
            format!("uhmm::Codebook::with_weights(&{}, &{})", table(centres), row(weights)),
            emission,
        ),
        Emission::Classifier { priors, floor, .. } => {
            built(format!("uhmm::Classifier::with_floor(&{}, {floor:?})", row(priors)), "built")
        }
        Emission::Gaussian { means, variances, .. } => with_ranges(
            format!("uhmm::Gaussians::new(&{}, &{})", table(means), table(variances)),
            emission,
        ),
        _ => String::new(),
    };
    items.extend(match export.file.emission() {
        Emission::Categorical { .. } => None,
        codebook @ Emission::Codebook { .. } => Some(format!(
            "pub static CODEBOOK: uhmm::Codebook<SYMBOLS, FEATURES> = {};",
            helper(codebook)
        )),
        _ if fixed => None,
        classifier @ Emission::Classifier { .. } => Some(format!(
            "pub static CLASSIFIER: uhmm::Classifier<STATES> = {};",
            helper(classifier)
        )),
        Emission::Gaussian { .. } => {
            let each = export.file.models.iter().map(|spec| helper(&spec.emission)).collect();
            Some(statics(
                bank,
                ("GAUSSIANS", "GAUSSIANS"),
                "uhmm::Gaussians<STATES, FEATURES>",
                each,
            ))
        }
        _ => {
            let each = export
                .models
                .iter()
                .zip(&export.file.models)
                .map(|(own, spec)| product(own, &spec.emission));
            let kind = "uhmm::parts::Product<'static, uhmm::parts::PartView<'static>, STATES>";
            Some(statics(bank, ("PRODUCT", "PRODUCTS"), kind, each.collect()))
        }
    });
    items.push(super::rust_streams::module(export));
    items.extend(export.known_answer.as_ref().map(|known| match known {
        KnownAnswer::Calls(known) => test_calls(export, known),
        KnownAnswer::Streams(known) => test_streams(export, known),
    }));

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
