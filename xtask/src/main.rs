//! The `oxcart` binary. The catalog is embedded here, not in the library, so that editing a
//! recipe or a patch recompiles only this file.

use include_dir::{Dir, include_dir};
use std::process::ExitCode;

static CATALOG: [(&str, Dir); 4] = [
    ("recipes", include_dir!("$CARGO_MANIFEST_DIR/recipes")),
    ("patches", include_dir!("$CARGO_MANIFEST_DIR/patches")),
    ("toolchains", include_dir!("$CARGO_MANIFEST_DIR/toolchains")),
    ("tests/stack", include_dir!("$CARGO_MANIFEST_DIR/tests/stack")),
];

fn main() -> ExitCode {
    oxcart::cli::main(&CATALOG)
}
