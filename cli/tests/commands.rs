//! Each command but `export`, run as a user runs it.

mod harness;

use harness::{Folder, PUMP, assert_has};
use serde_json::{Value, json};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

const METHODS: [&str; 4] = ["viterbi", "posterior", "filter", "stream"];

const ROOM: &str = r#"{"format": 1, "states": ["empty", "full"], "start": [0.5, 0.5],
    "transition": [[0.95, 0.05], [0.1, 0.9]],
    "emission": {"kind": "gaussian", "columns": ["x", "y"],
        "means": [[0, 10], [8, 20]], "variances": [[1, 4], [1, 4]]}}"#;

const VOTES: &str = r#"{"format": 1, "states": ["sit", "walk"], "start": [0.5, 0.5],
    "transition": [[0.98, 0.02], [0.02, 0.98]],
    "emission": {"kind": "classifier", "columns": ["p_sit", "p_walk"], "priors": [0.5, 0.5]}}"#;

/// The rows under the header.
fn rows(csv: &str) -> Vec<Vec<String>> {
    let records = csv::Reader::from_reader(csv.as_bytes()).into_records();
    records.map(|record| record.unwrap().iter().map(str::to_owned).collect()).collect()
}

fn column(csv: &str, index: usize) -> Vec<String> {
    rows(csv).into_iter().map(|mut row| row.remove(index)).collect()
}

fn numbers(csv: &str, index: usize) -> Vec<f64> {
    column(csv, index).iter().map(|cell| cell.parse().unwrap()).collect()
}

