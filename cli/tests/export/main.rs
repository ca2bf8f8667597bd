//! Compiles and runs what `uhmm export` writes. `make test-export` builds the archives that the C
//! needs, and runs the ignored tests.

mod field;
mod sensors;
mod spotters;
mod streams;
mod structured;

use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const EXPORT_AGAIN: &str = "export it again with uhmm export";

/// Labels that could end a string or a comment, or be the same identifier.
const AWKWARD: &[&str] = &[
    "say \"hi\"",
    "*/ oops /*",
    "what??/",
    "??=",
    "two\nlines\r",
    "back\\",
    "é1",
    "日本語",
    "\u{202E}mirror",
    "\u{1}7",
    "%s {0}",
    "int",
    "class",
    "self",
    "NULL",
    "names",
    "a b",
    "a-b",
    "A_B",
    "a_b_17",
    "_",
    "20",
    "1",
    "-1",
    "+1",
];

fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{prefix}{index}")).collect()
}

/// Uneven rows of probabilities, with zeros where `allowed` says no.
fn rows(count: usize, width: usize, allowed: impl Fn(usize, usize) -> bool) -> Vec<Vec<f64>> {
    let row = |i| {
        let weight = |j| if allowed(i, j) { (1 + (3 * i + 5 * j) % 7) as f64 } else { 0.0 };
        let sum: f64 = (0..width).map(weight).sum();
        (0..width).map(|j| weight(j) / sum).collect()
    };
    (0..count).map(row).collect()
}

fn dense(count: usize, width: usize) -> Vec<Vec<f64>> {
    rows(count, width, |_, _| true)
}

fn ergodic(states: usize, emission: Value) -> Value {
    json!({
        "format": 1, "states": numbered("s", states), "start": dense(1, states)[0],
        "transition": dense(states, states), "emission": emission,
    })
}

fn left_right(states: usize, emission: Value) -> Value {
    let mut model = ergodic(states, emission);
    model["start"] = json!(rows(1, states, |_, j| j == 0)[0]);
    model["transition"] = json!(rows(states, states, |i, j| j == i || j == i + 1));
    model
}

fn bank(models: &[Value]) -> Value {
    json!({ "format": 1, "classes": numbered("c", models.len()), "models": models })
}

fn symbols(probabilities: Vec<Vec<f64>>) -> Value {
    let names = numbered("o", probabilities[0].len());
    json!({ "kind": "categorical", "columns": ["x"], "symbols": names, "probabilities": probabilities })
}

fn gaussian(states: usize, scale: f64) -> Value {
    let table = |f: &dyn Fn(f64) -> [f64; 2]| (0..states).map(|i| f(i as f64)).collect::<Vec<_>>();
    json!({
        "kind": "gaussian", "columns": ["x", "y"],
        "means": table(&|i| [i * scale, -490.3 * i]),
        "variances": table(&|i| [0.37 * scale * scale + i, 23380.761 / (i + 1.0)]),
    })
}

fn codebook(states: usize) -> Value {
    json!({
        "kind": "codebook", "columns": ["x", "y"], "weights": [1.0, 0.01],
        "centres": [[0.0, -1e-40], [1.5, 30.0], [-2.25, 1e7]], "probabilities": dense(states, 3),
    })
}

fn awkward() -> Value {
    let count = AWKWARD.len();
    let mut model = left_right(count, symbols(dense(count, count)));
    model["states"] = json!(AWKWARD);
    model["emission"]["symbols"] = json!(AWKWARD);
    let mut file = bank(&vec![model; count]);
    file["classes"] = json!(AWKWARD);
    file
}

/// A model whose states' names have this many bytes, and differ only in the last.
fn wordy(bytes: usize) -> Value {
    let mut model = ergodic(2, symbols(dense(2, 2)));
    model["states"] = json!(["a", "b"].map(|end| "o".repeat(bytes - 1) + end));
    model
}

