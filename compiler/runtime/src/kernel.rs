//! Kernels: compiling each once, and launching it.

use std::any::TypeId;
use std::fmt::Display;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use eddy_compiler::front::{Edits, Item, Method, Ty};
use eddy_compiler::{Instantiation, Layout, Options, Program, Site};

use crate::arguments::Arguments;
use crate::dump::Dump;
use crate::launch::{Launch, launch};
use crate::native::Native;
use crate::threads::on_large_stack;
use crate::{Element, Error, Fault, Location, cpu};

/// What `#[kernel]` keeps in a static.
pub struct Kernel {
    name: &'static str,
    item: Item,
    /// Whether the tree has every parameter. One that it lacks may still bring a field.
    uses_all_params: bool,
    options: Options,
    is_cached: bool,
    variants: OnceLock<&'static Variant>,
}

/// A generic kernel's arguments: what tells them apart, and their types.
pub type Generics = (TypeId, fn() -> Vec<Ty>);

/// A kernel for some generic arguments and layouts. Variants form a list that only grows.
pub(crate) struct Variant {
    kernel: &'static Kernel,
    generics: Option<Generics>,
    /// With no plain layout at the end.
    layouts: Vec<Layout>,
    compiled: OnceLock<Result<Compiled, Error>>,
    #[cfg(feature = "hot_reload")]
    pub history: crate::reload::History,
    next: OnceLock<&'static Variant>,
}

/// A kernel as all backends take it.
pub(crate) struct Compiled {
    /// Unique in the process.
    pub number: u32,
    pub name: &'static str,
    pub program: Program,
    /// Whether it reads its random key.
    pub draws: bool,
    pub dump: Option<Dump>,
    pub options: Options,
    /// Whether its machine code goes through the disk cache.
    pub is_cached: bool,
    #[cfg_attr(not(feature = "llvm"), allow(dead_code))]
    pub machine_code: cpu::MachineCode,
}

/// Every kernel in the program registers one.
pub struct Declared(pub fn() -> &'static Kernel);
inventory::collect!(Declared);

/// Every function of a `#[func] impl` block registers one.
pub struct Registered(pub &'static Method);
inventory::collect!(Registered);

/// Checks every kernel in the program, on no device, and reports those that cannot be compiled.
///
/// The macros report what syntax alone shows, when the program is built. This reports the rest, and
/// waits for that, which suits a test. So does [`Device::warm_up`](crate::Device::warm_up), in the
/// background, and otherwise a kernel's first launch. A generic or `lazy` kernel is checked only then.
pub fn check_kernels() -> Result<(), Error> {
    Error::of_all(declared().into_iter().filter_map(|kernel| kernel.for_default_layouts().err()).collect())
}

/// The program's kernels that are neither generic nor lazy, by file and name.
pub(crate) fn declared() -> Vec<&'static Kernel> {
    let mut kernels: Vec<&Kernel> = inventory::iter::<Declared>().map(|declared| declared.0()).collect();
    kernels.sort_by_key(|kernel| (kernel.item.file, kernel.name));
    kernels
}

pub(crate) fn methods() -> Vec<&'static Method> {
    inventory::iter::<Registered>().map(|registered| registered.0).collect()
}

impl Kernel {
    /// A kernel that is not compiled yet.
    pub const fn new(name: &'static str, item: Item, uses_all_params: bool) -> Self {
        Self { name, item, uses_all_params, options: Options::STANDARD, is_cached: true, variants: OnceLock::new() }
    }

    /// The same kernel, to be compiled another way and kept out of the disk cache. This is for tests.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, is_cached: false, ..self }
    }

    /// Its stored form.
    pub fn item(&'static self) -> &'static Item {
        &self.item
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

    fn compile(&'static self, given: Instantiation) -> Result<Compiled, Error> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let refuse =
            |location, message| Error::Compile { kernel: self.name, location: Location::of(location), message };
        let _span = tracing::info_span!("compile", kernel = self.name).entered();
        let (mut methods, dump, options) = (methods(), Dump::new(self.name), self.options);
        methods.retain(|method| crate::testing::sees(self.item.file, method.item.file));
        let observer = dump.as_ref().map(|dump| |pass: &str, ir: &dyn Display| dump.pass(pass, ir));
        let program =
            eddy_compiler::compile(&self.item, &methods, given, options, observer.as_ref().map(|observe| observe as _))
                .map_err(|error| refuse(error.location, error.message))?;
        if self.uses_all_params && program.arguments() == 0 {
            return Err(refuse(program.location, NO_FIELD.into()));
        }
        if let Some(dump) = &dump {
            dump.write("program.ir", &program);
        }
        Ok(Compiled {
            number: COUNT.fetch_add(1, Relaxed),
            name: self.name,
            draws: program.draws(),
            program,
            dump,
            options,
            is_cached: self.is_cached,
            machine_code: Default::default(),
        })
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
                None => args.devices().for_each(|device| device.report(Error::MixedDevices { kernel: self.name })),
            }
            return Launch::Done(Vec::new());
        }
        let variant = self.variant(args.generics, args.buffers.iter().map(|held| held.slot().geometry.layout));
        let compiled = cfg_select! {
            feature = "hot_reload" => variant.current(args),
            _ => variant.built(),
        };
        let compiled = compiled.and_then(|kernel| match args.oversized {
            Some(size) if args.device().backend() != crate::Backend::Native => {
                Err(kernel.fault_anywhere(format!("the argument {}", Site::oversized(size))).into())
            }
            _ => Ok(kernel),
        });
        crate::export::record(&compiled, args);
        compiled.and_then(|kernel| launch(kernel, args)).unwrap_or_else(|error| {
            args.device().report(error);
            Launch::Done(Vec::new())
        })
    }
}

impl Variant {
    pub fn name(&self) -> &'static str {
        self.kernel.name
    }

    /// As rustc built it.
    pub fn built(&'static self) -> Result<&'static Compiled, Error> {
        let compile = || {
            cfg_select! {
                feature = "hot_reload" => self.compile_watched(),
                _ => self.compile(None),
            }
        };
        self.compiled.get_or_init(|| on_large_stack(self.name(), compile)).as_ref().map_err(Error::clone)
    }

    pub fn compile(&self, edits: Option<&dyn Edits>) -> Result<Compiled, Error> {
        let generics = self.generics.map_or(Vec::new(), |(_, types)| types());
        self.kernel.compile(Instantiation { generics: &generics, layouts: &self.layouts, edits })
    }
}

const NO_FIELD: &str = "it takes no field or `Global`, and needs one to choose its device";

impl Compiled {
    /// The fault of a check that failed.
    pub fn fault(&self, site: u32, values: &[u32]) -> Error {
        let site = &self.program.sites[site as usize];
        Fault { kernel: self.name, location: Location::of(site.location), message: site.message(values) }.into()
    }

    /// A fault that belongs to no line.
    pub fn fault_anywhere(&self, message: String) -> Fault {
        Fault { kernel: self.name, location: Location::of(self.program.location), message }
    }
}
