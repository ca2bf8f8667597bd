//! Self-tests, snapshots and updates, for each kind of model. The programs are in tests/export/field.h.

use super::*;

const INCLUDE: &str =
    concat!("#include \"", env!("CARGO_MANIFEST_DIR"), "/../tests/export/field.h\"\n");

fn options(fixed: bool, more: &'static str) -> Vec<&'static str> {
    ["--self-test", more, "--fixed-point"][..2 + usize::from(fixed)].to_vec()
}

#[test]
#[ignore = "needs build/any/host.a"]
fn the_self_test_notices_a_change_to_each_table() {
    let (directory, mut includes, mut calls) = (directory("tables"), String::new(), String::new());
    for (name, file, fixed) in cases() {
        let path = directory.join(format!("{name}.h"));
        succeeds(export(&path, &file, fixed));
        includes += &format!("#include \"{name}.h\"\n");
        let header = fs::read_to_string(path).unwrap();
        let numbers = header.lines().filter_map(|line| {
            let table = line
                .strip_prefix("UHMM_TABLE_(uint32_t, ")
                .or(line.strip_prefix("UHMM_TABLE_(float, "));
            table?.split(')').next().filter(|table| !table.contains("_test_"))
        });
        for table in numbers {
            calls +=
                &format!("change_table(\"{table}\", {table}, sizeof {table}, {name}_self_test);\n");
            if table.contains("_probabilities_")
                && header.contains("_filter_push")
                && name.starts_with("gaussian")
            {
                calls += &format!(
                    "change_table(\"{table}\", {table}, sizeof {table}, {name}_filter_self_test);\n"
                );
            }
        }
    }
    assert!(calls.lines().count() > 300);
    let source = format!("{INCLUDE}{includes}int main(void) {{\n{calls}}}\n");
    assert_eq!(succeeds(run_c(&directory, LANGUAGES[0], &source)), "", "these were not noticed");
}

#[test]
#[ignore = "needs build/any/host.a"]
fn every_kind_takes_its_image_and_no_other_bytes_lead_out_of_bounds() {
    let (directory, mut source, mut calls) =
        (directory("updates"), INCLUDE.to_owned(), String::new());
    for (name, file, fixed) in cases().into_iter().filter(|(name, ..)| name != "awkward") {
        let [header, image] = ["h", "uhmm"].map(|end| directory.join(format!("{name}.{end}")));
        for output in [&header, &image] {
            succeeds(export_with(output, &file, &options(fixed, "--updatable")));
        }
        let header = fs::read_to_string(header).unwrap();
        let streams = ["filter", "decoder", "monitor", "bank", "spotter", "learner"].into_iter();
        let streams = streams.filter(|own| header.contains(&format!("struct {name}_{own} {{")));
        let input = if header.contains("uint8_t symbol") { "0" } else { "READING" };
        let upper = name.to_uppercase();
        let runs = String::from_iter(
            streams.map(|own| format!("RUN_{}({name}, {upper}, {input}) ", own.to_uppercase())),
        );
        source += &format!("#include \"{name}.h\"\nstatic void {name}_run(void) {{ {runs}}}\n");
        calls += &format!("try_updates({image:?}, {name}_use, {name}_run, {name}_self_test);\n");
    }
    let source = format!("{source}int main(void) {{\n{calls}}}\n");
    assert_eq!(succeeds(run_c(&directory, LANGUAGES[0], &source)), "");
}

#[test]
#[ignore = "needs build/any/host.a"]
fn a_snapshot_of_another_model_starts_afresh_and_an_update_brings_its_alarm() {
    let directory = directory("snapshots");
    let (mut old, mut other) = (ergodic(3, gaussian(3, 1.0)), ergodic(3, gaussian(3, 1.0)));
    let mut new = ergodic(3, gaussian(3, 2.0));
    old["alarm"] = json!({ "surprise": 9.5, "rate": 0.001 });
    new["alarm"] = json!({ "surprise": 12.25, "rate": 0.001 });
    other["states"][0] = json!("off");
    succeeds(export_with(&directory.join("pump.h"), &old, &["--updatable"]));
    let replaces = format!("--replaces={}", directory.join("pump.json").display());
    succeeds(export_with(&directory.join("retrained.uhmm"), &new, &[&replaces]));
    succeeds(export_with(&directory.join("retrained.h"), &new, &[]));
    fails(
        export_with(&directory.join("other.uhmm"), &other, &[&replaces]),
        "differ in their labels",
    );
    succeeds(export_with(&directory.join("other.uhmm"), &other, &[]));
    let source =
        format!("#define FOLDER {directory:?}\n#include \"{ROOT}/tests/export/snapshots.c\"\n");
    for language in LANGUAGES {
        assert_eq!(succeeds(run_c(&directory, language, &source)), "");
    }
}
