//! The placeholder's routes.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::fake::Fake;
use crate::support::process::Process;
use crate::support::{assert_has, until, yaml};
use crate::wait::await_watch;

fn serve(fake: &Fake) -> (Process, String) {
    let mut process = Process::against(
        fake,
        "serve widget.example.com/main --listen 127.0.0.1:0 --grace 1",
    );
    let address = process.says("listening on ");
    (process, address)
}

pub fn get(address: &str, route: &str) -> (u16, String) {
    let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
    stream
        .write_all(format!("GET {route} HTTP/1.1\r\nhost: test\r\n\r\n").as_bytes())
        .unwrap();
    stream.read_to_string(&mut reply).unwrap();
    (
        reply[9..12].parse().unwrap(),
        reply.split_once("\r\n\r\n").unwrap().1.into(),
    )
}

#[track_caller]
pub fn await_readyz(address: &str, status: u16, text: &str) {
    until(text, || {
        Some(get(address, "/readyz")).filter(|reply| reply.0 == status && reply.1.contains(text))
    });
}

#[test]
fn readiness_follows_the_expectation_and_status_says_why() {
    let fake = Fake::start();
    fake.state().store("main", "Creating");
    let (_process, address) = serve(&fake);
    assert_eq!(
        (
            get(&address, "/readyz").0,
            get(&address, "/livez").0,
            get(&address, "/other").0
        ),
        (503, 200, 404)
    );
    await_readyz(&address, 503, "phase is Creating");
    let line = &yaml(&get(&address, "/status").1)["expectations"][0];
    assert_eq!(
        (
            line["matches"][0].as_str(),
            line["blockers"][0]["message"].as_str()
        ),
        (
            Some("Widget/main"),
            Some("is Progressing: phase is Creating")
        )
    );
    await_watch(&fake);
    fake.state().set("main", "Ready");
    await_readyz(&address, 200, "open");
    assert_has(
        &get(&address, "/metrics").1,
        &["wavegate_ready 1", "wavegate_watch_errors_total 0", "# EOF"],
    );
}

#[test]
fn it_goes_unready_once_it_has_been_blind_past_the_grace() {
    let fake = Fake::start();
    fake.state().store("main", "Ready");
    let (_process, address) = serve(&fake);
    await_readyz(&address, 200, "open");
    await_watch(&fake);
    fake.state().faults.extend([503; 1000]);
    fake.state().watches.clear();
    await_readyz(&address, 503, "cannot be read: 503");
    assert_has(
        yaml(&get(&address, "/status").1)["lastWatchError"]["message"]
            .as_str()
            .unwrap(),
        &["a fault"],
    );
    fake.state().faults.clear();
    await_readyz(&address, 200, "open");
}

#[test]
fn clients_that_send_nothing_are_dropped_and_keep_no_probe_out() {
    let (_process, address) = serve(&Fake::start());
    let mut silent: Vec<_> = (0..100)
        .map(|_| TcpStream::connect(&address).unwrap())
        .collect();
    assert_eq!(get(&address, "/livez").0, 200);
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);
}
