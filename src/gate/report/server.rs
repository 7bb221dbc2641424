//! The placeholder's HTTP endpoints.

use std::sync::Arc;
use std::time::Duration;

use axum::error_handling::HandleErrorLayer;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{BoxError, Json, Router};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tower::ServiceBuilder;
use tower::limit::GlobalConcurrencyLimitLayer;

use crate::gate::report::Snapshot;

const MAX_REQUESTS: usize = 32;
const REQUEST_DEADLINE: Duration = Duration::from_secs(2);
/// A connection serves one request, so a client that sends nothing cannot keep the kubelet out for long.
const MAX_CONNECTIONS: usize = 256;
const CONNECTION_DEADLINE: Duration = Duration::from_secs(3);

type Latest = State<watch::Receiver<Snapshot>>;

/// Never ends.
pub async fn serve(listener: TcpListener, snapshots: watch::Receiver<Snapshot>) {
    let limits = ServiceBuilder::new()
        .layer(HandleErrorLayer::new(|_: BoxError| async {
            StatusCode::SERVICE_UNAVAILABLE
        }))
        .load_shed()
        .layer(GlobalConcurrencyLimitLayer::new(MAX_REQUESTS))
        .timeout(REQUEST_DEADLINE);
    let router = Router::new()
        .route("/livez", get(|| async { "ok\n" }))
        .route("/readyz", get(readyz))
        .route(
            "/status",
            get(|State(latest): Latest| async move { Json(latest.borrow().clone()) }),
        )
        .route("/metrics", get(metrics))
        .layer(limits)
        .with_state(snapshots);
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = Arc::clone(&connections).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(async move {
            let connection = http1::Builder::new()
                .keep_alive(false)
                .max_buf_size(16 << 10)
                .serve_connection(TokioIo::new(stream), service);
            // A client that goes away is no concern of ours.
            let _ = tokio::time::timeout(CONNECTION_DEADLINE, connection).await;
            drop(permit);
        });
    }
}

async fn readyz(State(latest): Latest) -> impl IntoResponse {
    let snapshot = latest.borrow();
    (
        if snapshot.ready {
            StatusCode::OK
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        },
        format!("{}\n", snapshot.message),
    )
}

async fn metrics(State(latest): Latest) -> Result<impl IntoResponse, StatusCode> {
    let snapshot = latest.borrow();
    let mut registry = Registry::with_prefix("wavegate");
    registry.register(
        "ready",
        "Whether the placeholder is ready",
        ConstGauge::new(i64::from(snapshot.ready)),
    );
    registry.register(
        "failed",
        "Whether it shows a failure",
        ConstGauge::new(i64::from(snapshot.failure.is_some())),
    );
    registry.register(
        "watch_events",
        "Changes received from the cluster",
        ConstCounter::new(snapshot.changes_seen),
    );
    registry.register(
        "watch_errors",
        "Failed discoveries, lists and watches",
        ConstCounter::new(snapshot.watch_errors),
    );
    let [matches, blockers] = [(); 2].map(|()| Family::<[(&str, String); 2], Gauge>::default());
    for (index, line) in snapshot.expectations.iter().enumerate() {
        // The encoder does not escape label values.
        let labels = [
            ("index", index.to_string()),
            ("expectation", line.expectation.replace(['"', '\\'], "'")),
        ];
        matches
            .get_or_create(&labels)
            .set(line.match_count.try_into().unwrap_or(i64::MAX));
        blockers
            .get_or_create(&labels)
            .set(line.blocker_count.try_into().unwrap_or(i64::MAX));
    }
    registry.register(
        "expectation_matches",
        "Objects that match an expectation",
        matches,
    );
    registry.register(
        "expectation_blockers",
        "Reasons for which an expectation does not hold",
        blockers,
    );
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok((
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    ))
}
