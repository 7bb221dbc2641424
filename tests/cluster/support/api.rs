//! Plain HTTP to the harness's proxy of the Kubernetes API, and to Argo CD's API.

use std::sync::LazyLock;

use base64::Engine;
use serde_json::{Value, json};

use super::until;

static AGENT: LazyLock<ureq::Agent> = LazyLock::new(|| {
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .into()
});

/// The status, or 0 where nothing answered, and the body.
pub fn request(method: &str, url: &str, headers: &[(&str, &str)], body: &Value) -> (u16, String) {
    let request = headers.iter().fold(
        http::Request::builder().method(method).uri(url),
        |request, (name, value)| request.header(*name, *value),
    );
    let reply = if body.is_null() {
        AGENT.run(request.body(()).unwrap())
    } else {
        AGENT.run(request.body(body.to_string()).unwrap())
    };
    match reply {
        Ok(mut reply) => (
            reply.status().as_u16(),
            reply.body_mut().read_to_string().unwrap_or_default(),
        ),
        Err(error) => (0, error.to_string()),
    }
}

pub fn call(method: &str, path: &str, content_type: &str, body: &Value) -> (u16, String) {
    request(
        method,
        &format!("http://127.0.0.1:8001{path}"),
        &[("content-type", content_type)],
        body,
    )
}

fn path_in(api_version: &str, kind: &str, namespace: &str, name: &str) -> String {
    let is_global = [
        "Namespace",
        "CustomResourceDefinition",
        "ClusterRole",
        "ClusterRoleBinding",
    ]
    .contains(&kind)
        || kind.ends_with("WebhookConfiguration");
    let scope = if is_global {
        String::new()
    } else {
        format!("/namespaces/{namespace}")
    };
    let root = if api_version == "v1" { "api" } else { "apis" };
    format!(
        "/{root}/{api_version}{scope}/{}s/{name}",
        kind.to_lowercase()
    )
    .trim_end_matches('/')
    .into()
}

/// `kind` may be preceded by its API version, as in `example.com/v1/Widget`.
pub fn path(kind: &str, namespace: &str, name: &str) -> String {
    let api_version = match kind {
        "Deployment" => "apps/v1",
        "Job" => "batch/v1",
        "Role" | "RoleBinding" | "ClusterRole" => "rbac.authorization.k8s.io/v1",
        "Application" | "ApplicationSet" | "AppProject" => "argoproj.io/v1alpha1",
        "Subscription" | "ClusterServiceVersion" | "InstallPlan" => "operators.coreos.com/v1alpha1",
        "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
        "Widget" => "example.com/v1",
        _ => "v1",
    };
    let (api_version, kind) = kind.rsplit_once('/').unwrap_or((api_version, kind));
    path_in(api_version, kind, namespace, name)
}

pub fn get(path: &str) -> Value {
    until(path, || match call("GET", path, "", &Value::Null) {
        (200, body) => serde_json::from_str(&body).ok(),
        (404, _) => Some(Value::Null),
        _ => None,
    })
}

pub fn list(path: &str) -> Vec<Value> {
    get(path)["items"].as_array().cloned().unwrap_or_default()
}

#[track_caller]
pub fn patch(path: &str, changes: &Value) {
    let (status, body) = call("PATCH", path, "application/merge-patch+json", changes);
    assert_eq!(status, 200, "{path}: {body}");
}

pub fn apply(namespace: &str, object: &Value) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .unwrap_or(namespace);
    let path = path_in(
        &text(&object["apiVersion"]),
        &text(&object["kind"]),
        namespace,
        super::name(object),
    );
    // A kind is served a moment after its CRD is created.
    let (status, body) = until(&path, || {
        Some(call(
            "PATCH",
            &format!("{path}?fieldManager=test&force=true"),
            "application/apply-patch+yaml",
            object,
        ))
        .filter(|(status, _)| *status != 404)
    });
    assert!((200..300).contains(&status), "{path}: {body}");
}

pub static ADMIN: LazyLock<String> = LazyLock::new(|| {
    let encoded = until("Argo CD's password", || {
        get(&path("Secret", "argocd", "argocd-initial-admin-secret"))["data"]["password"]
            .as_str()
            .map(str::to_owned)
    });
    let password = String::from_utf8(
        base64::engine::general_purpose::STANDARD
            .decode(encoded)
            .unwrap(),
    )
    .unwrap();
    let login = json!({"username": "admin", "password": password});
    until("a session", || {
        let (_, body) = request(
            "POST",
            "http://127.0.0.1:8080/api/v1/session",
            &[("content-type", "application/json")],
            &login,
        );
        serde_json::from_str::<Value>(&body).ok()?["token"]
            .as_str()
            .map(str::to_owned)
    })
});

pub fn admin_token() -> &'static str {
    &ADMIN
}

/// As Argo CD's administrator.
pub fn argocd(method: &str, path: &str, body: &Value) -> (u16, Value) {
    let headers = [
        ("content-type", "application/json"),
        ("authorization", &format!("Bearer {}", *ADMIN)),
    ];
    let (status, body) = request(
        method,
        &format!("http://127.0.0.1:8080/api/v1/{path}"),
        &headers,
        body,
    );
    (status, serde_json::from_str(&body).unwrap_or(body.into()))
}

/// The `argocd` command, as its administrator.
pub fn argocd_command() -> std::process::Command {
    let mut command = std::process::Command::new("argocd");
    command
        .args([
            "--server=127.0.0.1:8080",
            "--plaintext",
            "--config=/run/no-argocd-config",
        ])
        .env("ARGOCD_AUTH_TOKEN", &*ADMIN);
    command
}
