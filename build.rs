//! Chooses the kernels and the state counts that the C API specialises and, on request, generates its header.

use std::path::{Path, PathBuf};
use std::{env, error::Error, fs, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_FFI").is_some() {
        fs::write(out.join("sizes.rs"), dispatch_macro(&specialised_sizes()?))?;
    }
    #[cfg(feature = "header")]
    write_header(&out)?;

    // Stable Rust does not show these units as target features.
    let target = env::var("TARGET")?;
    let has = |instruction| target.starts_with("thumb") && assembles(&target, instruction, &out);
    println!("cargo::rustc-check-cfg=cfg(arm_fpu, arm_dsp, helium, x86_sse2)");
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    if target.starts_with("x86_64") && features.split(',').any(|feature| feature == "sse2") {
        println!("cargo::rustc-cfg=x86_sse2");
    }
    if has("smmla r0, r0, r0, r0") {
        println!("cargo::rustc-cfg=arm_dsp");
    }
    if target.starts_with("thumb") && target.ends_with("-none-eabihf") || has("vadd.f32 s0, s0, s0")
    {
        println!("cargo::rustc-cfg=arm_fpu");
        if has("vadd.f32 q0, q0, r0") {
            println!("cargo::rustc-cfg=helium");
        }
    }
    Ok(())
}

/// Whether the target, with this build's flags, has an instruction.
fn assembles(target: &str, instruction: &str, out: &Path) -> bool {
    let (source, flags) =
        (out.join("probe.rs"), env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default());
    let text = format!(
        "#![no_std]\n#[inline(never)] pub unsafe fn probe() {{ core::arch::asm!({instruction:?}) }}"
    );
    fs::write(&source, text).is_ok()
        && Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
            .args(flags.split('\x1f').filter(|flag| !flag.is_empty()))
            .args([
                "--crate-type=lib",
                "--emit=obj",
                "--cap-lints=allow",
                "--target",
                target,
                "--out-dir",
            ])
            .args([out, &source])
            .output()
            .is_ok_and(|done| done.status.success())
}

/// Reads `STATES`, a list such as "4 8".
fn specialised_sizes() -> Result<Vec<usize>, String> {
    println!("cargo::rerun-if-env-changed=STATES");
    let mut sizes = Vec::new();
    let list = env::var("STATES").unwrap_or_default();
    for word in list.split([' ', ',', ';']).filter(|word| !word.is_empty()) {
        match word.parse() {
            Ok(size @ 1..=256) => sizes.push(size),
            _ => return Err(format!("STATES has {word}: list state counts from 1 to 256")),
        }
    }
    // On a device, a copy for more states would only cost flash: the loops are all that counts.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "none") {
        sizes.retain(|&size| size <= 16);
    } else if sizes.is_empty() {
        // A host has no flash to save, and small models gain the most.
        sizes.extend([2, 3, 4, 8, 16]);
    }
    sizes.sort_unstable();
    sizes.dedup();
    Ok(sizes)
}

/// The source of `sized!(states, N => call, _ => other)`, which is `call` if `states` is one of these
/// sizes, with that as `N`. Without `other`, it is otherwise `call` with 0 as `N`.
fn dispatch_macro(sizes: &[usize]) -> String {
    let arm = |size| format!("{size} => {{ const $n: usize = {size}; $call }} ");
    let arms: String = sizes.iter().map(arm).collect();
    format!(
        "macro_rules! sized {{
            ($states:expr, $n:ident => $call:expr) => {{
                sized!($states, $n => $call, _ => {{ const $n: usize = 0; $call }})
            }};
            ($states:expr, $n:ident => $call:expr, _ => $other:expr) => {{
                match $states {{
                    {arms}
                    // So that `call` is checked, and counts as used, even with no sizes.
                    _ if false => {{ const $n: usize = 1; $call }}
                    _ => $other,
                }}
            }};
        }}"
    )
}

#[cfg(feature = "header")]
#[allow(dead_code)]
#[path = "src/model/sizes.rs"]
mod sizes;

/// The formulas of `src/model/sizes.rs` as C macros, whose names end in an underscore.
#[cfg(feature = "header")]
fn size_macros() -> String {
    let define = |&(name, comment, arguments, formula): &(&str, &str, &[&str], &str)| {
        let spaced = formula.replace('(', " ( ").replace(')', " ) ").replace(',', " , ");
        let words = spaced.split_whitespace().map(|word| match word {
            "*" | "+" | "/" => format!(" {word} "),
            "," => ", ".into(),
            _ if arguments.contains(&word) => format!("(uint64_t)({word})"),
            _ if word.starts_with(char::is_alphabetic) => format!("UHMM_{}_", word.to_uppercase()),
            _ => word.into(),
        });
        let (name, arguments) = (name.to_uppercase(), arguments.join(", "));
        let formula: String = words.collect();
        format!("/*{comment} */\n#define UHMM_{name}_({arguments}) \\\n    ({formula})\n")
    };
    sizes::FORMULAS.iter().map(define).collect()
}

#[cfg(feature = "header")]
fn write_header(out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/ffi");
    let mut config = cbindgen::Config::from_file("src/ffi/cbindgen.toml")?;
    let version = env::var("CARGO_PKG_VERSION")?;
    let fill =
        |text: String| text.replace("@VERSION@", &version).replace("@SIZES@", &size_macros());
    config.after_includes = config.after_includes.map(fill);
    cbindgen::Builder::new()
        .with_config(config)
        .with_src("src/ffi/mod.rs")
        .generate()?
        .write_to_file(out.join("uhmm.h"));
    Ok(())
}
