//! `wait`.

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use super::gate::{Gate, Prepared};
use super::{Format, print};
use crate::gate::evaluate::{Ending, State};
use crate::gate::report::{Note, Progress};
use crate::gate::{self, Outcome};
use crate::spec::GateKind;
use crate::spec::exit;
use crate::util::diagnostic::Result;

/// Wait until expectations hold. This is what a gate's Job runs
#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 open, 1 error, 2 usage, 3 failed, 4 timed out.

Examples:
  wavegate wait -n kafka subscription/strimzi --timeout 10m
  wavegate wait -n kafka --children kafka.kafka.strimzi.io/main
  wavegate wait application/cert-manager crd/certificates.cert-manager.io
  wavegate wait pods -l app=web --min-count 3 --stable-for 30s
  wavegate wait '{kind: Job, name: migrate, ready: self.status.succeeded > 0}'"
)]
pub struct Wait {
    /// `json` also prints the final state on stdout
    #[arg(short, long, default_value = "text")]
    output: Format,
    #[command(flatten)]
    gate: Gate,
}

impl Wait {
    pub fn run(self) -> Result<ExitCode> {
        self.gate.run(
            GateKind::Job,
            async |Prepared {
                       spec,
                       readers,
                       recorder,
                   }| {
                let mut progress = Progress::new(
                    recorder.clone(),
                    std::io::stderr().is_terminal() && self.output == Format::Text,
                );
                let outcome = gate::wait(spec, &readers, recorder.clone(), |spec, assessment| {
                    progress.update(spec, assessment);
                })
                .await;
                progress.stop().await;
                let Outcome {
                    assessment,
                    snapshot,
                } = outcome?;
                let note = snapshot.opened.as_deref().map_or_else(
                    || Note::of(&assessment, snapshot.message.clone()),
                    Note::forced,
                );
                tracing::info!("{}", note.message);
                let code = match assessment.state {
                    _ if snapshot.ready => 0,
                    State::Ended(Ending::TimedOut) => exit::TIMED_OUT,
                    // A Job would only run again into the same wall.
                    State::Ended(Ending::Misconfigured) if recorder.is_none() => exit::ERROR,
                    State::Ended(Ending::Misconfigured | Ending::Failed | Ending::Superseded)
                    | State::Closed
                    | State::Open => exit::FAILED,
                };
                if let Some(recorder) = recorder.as_ref().filter(|_| code == 0) {
                    recorder.open_job(&note).await;
                }
                // A plain opening is not worth delaying the next wave for.
                let is_remarkable = note.is_warning
                    || assessment
                        .verdicts
                        .iter()
                        .any(|verdict| !verdict.notices.is_empty());
                if let Some(recorder) = recorder.filter(|_| is_remarkable) {
                    recorder.record(&note).await;
                    if code != 0 {
                        recorder.fail_job(&note).await;
                    }
                }
                if self.output == Format::Json {
                    print(|out| writeln!(out, "{}", serde_json::json!(snapshot)))?;
                }
                Ok(code.into())
            },
        )
    }
}
