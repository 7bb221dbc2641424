//! An API server for the replies that a real one cannot be made to give. It serves Widgets, and the routes that a test adds.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

#[derive(Default)]
pub struct State {
    pub widgets: BTreeMap<String, Value>,
    /// Statuses for the next requests about Widgets.
    pub faults: VecDeque<u16>,
    /// By path: replies for other kinds, whatever the query.
    pub routes: BTreeMap<String, (u16, String)>,
    pub requests: Vec<String>,

    pub watches: Vec<TcpStream>,
    version: u64,
}

pub struct Fake {
    state: Arc<Mutex<State>>,
    pub url: String,
    pub kubeconfig: tempfile::NamedTempFile,
}

impl State {
    /// Without telling any watch.
    pub fn store(&mut self, name: &str, phase: &str) -> Value {
        self.version += 1;
        let metadata = json!({"name": name, "namespace": "prod", "uid": name, "resourceVersion": self.version.to_string()});
        self.widgets.insert(
            name.into(),
            json!({"metadata": metadata, "status": {"phase": phase}}),
        );
        self.widgets[name].clone()
    }

    pub fn send(&mut self, event: &Value) {
        self.send_all(std::slice::from_ref(event));
    }

    pub fn send_all(&mut self, events: &[Value]) {
        let lines: Vec<_> = events.iter().map(|event| format!("{event}\n")).collect();
        self.watches
            .retain_mut(|watch| watch.write_all(lines.concat().as_bytes()).is_ok());
    }

    /// Ends every watch so that its client must list again.
    pub fn expire_watches(&mut self) {
        let status = json!({"code": 410, "message": "too old resource version"});
        self.send(&json!({"type": "ERROR", "object": status}));
        self.watches.clear();
    }

    pub fn set(&mut self, name: &str, phase: &str) {
        let object = self.store(name, phase);
        self.send(&json!({"type": "MODIFIED", "object": object}));
    }

    /// No body means a watch.
    fn reply(&mut self, url: &str, head: &str) -> (u16, Option<Value>) {
        if let Some((status, _)) = self.routes.get(url.split('?').next().unwrap()) {
            return (*status, None);
        }
        let widgets = json!({"name": "widgets", "kind": "Widget", "namespaced": true, "verbs": ["list", "watch"]});
        match url.split('?').next().unwrap() {
            "/apis/example.com" => (
                200,
                Some(json!({"versions": [{"groupVersion": "example.com/v1"}]})),
            ),
            "/apis/example.com/v1" => (200, Some(json!({"resources": [widgets]}))),
            "/apis/example.com/v1/namespaces/prod/widgets" => match self.faults.pop_front() {
                Some(status) => (status, Some(json!({"message": "a fault"}))),
                None if url.contains("watch=true") => (200, None),
                None => (
                    200,
                    Some(
                        json!({"metadata": {"resourceVersion": self.version.to_string()}, "items": self.widgets.values().collect::<Vec<_>>()}),
                    ),
                ),
            },
            // As a careless proxy might, it repeats the request.
            "/api/v1/applications" => (500, Some(json!({"message": head}))),
            _ => (404, Some(json!({}))),
        }
    }
}

impl Fake {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let mut kubeconfig = tempfile::NamedTempFile::new().unwrap();
        let contexts = "[{name: fake, context: {cluster: fake, user: nobody, namespace: prod}}]";
        write!(kubeconfig, "{{current-context: fake, contexts: {contexts}, users: [{{name: nobody, user: {{}}}}], clusters: [{{name: fake, cluster: {{server: '{url}'}}}}]}}").unwrap();
        let state = Arc::<Mutex<State>>::default();
        let served = Arc::clone(&state);
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|stream| answer(stream, &served));
        });
        Self {
            state,
            url,
            kubeconfig,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn answer(mut stream: TcpStream, state: &Mutex<State>) {
    let head = BufReader::new(&stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    let Some(url) = head.split(' ').nth(1) else {
        return;
    };
    let mut state = state.lock().unwrap();
    state.requests.push(url.into());
    if let Some((status, text)) = state.routes.get(url.split('?').next().unwrap())
        && !url.contains("watch=true")
    {
        let _ = write!(
            stream,
            "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{text}"
        );
        return;
    }
    let (status, body) = state.reply(url, &head);
    let text = body.as_ref().map(Value::to_string).unwrap_or_default();
    if stream
        .write_all(format!("HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{text}").as_bytes())
        .is_ok()
        && body.is_none()
    {
        state.watches.push(stream);
    }
}