fn model(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

fn flat(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(flat).collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

fn accuracy(report: &str) -> f64 {
    report.split_once("accuracy ").unwrap().1.split_once('%').unwrap().0.parse().unwrap()
}

/// A folder with a model in true.json, and 2,000 rows drawn from it in log.csv.
fn sampled(model: &str) -> Folder {
    let folder = Folder::new();
    folder.write("true.json", model);
    folder.write("log.csv", folder.run("sample true.json --steps 2000").out);
    folder
}

/// Ramps that rise and fall, for a bank to tell apart.
fn ramps() -> String {
    let row = |take: usize, step: usize| {
        let (class, level) = if take < 4 { ("up", step) } else { ("down", 11 - step) };
        format!("{take},{class},{level}.{}\n", (take * 7 + step * 3) % 10)
    };
    let rows: String = (0..8 * 12).map(|index| row(index / 12, index % 12)).collect();
    format!("take,gesture,x\n{rows}")
}

const TRAIN_BANK: &str = "train ramps.csv --sequence take --class gesture --states 3 --left-right --symbols 4 -o bank.json";

/// Every path of the pump through these symbols, with its joint probability.
fn paths(symbols: &[usize]) -> Vec<(Vec<usize>, f64)> {
    let pump: Value = serde_json::from_str(PUMP).unwrap();
    let (transition, emission) =
        (flat(&pump["transition"]), flat(&pump["emission"]["probabilities"]));
    let weigh = |bits: usize| {
        let path: Vec<usize> = (0..symbols.len()).map(|step| bits >> step & 1).collect();
        let moves: f64 = path.windows(2).map(|pair| transition[2 * pair[0] + pair[1]]).product();
        let emits: f64 =
            path.iter().zip(symbols).map(|(state, symbol)| emission[3 * state + symbol]).product();
        (path, 0.5 * moves * emits)
    };
    (0..1 << symbols.len()).map(weigh).collect()
}

#[test]
fn decode_and_score_agree_with_a_sum_over_all_paths() {
    let symbols = [1, 0, 1, 1, 2, 1, 2, 1, 1, 1];
    let folder = Folder::new();
    let words = symbols.map(|symbol| ["hum", "click", "roar"][symbol]);
    folder.write("log.csv", format!("sound\n{}\n", words.join("\n")));
    let decode = |method| folder.run(&format!("decode pump.json log.csv --method {method}")).out;
    let total = |len: usize| paths(&symbols[..len]).iter().map(|path| path.1).sum::<f64>();
    let busy = |step: usize, len: usize| {
        paths(&symbols[..len]).iter().map(|(path, p)| path[step] as f64 * p).sum::<f64>()
            / total(len)
    };

    let best = paths(&symbols).into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0;
    let best: Vec<_> = best.iter().map(|&state| ["idle", "busy"][state]).collect();
    assert_eq!(column(&decode("viterbi"), 0), best);
    assert_eq!(column(&decode("stream"), 0), best);

    let smoothed: Vec<_> = (0..10).map(|step| busy(step, 10)).collect();
    let filtered: Vec<_> = (0..10).map(|step| busy(step, step + 1)).collect();
    for (method, expected) in [("posterior", smoothed), ("filter", filtered)] {
        let csv = decode(method);
        assert!(csv.starts_with("state,p_idle,p_busy\n"));
        assert_near(&numbers(&csv, 2), &expected, 1e-5);
        let likeliest: Vec<_> =
            expected.iter().map(|&p| if p > 0.5 { "busy" } else { "idle" }).collect();
        assert_eq!(column(&csv, 0), likeliest);
    }
    assert_near(&numbers(&folder.run("score pump.json log.csv").out, 1), &[total(10).ln()], 1e-4);
}

#[test]
fn each_sequence_starts_afresh() {
    let folder = Folder::new();
    folder.write("a.csv", "sound\nclick\nroar\n");
    folder.write("log.csv", "run,sound\na,click\na,roar\nb,click\nb,roar\n");
    for method in METHODS {
        let one = rows(&folder.run(&format!("decode pump.json a.csv --method {method}")).out);
        let both =
            folder.run(&format!("decode pump.json log.csv --sequence run --method {method}"));
        assert_eq!(rows(&both.out), [one.clone(), one].concat(), "{method}");
    }
    let scores = folder.run("score pump.json log.csv --sequence run").out;
    assert_eq!(column(&scores, 0), ["a", "b"]);
    assert_eq!(numbers(&scores, 1)[0], numbers(&scores, 1)[1]);
}

#[test]
fn an_impossible_row_is_named() {
    let folder = Folder::new();
    folder.write("stuck.json", PUMP.replace("[0.25, 0.75]", "[0, 1]"));
    folder.write("log.csv", "sound\nhum\nroar\nhum\nhum\n");
    for method in ["viterbi", "posterior", "filter"] {
        let arguments = format!("decode stuck.json log.csv --method {method}");
        folder.refuses(&arguments, &["log.csv, line 4", "probability 0"]);
    }
    assert_eq!(numbers(&folder.run("score stuck.json log.csv").out, 1), [f64::NEG_INFINITY]);
    folder.write("log.csv", "run,sound\na,hum\nb,roar\nb,hum\n");
    folder.refuses(
        "train log.csv --from stuck.json --sequence run -o m.json",
        &["log.csv, line 4", "sequence \"b\"", "probability 0"],
    );
}

#[test]
fn truth_gives_accuracy_and_confusions() {
    let folder = Folder::new();
    folder.write("log.csv", "sound,mode\nhum,idle\nhum,busy\nroar,busy\nroar,busy\nroar,\n");
    let report = folder.run("decode pump.json log.csv --truth mode").err;
    let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, &["accuracy 75.00% (3 of 4 rows)", "idle busy idle 1 0 busy 1 2"]);
}

#[test]
fn train_counts_from_labels() {
    let folder = Folder::new();
    folder.write("log.csv", "mode,sound\na,x\na,x\na,y\nb,y\nb,y\na,x\n");
    let said = folder.run("train log.csv --state mode --pseudocount 0 -o m.json");
    assert_has(&said.err, &["directly from the labels", "log-likelihood", "BIC"]);
    let model = model(&folder, "m.json");
    assert_eq!((&model["format"], &model["states"]), (&json!(3), &json!(["a", "b"])));
    assert_near(&flat(&model["start"]), &[1.0, 0.0], 1e-6);
    assert_near(&flat(&model["transition"]), &[2.0 / 3.0, 1.0 / 3.0, 0.5, 0.5], 1e-6);
    assert_near(&flat(&model["emission"]["probabilities"]), &[0.75, 0.25, 0.0, 1.0], 1e-6);
}

#[test]
fn baum_welch_finds_the_model_that_was_sampled() {
    let folder = sampled(ROOM);
    let train = "train log.csv --states 2 --observe x,y --seed 3 -o m.json";
    assert_has(&folder.run(train).err, &["converged", "log-likelihood", "BIC"]);
    let mut means = flat(&model(&folder, "m.json")["emission"]["means"]);
    means.sort_by(f64::total_cmp);
    assert_near(&means, &[0.0, 8.0, 10.0, 20.0], 0.3);
    let first = folder.read("m.json");
    folder.run(train);
    assert_eq!(folder.read("m.json"), first);
    assert_has(&folder.run(&format!("{train} --iterations 2 --tolerance 0")).err, &["limit of 2"]);
}

#[test]
fn every_emission_trains_and_decodes_by_every_method() {
    for (truth, options) in [
        (PUMP, "--emission categorical"),
        (ROOM, "--emission gaussian"),
        (ROOM, "--symbols 8"),
        (ROOM, "--symbols 8 --standardize"),
        (VOTES, "--emission classifier"),
    ] {
        let folder = sampled(truth);
        folder.run(&format!("train log.csv --state state {options} -o m.json"));
        for method in METHODS {
            let said =
                folder.run(&format!("decode m.json log.csv --truth state --method {method}"));
            assert_eq!(rows(&said.out).len(), 2000);
            assert!(accuracy(&said.err) > 85.0, "{options}, {method}: {}", said.err);
        }
    }
}

#[test]
fn train_from_a_model_keeps_frozen_tables_and_names_idle_states() {
    let folder = Folder::new();
    folder.write("log.csv", "sound\nhum\nhum\nhum\n");
    let said = folder.run("train log.csv --from pump.json --freeze transition -o m.json");
    assert_has(&said.err, &["\"busy\" got no data"]);
    assert_near(&flat(&model(&folder, "m.json")["transition"]), &[0.9, 0.1, 0.25, 0.75], 1e-6);
}

#[cfg(target_os = "linux")]
#[test]
fn training_shows_progress_only_on_a_terminal() {
    let (folder, train) = (sampled(ROOM), "train log.csv --states 2 --observe x,y -o m.json");
    assert!(!folder.run(train).err.contains("start 1 of 5"));
    let output = Command::new("script")
        .args(["--quiet", "--return", "--command", &format!("\"$UHMM\" {train}"), "/dev/null"])
        .envs([("UHMM", env!("CARGO_BIN_EXE_uhmm")), ("TERM", "xterm"), ("SHELL", "/bin/sh")])
        .current_dir(folder.path(""))
        .output()
        .expect("this test needs util-linux's script");
    let screen = String::from_utf8_lossy(&output.stdout);
    assert_has(&screen, &["training, pass ", "Wrote m.json"]);
}

#[test]
fn a_bank_tells_its_classes_apart() {
    let folder = Folder::new();
    folder.write("ramps.csv", ramps());
    folder.run(TRAIN_BANK);
    let said = folder.run("score bank.json ramps.csv --sequence take --truth gesture --margin");
    assert_eq!(column(&said.out, 2), [["up"; 4], ["down"; 4]].concat());
    assert!(numbers(&said.out, 3).iter().all(|&margin| margin > 0.0));
    assert_eq!(accuracy(&said.err), 100.0);

    folder.refuses("decode bank.json ramps.csv", &["--class", "up, down"]);
    let path = column(&folder.run("decode bank.json ramps.csv --sequence take --class up").out, 0);
    assert!(path[..12].is_sorted() && path[0] == "s0" && path[11] == "s2", "{path:?}");
    assert_eq!(rows(&folder.run("sample bank.json --class down --steps 5").out).len(), 5);
}

#[test]
fn sample_follows_its_model_and_its_seed() {
    let folder = Folder::new();
    let sample = |seed| folder.run(&format!("sample pump.json --steps 20000 --seed {seed}")).out;
    assert!(sample(1) == sample(1) && sample(1) != sample(2));
    folder.write("log.csv", sample(1));
    folder.run("train log.csv --from pump.json --state state -o m.json");
    let model = model(&folder, "m.json");
    assert_near(&flat(&model["transition"]), &[0.9, 0.1, 0.25, 0.75], 0.02);
    assert_near(&flat(&model["emission"]["probabilities"]), &[0.7, 0.3, 0.0, 0.0, 0.2, 0.8], 0.02);
}

#[test]
fn show_prints_tables_and_dwell_times_and_draws_the_chain() {
    let folder = Folder::new();
    let text = folder.run("show pump.json --graphviz chain.dot").out;
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&words, &["idle 0.5000 10.00 0.7143 busy 0.5000 4.000", "busy 0 0.2000 0.8000"]);
    assert_has(&folder.read("chain.dot"), &["label=\"idle\"", "s0_1 -> s0_0 [label=\"0.2500\""]);
}

