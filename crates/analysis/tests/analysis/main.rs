//! The analyses as a library. The tests share one program, because each would be slow to link.

mod examples;
mod in_memory;

use std::path::{Path, PathBuf};

fn fixtures(set: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(set)
}
