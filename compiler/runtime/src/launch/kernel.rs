//! A kernel at run time: the static that `#[kernel]` makes, the programs that are compiled from it, and its launch.
//!
//! A kernel is compiled once for each *variant*, which is a combination of generic arguments and field layouts. That
//! happens at the variant's first launch, unless the warm-up has done it before.

use std::fmt::Display;
use std::sync::{Once, OnceLock};

use eddy_compiler::front::{Edits, Item, Method};
use eddy_compiler::{Differentiable, Instantiation, Layout, Options, Site};
use eddy_device::files::{Dump, Recorder};
use eddy_device::process::threads::on_large_stack;
use eddy_device::{Compiled, error};

use super::derivable::Derivable;
use super::native::Native;
use super::{Launch, launch, recording, trace};
use crate::data::arguments::{Arguments, Generics};
use crate::{Element, Error, Location};

/// What `#[kernel]` keeps in a static.
pub struct Kernel {
    name: &'static str,
    item: Item,
    /// The parameters that the body uses only in `host!`, or not at all. One may still hold a field, and so choose the device.
    unused: &'static [&'static str],
    options: Options,
    is_cached: bool,
    variants: OnceLock<&'static Variant>,
}

/// A kernel with particular generic arguments and layouts. A kernel's variants form a linked list that only grows.
struct Variant {
    kernel: &'static Kernel,
    generics: Option<Generics>,
    /// The layout of each buffer. Trailing default layouts are left out.
    layouts: Vec<Layout>,
    compiled: OnceLock<Result<Compiled, Error>>,
    #[cfg(feature = "hot_reload")]
    history: eddy_reload::History,
    next: OnceLock<&'static Variant>,
}

/// An entry in the program's list of kernels. `#[kernel]` registers one for each that is neither generic nor lazy.
pub struct Declared(pub fn() -> &'static Kernel);
inventory::collect!(Declared);

/// An entry in the program's list of methods. Every function of a `#[func] impl` block registers one.
pub struct Registered(pub &'static Method);
inventory::collect!(Registered);

/// Checks every kernel in the program, on no device, and reports those that cannot be compiled.
///
/// The macros report what syntax alone shows, when the program is built. This reports the rest, and
/// waits for that, which suits a test. So does [`Device::warm_up`](crate::Device::warm_up), in the
/// background, and otherwise a kernel's first launch. A generic or `lazy` kernel is checked only then.
/// The command `eddy_check` finds the same errors with no test, and covers `lazy` kernels too.
pub fn check_kernels() -> Result<(), Error> {
    Error::of_all(declared().into_iter().filter_map(|kernel| kernel.for_default_layouts().err()).collect())
}

/// The program's kernels that are neither generic nor lazy, by file and name.
pub(crate) fn declared() -> Vec<&'static Kernel> {
    let mut kernels: Vec<&Kernel> = registered::<Declared>().map(|declared| declared.0()).collect();
    kernels.sort_by_key(|kernel| (kernel.item.file, kernel.name));
    kernels
}

pub(crate) fn methods() -> Vec<&'static Method> {
    #[cfg(feature = "extension")]
    crate::data::extension::install();
    registered::<Registered>().map(|registered| registered.0).collect()
}

/// The entries of one of the program's lists, which static constructors fill.
pub(crate) fn registered<T: inventory::Collect>() -> impl Iterator<Item = &'static T> {
    #[cfg(target_family = "wasm")]
    eddy_device::process::run_constructors();
    inventory::iter::<T>.into_iter()
}

/// Records a program for prebuilding. The first call also records every declared kernel, since the run that is being
/// recorded may not launch them all.
fn record(recorder: &Recorder, kernel: &Compiled) -> Result<(), Error> {
    static DECLARED: Once = Once::new();
    let mut saved = recorder.save(kernel.name, &kernel.program);
    DECLARED.call_once(|| {
        let mut all = declared().into_iter().filter_map(|kernel| kernel.compile(Instantiation::default()).ok());
        saved = saved.clone().and_then(|()| all.try_for_each(|kernel| recorder.save(kernel.name, &kernel.program)));
    });
    saved
}

