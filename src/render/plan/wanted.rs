//! What a gate is told of the objects of its wave, so that it knows this sync's from their old or drifted selves.

use serde_json::Value;

use super::fingerprint::fingerprint;
use super::objects::{Object, Objects};
use super::resolve::Scope;
use super::{Entry, Gate, Inputs};
use crate::render::config::{Pointer, Stamp};
use crate::spec::{Content, Target, ValueHash};
use crate::util::diagnostic::Result;

#[derive(Debug, Clone)]
pub struct Wanted {
    /// Its index in the plan.
    pub object: usize,
    /// By which the gate's targets refer to it.
    pub stamp: String,
    pub left_out: Vec<Pointer>,
    pub content: String,
}

impl Wanted {
    /// `entries` look at the object.
    pub fn new(index: usize, object: &Object, value: &Value, entries: &[&Entry]) -> Self {
        let own = object.declared.as_ref();
        let own = Stamp::left_out(own.and_then(|own| own.options.stamp.as_ref()));
        let left_out = entries.iter().flat_map(|entry| &entry.left_out);
        let left_out: Vec<_> = left_out.chain(own).cloned().collect();
        let kept = without(value, &left_out);
        let (mut content, counted) = (Content::of(value), Content::of(&kept));
        for (place, value) in &mut content.0 {
            if !counted.0.contains_key(place) {
                *value = ValueHash::ANY;
            }
        }
        let declarations: Vec<_> = entries.iter().map(|entry| &entry.declaration).collect();
        Self {
            object: index,
            stamp: fingerprint(&kept, &declarations),
            left_out,
            content: content.encode(),
        }
    }
}

/// Its kind always stays, since that decides what must not be hashed.
pub fn without(object: &Value, left_out: &[Pointer]) -> Value {
    let mut kept = object.clone();
    for pointer in left_out {
        pointer.remove_from(&mut kept);
    }
    for key in ["apiVersion", "kind"] {
        kept[key] = object[key].clone();
    }
    kept
}

/// Makes a wait for something outside the source also wait for the controller of the object that declares it.
/// That object gets no fingerprint for this: its content tells enough.
pub fn add_declarers(objects: &Objects, gates: &mut [Gate], inputs: &Inputs<'_>) -> Result<()> {
    for gate in gates {
        for entry in &mut gate.entries {
            let expectation = &entry.expectation;
            let target = &expectation.target;
            let is_in_source = || target.is_named() && objects.selected(target).next().is_some();
            if expectation.is_requirement || expectation.owner.is_some() || is_in_source() {
                continue;
            }
            for index in entry.declared_by.clone() {
                let object = &objects.all[index];
                let Some(mut declarer) = readable(object, entry, objects, inputs) else {
                    continue;
                };
                if entry.stamps {
                    let wanted = Wanted::new(index, object, &*object.document.value()?, &[entry]);
                    let name = object.document.name.clone();
                    declarer.fingerprints.insert(name, wanted.stamp.clone());
                    gate.wanted.push(wanted);
                }
                entry.expectation.declarers.push(declarer);
            }
        }
    }
    Ok(())
}

/// The declarer, if it has a controller to wait for, and the gate can read it with no right that a project could refuse.
fn readable(
    object: &Object,
    entry: &Entry,
    objects: &Objects,
    inputs: &Inputs<'_>,
) -> Option<Target> {
    let kind = object.group_kind();
    if kind.is_builtin()
        || kind.is_argocd_app()
        || object.is_hook()
        || object.is(&entry.expectation.target)
    {
        return None;
    }
    let scope = Scope {
        declarer: Some(&object.document),
        namespace: Some(object.namespace.as_str()).filter(|namespace| !namespace.is_empty()),
        definitions: &objects.definitions,
        ..Scope::default()
    };
    let (declarer, _) = scope.itself(None).ok()?;
    let emits_no_rbac = inputs.settings.service_account.is_some();
    (declarer.namespace.is_some() || entry.has_cluster_rbac || emits_no_rbac).then_some(declarer)
}