/// Each kind of model: its name, its file and whether to export it in fixed point.
fn cases() -> Vec<(String, Value, bool)> {
    let holes = || symbols(rows(3, 4, |i, j| i != j));
    // The first model's sample is impossible under the second.
    let apart = [0, 1].map(|only| ergodic(2, symbols(rows(2, 2, |_, j| j == only))));
    let classifier =
        json!({ "kind": "classifier", "columns": ["p", "q", "r"], "priors": [0.2, 0.3, 0.5] });
    // The self-test needs more than its usual input to get here.
    let mut ending = left_right(14, symbols(dense(14, 3)));
    ending["end"] = json!(rows(1, 14, |_, j| j > 11)[0]);
    let discrete = [
        ("symbols", ergodic(2, symbols(dense(2, 6)))),
        ("single", ergodic(1, symbols(dense(1, 1)))),
        ("holes", ergodic(3, holes())),
        ("chain", left_right(8, symbols(dense(8, 5)))),
        ("ending", ending),
        ("apart", bank(&apart)),
        ("codebook", bank(&[left_right(8, codebook(8)), ergodic(8, codebook(8))])),
    ];
    let continuous = [
        ("gaussian", ergodic(3, gaussian(3, 1.0))),
        ("gaussians", bank(&[ergodic(5, gaussian(5, 7.7)), left_right(5, gaussian(5, 1e5))])),
        ("classifier", ergodic(3, classifier)),
        ("extreme", ergodic(3, gaussian(3, 1e17))),
        ("awkward", awkward()),
        ("wordy", wordy(1000)),
    ];
    let fixed = discrete.clone().map(|(name, file)| (format!("{name}_fixed"), file, true));
    let floats = discrete.into_iter().chain(continuous);
    let banks =
        [(sensors::parts(3), false), (sensors::sixteenths(3), true)].map(|(emission, fixed)| {
            (
                format!("bank_{fixed}"),
                bank(&[ergodic(3, emission.clone()), left_right(3, emission)]),
                fixed,
            )
        });
    let sensors = sensors::models()
        .into_iter()
        .filter(|(name, ..)| !name.ends_with(['9', '7']))
        .chain(banks)
        .chain(structured::models());
    floats.map(|(name, file)| (name.to_owned(), file, false)).chain(fixed).chain(sensors).collect()
}

/// An empty directory.
fn directory(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("export").join(name);
    let _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).unwrap();
    path
}

/// A command's output if it succeeds, and else its complaints.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(text(&output.stdout) + &text(&output.stderr)),
    }
}

#[track_caller]
fn succeeds(result: Result<String, String>) -> String {
    result.unwrap_or_else(|complaints| panic!("{complaints}"))
}

#[track_caller]
fn fails(result: Result<String, String>, message: &str) {
    let complaints = result.expect_err("it should fail");
    assert!(complaints.contains(message), "{complaints}");
}

fn export(output: &Path, file: &Value, fixed: bool) -> Result<String, String> {
    export_with(output, file, &["--self-test", "--fixed-point"][..1 + usize::from(fixed)])
}

fn export_with(output: &Path, file: &Value, options: &[&str]) -> Result<String, String> {
    let model = output.with_extension("json");
    fs::write(&model, file.to_string()).unwrap();
    run(Command::new(env!("CARGO_BIN_EXE_uhmm"))
        .arg("export")
        .args(options)
        .arg(model)
        .arg("-o")
        .arg(output))
}

fn edit(path: &Path, from: &str, to: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(from), "{} has no {from:?}", path.display());
    fs::write(path, text.replace(from, to)).unwrap();
}

/// A compiler's variable, its usual name, its language and its standard.
const LANGUAGES: [[&str; 4]; 2] =
    [["CC", "cc", "c", "-std=c99"], ["CXX", "c++", "c++", "-std=c++11"]];

/// Compiles, links and runs a program. A uhmm.h in its directory hides the real one.
fn run_c(directory: &Path, language: [&str; 4], source: &str) -> Result<String, String> {
    let [variable, usual, language, standard] = language;
    let compiler = env::var(variable).unwrap_or(usual.into());
    let mut words = compiler.split_whitespace();
    fs::write(directory.join("main.c"), source).unwrap();
    run(Command::new(words.next().unwrap())
        .args(words)
        .current_dir(directory)
        .args([standard, "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"])
        .args(["-I.", &format!("-I{ROOT}/include"), "-x", language, "main.c", "-x", "none"])
        .args([&format!("{ROOT}/build/any/host.a"), "-lm", "-o", "main"]))?;
    run(&mut Command::new(directory.join("main")))
}