/// The numbers in a row of `show`'s table of bytes.
fn bytes(shown: &str, row: &str) -> Vec<usize> {
    let rest = shown.lines().find_map(|line| line.trim().strip_prefix(row)).unwrap();
    rest.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

/// Runs a program of the Arm toolchain in the folder.
fn arm(folder: &Folder, program: &str, arguments: &[&str]) -> String {
    let output = Command::new(format!("arm-none-eabi-{program}"))
        .args(arguments)
        .current_dir(folder.path(""))
        .output()
        .expect("this test needs arm-none-eabi-gcc");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Links for a Cortex-M what `roots` leads to in the source, without the library.
fn link(folder: &Folder, source: &str) {
    folder.write("sizes.c", source);
    let flags = "-std=c11 -mcpu=cortex-m4 -mthumb -ffreestanding -nostdlib -fdata-sections \
        -ffunction-sections -Wl,--gc-sections,--entry=roots,--unresolved-symbols=ignore-all sizes.c";
    let include = concat!("-I", env!("CARGO_MANIFEST_DIR"), "/../include");
    arm(folder, "gcc", &Vec::from_iter(flags.split(' ').chain([include])));
}

/// The bytes of data that the source's `roots` bring into a program.
fn linked_data(folder: &Folder, source: &str) -> usize {
    link(folder, source);
    let size = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
        [_, _, size, "OBJECT", .., name] if name != "roots" => size.parse().unwrap(),
        _ => 0,
    };
    arm(folder, "readelf", &["-sW", "a.out"]).lines().map(size).sum()
}

#[test]
fn show_gives_the_flash_that_the_c_compiler_uses() {
    let folder = Folder::new();
    folder.write("room.json", ROOM);
    folder.write("votes.json", VOTES);
    folder.write("ramps.csv", ramps());
    folder.run(TRAIN_BANK);
    let general = "flash for the general calls";
    let mut found = Vec::new();
    for (name, option, row, roots) in [
        ("pump", "", general, "&model_model"),
        ("pump", " --fixed-point", "or with --fixed-point", "&model_model"),
        ("room", "", general, "&model_model, &model_gaussians"),
        ("votes", "", general, "&model_model, &model_classifier"),
        ("bank", "", general, "model_models, &model_codebook"),
        ("bank", " --fixed-point", "or with --fixed-point", "model_models, &model_codebook"),
        ("pump", "", "flash for the filter", "model_filter_push"),
        ("pump", "", "flash for the decoder", "model_decoder_push"),
        ("room", "", "flash for the filter", "model_filter_push"),
        ("votes", "", "flash for the decoder", "model_decoder_push"),
        ("bank", "", "flash for the bank", "model_bank_push, model_bank_pick"),
    ] {
        folder.run(&format!("export {name}.json -o model.h{option}"));
        let source = format!("#include \"model.h\"\nconst void *const roots[] = {{{roots}}};\n");
        let shown = bytes(&folder.run(&format!("show {name}.json")).out, row)[0];
        found.push((name, row, shown, linked_data(&folder, &source)));
    }
    assert!(found.iter().all(|(.., shown, compiled)| shown == compiled), "{found:?}");
}

#[test]
fn show_gives_the_ram_that_the_c_header_asks_for() {
    let folder = Folder::new();
    folder.write("ramps.csv", ramps());
    folder.run(TRAIN_BANK);
    let general = [
        ("the likelihood", "UHMM_LIKELIHOOD_BYTES(N)"),
        ("Viterbi and its path", "UHMM_VITERBI_BYTES(N, 100) + 100"),
        ("posteriors", "UHMM_POSTERIORS_BYTES(N, 100) + 100 * N * sizeof(float)"),
    ];
    let single =
        [("the filter", "sizeof(struct m_filter)"), ("the decoder", "sizeof(struct m_decoder)")];
    for (name, n, streams) in
        [("pump", 2, &single[..]), ("bank", 3, &[("the bank", "sizeof(struct m_bank)")])]
    {
        folder.run(&format!("export {name}.json -o m.h"));
        let shown = folder.run(&format!("show {name}.json")).out;
        let checks = String::from_iter(general.iter().chain(streams).map(|(row, size)| {
            let bytes = bytes(&shown, &format!("RAM for {row}"));
            let total = bytes[0] + 100 * bytes.get(1).unwrap_or(&0);
            format!("_Static_assert({size} == {total}, \"{row}\");\n")
        }));
        link(&folder, &format!("#include \"m.h\"\n#define N {n}\n{checks}const int roots = 0;\n"));
    }
}

#[test]
fn plot_draws_the_signal_and_both_rows_of_states() {
    let folder = sampled(ROOM);
    folder.write("one.csv", "state,x,y\nfull,NA,NA\n");
    for method in METHODS {
        for log in ["log.csv", "one.csv"] {
            let decode = format!("decode true.json {log} --truth state --method {method}");
            assert_eq!(folder.run(&format!("{decode} --plot p.svg")).out, folder.run(&decode).out);
            let svg = folder.read("p.svg").replace('\n', "");
            assert_has(&svg, &["<svg", ">x<", ">y<", ">empty<", ">decoded<", ">true<", "</svg>"]);
            assert!(!svg.contains("NaN"));
            fs::remove_file(folder.path("p.svg")).unwrap();
        }
    }
}

#[test]
fn labels_stay_text() {
    let names = ["=1+1", "<b>&\"x\"</b>", "a,b\\", "@é", "-3"];
    let cells = ["'=1+1", names[1], names[2], "'@é", "-3"];
    let folder = Folder::new();
    let mut log = csv::Writer::from_path(folder.path("log.csv")).unwrap();
    log.write_record(["mode", "sound"]).unwrap();
    names.iter().for_each(|name| log.write_record([name, name]).unwrap());
    log.flush().unwrap();
    folder.run("train log.csv --state mode --pseudocount 0 -o m.json");
    assert_eq!(model(&folder, "m.json")["states"], json!(names));

    assert_eq!(column(&folder.run("decode m.json log.csv --plot p.svg").out, 0), cells);
    let svg = folder.read("p.svg");
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>"));
    folder.run("show m.json --graphviz chain.dot");
    assert_has(&folder.read("chain.dot"), &[r#""<b>&amp;\"x\"</b>""#, r#""a,b\\""#]);

    folder.write("again.csv", folder.run("sample m.json --steps 5").out);
    assert_eq!(column(&folder.read("again.csv"), 1), cells);
    assert_eq!(accuracy(&folder.run("decode m.json again.csv --truth state").err), 100.0);
}

#[test]
fn a_sample_decodes_whatever_its_columns_are_called() {
    for names in [r#""+5V", "-z""#, r#""State", "hidden_state""#] {
        let folder = sampled(&ROOM.replace(r#""x", "y""#, names));
        assert_eq!(rows(&folder.run("decode true.json log.csv").out).len(), 2000);
    }
}

#[test]
fn an_output_without_a_folder_is_refused_before_the_work() {
    let folder = Folder::new();
    for arguments in ["train absent.csv --states 2 -o", "decode pump.json absent.csv --plot"] {
        folder.refuses(&format!("{arguments} no/file"), &["there is no folder no"]);
        folder.refuses(&format!("{arguments} ."), &["it is a folder"]);
    }
}

#[test]
fn a_failure_leaves_the_old_file() {
    let folder = Folder::new();
    folder.write("log.csv", "sound,mode\nhum,idle\nbang,\n");
    folder.write("old", "precious");
    folder.refuses("train log.csv --class mode --states 1 -o old", &["line 3"]);
    folder.refuses("decode pump.json log.csv --method stream --plot old", &["line 3"]);
    folder.refuses("show log.csv --graphviz old", &["not a uhmm model"]);
    assert_eq!(folder.read("old"), "precious");
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn an_output_never_replaces_an_input() {
    let folder = Folder::new();
    folder.write("log.csv", "sound\nhum\n");
    folder.refuses("train log.csv --states 1 -o ./log.csv", &["is an input"]);
    folder.refuses("decode pump.json log.csv --plot log.csv", &["is an input"]);
    folder.refuses("show pump.json --graphviz pump.json", &["is an input"]);
    assert_eq!([folder.read("log.csv"), folder.read("pump.json")], ["sound\nhum\n", PUMP]);
}

#[cfg(unix)]
#[test]
fn a_file_is_replaced_whole_and_keeps_its_links_and_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    folder.write("old", "precious");
    fs::set_permissions(folder.path("old"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("old", folder.path("link")).unwrap();
    let reader = fs::File::open(folder.path("old")).unwrap();
    folder.run("show pump.json --graphviz link");
    assert_eq!(std::io::read_to_string(reader).unwrap(), "precious");
    assert!(folder.read("old").starts_with("digraph") && folder.path("link").is_symlink());
    assert_eq!(fs::metadata(folder.path("old")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_live_pipe_is_answered_row_by_row() {
    let folder = Folder::new();
    folder.write("room.json", ROOM);
    let pump = [("sound\nhum\n", "idle"), ("roar\n", "busy"), ("hum\r\n", "idle")];
    let room = [("x;y\r\n0,5;10\r\n", "empty"), ("8;20\r\n", "full"), ("0;9\r\n", "empty")];
    for (name, exchanges) in [("pump", pump), ("room", room)] {
        for (method, lag) in [("filter", 0), ("stream --lag 1", 1)] {
            let mut command = folder.limited(&format!("decode {name}.json - --method {method}"));
            let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
            let mut lines = BufReader::new(output).lines().skip(1);
            for (step, (row, _)) in exchanges.iter().enumerate() {
                input.write_all(row.as_bytes()).unwrap();
                if let Some(due) = step.checked_sub(lag) {
                    let line = lines.next().unwrap().unwrap();
                    assert!(line.starts_with(exchanges[due].1), "{name}, {method}: {line}");
                }
            }
            drop(input);
            assert_eq!(lines.count(), lag);
            assert!(child.wait().unwrap().success());
        }
    }
}

/// Runs a command whose standard output nobody reads, and checks that it ends quietly.
fn run_into_closed_pipe(folder: &Folder, arguments: &str) {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = folder.command(arguments).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{arguments}: {output:?}");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = sampled(PUMP);
    for arguments in
        ["sample pump.json --steps 999999999999", "show pump.json", "score pump.json log.csv"]
    {
        run_into_closed_pipe(&folder, arguments);
    }
    for method in METHODS {
        run_into_closed_pipe(&folder, &format!("decode pump.json log.csv --method {method}"));
    }
}

#[test]
fn a_closed_pipe_does_not_lose_the_plot() {
    let folder = sampled(PUMP);
    for method in METHODS {
        let decode = format!("decode pump.json log.csv --method {method} --plot");
        folder.run(&format!("{decode} whole.svg"));
        run_into_closed_pipe(&folder, &format!("{decode} {method}.svg"));
        assert!(folder.read(&format!("{method}.svg")) == folder.read("whole.svg"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    let folder = sampled(PUMP);
    for arguments in ["sample pump.json --steps 1", "show pump.json", "decode pump.json log.csv"] {
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let output = folder.command(arguments).stdout(full).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}");
    }
}
