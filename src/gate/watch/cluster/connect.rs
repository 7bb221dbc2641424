//! Finds the cluster: by flags, by the usual kubeconfig, or as the pod's own account.

use std::path::PathBuf;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};

use crate::util::diagnostic::{Diagnostic, Result};

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or the pod's own account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The context to use from it
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
}

pub async fn connect(connection: &Connection) -> Result<Client> {
    let unusable = |error: &dyn std::fmt::Display| {
        Diagnostic::new(format!("cannot find a cluster: {error}"))
            .help("check --kubeconfig and --context, or set KUBECONFIG")
    };
    let options = KubeConfigOptions {
        context: connection.context.clone(),
        ..KubeConfigOptions::default()
    };
    let mut config = match &connection.kubeconfig {
        Some(path) => {
            let kubeconfig = Kubeconfig::read_from(path).map_err(|error| unusable(&error))?;
            Config::from_custom_kubeconfig(kubeconfig, &options)
                .await
                .map_err(|error| unusable(&error))?
        }
        None if options.context.is_some() => Config::from_kubeconfig(&options)
            .await
            .map_err(|error| unusable(&error))?,
        None => Config::infer().await.map_err(|error| unusable(&error))?,
    };
    // We retry ourselves, so that the gate knows when it is blind.
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(5));
    if config.cluster_url.scheme_str() == Some("http") {
        config.root_cert.get_or_insert_default();
    }
    Client::try_from(config).map_err(|error| unusable(&error))
}
