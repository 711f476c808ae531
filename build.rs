//! Links the unwinder into the `fsgate` command, since loading `libgcc_s` takes a twentieth of a short command's time.
//!
//! Programs that embed the library are not affected. Where the archive is not found, the command links as usual.

use std::{env, path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native = variable("TARGET").ends_with("-linux-gnu") && variable("TARGET") == variable("HOST");
    // A static build has the archive already, and another linker may have another unwinder.
    if !is_native || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") || !variable("RUSTC_LINKER").is_empty()
    {
        return;
    }
    let Ok(answer) = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output() else { return };
    let archive = String::from_utf8_lossy(answer.stdout.trim_ascii());
    if Path::new(&*archive).is_absolute() {
        for argument in ["-Wl,--whole-archive", &archive, "-Wl,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}
