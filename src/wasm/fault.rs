//! Crashes, made visible to the page. A thread that traps cannot report, and the others wait for it for ever,
//! so the cause is first left in a word of shared memory that the page watches.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wasm_bindgen::prelude::*;

enum Fault {
    Panic = 1,
    OutOfMemory = 2,
}

static FAULT: AtomicU32 = AtomicU32::new(0);

#[wasm_bindgen(js_name = faultAddress)]
pub fn fault_address() -> usize {
    FAULT.as_ptr() as usize
}

pub fn watch_for_panics() {
    std::panic::set_hook(Box::new(|panic| {
        FAULT.fetch_max(Fault::Panic as u32, Relaxed);
        web_sys::console::error_1(&panic.to_string().into());
    }));
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn noted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        FAULT.store(Fault::OutOfMemory as u32, Relaxed);
    }
    memory
}

// SAFETY: every call goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        noted(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        unsafe { System.dealloc(memory, layout) }
    }
}
