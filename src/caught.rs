//! Two of the parsers that we use panic on some invalid text. That is an error in the input, and no crash.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local!(static IS_EXPECTED: Cell<bool> = const { Cell::new(false) });

/// None if `parse` panics. Nothing is printed then.
pub fn caught<T>(parse: impl FnOnce() -> T) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |cause| {
            if !IS_EXPECTED.get() {
                print(cause);
            }
        }));
    });
    IS_EXPECTED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_EXPECTED.set(false);
    result.ok()
}