static ISOLATED: OnceLock<&str> = OnceLock::new();

/// Hides the `#[func]` methods of each source file in `folder` from the kernels of all other files. The source fuzzer
/// needs that, because it links many independent programs into one process.
pub fn isolate_files_of(folder: &'static str) {
    _ = ISOLATED.set(folder);
}

/// Whether a kernel in the file `from` sees the methods in the file `to`.
fn sees(from: &str, to: &str) -> bool {
    ISOLATED.get().is_none_or(|folder| from == to || !to.starts_with(folder))
}

impl Kernel {
    /// A kernel that is not compiled yet.
    pub const fn new(name: &'static str, item: Item, unused: &'static [&'static str]) -> Self {
        Self { name, item, unused, options: Options::STANDARD, is_cached: true, variants: OnceLock::new() }
    }

    /// The same kernel, to be compiled another way and kept out of the disk cache. This is for tests.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, is_cached: false, ..self }
    }

    /// Its syntax tree and its link table.
    pub fn item(&'static self) -> &'static Item {
        &self.item
    }

    pub(super) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn for_default_layouts(&'static self) -> Result<&'static Compiled, Error> {
        self.variant(None, [].into_iter()).built()
    }

    fn variant(
        &'static self,
        generics: Option<Generics>,
        layouts: impl Iterator<Item = Layout> + Clone,
    ) -> &'static Variant {
        let count = layouts.clone().enumerate().filter(|&(_, layout)| layout != Layout::PLAIN).last();
        let layouts = layouts.take(count.map_or(0, |(last, _)| last + 1));
        let new = || -> &'static Variant {
            Box::leak(Box::new(Variant {
                kernel: self,
                generics,
                layouts: layouts.clone().collect(),
                compiled: OnceLock::new(),
                #[cfg(feature = "hot_reload")]
                history: Default::default(),
                next: OnceLock::new(),
            }))
        };
        let id = |generics: Option<Generics>| generics.map(|(id, _)| id);
        let mut variant = *self.variants.get_or_init(new);
        while id(variant.generics) != id(generics) || !variant.layouts.iter().copied().eq(layouts.clone()) {
            variant = variant.next.get_or_init(new);
        }
        variant
    }

