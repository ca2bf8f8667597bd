//! An exported model's own streams, in each language and on each board. The programs that run them
//! are in tests/export.

use super::*;
use std::sync::LazyLock;
use uhmm::Random;

/// That of tests/export/streams.h.
const LEN: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Input {
    Symbols,
    Fixed,
    Gaussians,
    /// Gaussians in fixed point, and Gaussians as parts. Only spotters have these.
    Integers,
    Parts,
    Codebook,
    Float,
    Int8,
    Uint8,
    Int16,
    Int16Full,
}
use Input::*;

#[derive(Clone, Copy, Debug)]
pub enum Chain {
    Dense,
    LeftRight,
    /// A band that is not left to right.
    Cycle,
    /// Zeros in a dense table.
    Holes,
}
use Chain::*;

impl Input {
    /// One item's type in C and in Rust, and as tests/export/streams.h names it.
    pub fn types(self) -> [&'static str; 3] {
        match self {
            Symbols | Fixed => ["uint8_t", "u8", "SYMBOL"],
            Gaussians | Parts | Codebook | Float => ["float", "f32", "FLOAT"],
            Integers => ["int32_t", "i32", ""],
            Int8 => ["int8_t", "i8", "INT8"],
            Uint8 => ["uint8_t", "u8", "UINT8"],
            Int16 => ["int16_t", "i16", "INT16"],
            Int16Full => ["int16_t", "i16", "INT16_FULL"],
        }
    }

    /// What a quantised output is out of, and what stands for 0.
    fn scale(self) -> Option<(f32, f32)> {
        match self {
            Int8 => Some((256.0, -128.0)),
            Uint8 => Some((256.0, 0.0)),
            Int16 => Some((32768.0, 0.0)),
            Int16Full => Some((65536.0, -32768.0)),
            _ => None,
        }
    }

    pub fn flag(self) -> Option<&'static str> {
        matches!(self, Fixed | Integers).then_some("--fixed-point")
    }

    pub fn takes_symbols(self) -> bool {
        matches!(self, Symbols | Fixed)
    }

    /// `class` makes a bank's models differ. No state emits symbol 4, and class 1 never emits 3.
    fn emission(self, states: usize, class: usize) -> Value {
        match self {
            Symbols | Fixed => symbols(rows(states, 5, |_, j| j < 4 - usize::from(class == 1))),
            Gaussians | Integers => gaussian(states, 1.0 + class as f64 / 8.0),
            Parts => {
                let mut mixture = gaussian(states, 1.0 + class as f64 / 8.0);
                for table in ["means", "variances"] {
                    mixture[table]
                        .as_array_mut()
                        .unwrap()
                        .iter_mut()
                        .for_each(|row| *row = json!([row, row]));
                }
                (mixture["kind"], mixture["weights"]) = (json!("mixture"), json!(dense(states, 2)));
                mixture
            }
            Codebook => codebook(states),
            _ => json!({
                "kind": "classifier", "columns": numbered("p", states), "priors": dense(1, states)[0],
            }),
        }
    }

    /// Numbers that a state might emit, as the command reads them.
    fn row(self, random: &mut Random, (t, state, states): (usize, usize, usize)) -> Vec<f32> {
        let (k, mut unit) = (state as f32, || random.uniform());
        match self {
            Symbols | Fixed => vec![(unit() * if t < 30 { 3.0 } else { 4.0 }).floor()],
            Gaussians | Parts => vec![k + 3.0 * unit(), -490.3 * (k + unit() - 0.5)],
            Integers => vec![(k + 3.0 * unit()).round(), (-490.3 * (k + unit() - 0.5)).round()],
            Codebook => vec![unit(), if unit() < 0.2 { 1e7 } else { 40.0 * unit() }],
            _ => {
                let weights = (0..states).map(|j| unit().powi(4) + f32::from(j == state) / 2.0);
                let weights = Vec::from_iter(weights);
                let sum: f32 = weights.iter().sum();
                let quantised = |p: f32| match self.scale() {
                    Some((one, _)) => (p * one).round().min(one - 1.0) / one,
                    None => p,
                };
                weights.iter().map(|weight| quantised(weight / sum)).collect()
            }
        }
    }
}

