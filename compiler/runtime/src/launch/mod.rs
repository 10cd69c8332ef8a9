//! From a call of a kernel to a backend.
//!
//! `kernel` finds or compiles the program for the arguments. This file then does what every launch needs: it picks the
//! random key, checks the arguments against the program, adds the scratch buffers, and calls the engine. On the native
//! backend the caller runs the kernel's Rust body instead, through `native`.

pub mod check;
pub mod counters;
pub mod derivable;
pub mod kernel;
pub mod native;
pub mod recording;
pub mod trace;
pub mod warm_up;

use std::sync::Arc;

use eddy_compiler::{Role, log};
use eddy_device::{Call, Compiled, Effort, PerBuffer, interpreter};
use smallvec::SmallVec;

use crate::data::arguments::{Arguments, Held};
use crate::data::geometry::Geometry;
use crate::device::storage::Storage;
use crate::device::streams::Draw;
use crate::{Device, Error};
use derivable::Derivable;
use native::Native;

/// What is left to do after [`Kernel::launch`](kernel::Kernel::launch).
pub enum Launch<R> {
    /// Nothing is left, and this is the result.
    Done(R),
    /// The caller has to run the kernel's native body.
    Native(Native),
}

/// Runs a kernel, and then exchanges the memory of the fields that it has swapped. With `derivable`, this
/// thread's tape records the launch.
fn launch(
    kernel: &'static Compiled,
    derivable: Option<&'static Derivable>,
    args: &mut Arguments,
) -> Result<Launch<Vec<u32>>, Error> {
    let draw = count(kernel, args);
    args.words.extend(draw.key());
    assert!(accepts(kernel, args), "the arguments of `{}` differ from their types; derive `KernelArg`", kernel.name);
    let mut order = PerBuffer::new();
    let (device, buffers) = (args.device(), PerBuffer::from_iter(args.bound()));
    let run = |order: &mut _| execute(kernel, device, &args.words, &buffers, draw, order, true);
    let launched = match derivable {
        Some(derivable) => {
            let record = |trace: &mut trace::Trace| trace.launch((kernel, derivable), args, draw, &mut order, run);
            trace::with_current(device, record).expect("a tape is recording").map(Launch::Done)
        }
        None if has_code(device, kernel) => run(&mut order).map(Launch::Done),
        None => Ok(Launch::Native(Native::new(kernel, device, draw.key()))),
    };
    drop(buffers);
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

fn has_code(device: &Device, kernel: &Compiled) -> bool {
    device.0.properties.runs_programs && !device.0.engine.declines(kernel)
}

/// The memory for one of a program's buffers.
#[derive(Clone, Copy)]
pub(crate) struct Bound<'a> {
    storage: &'a Storage,
    /// For the cells of a sparse field, the size of a list of its blocks. Otherwise it is zero.
    listing_words: u32,
}

impl<'a> Bound<'a> {
    pub fn new(storage: &'a Storage, geometry: Option<&Geometry>) -> Self {
        Self { storage, listing_words: geometry.and_then(|it| it.tree.as_ref()).map_or(0, |tree| tree.listing_words()) }
    }
}

impl Arguments<'_> {
    fn bound(&self) -> impl Iterator<Item = Bound<'_>> + Clone {
        self.buffers.iter().map(|held| Bound::new(held.storage(), Some(&held.slot().geometry)))
    }
}

/// Hands a launch to the device's engine, or to the interpreter if that has no code for it. Either records in `order`
/// which buffers the kernel has swapped, even if it faults. `prints` says whether its lines go to the device's output.
pub(crate) fn execute(
    kernel: &'static Compiled,
    device: &Device,
    words: &[u32],
    arguments: &[Bound],
    draw: Draw,
    order: &mut PerBuffer<usize>,
    prints: bool,
) -> Result<Vec<u32>, Error> {
    let extra = |buffer: &eddy_compiler::Buffer| match buffer.role {
        Role::Log => Storage::new(device, log::WORDS as u128, [4, 4], &|| "a kernel's output".into()).map(Arc::new),
        _ => listing(device, arguments),
    };
    let roles = &kernel.program.buffers[arguments.len()..kernel.program.frame().index()];
    let extras = roles.iter().map(extra).collect::<Result<SmallVec<[_; 2]>, _>>()?;
    let storages = arguments.iter().map(|bound| bound.storage).chain(extras.iter().map(Arc::as_ref));
    let buffers: PerBuffer<_> = storages.map(Storage::memory).collect();
    order.extend(0..buffers.len());
    let call = Call { kernel, words, buffers: &buffers, order, random: (draw.seed, draw.position) };
    let launch = || if has_code(device, kernel) { device.0.engine.launch(call) } else { interpreter::launch(call) };
    let result = device.0.meter.launch(kernel.name, launch);
    if let Some((_, log)) = roles.iter().zip(&extras).find(|(buffer, _)| buffer.role == Role::Log && prints) {
        let mut output = device.output();
        output.push(kernel, log.download()?);
        output.drain(Effort::Submit);
    }
    result
}

/// A buffer with room to list the blocks of any sparse field among the arguments. It is kept with the largest such
/// field. Launches that share it take turns, as they do with any buffer that they write.
fn listing(device: &Device, arguments: &[Bound]) -> Result<Arc<Storage>, Error> {
    let largest = arguments.iter().max_by_key(|bound| bound.listing_words).expect("a sparse field is listed");
    let mut kept = crate::lock(&largest.storage.listing);
    let words = largest.listing_words;
    if let Some(listing) = kept.as_ref().filter(|listing| listing.bytes() >= 4 * u64::from(words)) {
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
