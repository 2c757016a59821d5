//! The other end of `--control`.

use std::fs::File;
use std::io::{Read, Write};

use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

use super::process::await_readable;

/// A pair of FIFOs, for commands and for their acknowledgements.
pub struct Control {
    folder: TempDir,
    /// The FIFO that carries commands.
    pub commands: File,
    /// The FIFO that carries acknowledgements.
    pub acks: File,
}

impl Control {
    /// Creates and opens both FIFOs.
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let [commands, acks] = ["commands", "acks"].map(|name| {
            let path = folder.path().join(name);
            mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR).unwrap();
            // Opening both ends does not wait for a peer (fifo(7)).
            File::options().read(true).write(true).open(path).unwrap()
        });
        Self { folder, commands, acks }
    }

    /// The option that names the FIFOs by path.
    pub fn option(&self) -> String {
        format!("--control fifo:{0}/commands,{0}/acks", self.folder.path().display())
    }

    /// Sends a command and waits until it is acknowledged, in perf's five bytes.
    pub fn send(&mut self, command: &str) {
        self.commands.write_all(format!("{command}\n").as_bytes()).unwrap();
        await_readable(&self.acks, "an acknowledgement");
        let mut ack = [0; 16];
        let length = self.acks.read(&mut ack).unwrap();
        assert_eq!(&ack[..length], b"ack\n\0");
    }
}
