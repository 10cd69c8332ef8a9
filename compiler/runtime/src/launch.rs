//! One launch: what every backend needs done before and after it.

use std::sync::Arc;

use eddy_compiler::{Role, log};
use smallvec::SmallVec;

use crate::arguments::{Arguments, Held};
use crate::device::Engine;
use crate::kernel::Compiled;
use crate::native::Native;
use crate::storage::Storage;
use crate::streams::Draw;
use crate::{Device, Error};

/// What is left to do after [`Kernel::launch`](crate::kernel::Kernel::launch).
pub enum Launch<R> {
    /// Nothing. This is the result.
    Done(R),
    /// To run the native body.
    Native(Native),
}

/// A launch as a compiled backend takes it.
pub(crate) struct Call<'a> {
    pub kernel: &'static Compiled,
    pub words: &'a [u32],
    /// All the program's buffers but its frame.
    pub storages: &'a [&'a Storage],
    /// Which of `storages` each buffer is by now, since a kernel can swap them.
    pub order: &'a mut [usize],
}

/// One item for each buffer of a launch. It allocates only if they are many.
pub(crate) type PerBuffer<T> = SmallVec<[T; 16]>;

pub(crate) fn launch(kernel: &'static Compiled, args: &mut Arguments) -> Result<Launch<Vec<u32>>, Error> {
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

/// Leaves [`Call::order`] in `order`, also after a fault.
fn run(
    kernel: &'static Compiled,
    args: &Arguments,
    draw: Draw,
    order: &mut PerBuffer<usize>,
) -> Result<Launch<Vec<u32>>, Error> {
    let device = args.device();
    let run: &dyn Fn(Call) -> _ = match device.engine() {
        Engine::Gpu(gpu) => &|call| gpu.launch(call),
        Engine::Cpu(cpu) => &|call| cpu.launch(call),
        Engine::Foreign(runner) => &|call| crate::foreign::launch(&**runner, draw, call),
        Engine::Native => return Ok(Launch::Native(Native::new(kernel, device, draw.key()))),
    };
    let extra = |buffer: &eddy_compiler::Buffer| match buffer.role {
        Role::Log => Storage::new(device, log::WORDS as u128, 1, &|| "a kernel's output".into()).map(Arc::new),
        _ => listing(device, args),
    };
    let roles = &kernel.program.buffers[args.buffers.len()..kernel.program.frame().index()];
    let extras = roles.iter().map(extra).collect::<Result<SmallVec<[_; 2]>, _>>()?;
    let storages: PerBuffer<&Storage> =
        args.buffers.iter().map(Held::storage).chain(extras.iter().map(Arc::as_ref)).collect();
    order.extend(0..storages.len());
    let result =
        device.meter().launch(kernel.name, || run(Call { kernel, words: &args.words, storages: &storages, order }));
    if let Some((_, log)) = roles.iter().zip(&extras).find(|(buffer, _)| buffer.role == Role::Log) {
        let mut output = device.output();
        output.push(kernel, log.download()?);
        output.drain(device.gpu(), false);
    }
    result.map(Launch::Done)
}

/// Room to list the blocks of any sparse field among the arguments. It is kept with the largest.
/// Launches that share it take turns, as they do with any buffer that they write.
fn listing(device: &Device, args: &Arguments) -> Result<Arc<Storage>, Error> {
    let sparse =
        args.buffers.iter().filter_map(|held| Some((held.slot().geometry.tree?.listing_words(), held.storage())));
    let (words, largest) = sparse.max_by_key(|&(words, _)| words).expect("only a sparse field is listed");
    let mut kept = crate::lock(&largest.listing);
    if let Some(listing) = &*kept {
        return Ok(listing.clone());
    }
    let listing = Storage::new(device, words.into(), 1, &|| "the list of a sparse field's blocks".into())?;
    Ok(kept.insert(Arc::new(listing)).clone())
}

/// Counts the launch on each field that it writes. It draws from the first of those, or else from its first field.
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
        buffer.element_words as usize == held.storage().element_words
            && buffer.layout == held.slot().geometry.layout
            && (matches!(held, Held::Writable(_)) || !buffer.written)
    };
    args.words.len() == kernel.program.host.body.params.len()
        && args.buffers.len() == kernel.program.arguments()
        && kernel.program.buffers.iter().zip(&args.buffers).all(fits)
}
