//! Builds the viewer and the page, so that `cargo build` alone yields the whole program.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const TARGET: &str = "wasm32-unknown-unknown";

fn main() {
    if let Err(error) = build() {
        println!("cargo::error={error}");
    }
}

fn build() -> Result {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in ["web/src", "web/Cargo.toml", "crates/viewer/src", "crates/protocol/src", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    // Shared by all builds in this target folder, but apart from it, since cargo holds its lock.
    let shared = out.ancestors().nth(4).ok_or("OUT_DIR is not where it used to be")?.join("viewer");
    let (www, page) = (out.join("www"), out.join("page"));
    fs::create_dir_all(&page)?;
    let wasm = compile_viewer(&root, &shared)?;
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(wasm)
        .web(true)?
        .out_name("viewer")
        .generate(www.join("viewer"))?;
    fs::copy(www.join("viewer/viewer_bg.wasm"), page.join("docent.wasm"))?;
    bundle(&root.join("www"), &www, &page)?;

    let (mut hasher, html) = (DefaultHasher::new(), fs::read_to_string(www.join("index.html"))?);
    for name in ["docent.wasm", "page.js", "own.js", "page.css", "webgl.js"] {
        fs::read(page.join(name))?.hash(&mut hasher);
    }
    let hash = format!("{:016x}", hasher.finish());
    fs::write(page.join("index.html"), html.replace("HASH", &hash))?;
    println!("cargo::rustc-env=DOCENT_PAGE_HASH={hash}");
    Ok(())
}

fn compile_viewer(root: &Path, target_dir: &Path) -> Result<PathBuf> {
    let library = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if !Path::new(String::from_utf8_lossy(&library.stdout).trim()).exists() {
        return Err(format!("Rust's wasm target is missing. Run: rustup target add {TARGET}").into());
    }
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root)
        .args(["build", "--locked", "-p", "docent-web", "--profile", "wasm", "--target", TARGET, "--target-dir"])
        .arg(target_dir);
    // The host's link flags break the wasm linker, and under clippy a lint would fail this build.
    for name in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"] {
        cargo.env_remove(name);
    }
    run(&mut cargo)?;
    Ok(target_dir.join(TARGET).join("wasm/docent_web.wasm"))
}

/// Works on a copy, since a build may not write beside its sources.
fn bundle(sources: &Path, copy: &Path, page: &Path) -> Result {
    let is_installed = copy.join("node_modules/.package-lock.json").exists()
        && fs::read(copy.join("package-lock.json")).ok() == Some(fs::read(sources.join("package-lock.json"))?);
    for entry in fs::read_dir(sources)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            println!("cargo::rerun-if-changed={}", entry.path().display());
            fs::copy(entry.path(), copy.join(entry.file_name()))?;
        }
    }
    let (npm, esbuild) = if cfg!(windows) { ("npm.cmd", "esbuild.cmd") } else { ("npm", "esbuild") };
    if !is_installed {
        run(Command::new(npm).current_dir(copy).args([
            "ci",
            "--ignore-scripts",
            "--prefer-offline",
            "--global=false",
        ]))?;
    }
    let mut command = Command::new(copy.join("node_modules/.bin").join(esbuild));
    command.current_dir(copy).args([
        "page.ts",
        "own.ts",
        "webgl.ts",
        "--bundle",
        "--minify",
        "--format=esm",
        "--target=es2022",
        "--log-level=warning",
    ]);
    run(command.arg(format!("--outdir={}", page.display())))
}

fn run(command: &mut Command) -> Result {
    let program = command.get_program().to_string_lossy().into_owned();
    match command.stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} failed: {status}").into()),
        Err(error) => Err(format!("cannot run {program}: {error}. Building docent needs Node.js and npm.").into()),
    }
}
