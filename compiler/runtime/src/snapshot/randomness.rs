//! What a snapshot holds of random numbers, beside the seed.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::KernelArg;
use crate::arguments::Arguments;
use crate::storage::Storage;
use crate::streams::{Identity, Position, SiteCount, Sources, digest, mix};

/// A member's path, and which of its fields is meant. A list has two, and a member that is skipped any number.
pub type Key = (String, u32);

#[derive(Default)]
pub struct Randomness {
    pub streams: BTreeMap<Key, Position>,
    /// In order. One that was taken has all sites of its device, since it cannot know which will matter later.
    pub sites: Vec<SiteCount>,
    /// The start of the checksum of a file of version 1, which has neither of the above.
    pub version_1: Option<u64>,
}

impl Randomness {
    /// A stream that it lacks gets an identity from its key, and goes on from these `launches`.
    pub fn position(&self, key: &Key, launches: u64) -> Position {
        self.streams.get(key).cloned().unwrap_or_else(|| {
            let site = mix(digest(&key.0), self.version_1.unwrap_or(0));
            Position { identity: Identity { site, number: key.1.into(), twin: 0 }, launches, ..Position::default() }
        })
    }

    /// The sites that have to do with its value.
    pub fn own_sites(&self) -> Vec<SiteCount> {
        let has_stream = |site| self.streams.values().any(|position| position.identity.site == site);
        self.sites.iter().filter(|count| count.is_source || has_stream(count.site)).copied().collect()
    }
}

/// Where a field's stream is to go on.
pub struct Resumption(pub Position, pub Sources);

impl Resumption {
    pub fn apply(self, storage: &Storage) {
        storage.stream.resume(storage.device.streams(), self.0, self.1);
    }
}

/// The memory of each field of a value. Sparse fields' trees are left out, so that the order holds in any layout.
pub fn fields_of(value: &impl KernelArg) -> Vec<Arc<Storage>> {
    let (mut args, mut fields) = (Arguments::default(), Vec::new());
    args.needs_contents = false;
    value.pack(&mut args);
    let mut slots = args.buffers.iter().map(|held| held.slot());
    while let Some(slot) = slots.next() {
        fields.push(slot.storage.clone());
        if slot.geometry.tree.is_some() {
            slots.next();
        }
    }
    fields
}
