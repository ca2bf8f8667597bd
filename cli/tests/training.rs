//! What training finds unasked, and the evidence that the command gives for it.

mod harness;

use harness::{Folder, assert_has};
use serde_json::{Value, json};

/// A model whose states last 25 rows, with these means and standard deviations of `x`.
fn levels(states: &[(f64, f64)]) -> String {
    let n = states.len();
    let row = |i| Vec::from_iter((0..n).map(|k| if k == i { 0.96 } else { 0.04 / (n - 1) as f64 }));
    let (means, variances): (Vec<_>, Vec<_>) =
        states.iter().map(|&(mean, spread)| ([mean], [spread * spread])).unzip();
    let file = json!({
        "format": 2, "states": Vec::from_iter((0..n).map(|k| format!("s{k}"))), "start": vec![1.0 / n as f64; n],
        "transition": Vec::from_iter((0..n).map(row)),
        "emission": { "kind": "gaussian", "columns": ["x"], "means": means, "variances": variances },
    });
    file.to_string()
}

const THREE: [(f64, f64); 3] = [(0.0, 1.0), (3.0, 1.0), (7.0, 1.5)];

/// A folder with true.json, and log.csv and new.csv from it.
fn sampled(states: &[(f64, f64)], steps: usize) -> Folder {
    let folder = Folder::new();
    folder.write("true.json", levels(states));
    folder.run(&format!("sample true.json --steps {steps} -o log.csv"));
    folder.run("sample true.json --steps 2000 --seed 1 -o new.csv");
    folder
}

fn trained(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("m.json")).unwrap()
}

fn number_after(text: &str, words: &str) -> f64 {
    let rest = text.split(words).nth(1).unwrap_or_else(|| panic!("{words:?} is not in:\n{text}"));
    rest.split(['%', ' ', ',', '\n']).next().unwrap().parse().unwrap()
}

fn accuracy(folder: &Folder) -> f64 {
    number_after(&folder.run("decode m.json new.csv --truth state").err, "accuracy ")
}