impl Chain {
    fn model(self, states: usize, emission: Value) -> Value {
        let mut model = match self {
            LeftRight => return left_right(states, emission),
            _ => ergodic(states, emission),
        };
        model["transition"] = json!(rows(states, states, |i, j| match self {
            Cycle => j == i || j == (i + 1) % states,
            Holes => j == i || (i + 2 * j) % 3 != 0,
            _ => true,
        }));
        model
    }
}

pub struct Case {
    pub name: String,
    pub input: Input,
    /// Each model's chain and states. Several make a bank.
    pub models: Vec<(Chain, usize)>,
    lag: Option<usize>,
    /// NaN is missing.
    pub rows: Vec<Vec<f32>>,
}

impl Case {
    pub fn new(input: Input, models: &[(Chain, usize)], lag: Option<usize>) -> Self {
        let chains = String::from_iter(models.iter().map(|(chain, n)| format!("_{chain:?}{n}")));
        let (states, mut state) = (models[0].1, 0);
        let mut random = Random::new(states as u64);
        let row = |t| {
            // Mostly onwards, with jumps that some chains cannot follow.
            state = (state + [0, 0, 0, 0, 1, 1, 1, 5][(8.0 * random.uniform()) as usize]) % states;
            let mut row = input.row(&mut random, (t, state, states));
            match t {
                _ if input.scale().is_some() => {}
                7 | 20 | 21 => row.fill(f32::NAN),
                LEN => *row.last_mut().unwrap() = f32::NAN,
                _ => {}
            }
            row
        };
        let (name, rows) =
            (format!("{input:?}{chains}").to_lowercase(), (0..=LEN).map(row).collect());
        Self { name, input, models: models.into(), lag, rows }
    }

    fn is_bank(&self) -> bool {
        self.models.len() > 1
    }

    pub fn file(&self) -> Value {
        let model = |(class, &(chain, states)): (usize, &(Chain, usize))| {
            chain.model(states, self.input.emission(states, class))
        };
        let models = Vec::from_iter(self.models.iter().enumerate().map(model));
        if self.is_bank() { bank(&models) } else { models[0].clone() }
    }

    fn export(&self, directory: &Path, extension: &str) {
        self.export_file(&self.file(), directory, extension);
    }

    /// Writes NAME.json, and exports it with this extension.
    pub fn export_file(&self, file: &Value, directory: &Path, extension: &str) {
        let mut options = Vec::from_iter(self.lag.map(|lag| format!("--lag={lag}")));
        options.extend(self.input.flag().map(String::from));
        let kind = self.input.types()[2].to_lowercase().replace('_', "-");
        options.extend(self.input.scale().map(|_| format!("--input={kind}")));
        succeeds(export_with(
            &directory.join(&self.name).with_extension(extension),
            file,
            &Vec::from_iter(options.iter().map(String::as_str)),
        ));
    }

    /// Writes its first rows as NAME.csv, beside another file.
    pub fn write_log(&self, beside: &Path, rows: usize) -> PathBuf {
        let cell = |&x: &f32| match self.input {
            _ if x.is_nan() => ",".into(),
            Symbols | Fixed => format!(",o{x}"),
            _ => format!(",{x:?}"),
        };
        let columns = self.input.emission(self.models[0].1, 0)["columns"].take();
        let columns: Vec<String> = serde_json::from_value(columns).unwrap();
        let row = |t: usize| format!("{t}{}\n", String::from_iter(self.rows[t].iter().map(cell)));
        let log = beside.with_file_name(&self.name).with_extension("csv");
        fs::write(
            &log,
            format!("t,{}\n{}", columns.join(","), String::from_iter((0..rows).map(row))),
        )
        .unwrap();
        log
    }

    /// Each row as items of source, where a float has this suffix and NaN this name.
    pub fn source_rows(&self, suffix: &str, nan: &str) -> Vec<String> {
        let item = |&x: &f32| match self.input.scale() {
            Some((one, zero)) => format!("{}", x * one + zero),
            None if self.input.takes_symbols() => format!("{}", x.min(uhmm::MISSING.into())),
            None if self.input == Integers => {
                if x.is_nan() {
                    "-2147483647 - 1".into()
                } else {
                    x.to_string()
                }
            }
            None if x.is_nan() => nan.into(),
            None => format!("{x:?}{suffix}"),
        };
        self.rows.iter().map(|row| Vec::from_iter(row.iter().map(item)).join(", ")).collect()
    }

