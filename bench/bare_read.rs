//! Reads a manifest as `check` does and steps over its JSON, keeping nothing: the limit for one thread.

use std::io::Read;

fn main() -> anyhow::Result<()> {
    let mut file = std::fs::File::open("target/manifest.json")?;
    let mut bytes = memmap2::MmapMut::map_anon(file.metadata()?.len().try_into()?)?;
    #[cfg(target_os = "linux")]
    bytes.advise(memmap2::Advice::HugePage)?;
    file.read_exact(&mut bytes)?;
    Ok(jiter::Jiter::new(&bytes).with_allow_inf_nan().next_skip()?)
}
