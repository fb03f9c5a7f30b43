//! Reads a manifest and steps over its JSON, keeping nothing: the least that any checker of it must do.

fn main() {
    let bytes = std::fs::read("target/manifest.json").expect("there is a manifest");
    jiter::Jiter::new(&bytes).with_allow_inf_nan().next_skip().expect("it is JSON");
}