    /// Its definitions, and its statements in `main`.
    fn c(&self) -> (String, String) {
        let (Self { name, input, .. }, [item, _, kind]) = (self, self.input.types());
        let (upper, inputs) = (name.to_uppercase(), self.source_rows("f", "NAN").join(",\n"));
        let calls = if self.is_bank() { "BANK_ALONE" } else { "FILTER_AND_DECODER" };
        let log = if *input == Fixed { "int64_t" } else { "float" };
        let value = if input.takes_symbols() { "*" } else { "" };
        let definitions = format!(
            "#include \"{name}.h\"\nstatic const {item} {name}_inputs[] = {{{inputs}}};\n\
             {calls}({name}, {log}, {value}(const {item} *)input);\n"
        );
        let (address, plural) = if self.is_bank() { ("", "s") } else { ("&", "") };
        let models = format!("{address}{name}_model{plural}");
        let members = [
            Some(format!("name = {name:?}")),
            Some(format!("states = {upper}_STATES")),
            Some(format!("classes = {}", self.models.len())),
            Some(format!("features = {}", self.rows[0].len())),
            Some(format!("type = {kind}")),
            Some(format!("inputs = {name}_inputs")),
            Some(format!("{} = {models}", if *input == Fixed { "fixed" } else { "models" })),
            (!self.is_bank()).then(|| format!("lag = {}", self.lag.unwrap_or(64))),
            match input {
                Symbols | Fixed => None,
                Gaussians => Some(format!("gaussians = {address}{name}_gaussians")),
                Codebook => Some(format!("codebook = &{name}_codebook")),
                _ => Some(format!("classifier = &{name}_classifier")),
            },
        ];
        let members =
            String::from_iter(members.iter().flatten().map(|set| format!("model.{set};\n")));
        (definitions, format!("{members}test_streams({name}_calls, COUNT({name}_calls));\n"))
    }

    /// Its statement in Rust's `main`.
    fn rust(&self) -> String {
        let (rows, features) = (self.source_rows("", "f32::NAN"), self.rows[0].len());
        let inputs = match self.input.takes_symbols() {
            true => rows.join(", "),
            false => format!("&[{}]", rows.join("], &[")),
        };
        let refused = match self.input {
            Symbols | Fixed if self.is_bank() => "5".into(),
            Symbols | Fixed => "4, 5".into(),
            Codebook | Float => format!("&[1e30; {features}]"),
            Int16 => format!("&[-1; {features}]"),
            _ => String::new(),
        };
        let (name, item) = (&self.name, self.input.types()[1]);
        let input =
            if self.input.takes_symbols() { item.into() } else { format!("&[{item}; {features}]") };
        let calls = if self.is_bank() { "bank_alone" } else { "filter_and_decoder" };
        format!(
            "{{ static INPUTS: (&[{input}], &[{input}]) = (&[{inputs}], &[{refused}]);\n{calls}!({name}, INPUTS); }}\n"
        )
    }
}

/// Every kind of input with every kind of chain, alone and in banks. The sizes and the lags take turns.
fn varied() -> Vec<Case> {
    let mut sizes = [3, 17, 5, 9, 16, 1, 2].into_iter().cycle();
    let mut lags = [Some(3), Some(1), Some(11), None, Some(8)].into_iter().cycle();
    let mut cases = Vec::new();
    for input in [Symbols, Fixed, Gaussians, Codebook, Float, Int8, Uint8, Int16, Int16Full] {
        for chain in [Dense, LeftRight, Cycle, Holes] {
            cases.push(Case::new(input, &[(chain, sizes.next().unwrap())], lags.next().unwrap()));
        }
    }
    let banks = [
        (Symbols, [Dense, Dense, Dense], 3),
        (Symbols, [LeftRight, LeftRight, Cycle], 9),
        (Fixed, [LeftRight, Dense, Holes], 5),
        (Gaussians, [Dense, Dense, Dense], 9),
        (Gaussians, [LeftRight, LeftRight, LeftRight], 5),
        (Codebook, [Cycle, Dense, LeftRight], 6),
        (Int8, [Dense, LeftRight, Holes], 3),
    ];
    cases.extend(
        banks.map(|(input, chains, n)| Case::new(input, &chains.map(|chain| (chain, n)), None)),
    );
    cases
}

