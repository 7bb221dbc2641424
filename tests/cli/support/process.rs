//! A `wait` or `serve` that runs beside a test.

use std::process::{Child, Command};

use super::fake::Fake;
use super::{Run, until, wavegate};

pub struct Process {
    child: Child,
    dir: tempfile::TempDir,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let file = |name| std::fs::File::create(dir.path().join(name)).unwrap();
        Self {
            child: command
                .stdout(file("out"))
                .stderr(file("err"))
                .spawn()
                .unwrap(),
            dir,
        }
    }

    pub fn against(fake: &Fake, arguments: &str) -> Self {
        Self::start(
            wavegate()
                .args(arguments.split(' '))
                .arg("--kubeconfig")
                .arg(fake.kubeconfig.path()),
        )
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.path().join(name)).unwrap()
    }

    /// Waits until it has said `text`, and fails if it ends first. Returns the rest of that line.
    #[track_caller]
    pub fn says(&mut self, text: &str) -> String {
        until(text, || {
            assert!(
                self.child.try_wait().unwrap().is_none(),
                "it ended before `{text}`:\n{}",
                self.read("err")
            );
            Some(
                self.read("err")
                    .split_once(text)?
                    .1
                    .split_once('\n')?
                    .0
                    .to_owned(),
            )
        })
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn finish(mut self) -> Run {
        let status = until("its exit", || self.child.try_wait().unwrap());
        Run {
            code: status.code().unwrap(),
            out: self.read("out"),
            err: self.read("err"),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}
