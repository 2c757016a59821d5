//! Packs the text in `data/` into the forms that the crate includes. One module for each data set.

fn main() {
    println!("cargo::rerun-if-changed=build");
}