#[test]
#[ignore = "needs build/any/host.a"]
fn headers_compile_together_and_pass_their_self_tests() {
    let (directory, mut cases) = (directory("headers"), cases());
    let uneven = bank(&[ergodic(2, gaussian(2, 1.0)), left_right(6, gaussian(6, 2.0))]);
    cases.push(("uneven".into(), uneven, false));
    let (mut includes, mut calls) = (String::new(), String::new());
    for (name, file, fixed) in &cases {
        succeeds(export(&directory.join(format!("{name}.h")), file, *fixed));
        includes += &format!("#include \"{name}.h\"\n").repeat(2);
        let header = fs::read_to_string(directory.join(format!("{name}.h"))).unwrap();
        for test in ["self_test", "model_self_test"].map(|own| format!("{name}_{own}")) {
            if header.contains(&test) {
                calls += &format!("if (!{test}()) puts(\"{test}\");\n");
            }
        }
    }
    let source = format!("{includes}#include <stdio.h>\nint main(void) {{\n{calls}}}\n");
    for language in LANGUAGES {
        assert_eq!(succeeds(run_c(&directory, language, &source)), "", "these failed");
    }
}

#[test]
#[ignore = "needs build/any/host.a"]
fn a_header_needs_no_self_test_and_no_user() {
    let (directory, mut source) = (directory("unused"), String::new());
    for (name, file, fixed) in cases() {
        let options: &[&str] = if fixed { &["--fixed-point"] } else { &[] };
        succeeds(export_with(&directory.join(format!("{name}.h")), &file, options));
        source += &format!("#include \"{name}.h\"\n");
    }
    for language in LANGUAGES {
        succeeds(run_c(&directory, language, &format!("{source}int main(void) {{}}\n")));
    }
}

#[test]
#[ignore = "needs build/any/host.a"]
fn the_self_test_notices_a_changed_model() {
    let (directory, mut model) = (directory("changed"), ergodic(2, symbols(dense(2, 3))));
    model["start"] = json!([0.375, 0.625]);
    succeeds(export(&directory.join("m.h"), &model, false));
    let [low, high] = [0.375_f32, 0.625].map(|start| format!(" {:#010x},", start.to_bits()));
    edit(&directory.join("m.h"), &format!("{low}{high}"), &format!("{high}{low}"));
    let source = "#include \"m.h\"\nint main(void) { return m_self_test(); }\n";
    succeeds(run_c(&directory, LANGUAGES[0], source));
}

