//! Has the page's linker write where each table lies in memory, for `www/engine/tables.mjs`.

fn main() {
    println!("cargo::rerun-if-changed=src/wasm/build_script.rs");
    if let (Ok("wasm32"), Ok(out)) =
        (std::env::var("CARGO_CFG_TARGET_ARCH").as_deref(), std::env::var("OUT_DIR"))
    {
        // Beside the module itself, in the folder of its profile.
        println!("cargo::rustc-link-arg-cdylib=-Map={out}/../../../cellsift.map");
    }
}
