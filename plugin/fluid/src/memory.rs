//! What a snapshot holds of a volume's surroundings, so that a rollback gives the same bits while they move.
//!
//! The first tick after a restore takes up each record that fits something in the world, and drops the others.
//! The names of the attachments, and the members of the records, are part of the file.

use bevy_eddy::Snapshot;

use crate::coupling::{Coupling, Drift};
use crate::solver::Extent;

impl Coupling {
    pub fn attach_to(&self, snapshot: Snapshot) -> Snapshot {
        snapshot
            .attach("drift", self.drift.record().as_slice())
            .attach("emitters", &self.doses)
            .attach("colliders", &self.tracks.records())
            .attach("bodies", &self.body_records())
    }

    /// A save of the first release has no records. `extents` are the volume's before the restore and after it.
    pub fn restore(&mut self, snapshot: &Snapshot, extents: [Extent; 2]) {
        self.drift = Drift::restored(snapshot.attached("drift").unwrap_or_default().pop());
        self.doses = snapshot.attached("emitters").unwrap_or_default();
        self.tracks.restore(snapshot.attached("colliders").unwrap_or_default());
        self.restored_bodies = snapshot.attached("bodies").unwrap_or_default();
        self.ledgers.clear();
        (self.is_restored, self.footprint) = (true, None);
        if extents[0] != extents[1] {
            self.level = Default::default();
        }
    }
}
