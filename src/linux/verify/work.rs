//! The workloads: a loop, the memory that it needs, and what must happen before it is counted.

use std::hint::black_box;
use std::thread::sleep;
use std::time::Duration;
use std::{io, ptr, slice};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};
use rustix::param::page_size;

use super::loops;

const LINE: usize = 64;
/// Prefetchers work within 4 KiB. The extra line spreads the slots over a cache's sets.
const FAR: usize = 4096 + LINE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    Spin,
    Multiply,
    RandomBranch,
    SteadyBranch,
    Load,
    Store,
    /// Loads scattered over this many adjacent cache lines.
    Lines(usize),
    /// One load from each of some lines that have been flushed from every cache.
    FlushedLines,
    /// Loads scattered over this many pages. Never written, they all show the kernel's page of
    /// zeros: that takes no memory, and a TLB cannot join neighbours in one entry.
    Pages(usize),
    /// One store to each of some new pages.
    NewPages,
    Sleep,
    SystemCall,
}

/// A workload that is ready to run once.
pub(crate) struct Prepared {
    work: Work,
    rounds: u64,
    memory: Mapping,
    stride: usize,
}

impl Work {
    pub fn prepare(self, rounds: u64) -> io::Result<Prepared> {
        let (slots, stride) = match self {
            Self::Lines(lines) => (lines, LINE),
            Self::FlushedLines => ((rounds as usize).next_power_of_two(), FAR),
            Self::Pages(pages) => (pages, page_size()),
            Self::NewPages => (rounds as usize, page_size()),
            _ => (1, 1),
        };
        let mut memory = Mapping::new(slots * stride)?;
        let bytes = memory.bytes();
        if matches!(self, Self::Lines(_) | Self::FlushedLines) {
            bytes.iter_mut().step_by(stride).for_each(|byte| *black_box(byte) = 0);
        }
        match self {
            Self::FlushedLines => bytes.iter().step_by(stride).for_each(loops::flush),
            Self::Lines(_) | Self::Pages(_) => loops::scatter(bytes, stride, slots as u64),
            _ => {}
        }
        Ok(Prepared { work: self, rounds, memory, stride })
    }
}

impl Prepared {
    pub fn run(&mut self) {
        let (rounds, bytes) = (self.rounds, self.memory.bytes());
        match self.work {
            Work::Spin => loops::spin(rounds),
            Work::Multiply => loops::multiply(rounds),
            Work::RandomBranch => loops::toss(1 << 63, rounds),
            Work::SteadyBranch => loops::toss(0, rounds),
            Work::Load => loops::load(rounds),
            Work::Store => loops::store(rounds),
            Work::Lines(_) | Work::FlushedLines | Work::Pages(_) => {
                loops::scatter(bytes, self.stride, rounds);
            }
            Work::NewPages => {
                bytes.iter_mut().step_by(self.stride).for_each(|byte| *black_box(byte) = 1);
            }
            Work::Sleep => (0..rounds).for_each(|_| nap()),
            Work::SystemCall => (0..rounds).for_each(|_| _ = black_box(rustix::process::getppid())),
        }
    }
}

/// Long enough that the thread is switched out before its timer fires.
pub(crate) fn nap() {
    sleep(Duration::from_micros(500));
}

/// Untouched memory in pages of the smallest size.
struct Mapping {
    start: *mut u8,
    length: usize,
}

impl Mapping {
    fn new(length: usize) -> io::Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let start = unsafe { mm::mmap_anonymous(ptr::null_mut(), length, access, flags) }?;
        let mapping = Self { start: start.cast(), length };
        // SAFETY: the range is ours, and this advice leaves its contents alone.
        match unsafe { mm::madvise(start, length, Advice::LinuxNoHugepage) } {
            // A kernel without transparent huge pages does not know the advice.
            Ok(()) | Err(rustix::io::Errno::INVAL) => Ok(mapping),
            Err(errno) => Err(errno.into()),
        }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the range is mapped, reads as zeros at first, and has no other owner.
        unsafe { slice::from_raw_parts_mut(self.start, self.length) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: no borrow of the range is left. If this fails, only address space is lost.
        let _ = unsafe { mm::munmap(self.start.cast(), self.length) };
    }
}