#[test]
#[ignore = "needs build/any/host.a"]
fn labels_stay_text_in_c() {
    let directory = directory("labels");
    succeeds(export(&directory.join("2 odd-names.h"), &awkward(), false));
    let source = r#"#include "2 odd-names.h"
#include <stdio.h>
int main(void) {
    for (int i = 0; i < HMM_2_ODD_NAMES_CLASSES; i++) {
        printf("%s|%s|%s|", hmm_2_odd_names_class_names[i], hmm_2_odd_names_state_names[i],
               hmm_2_odd_names_symbol_names[i]);
    }
    printf("%d %d", HMM_2_ODD_NAMES_STATE_INT, HMM_2_ODD_NAMES_SYMBOL_MINUS_1);
}
"#;
    let names: String = AWKWARD.iter().map(|label| format!("{label}|").repeat(3)).collect();
    for language in LANGUAGES {
        assert_eq!(succeeds(run_c(&directory, language, source)), format!("{names}11 23"));
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn a_header_refuses_another_layout() {
    let directory = directory("layout");
    succeeds(export(&directory.join("m.h"), &ergodic(2, symbols(dense(2, 3))), false));
    fs::copy(format!("{ROOT}/include/uhmm.h"), directory.join("uhmm.h")).unwrap();
    edit(&directory.join("uhmm.h"), "#define UHMM_LAYOUT ", "#define UHMM_LAYOUT 9");
    for language in LANGUAGES {
        fails(run_c(&directory, language, "#include \"m.h\"\nint main(void) {}\n"), EXPORT_AGAIN);
    }
}

/// Writes a crate that uses uhmm, with more lines for its `[lib]` and for its profile.
fn write_crate(directory: &Path, library: &str, lib: &str, profile: &str) {
    let manifest = format!(
        "[package]\nname = 'exported'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n{lib}\n\
         [dependencies]\nuhmm = {{ path = {ROOT:?} }}\n\
         [profile.dev]\ndebug = false\n{profile}\n[workspace]\n"
    );
    fs::write(directory.join("lib.rs"), library).unwrap();
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::copy(format!("{ROOT}/Cargo.lock"), directory.join("Cargo.lock")).unwrap();
}

fn cargo(directory: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(directory).env("CARGO_TARGET_DIR", directory.with_file_name("target"));
    command.args(["--offline", "--quiet"]);
    command
}

#[test]
#[ignore = "builds a crate"]
fn rust_compiles_without_std_and_passes_its_self_tests() {
    let directory = directory("crate");
    let (mut modules, mut checks) = (String::new(), String::new());
    for (name, file, fixed) in cases() {
        succeeds(export(&directory.join(format!("{name}.rs")), &file, fixed));
        modules += &format!("pub mod {name};\n");
        let module = fs::read_to_string(directory.join(format!("{name}.rs"))).unwrap();
        for test in ["self_test", "model_self_test"].iter().filter(|own| module.contains(*own)) {
            checks += &format!("#[test]\nfn {name}_{test}() {{ assert!({name}::{test}()); }}\n");
        }
    }
    let library = format!(
        "#![no_std]\n#![deny(warnings)]\n{modules}{checks}
        mod included {{ include!(\"holes.rs\"); }}
        #[test]
        fn labels() {{
            for names in [awkward::CLASS_NAMES, awkward::STATE_NAMES, awkward::SYMBOL_NAMES] {{
                assert_eq!(names, {AWKWARD:?});
            }}
            assert_eq!((awkward::state::STATE_INT, awkward::symbol::SYMBOL_MINUS_1), (11, 23));
        }}"
    );
    write_crate(&directory, &library, "", "");
    let cargo = |arguments: &[&str]| run(cargo(&directory).args(arguments));
    succeeds(cargo(&["test", "--lib"]));
    let check = ["check", "--target", "thumbv7em-none-eabihf"];
    succeeds(cargo(&check));

    edit(&directory.join("symbols.rs"), "uhmm::LAYOUT == ", "uhmm::LAYOUT == 9");
    fails(cargo(&check), EXPORT_AGAIN);
}

#[test]
fn a_refusal_says_why_and_leaves_the_old_file() {
    let directory = directory("refusals");
    let model = ergodic(2, gaussian(2, 1.0));
    let uneven = bank(&[model.clone(), ergodic(3, gaussian(3, 1.0))]);
    let twins = json!({
        "kind": "codebook", "columns": ["x"], "centres": [[1], [1]], "probabilities": [[0, 1]],
    });
    let (single, pair) = (&model, &bank(&[model.clone(), model.clone()]));
    for (file, option, message) in [
        (single, "--input=int8", "--input is for a classifier"),
        (pair, "--lag=4", "this is a bank"),
        (single, "--lag=0", "--lag"),
    ] {
        fails(export_with(&directory.join("m.h"), file, &[option]), message);
    }
    for (name, file, fixed, message) in [
        ("m.h", &ergodic(1, twins), false, "two centres of the codebook are the same"),
        ("m.h", &ergodic(2, sensors::parts(2)), true, "need floating point"),
        ("m.txt", &model, false, "NAME.h"),
        ("uhmm.h", &model, false, "the library's own header"),
        ("m.h", &wordy(1001), false, "over 1000 bytes"),
        ("m.rs", &uneven, false, "same number of states"),
    ] {
        let output = directory.join(name);
        fs::write(&output, "old").unwrap();
        fails(export(&output, file, fixed), message);
        assert_eq!(fs::read_to_string(output).unwrap(), "old");
    }
}
