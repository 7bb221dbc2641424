//! The objects of one kind under one watch, grouped by standing and by owner.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::{Seen, Sight, Standing};

#[derive(Debug, Default)]
pub struct Group([BTreeMap<Rc<str>, Rc<Seen>>; Standing::ALL.len()]);

impl Group {
    pub fn with(&self, standing: Standing) -> impl ExactSizeIterator<Item = &Seen> {
        self.0[standing as usize].values().map(Rc::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Seen> {
        Standing::ALL.into_iter().flat_map(|standing| self.with(standing))
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(BTreeMap::len).sum()
    }

    pub fn get(&self, key: &str) -> Option<&Seen> {
        self.0.iter().find_map(|objects| objects.get(key)).map(Rc::as_ref)
    }

    fn insert(&mut self, seen: &Rc<Seen>) {
        self.0[seen.standing as usize].insert(Rc::clone(&seen.key), Rc::clone(seen));
    }

    fn remove(&mut self, key: &str) -> Option<Rc<Seen>> {
        self.0.iter_mut().find_map(|objects| objects.remove(key))
    }
}

#[derive(Debug, Default)]
pub struct Table {
    pub sight: Sight,
    /// The request for confirmation that its last complete list answered.
    pub confirmed: u64,
    all: Group,
    by_owner: HashMap<Box<str>, Group>,
    /// During a list: what it has not brought yet.
    unlisted: HashSet<Rc<str>>,
}

impl Table {
    pub fn all(&self) -> &Group {
        &self.all
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Seen> {
        self.all.get(&format!("{namespace}/{name}"))
    }

    pub fn owned_by(&self, uid: &str) -> Option<&Group> {
        self.by_owner.get(uid)
    }

    /// Whether `key` is here, and not in doubt because a list is under way.
    pub fn is_current(&self, key: &str) -> bool {
        self.all.get(key).is_some() && !self.unlisted.contains(key)
    }

    pub fn put(&mut self, seen: Seen) {
        self.remove(&seen.key);
        let seen = Rc::new(seen);
        self.all.insert(&seen);
        for owner in seen.owners.iter().filter(|owner| !owner.is_empty()) {
            self.by_owner.entry(owner.clone()).or_default().insert(&seen);
        }
    }

    /// Notes that a list brought `key` unchanged.
    pub fn keep(&mut self, key: &str) {
        self.unlisted.remove(key);
    }

    pub fn remove(&mut self, key: &str) {
        self.unlisted.remove(key);
        for owner in self.all.remove(key).iter().flat_map(|seen| &seen.owners) {
            if let Some(group) = self.by_owner.get_mut(owner) {
                group.remove(key);
                if group.len() == 0 {
                    self.by_owner.remove(owner);
                }
            }
        }
    }

    pub fn begin_list(&mut self) {
        self.unlisted = self.all.iter().map(|seen| Rc::clone(&seen.key)).collect();
    }

    pub fn end_list(&mut self, confirmed: u64) {
        for key in std::mem::take(&mut self.unlisted) {
            self.remove(&key);
        }
        (self.sight, self.confirmed) = (Sight::Live, confirmed);
    }
}
