//! Carrying on after a lost GPU.

use bevy::ecs::message::MessageUpdateSystems;
use bevy::prelude::*;
use eddy_runtime::{Backend, Device, Error};

use crate::{Compute, EddyPlugin, EddySystems};

/// Says that the GPU was lost with all its fields, and that [`Compute`] now has a new one.
///
/// It is written in `First`. Make the fields again in the same frame, with all that draws them, and
/// restore a [`Snapshot`](crate::Snapshot) that had moved to the host. From the next frame on, using an old field is an
/// [`Error::Lost`] for Bevy's error handler.
///
/// Under a renderer it comes once Bevy has recovered, which takes a `RenderErrorHandler` that says so.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceLost;

/// In `First`: replaces [`Compute`].
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recovery;

/// A driver that is being reset may refuse a new device for a while.
const FRAMES_BETWEEN_TRIES: u32 = 60;

/// Lost devices that still have fields, and whether the game has had its frame to drop them.
#[derive(Resource, Default)]
struct Retired(Vec<(Device, bool)>);

pub(crate) fn build(app: &mut App, plugin: EddyPlugin) {
    #[cfg(feature = "render")]
    let is_due = crate::render::device_replaced.or_eager(own_device_is_lost);
    #[cfg(not(feature = "render"))]
    let is_due = own_device_is_lost;
    let recover = move |world: &mut World| recover(world, &plugin);
    app.add_message::<DeviceLost>()
        .init_resource::<Retired>()
        .add_systems(First, recover.run_if(is_due).in_set(Recovery).after(MessageUpdateSystems))
        .add_systems(Last, report_old_fields.in_set(EddySystems::Report));
}

fn own_device_is_lost(compute: Option<Res<Compute>>, mut frames: Local<u32>) -> bool {
    let is_lost = compute.is_some_and(|compute| !compute.has_renderer() && compute.is_lost());
    *frames = if is_lost { *frames + 1 } else { 0 };
    *frames % FRAMES_BETWEEN_TRIES == 1
}

fn recover(world: &mut World, plugin: &EddyPlugin) -> Result {
    let old = world.get_resource::<Compute>().map(|compute| Device::clone(compute));
    // The other backends' fields are whole, and the renderer uploads them again.
    let Some(old) = old.filter(|old| old.backend() == Backend::Gpu) else { return Ok(()) };
    old.abandon();
    match plugin.start(world) {
        // It is tried again later, unless the renderer has chosen the device.
        Err(error) if !world.resource::<Compute>().has_renderer() => {
            warn!("the GPU was lost, and there is no new one yet: {}", error.to_string().trim_end());
            return Ok(());
        }
        started => started?,
    }
    warn!("the GPU was lost with its fields, and kernels now run on {:?}", **world.resource::<Compute>());
    world.resource_mut::<Retired>().0.push((old, false));
    world.write_message(DeviceLost);
    Ok(())
}

fn report_old_fields(mut retired: ResMut<Retired>) -> Result {
    let mut result = Ok(());
    retired.0.retain_mut(|(device, is_overdue)| {
        let errors = device.take_errors();
        if std::mem::replace(is_overdue, true) && errors.is_err() {
            result = errors;
        }
        device.memory() > 0
    });
    Ok(result?)
}

/// Until [`DeviceLost`] a game can do nothing about a loss, and Bevy's default handler would end it.
pub(crate) fn without_loss(errors: Result<(), Error>) -> Result<(), Error> {
    match errors {
        Err(Error::Lost) => Ok(()),
        Err(Error::Several(errors)) => Error::of_all(errors.into_iter().filter(|it| *it != Error::Lost).collect()),
        other => other,
    }
}