#[test]
fn states_that_differ_only_in_spread_are_found_in_one_order() {
    let folder = sampled(&[(0.0, 0.1), (0.0, 1.0), (0.0, 8.0)], 3000);
    for seed in 0..3 {
        folder.run(&format!("train log.csv --observe x --states 3 --seed {seed} -o m.json"));
        assert!(accuracy(&folder) > 95.0);
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let folder = sampled(&THREE, 1500);
    for flags in
        ["--states 2..3", "--states 3 --symbols 9", "--class state --states 2 --validate 2"]
    {
        let [one, many] = ["1", "5"].map(|threads| {
            let mut command =
                folder.command(&format!("train log.csv --observe x {flags} -o m.json"));
            (
                command.env("RAYON_NUM_THREADS", threads).output().unwrap().stderr,
                folder.read("m.json"),
            )
        });
        assert_eq!(one, many, "{flags}");
    }
}

#[test]
fn a_long_log_keeps_its_rare_state() {
    let folder = sampled(&THREE[..2], 105_000);
    let log = folder.read("log.csv");
    let mut rows = Vec::from_iter(log.lines().map(String::from));
    (0..40).for_each(|step| rows[70_400 + step] = format!("s2,{}", 30.0 + 0.03 * step as f64));
    folder.write("log.csv", rows.join("\n") + "\n");
    folder.run("train log.csv --observe x --states 3 -o m.json");
    assert!((trained(&folder)["emission"]["means"][2][0].as_f64().unwrap() - 30.6).abs() < 0.1);
}

#[test]
fn unlabelled_rows_count_and_labels_name_the_states() {
    let folder = sampled(&[(7.0, 1.0), (0.0, 1.0), (3.0, 1.0)], 4000);
    let log = folder.read("log.csv");
    let row =
        |(step, row): (usize, &str)| format!("{}\n", if step % 200 < 2 { row } else { &row[2..] });
    folder.write("log.csv", String::from_iter(log.lines().enumerate().map(row)));
    for flags in ["", " --symbols 12", " --mixtures 2"] {
        let said = folder.run(&format!("train log.csv --state state{flags} -o m.json")).err;
        assert_has(&said, &["40 of 4000 rows have a label"]);
        assert!(accuracy(&folder) > 97.0, "{flags}");
        assert!((trained(&folder)["transition"][0][0].as_f64().unwrap() - 0.96).abs() < 0.02);
    }
}

#[test]
fn identical_states_are_moved_apart() {
    let folder = sampled(&THREE, 1500);
    folder.write("flat.json", levels(&[(3.0, 3.0); 3]));
    assert_has(&folder.run("train log.csv --from flat.json -o m.json").err, &["moved apart"]);
    folder.write("new.csv", folder.read("new.csv").replace("\ns", "\nt"));
    assert!(accuracy(&folder) > 97.0);
    folder
        .refuses("train log.csv --from flat.json --freeze emission -o m.json", &["same emissions"]);
}

#[test]
fn a_range_of_states_keeps_the_true_number() {
    for states in [&THREE[..], &[(0.0, 1.0), (3.0, 1.0), (7.0, 1.5), (11.0, 0.5), (11.0, 3.0)]] {
        let folder = sampled(states, 3000);
        let said = folder.run("train log.csv --observe x --states 2..8 --restarts 4 -o m.json").err;
        assert_eq!(trained(&folder)["states"].as_array().unwrap().len(), states.len(), "{said}");
        let lines = said.lines().filter(|line| !line.starts_with("The alarm"));
        assert_eq!(lines.skip_while(|line| !line.contains("held-out")).count(), 8, "{said}");
    }
}

#[test]
fn validation_holds_out_blocks_and_so_sees_drift() {
    let folder = Folder::new();
    // The two states change places half way, which shuffled rows would hide.
    let row = |t: usize| {
        format!(
            "{},{}\n",
            ["a", "b"][t / 20 % 2],
            ((t / 20 + t / 400) % 2 * 10) as f64 + (t * 7 % 10) as f64 / 10.0
        )
    };
    folder.write("log.csv", "state,x\n".to_owned() + &String::from_iter((0..800).map(row)));
    let said = folder.run("train log.csv --state state --validate 2 -o m.json").err;
    assert_has(&said, &["Held out, in 2 folds", "accuracy 0.00% (0 of 800 rows)"]);
    let said = sampled(&THREE, 2000).run("train log.csv --state state --validate 4 -o m.json").err;
    assert!(
        number_after(&said, "accuracy ") > 97.0
            && number_after(&said, "folds: log-likelihood ") > -1.9
    );
    folder.refuses(
        "train log.csv --observe x --states 2 --left-right --validate 2 -o m.json",
        &["two sequences"],
    );
}

/// Recordings of each class, each with an offset of its own that a few examples do not show.
fn recordings(classes: &[(&str, f32)]) -> String {
    let mut random = uhmm::Random::new(classes.len() as u64);
    let mut log = String::from("take,class,x,y\n");
    for (take, (name, slope)) in (0..).zip(classes.iter().cycle().take(6 * classes.len())) {
        let offset = random.uniform();
        for t in 0..20 {
            log += &format!(
                "{take},{name},{},{}\n",
                slope * t as f32 + random.uniform(),
                offset + 0.01 * random.uniform()
            );
        }
    }
    log
}

#[test]
fn a_bank_is_widened_and_gains_a_class_without_changing_the_others() {
    let (folder, classes) = (Folder::new(), [("up", 0.3), ("down", -0.3), ("steep", 1.5)]);
    folder.write("log.csv", recordings(&classes[..2]));
    folder.write("more.csv", recordings(&classes[2..]));
    folder.write("new.csv", recordings(&classes));
    let said = folder
        .run("train log.csv --class class --sequence take --states 3 --left-right -o m.json")
        .err;
    assert_has(&said, &["did best on held-out sequences"]);
    let before = trained(&folder);
    assert_has(
        &folder.run("train more.csv --class class --sequence take --from m.json -o m.json").err,
        &["Adding steep"],
    );
    let after = trained(&folder);
    assert_eq!(
        (&after["classes"], &after["widening"]),
        (&json!(["up", "down", "steep"]), &before["widening"])
    );
    for table in ["/transition", "/end", "/emission/means", "/emission/variances"] {
        (0..2).for_each(|class| {
            assert_eq!(
                after["models"][class].pointer(table),
                before["models"][class].pointer(table)
            )
        });
    }
    assert_eq!(after["models"][2]["end"], json!([0.0, 0.0, 1.0]));
    assert_has(
        &folder.run("score m.json new.csv --sequence take --truth class").err,
        &["accuracy 100.00%"],
    );
}

#[test]
fn truth_shows_a_class_that_smoothing_loses() {
    let folder = Folder::new();
    let emission = json!({ "kind": "classifier", "columns": ["p_b"], "priors": [0.5, 0.5] });
    let chain = [[0.99, 0.01], [0.01, 0.99]];
    folder.write("m.json", json!({ "format": 2, "states": ["a", "b"], "start": [0.5, 0.5], "transition": chain, "emission": emission }).to_string());
    folder.write(
        "log.csv",
        "state,p_b\n".to_owned()
            + &"a,0.2\na,0.7\na,0.2\na,0.7\na,0.1\nb,0.7\na,0.2\na,0.1\n".repeat(2),
    );
    let said =
        Vec::from_iter(folder.run("decode m.json log.csv --truth state").err.split_whitespace())
            .join(" ");
    assert_has(
        &said,
        &[
            "accuracy 87.50%",
            "a 0.875 1.000 0.933 b - 0.000 0.000 0 changes of state, and 4 in the truth",
            "Before smoothing, the classifier got 75.00%",
            "a 1.000 0.714 0.833 b 0.333 1.000 0.500 12 changes of state, and 4 in the truth",
        ],
    );
}

#[test]
fn the_alarm_catches_faults_at_about_its_stated_rate() {
    let folder = Folder::new();
    folder.write("true.json", include_str!("../../ffi-examples/unit-test/pump.json"));
    folder.run("sample true.json --steps 40000 --seed 1 -o clean.csv");
    // A spike, a stuck sensor, and a current without its vibration.
    folder.write("faults.csv", "current,vibration\n3.2,0.45\n3.1,0.4\n9,0.45\n3.2,0.4\n3.2,65535\n3.2,0.45\n0.3,0.9\n0.3,0.05\n");
    for (steps, rate) in [(600, 0.001), (20_000, 0.001), (3000, 0.02)] {
        folder.run(&format!("sample true.json --steps {steps} -o log.csv"));
        folder.run(&format!("train log.csv --state state --false-alarms {rate} -o m.json"));
        let alarm = trained(&folder)["alarm"]["surprise"].as_f64().unwrap();
        let alarms = |log: &str| {
            let rows = folder.run(&format!("decode m.json {log} --surprise --plot p.svg")).out;
            let surprises = rows
                .lines()
                .skip(1)
                .map(|row| row.rsplit(',').next().unwrap().parse::<f64>().unwrap());
            Vec::from_iter(surprises.enumerate().filter(|own| own.1 > alarm).map(|own| own.0))
        };
        let share = alarms("clean.csv").len() as f64 / 40_000.0;
        assert!(share > rate / 3.0 && share < rate * 3.0, "{steps} rows: {share} for {rate}");
        assert!([2, 4, 6].iter().all(|row| alarms("faults.csv").contains(row)));
        assert_has(&folder.read("p.svg"), &["surprise in nats, and the alarm"]);
        folder.run("export m.json -o m.h");
        assert_has(&folder.read("m.h"), &[&format!("#define M_ALARM ({alarm:?}f)")]);
    }
}

#[test]
fn show_gives_the_long_run_even_of_a_cycle() {
    let folder = Folder::new();
    let last_cells = || {
        let shown = folder.run("show pump.json").out;
        Vec::from_iter(
            shown.lines().skip(3).take(3).map(|row| row.rsplit(' ').next().unwrap().to_owned()),
        )
    };
    assert_eq!(last_cells(), ["stationary", "0.7143", "0.2857"]);
    folder.write(
        "pump.json",
        harness::PUMP
            .replace("[[0.9, 0.1], [0.25, 0.75]]", "[[0, 1], [1, 0]]")
            .replace("[0.5, 0.5]", "[1, 0]"),
    );
    assert_eq!(last_cells(), ["stationary", "0.5000", "0.5000"]);
}

#[test]
fn a_range_of_states_stops_at_what_the_rows_can_settle() {
    let folder = sampled(&THREE, 30);
    let report = folder.run("train log.csv --observe x --states 1..256 -o m.json").err;
    assert_has(&report, &["30 rows there is too little data for 5 states", "kept"]);
}
