//! Host data of any length that travels with a snapshot, beside the value that was taken.

use std::sync::Arc;

use super::member::{Data, Elements, Kind, Member, Type};
use super::{Snapshot, SnapshotError};
use crate::data::encoding::{decode, encode};
use crate::{Element, Error};

/// The first character of an attachment's path. No member of a value has a name that starts with it.
pub(super) const MARK: char = '#';

impl Snapshot {
    /// Adds host data under a name, in place of any that had it. It is saved and hashed with the rest, and
    /// [`Self::restore`] leaves it out. Neither this nor [`Self::attached`] waits for a device.
    pub fn attach<T: Element>(self, name: &str, values: &[T]) -> Self {
        let (path, len) =
            (format!("{MARK}{name}"), i32::try_from(values.len()).expect("a list has under 2³¹ elements"));
        let mut members = Vec::from_iter(self.members.iter().filter(|member| member.path != path).cloned());
        let place = members.partition_point(|member| member.path < path);
        let (ty, data) = (Type::of::<T>(Kind::List, 1), Data::Ordered(Elements::first(len as u32, encode(values))));
        members.insert(place, Arc::new(Member { path, ty, launches: [0; 2], origin: vec![0], shape: vec![len], data }));
        Self { members: members.into(), ..self }
    }

    /// What [`Self::attach`] has added under a name. It fails if there is nothing, or it is of another type.
    pub fn attached<T: Element>(&self, name: &str) -> Result<Vec<T>, Error> {
        let (path, ty) = (format!("{MARK}{name}"), Type::of::<T>(Kind::List, 1));
        let problem = match self.members.iter().find(|member| member.path == path) {
            Some(member) if member.ty == ty => {
                let elements = member.elements()?;
                return decode(&elements.words, elements.len());
            }
            Some(member) => format!("is a `{}`, and not a `{ty}`", member.ty),
            None => "is missing from the snapshot".into(),
        };
        Err(SnapshotError::Mismatch(format!("the attachment `{name}` {problem}")).into())
    }
}
