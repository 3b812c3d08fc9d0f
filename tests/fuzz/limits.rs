//! Holds each input to a limit of memory and of CPU time.

use bstr::BString;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// What an input may take: this for regular expressions' caches, and more for each of its bytes.
const BYTES: isize = 32 << 20;
const BYTES_A_BYTE: isize = 500;

/// An input that takes this long counts as a hang.
const SECONDS: u64 = 30;

thread_local! {
    /// The bytes that this thread holds now, and has held at most, since its input began.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    let (now, most) = HELD.get();
    HELD.set((now + change, most.max(now + change)));
}

// SAFETY: every call is passed on to the system's allocator as it came.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Of this process, and of the programs that it has run.
pub fn cpu_seconds() -> u64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let times = stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(4);
    times.map(|ticks| ticks.parse::<u64>().unwrap()).sum::<u64>() / 100
}

/// The input that is being checked, if the watchdog has not yet taken it.
pub struct Watch(Arc<Mutex<Option<BString>>>);

impl Watch {
    pub fn new() -> Self {
        let watch = Self(Arc::default());
        let shared = Arc::downgrade(&watch.0);
        std::thread::spawn(move || {
            let mut last = (BString::default(), cpu_seconds());
            while let Some(input) = shared.upgrade().map(|it| it.lock().unwrap().take()) {
                last = input.map_or(last, |input| (input, cpu_seconds()));
                if cpu_seconds() > last.1 + SECONDS {
                    let _ = writeln!(std::io::stderr(), "this input hangs: {:?}", last.0);
                    std::process::exit(1);
                }
                std::thread::sleep(Duration::from_secs(1));
            }
        });
        watch
    }

    pub fn over<T>(&self, input: &[u8], check: impl FnOnce() -> T) -> T {
        *self.0.lock().unwrap() = Some(input.into());
        HELD.set((0, 0));
        let (result, most) = (check(), HELD.get().1);
        assert!(most < BYTES + BYTES_A_BYTE * input.len() as isize, "it took {most} bytes");
        result
    }
}
