//! Runs a kernel on a device, as the code that `#[kernel]` writes would.

use eddy_compiler::Options;
use eddy_runtime::__private::{Arguments, Launch};
use eddy_runtime::{Device, Element, Error, Field, Field2, Global, KernelArg};

use crate::buffers::{Buffer, Cell, Small};
use crate::data::{Inputs, Outputs};
use crate::source::Source;

/// Compiles and launches a kernel, and reads back its results.
pub fn launch(source: &Source, options: Options, device: &Device, inputs: &Inputs) -> Result<Outputs, Error> {
    let mut buffers =
        source.buffers.iter().map(|&buffer| allocate(buffer, device, inputs)).collect::<Result<Vec<_>, _>>()?;
    let (mut args, parameters) = (Arguments::default(), inputs.parameters());
    buffers.iter_mut().for_each(|buffer| buffer.pass(&mut args));
    parameters.pack(&mut args);
    let Launch::Done(result) = source.with_kernel(options, |kernel| kernel.launch(args)) else {
        unreachable!("a generated kernel has no native body")
    };
    let result = match device.sync() {
        Ok(()) => Some(result),
        Err(Error::Fault(fault)) if fault.message.starts_with("assertion failed") && result == 0 => None,
        Err(error) => return Err(error),
    };
    let words = buffers.iter().map(|buffer| buffer.words().into_iter().map(Some).collect());
    Ok(Outputs { result, buffers: source.buffers.iter().copied().zip(words).collect() })
}

fn allocate(buffer: Buffer, device: &Device, inputs: &Inputs) -> Result<Box<dyn Allocated>, Error> {
    let (words, shape, layout) = (inputs.words(buffer), inputs.shape(buffer), inputs.layout(buffer));
    macro_rules! filled {
        ($field:ty, $shape:expr) => {{
            let mut field = <$field>::with_layout(device, $shape, &layout)?;
            field.write(&decode(&words))?;
            Box::new(field)
        }};
    }
    Ok(match buffer {
        Buffer::Ints => filled!(Field<i32>, shape[0]),
        Buffer::Floats => filled!(Field<f32>, shape[0]),
        Buffer::Cells => filled!(Field<Cell>, shape[0]),
        Buffer::Bytes => filled!(Field<i8>, shape[0]),
        Buffer::Smalls => filled!(Field<Small>, shape[0]),
        Buffer::Grid => filled!(Field2<(u32, f32)>, [shape[0], shape[1]]),
        Buffer::Total => Box::new(Global::<(i32, u32, f32)>::new(device, decode(&words)[0])?),
    })
}

fn decode<T: Element>(words: &[u32]) -> Vec<T> {
    words.chunks(T::WORDS).map(|mut element| T::read_words(&mut element)).collect()
}

fn encode<T: Element>(elements: &[T]) -> Vec<u32> {
    let mut words = Vec::with_capacity(elements.len() * T::WORDS);
    elements.iter().for_each(|element| element.write_words(&mut words));
    words
}

/// A field or a `Global` of any type.
trait Allocated {
    fn pass<'a>(&'a mut self, args: &mut Arguments<'a>);
    fn words(&self) -> Vec<u32>;
}

macro_rules! allocated {
    ($($name:ident: |$this:ident| $elements:expr;)*) => {$(
        impl<T: Element> Allocated for $name<T> {
            fn pass<'a>(&'a mut self, args: &mut Arguments<'a>) {
                self.pack_mut(args);
            }

            fn words(&self) -> Vec<u32> {
                let $this = self;
                encode(&$elements)
            }
        }
    )*};
}

allocated! {
    Field: |field| field.to_vec();
    Field2: |field| field.to_vec();
    Global: |global| [**global];
}
