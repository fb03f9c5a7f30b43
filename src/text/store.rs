//! Keeps input until the process ends, so that all that borrows from it is `'static`.
//!
//! Faulting in fresh memory costs more than filling it, so the text goes to large blocks of huge pages.

use std::cell::Cell;
use std::sync::{Mutex, PoisonError};

use memmap2::MmapMut;

const BLOCK: usize = 32 << 20;
/// How much of a block a thread takes at a time.
const SLAB: usize = 128 << 10;

pub fn keep(text: &str) -> &'static str {
    let place = room(text.len());
    place.copy_from_slice(text.as_bytes());
    str::from_utf8(place).expect("it is a copy of a text")
}

pub fn room(length: usize) -> &'static mut [u8] {
    thread_local!(static FREE: Cell<&'static mut [u8]> = Cell::default());
    if length > SLAB / 8 {
        return reserve(length);
    }
    let mut free = FREE.take();
    let place = split_off(&mut free, length, || reserve(SLAB));
    FREE.set(free);
    place
}

fn reserve(length: usize) -> &'static mut [u8] {
    static FREE: Mutex<&'static mut [u8]> = Mutex::new(&mut []);
    split_off(&mut FREE.lock().unwrap_or_else(PoisonError::into_inner), length, || {
        let block = MmapMut::map_anon(length.max(BLOCK)).expect("there is memory for the input");
        #[cfg(target_os = "linux")]
        let _ = block.advise(memmap2::Advice::HugePage);
        &mut Box::leak(Box::new(block))[..]
    })
}

fn split_off(
    free: &mut &'static mut [u8],
    length: usize,
    refill: impl FnOnce() -> &'static mut [u8],
) -> &'static mut [u8] {
    if free.len() < length {
        *free = refill();
    }
    free.split_off_mut(..length).expect("a refill is long enough")
}
