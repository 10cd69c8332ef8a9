//! From a call of a kernel to a backend.
//!
//! `kernel` finds or compiles the program for the arguments. This file then does what every launch needs: it picks the
//! random key, checks the arguments against the program, adds the scratch buffers, and calls the engine. On the native
//! backend the caller runs the kernel's Rust body instead, through `native`.

pub mod check;
pub mod counters;
pub mod kernel;
pub mod native;
pub mod recording;
pub mod warm_up;

use std::sync::Arc;

use eddy_compiler::{Role, log};
use eddy_device::{Call, Compiled, Effort, PerBuffer};
use smallvec::SmallVec;

use crate::data::arguments::{Arguments, Held};
use crate::data::geometry::Geometry;
use crate::device::storage::Storage;
use crate::device::streams::Draw;
use crate::{Device, Error};
use native::Native;

/// What is left to do after [`Kernel::launch`](kernel::Kernel::launch).
pub enum Launch<R> {
    /// Nothing is left, and this is the result.
    Done(R),
    /// The caller has to run the kernel's native body.
    Native(Native),
}

/// Runs a kernel, and then exchanges the memory of the fields that it has swapped.
fn launch(kernel: &'static Compiled, args: &mut Arguments) -> Result<Launch<Vec<u32>>, Error> {
    let draw = count(kernel, args);
    args.words.extend(draw.key());
    assert!(accepts(kernel, args), "the arguments of `{}` differ from their types; derive `KernelArg`", kernel.name);
    let mut order = PerBuffer::new();
    let launched = run(kernel, args, draw, &mut order);
    if !order.is_sorted() {
        let slots: PerBuffer<_> = args.buffers.iter().map(|held| held.slot().clone()).collect();
        for (held, &source) in args.buffers.iter_mut().zip(&order) {
            if let Held::Writable(slot) = held {
                slot.take_memory_of(&slots[source]);
            }
        }
    }
    launched
}

/// Hands a launch to the device's engine. The engine records in `order` which buffers the kernel has swapped, even if
/// it faults.
fn run(
    kernel: &'static Compiled,
    args: &Arguments,
    draw: Draw,
    order: &mut PerBuffer<usize>,
) -> Result<Launch<Vec<u32>>, Error> {
    let device = args.device();
    if !device.0.properties.runs_programs || device.0.engine.declines(kernel) {
        return Ok(Launch::Native(Native::new(kernel, device, draw.key())));
    }
    let extra = |buffer: &eddy_compiler::Buffer| match buffer.role {
        Role::Log => Storage::new(device, log::WORDS as u128, [4, 4], &|| "a kernel's output".into()).map(Arc::new),
        _ => listing(device, args),
    };
    let roles = &kernel.program.buffers[args.buffers.len()..kernel.program.frame().index()];
    let extras = roles.iter().map(extra).collect::<Result<SmallVec<[_; 2]>, _>>()?;
    let storages = args.buffers.iter().map(Held::storage).chain(extras.iter().map(Arc::as_ref));
    let buffers: PerBuffer<_> = storages.map(Storage::memory).collect();
    order.extend(0..buffers.len());
    let call = Call { kernel, words: &args.words, buffers: &buffers, order, random: (draw.seed, draw.position) };
    let result = device.0.meter.launch(kernel.name, || device.0.engine.launch(call));
    if let Some((_, log)) = roles.iter().zip(&extras).find(|(buffer, _)| buffer.role == Role::Log) {
        let mut output = device.output();
        output.push(kernel, log.download()?);
        output.drain(Effort::Submit);
    }
    result.map(Launch::Done)
}

/// A buffer with room to list the blocks of any sparse field among the arguments. It is kept with the largest such
/// field. Launches that share it take turns, as they do with any buffer that they write.
fn listing(device: &Device, args: &Arguments) -> Result<Arc<Storage>, Error> {
    let sparse =
        args.buffers.iter().filter_map(|held| Some((held.slot().geometry.tree?.listing_words(), held.storage())));
    let (words, largest) = sparse.max_by_key(|&(words, _)| words).expect("only a sparse field is listed");
    let mut kept = crate::lock(&largest.listing);
    if let Some(listing) = &*kept {
        return Ok(listing.clone());
    }
    let listing = Storage::new(device, words.into(), [4, 4], &|| "the list of a sparse field's blocks".into())?;
    Ok(kept.insert(Arc::new(listing)).clone())
}

/// Counts the launch in the random stream of each field that it writes, and gives what it draws from. That is the
/// stream of the first of those fields, or of its first field if it writes none.
fn count(kernel: &Compiled, args: &Arguments) -> Draw {
    let (streams, mut draw) = (args.device().streams(), None);
    let mut sources = args.buffers.iter().fold(0, |all, held| all | held.storage().stream.sources());
    for held in kernel.program.written().filter_map(|index| args.buffers.get(index)) {
        let stream = &held.storage().stream;
        match kernel.draws && draw.is_none() {
            true => sources |= draw.insert(stream.draw(streams, None)).source,
            false => stream.count(streams),
        }
        stream.add_sources(sources);
    }
    if kernel.draws && draw.is_none() {
        draw = args.storages().next().map(|first| first.stream.draw(streams, Some(kernel.name)));
    }
    draw.unwrap_or_default()
}

/// Whether the arguments are what the program was compiled for, which generated code relies on.
fn accepts(kernel: &Compiled, args: &Arguments) -> bool {
    let fits = |(buffer, held): (&eddy_compiler::Buffer, &Held)| {
        let Geometry { encoding, layout, .. } = &held.slot().geometry;
        (buffer.element_words * buffer.word_bytes) as usize == encoding.element_bytes
            && (buffer.word_bytes as usize, buffer.layout) == (encoding.word_bytes, *layout)
            && (held.is_writable() || !buffer.written)
    };
    args.words.len() == kernel.program.host.body.params.len()
        && args.buffers.len() == kernel.program.arguments()
        && kernel.program.buffers.iter().zip(&args.buffers).all(fits)
}
