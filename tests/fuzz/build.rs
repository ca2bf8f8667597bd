fn main() {
    println!("cargo::rerun-if-changed=c_api/sizes.c");
    println!("cargo::rerun-if-changed=../../include/uhmm.h");
    cc::Build::new()
        .file("c_api/sizes.c")
        .include("../../include")
        .warnings_into_errors(true)
        .compile("sizes");
}
