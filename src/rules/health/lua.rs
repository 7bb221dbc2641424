//! Runs a health script as Argo CD does, in a sandbox with a deadline and a memory limit.
//!
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/lua/lua.go>

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use mlua::chunk::ChunkMode;
use mlua::{HookTriggers, Lua, LuaOptions, MultiValue, StdLib, VmState};
use serde_json::Value;

use super::{Health, Status};
use crate::spec::Script;

const DEADLINE: Duration = Duration::from_secs(1);
/// The deadline is checked between instructions, so a runaway pattern match outlives it. Then we leave the thread behind.
const ABANDON_AFTER: Duration = Duration::from_secs(3);
/// A starved or frozen pod makes any script late once.
const ATTEMPTS: usize = 2;
const MEMORY_LIMIT: usize = 32 << 20;
const TOO_SLOW: &str = "it ran for more than 1s";

type Call = (Script, Value, Timestamp);

#[derive(Default)]
pub struct Runner {
    worker: Option<(Sender<Call>, Receiver<Option<Health>>)>,
    /// By source: how many threads a script has cost us.
    abandoned: HashMap<String, usize>,
}

impl Runner {
    pub fn run(&mut self, script: &Script, object: &Value, now: Timestamp) -> Health {
        (0..ATTEMPTS)
            .find_map(|_| self.attempt(script, object, now))
            .unwrap_or_else(|| broken(TOO_SLOW))
    }

    /// `None` if it took too long.
    fn attempt(&mut self, script: &Script, object: &Value, now: Timestamp) -> Option<Health> {
        if self.abandoned.get(&script.source) >= Some(&ATTEMPTS) {
            return None;
        }
        let (calls, answers) = self.worker.get_or_insert_with(spawn_worker);
        let sent = calls.send((script.clone(), object.clone(), now));
        sent.ok()
            .and_then(|()| answers.recv_timeout(ABANDON_AFTER).ok())
            .unwrap_or_else(|| {
                self.worker = None;
                *self.abandoned.entry(script.source.clone()).or_default() += 1;
                None
            })
    }
}

fn spawn_worker() -> (Sender<Call>, Receiver<Option<Health>>) {
    let ((calls, inbox), (outbox, answers)) = (mpsc::channel::<Call>(), mpsc::channel());
    std::thread::spawn(move || {
        inbox
            .iter()
            .try_for_each(|(script, object, now)| outbox.send(run(&script, &object, now)).ok())
    });
    (calls, answers)
}

fn broken(reason: &str) -> Health {
    Health::new(
        Status::Unknown,
        format!("its health script failed: {reason}"),
    )
}

fn run(script: &Script, object: &Value, now: Timestamp) -> Option<Health> {
    let started = Instant::now();
    let read_clock = Rc::new(Cell::new(false));
    let health = match execute(script, object, now, started, Rc::clone(&read_clock)) {
        Ok(health) => health,
        Err(_) if started.elapsed() > DEADLINE => return None,
        Err(mlua::Error::MemoryError(_)) => broken("it used too much memory"),
        Err(error) => broken(error.to_string().lines().next().unwrap_or_default()),
    };
    Some(Health {
        is_timed: read_clock.get(),
        ..health
    })
}

/// Lua 5.1 reads `"\."` as `"."`, where 5.2 refuses it.
fn without_unknown_escapes(source: &str) -> String {
    let mut is_escaped = false;
    let mut mended = String::new();
    for character in source.chars() {
        if is_escaped && !character.is_ascii_digit() && !"abfnrtv\\\"'\n\r".contains(character) {
            mended.pop();
        }
        is_escaped = !is_escaped && character == '\\';
        mended.push(character);
    }
    mended
}

fn execute(
    script: &Script,
    object: &Value,
    now: Timestamp,
    started: Instant,
    read_clock: Rc<Cell<bool>>,
) -> mlua::Result<Health> {
    let lua = Lua::new_with(
        StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::OS,
        LuaOptions::new(),
    )?;
    let is_late = move || started.elapsed() > DEADLINE;
    let clock = lua.create_function(move |_, ()| {
        read_clock.set(true);
        Ok(now.as_second())
    })?;
    let arguments = (
        script.open_libs,
        clock,
        lua.create_function(move |_, ()| Ok(is_late()))?,
    );
    lua.load(include_str!("prelude.lua"))
        .set_name("=prelude")
        .call::<()>(arguments)?;
    lua.globals().set("obj", to_lua(&lua, object)?)?;
    lua.set_memory_limit(lua.used_memory() + MEMORY_LIMIT)?;
    lua.set_hook(
        HookTriggers::new().every_nth_instruction(10_000),
        move |_, _| {
            if is_late() {
                Err(mlua::Error::runtime(TOO_SLOW))
            } else {
                Ok(VmState::Continue)
            }
        },
    )?;
    let compile = |source: &str| {
        lua.load(source)
            .set_name("=health.lua")
            .set_mode(ChunkMode::Text)
            .into_function()
    };
    let chunk =
        compile(&script.source).or_else(|_| compile(&without_unknown_escapes(&script.source)))?;
    match chunk.call::<MultiValue>(())?.pop_back() {
        Some(mlua::Value::Table(table)) => read_answer(&table),
        None | Some(mlua::Value::Nil) => Ok(broken("it returned nothing")),
        Some(other) => Ok(broken(&format!(
            "it returned a {}, not a table",
            other.type_name()
        ))),
    }
}

fn read_answer(table: &mlua::Table) -> mlua::Result<Health> {
    let (mut status, mut message) = (String::new(), String::new());
    for pair in table.pairs::<mlua::Value, mlua::Value>() {
        let (mlua::Value::String(key), value) = pair? else {
            return Ok(broken("it returned a list"));
        };
        let field = match key.to_string_lossy().to_lowercase().as_str() {
            "status" => &mut status,
            "message" => &mut message,
            _ => continue,
        };
        let mlua::Value::String(text) = value else {
            return Ok(broken("its status and message must be strings"));
        };
        *field = text.to_string_lossy();
    }
    let statuses = [
        Status::Healthy,
        Status::Progressing,
        Status::Suspended,
        Status::Missing,
        Status::Degraded,
        Status::Unknown,
    ];
    Ok(
        match statuses
            .into_iter()
            .find(|known| known.to_string() == status)
        {
            Some(status) => Health::new(status, message),
            None => Health::new(Status::Unknown, "Lua returned an invalid health status"),
        },
    )
}

/// Nulls vanish, also from lists.
fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<mlua::Value> {
    Ok(match value {
        Value::Null => mlua::Value::Nil,
        Value::Bool(value) => mlua::Value::Boolean(*value),
        Value::Number(number) => mlua::Value::Number(number.as_f64().unwrap_or_default()),
        Value::String(text) => mlua::Value::String(lua.create_string(text)?),
        Value::Array(items) => {
            let table = lua.create_table_with_capacity(items.len(), 0)?;
            items
                .iter()
                .filter(|item| !item.is_null())
                .try_for_each(|item| table.raw_push(to_lua(lua, item)?))?;
            mlua::Value::Table(table)
        }
        Value::Object(map) => {
            let table = lua.create_table_with_capacity(0, map.len())?;
            map.iter()
                .try_for_each(|(key, value)| table.raw_set(key.as_str(), to_lua(lua, value)?))?;
            mlua::Value::Table(table)
        }
    })
}
