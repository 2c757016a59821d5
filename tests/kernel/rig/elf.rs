//! A program with no libc and no loader, so that its instruction count is known by reading it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempDir;

const BASE: u64 = 0x40_0000;
const FILE_HEADER: u16 = 64;
const PROGRAM_HEADER: u16 = 56;
const ENTRY: u64 = BASE + (FILE_HEADER + PROGRAM_HEADER) as u64;

#[cfg(target_arch = "aarch64")]
mod arch {
    pub const MACHINE: u16 = libc::EM_AARCH64;
    pub const LOOP_OFFSET: u64 = 8;
    pub const OUTSIDE_LOOP: u64 = 5;

    pub fn code(turns: u32) -> Vec<u8> {
        [
            0x5280_0000 | (turns & 0xffff) << 5, // movz w0, #low
            0x72a0_0000 | (turns >> 16) << 5,    // movk w0, #high, lsl 16
            0x7100_0400,                         // subs w0, w0, #1
            0x54ff_ffe1,                         // b.ne .-4
            0xd280_0000,                         // movz x0, #0
            0xd280_0ba8,                         // movz x8, #93 (exit)
            0xd400_0001,                         // svc #0
        ]
        .map(u32::to_le_bytes)
        .concat()
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    pub const MACHINE: u16 = libc::EM_X86_64;
    pub const LOOP_OFFSET: u64 = 5;
    pub const OUTSIDE_LOOP: u64 = 4;

    pub fn code(turns: u32) -> Vec<u8> {
        let [a, b, c, d] = turns.to_le_bytes();
        vec![
            0xb9, a, b, c, d, // mov ecx, turns
            0xff, 0xc9, // dec ecx
            0x75, 0xfc, // jnz .-2
            0x31, 0xff, // xor edi, edi
            0xb8, 60, 0, 0, 0, // mov eax, 60 (exit)
            0x0f, 0x05, // syscall
        ]
    }
}

/// An executable that goes round a two-instruction loop and exits with status 0.
pub struct Loop {
    folder: TempDir,
    turns: u32,
}

impl Loop {
    /// The address of the loop's first instruction.
    pub const TOP: u64 = ENTRY + arch::LOOP_OFFSET;

    /// Writes the program to a folder of its own.
    pub fn new(turns: u32) -> Self {
        let folder = TempDir::new().unwrap();
        let program = Self { folder, turns };
        fs::write(program.path(), image(&arch::code(turns))).unwrap();
        program.set_mode(0o755);
        program
    }

    /// Where the program is.
    pub fn path(&self) -> PathBuf {
        self.folder.path().join("loop")
    }

    /// Changes its permission bits.
    pub fn set_mode(&self, mode: u32) {
        fs::set_permissions(self.path(), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// How many instructions one run executes, the final system call included.
    pub fn instructions(&self) -> u64 {
        2 * u64::from(self.turns) + arch::OUTSIDE_LOOP
    }
}

/// One read-only, executable segment that maps the whole file; the fields are those of elf(5).
fn image(code: &[u8]) -> Vec<u8> {
    let size = ENTRY - BASE + code.len() as u64;
    [
        &b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0"[..], // 64-bit, little-endian
        &libc::ET_EXEC.to_le_bytes(),
        &arch::MACHINE.to_le_bytes(),
        &libc::EV_CURRENT.to_le_bytes(),
        &ENTRY.to_le_bytes(),
        &u64::from(FILE_HEADER).to_le_bytes(), // e_phoff
        &[0; 12],                              // e_shoff, e_flags
        &FILE_HEADER.to_le_bytes(),
        &PROGRAM_HEADER.to_le_bytes(),
        &1_u16.to_le_bytes(), // e_phnum
        &[0; 6],              // no sections
        &libc::PT_LOAD.to_le_bytes(),
        &(libc::PF_R | libc::PF_X).to_le_bytes(),
        &[0, BASE, BASE].map(u64::to_le_bytes).concat(), // p_offset, p_vaddr, p_paddr
        &[size, size, 0x1_0000].map(u64::to_le_bytes).concat(), // p_filesz, p_memsz, p_align
        code,
    ]
    .concat()
}