    fn methods(&self) -> Vec<&'static Method> {
        methods().into_iter().filter(|method| sees(self.item.file, method.item.file)).collect()
    }

    fn compile(&'static self, given: Instantiation) -> Result<Compiled, Error> {
        let refuse = |location: &_, message| error::refusal(self.name, Location::of(location), message);
        let _span = tracing::info_span!("compile", kernel = self.name).entered();
        let (methods, dump, options) = (self.methods(), Dump::new(self.name), self.options);
        let observer = dump.as_ref().map(|dump| |pass: &str, ir: &dyn Display| dump.pass(pass, ir));
        let program =
            eddy_compiler::compile(&self.item, &methods, given, options, observer.as_ref().map(|observe| observe as _))
                .map_err(|error| refuse(&error.location, error.message))?;
        if self.unused.is_empty() && program.arguments() == 0 {
            return Err(refuse(&program.location, NO_FIELD.into()));
        }
        if let Some(dump) = &dump {
            dump.write("program.ir", &program);
        }
        Ok(Compiled::new(self.name, program, options, self.is_cached, dump))
    }

    /// Runs the kernel on the device of its fields. An error goes to that device.
    ///
    /// # Panics
    /// If there is no field, and so no device to tell.
    #[track_caller]
    pub fn launch<R: Element>(&'static self, mut args: Arguments) -> Launch<R> {
        let launch = self.launch_words(&mut args);
        args.recycle();
        match launch {
            Launch::Done(words) => Launch::Done(R::read_words(&mut words.as_slice())),
            Launch::Native(native) => Launch::Native(native),
        }
    }

    #[track_caller]
    fn launch_words(&'static self, args: &mut Arguments) -> Launch<Vec<u32>> {
        if let Some(nested) = Native::nested() {
            return Launch::Native(nested);
        }
        assert!(args.devices().next().is_some(), "kernel `{}` cannot run: {NO_FIELD}", self.name);
        if args.devices().any(|other| other != args.device()) {
            match args.devices().find(|device| device.is_lost()) {
                Some(lost) => lost.report(Error::Lost),
                None => args.devices().for_each(|device| device.report(error::mixed_devices(self.name))),
            }
            return Launch::Done(Vec::new());
        }
        let variant = self.variant(args.generics, args.buffers.iter().map(|held| held.slot().geometry.layout));
        let compiled = cfg_select! {
            feature = "hot_reload" => args.device().0.reloaded.choose(variant, |buffer| args.buffers[buffer].is_writable()),
            _ => variant.built(),
        };
        let compiled = compiled.and_then(|kernel| match args.oversized {
            Some(size) if args.device().0.properties.runs_programs => {
                Err(kernel.fault_anywhere(format!("the argument {}", Site::oversized(size))).into())
            }
            _ => Ok(kernel),
        });
        recording::record(&compiled, args.device(), &args.words, args.bound());
        let launched = compiled.and_then(|kernel| {
            let lower = || on_large_stack(self.name, || variant.differentiable(None));
            let is_taped = trace::with_current(args.device(), |_| ()).is_some();
            launch(kernel, is_taped.then(|| Derivable::of(kernel, self.unused, lower)).transpose()?, args)
        });
        launched.unwrap_or_else(|error| {
            trace::with_current(args.device(), |trace| _ = trace.error.get_or_insert(error.clone()));
            args.device().report(error);
            Launch::Done(Vec::new())
        })
    }
}

impl Variant {
    /// Its program, from the source that rustc built.
    fn built(&'static self) -> Result<&'static Compiled, Error> {
        let compile = || {
            cfg_select! {
                feature = "hot_reload" => eddy_reload::compile_built(self),
                _ => self.compile(None),
            }
        };
        self.compiled.get_or_init(|| on_large_stack(self.kernel.name, compile)).as_ref().map_err(Error::clone)
    }

    fn compile(&self, edits: Option<&dyn Edits>) -> Result<Compiled, Error> {
        let generics = self.generics.map_or(Vec::new(), |(_, types)| types());
        let given = Instantiation { generics: &generics, layouts: &self.layouts, edits, ..Instantiation::default() };
        let compiled = self.kernel.compile(given)?;
        Recorder::current().map_or(Ok(()), |recorder| record(&recorder, &compiled))?;
        // A tape may need the source of a hot-reloaded version later, when `edits` is gone.
        if self.compiled.get().is_some() {
            Derivable::of(&compiled, self.kernel.unused, || self.differentiable(edits))?;
        }
        Ok(compiled)
    }

    fn differentiable(&self, edits: Option<&dyn Edits>) -> Result<Differentiable, Error> {
        let (Kernel { name, item, .. }, generics) =
            (self.kernel, self.generics.map_or(Vec::new(), |(_, types)| types()));
        let given = Instantiation { generics: &generics, layouts: &self.layouts, edits, ..Default::default() };
        eddy_compiler::differentiable(item, &self.kernel.methods(), given)
            .map_err(|error| error::refusal(name, Location::of(&error.location), error.message))
    }
}

#[cfg(feature = "hot_reload")]
impl eddy_reload::Variant for Variant {
    fn name(&self) -> &'static str {
        self.kernel.name
    }

    fn history(&self) -> &eddy_reload::History {
        &self.history
    }

    fn built(&'static self) -> Result<&'static Compiled, Error> {
        self.built()
    }

    fn compile(&self, edits: &dyn Edits) -> Result<Compiled, Error> {
        self.compile(Some(edits))
    }
}

const NO_FIELD: &str = "it takes no field or `Global`, and needs one to choose its device";