/// Banks whose models differ in size, which only C has.
fn uneven() -> Vec<Case> {
    vec![
        Case::new(Symbols, &[(Dense, 2), (Dense, 17), (Dense, 5)], None),
        Case::new(Gaussians, &[(LeftRight, 3), (Dense, 7), (Cycle, 9)], None),
    ]
}

/// A core with an FPU has code of its own for each of these sizes.
fn every_size() -> Vec<Case> {
    let kinds =
        [(Gaussians, Dense), (Symbols, Dense), (Gaussians, LeftRight), (Symbols, LeftRight)];
    let of_size = |states| {
        let alone = kinds.map(|(input, chain)| Case::new(input, &[(chain, states)], Some(9)));
        let banks = kinds.map(|(input, chain)| Case::new(input, &[(chain, states); 2], None));
        alone.into_iter().chain(banks.into_iter().skip(states % 2).step_by(2))
    };
    (1..=17).flat_map(of_size).collect()
}

/// A board of ffi-examples/board/boards.mk, with what `make test-export` says of it.
#[derive(Clone, Copy)]
pub struct Board(pub &'static str);

const BOARDS: [Board; 3] = [Board("host"), Board("m4f"), Board("m0")];

impl Board {
    /// Whether this run has it. `make test` leaves RV32 to `make test-all`.
    pub fn is_listed(self) -> bool {
        let boards =
            env::var("UHMM_BOARDS").expect("UHMM_BOARDS is not set: run `make test-export`");
        boards.split(' ').any(|name| name == self.0)
    }

    fn setting(self, name: &str) -> String {
        let variable = format!("UHMM_{}_{name}", self.0.replace('-', "_"));
        env::var(&variable)
            .unwrap_or_else(|_| panic!("{variable} is not set: run `make test-export`"))
    }

    fn compiler(self) -> Command {
        let compiler = self.setting("cc");
        let mut words = compiler.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(ROOT);
        command
    }

    /// Compiles `source` in one of the [`LANGUAGES`].
    fn object(self, source: &Path, [.., language, standard]: [&str; 4]) -> PathBuf {
        let object = source.with_extension(format!("{}.{language}.o", self.0));
        succeeds(run(self
            .compiler()
            .args([standard, "-O1", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"])
            .args([
                "-ffunction-sections",
                "-fdata-sections",
                "-fno-exceptions",
                "-Iinclude",
                "-Itests/export",
            ])
            .args((self.0 == "host").then_some("-fstack-protector-all"))
            .args((self.0 == "rv32").then_some("--specs=picolibc.specs"))
            .args(["-x", language, "-c"])
            .args([source, Path::new("-o"), &object])));
        object
    }

    fn link(self, objects: &[PathBuf]) -> PathBuf {
        let program = objects[0].with_extension("elf");
        succeeds(run(self
            .compiler()
            .args(objects)
            .arg(format!("build/any/{}.a", self.setting("target")))
            .args(self.setting("link").split_whitespace())
            .args(["-lm", "-Wl,--gc-sections,-z,noexecstack", "-o"])
            .arg(&program)));
        program
    }

    pub fn build_and_run(self, source: &Path, language: [&str; 4]) -> String {
        self.run(&self.link(&[self.object(source, language)]))
    }

    fn run(self, program: &Path) -> String {
        succeeds(run(Command::new(format!("{ROOT}/ffi-examples/board/run"))
            .arg(self.0)
            .arg(program)))
    }
}

/// Exports the cases, and writes a program that tests them all.
fn c_program(name: &str, cases: &[Case]) -> PathBuf {
    let directory = directory(name);
    cases.iter().for_each(|case| case.export(&directory, "h"));
    let (definitions, main): (String, String) = cases.iter().map(Case::c).unzip();
    let source = format!(
        "#include \"streams.h\"\n{definitions}int main(void) {{\n{main}return tests_failed != 0;\n}}\n"
    );
    fs::write(directory.join("main.c"), source).unwrap();
    directory.join("main.c")
}

/// The source for the varied cases and the uneven ones, the host's program, and what that prints.
static VARIED: LazyLock<(PathBuf, PathBuf, String)> = LazyLock::new(|| {
    let source = c_program("streams", &Vec::from_iter(varied().into_iter().chain(uneven())));
    let program = BOARDS[0].link(&[BOARDS[0].object(&source, LANGUAGES[0])]);
    let lines = BOARDS[0].run(&program);
    (source, program, lines)
});

#[track_caller]
fn assert_same_lines(actual: &str, expected: &str, what: &str) {
    actual.lines().zip(expected.lines()).for_each(|(a, b)| assert_eq!(a, b, "{what}"));
    assert_eq!(actual.lines().count(), expected.lines().count(), "{what}");
}

#[test]
#[ignore = "needs the boards"]
fn c_and_cpp_keep_their_promises_with_the_same_bits_on_every_board() {
    let (source, _, expected) = &*VARIED;
    let [host, m4f, m0] = BOARDS;
    for (board, language) in [(host, LANGUAGES[1]), (m4f, LANGUAGES[0]), (m4f, LANGUAGES[1])] {
        let lines = board.build_and_run(source, language);
        assert_same_lines(&lines, expected, &format!("{} on {}", language[2], board.0));
    }
    // This board has the flash for a third of the models at a time.
    let cases = Vec::from_iter(varied().into_iter().chain(uneven()));
    let thirds = cases
        .chunks(cases.len().div_ceil(3))
        .zip(LANGUAGES.into_iter().cycle())
        .map(|(third, language)| m0.build_and_run(&c_program("third", third), language));
    assert_same_lines(&String::from_iter(thirds), expected, "m0");
}

#[test]
#[ignore = "needs the boards"]
fn the_code_for_each_size_gives_the_bits_of_the_host() {
    let source = c_program("sizes", &every_size());
    let [host, m4f] = [0, 1].map(|index| BOARDS[index].build_and_run(&source, LANGUAGES[0]));
    assert_same_lines(&m4f, &host, "m4f");
}

#[test]
#[ignore = "needs the boards of make test-dist"]
fn helium_gives_the_bits_of_the_host() {
    // The board's flash takes only a few sizes at a time.
    for some in [every_size(), varied()].iter().flat_map(|cases| cases.chunks(12)) {
        let source = c_program("helium", some);
        let [host, m55] =
            ["host", "m55"].map(|board| Board(board).build_and_run(&source, LANGUAGES[0]));
        assert_same_lines(&m55, &host, "m55");
    }
}

#[test]
#[ignore = "needs the boards"]
fn no_stream_reads_out_of_bounds_or_depends_on_its_work_memory() {
    let mut valgrind = Command::new("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=1", "--exit-on-first-error=yes"]).arg(&VARIED.1);
    succeeds(run(&mut valgrind));
}

#[test]
#[ignore = "needs the boards"]
fn the_states_are_those_of_the_command() {
    let (source, _, lines) = &*VARIED;
    // Only `decode` and `spot` have fixed point.
    for case in
        varied().iter().chain(&uneven()).filter(|case| case.input != Fixed || !case.is_bank())
    {
        let log = case.write_log(source, LEN);

        // Compares a column of the command's output with the last of the stream's first states.
        let compare = |stream: &str, arguments: &str, column: usize, count: usize| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_uhmm"));
            let csv = succeeds(run(command
                .args(arguments.split(' ').chain(case.input.flag()))
                .arg(log.with_extension("json"))
                .arg(&log)));
            let theirs = csv.lines().skip(1).map(|row| &row.split(',').nth(column).unwrap()[1..]);
            let line = lines
                .lines()
                .find_map(|line| line.strip_prefix(&format!("{} {stream} ", case.name)));
            let ours = line.unwrap().split(' ').take(LEN).skip(LEN - count);
            assert_eq!(Vec::from_iter(ours), Vec::from_iter(theirs), "{} {stream}", case.name);
        };
        if case.is_bank() {
            compare("bank", "score", 2, 1);
        } else {
            compare("filter", "decode --method filter", 0, LEN);
            compare(
                "decoder",
                &format!("decode --method stream --lag {}", case.lag.unwrap_or(64)),
                0,
                LEN,
            );
        }
    }
}

#[test]
#[ignore = "needs the boards"]
fn rust_gives_the_bits_of_c_on_the_m4f() {
    check_rust_streams("rust_streams", &[Board("m4f")]);
}

#[test]
#[ignore = "needs the boards"]
fn rust_gives_the_bits_of_c_without_an_arm_fpu() {
    // These models need more flash than the small Cortex-M0 has.
    check_rust_streams("other_rust_streams", &[Board("host"), Board("m0-large")]);
}

fn check_rust_streams(folder: &str, boards: &[Board]) {
    let (directory, cases) = (directory(folder), varied());
    cases.iter().for_each(|case| case.export(&directory, "rs"));
    let modules = String::from_iter(cases.iter().map(|case| format!("mod {};\n", case.name)));
    let library = format!(
        "#![no_std]\n#![deny(warnings)]\ninclude!({:?});\n{modules}\
         #[unsafe(no_mangle)]\nextern \"C\" fn main() -> i32 {{\n{}0\n}}\n",
        format!("{ROOT}/tests/export/streams.rs"),
        String::from_iter(cases.iter().map(Case::rust))
    );
    let profile = "opt-level = 's'\npanic = 'abort'\nlto = true\nincremental = false";
    write_crate(&directory, &library, "crate-type = ['staticlib']", profile);
    let is_even = |line: &&str| !uneven().iter().any(|case| line.starts_with(&case.name));
    let expected = Vec::from_iter(VARIED.2.lines().filter(is_even)).join("\n");
    for &board in boards {
        let (mut cargo, target) = (cargo(&directory), board.setting("target"));
        let mut built = directory.with_file_name("target");
        let mut objects = Vec::new();
        cargo.arg("build");
        if target != "host" {
            // The boards trap unaligned access.
            cargo.args(["--target", &target]).env("RUSTFLAGS", "-Ctarget-feature=+strict-align");
            built.push(target);
            let builtins = directory.join("builtins.c");
            fs::copy(format!("{ROOT}/tests/export/builtins.c"), &builtins).unwrap();
            objects.push(board.object(&builtins, LANGUAGES[0]));
        }
        succeeds(run(&mut cargo));
        objects.push(built.join("debug/libexported.a"));
        assert_same_lines(&board.run(&board.link(&objects)), &expected, board.0);
    }
}

#[test]
#[ignore = "needs build/any/host.a"]
fn a_bank_does_not_pick_a_model_under_which_the_input_is_impossible() {
    let directory = directory("ruled_out");
    let coins = [[1.0, 0.0, 0.0], [0.5, 0.5, 0.0]].map(|row| symbols(vec![row.into(); 2]));
    let source = r#"#include "m.h"
#include <stdio.h>
int main(void) {
    static struct m_bank bank;
    for (const char *toss = "000001000020"; *toss; toss++) {
        uhmm_pick pick;
        if (m_bank_push(&bank, (uint8_t)(*toss - '0')) != UHMM_OK) return 1;
        putchar(m_bank_pick(&bank, &pick) == UHMM_ERROR_IMPOSSIBLE ? '-' : '0' + (int)pick.index);
    }
}
"#;
    for (chain, fixed) in [(Dense, false), (LeftRight, false), (Dense, true), (LeftRight, true)] {
        let file = bank(&coins.clone().map(|coin| chain.model(2, coin)));
        succeeds(export(&directory.join("m.h"), &file, fixed));
        assert_eq!(succeeds(run_c(&directory, LANGUAGES[0], source)), "0000011111--", "{chain:?}");
    }
}

#[test]
#[ignore = "needs the boards"]
fn two_source_files_share_one_copy_of_the_tables() {
    const MEAN: f32 = 1234.567;
    let (directory, mut model) = (directory("shared"), ergodic(2, gaussian(2, 1.0)));
    model["emission"]["means"][0][0] = json!(MEAN);
    succeeds(export_with(&directory.join("m.h"), &model, &[]));
    let (first, second) = (directory.join("first.c"), directory.join("second.c"));
    let shared = "#include \"m.h\"\nstatic const float reading[] = {1, 2};\n\
        #ifdef __cplusplus\nextern \"C\"\n#endif\nuhmm_status second(struct m_filter *filter)";
    let main = "static struct m_filter filter;\nreturn m_filter_push(&filter, reading) || second(&filter);";
    fs::write(&first, format!("{shared};\nint main(void) {{\n{main}\n}}\n")).unwrap();
    fs::write(&second, format!("{shared} {{ return m_filter_push(filter, reading); }}\n")).unwrap();
    for board in BOARDS {
        for language in LANGUAGES {
            let program =
                board.link(&[board.object(&first, LANGUAGES[0]), board.object(&second, language)]);
            board.run(&program);
            let image = fs::read(program).unwrap();
            let copies = image.windows(4).filter(|bytes| *bytes == MEAN.to_le_bytes()).count();
            assert_eq!(copies, 1, "{} on {}", language[2], board.0);
        }
    }
}
