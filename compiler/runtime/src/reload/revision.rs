//! A state of the sources, and the versions of kernels that go with it.
//!
//! Revisions and versions are never freed: a GPU may still be running one, and a fault names its line.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

use eddy_compiler::front::{self, Edits, Item, Link, Method, Origin, Replacement};
use rustc_hash::FxHashMap;

use super::report::{Reload, add};
use crate::arguments::{Arguments, Held};
use crate::kernel::{Compiled, Variant, declared, methods};
use crate::{Device, Error, Location, lock, threads};

/// How the sources differ from the build's.
#[derive(Default)]
pub struct Revision {
    /// By the address of the item.
    pub(super) edits: FxHashMap<usize, Edit>,
    /// The new ones.
    pub(super) methods: Vec<&'static Method>,
    previous: Option<&'static Revision>,
    /// What a variant runs on a device, by their addresses.
    chosen: Mutex<FxHashMap<[usize; 2], Result<&'static Compiled, Error>>>,
    /// The errors that only a launch could find.
    late_errors: Mutex<Vec<Reload>>,
}

/// A function that has changed or moved.
pub struct Edit {
    item: &'static Item,
    label: String,
    replacement: Replacement,
    /// A hash of what it does, unless it has only moved.
    meaning: Option<u64>,
    /// A hash of that and of where it stands.
    whole: u64,
}

fn address<T>(it: &T) -> usize {
    std::ptr::from_ref(it).addr()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Edit {
    pub fn new(item: &'static Item, label: &str, text: &str, replacement: Replacement) -> Self {
        let meaning = replacement.is_unchecked.then(|| hash((text, Self::hash(&replacement.links))));
        let whole = hash((meaning, &replacement.tree, replacement.lines));
        Self { item, label: label.into(), replacement, meaning, whole }
    }

    pub fn hash(links: &[Link]) -> u64 {
        let each = links.iter().map(|link| match link {
            Link::Type(ty) => hash((ty, ty.to_string())),
            Link::Constant(ty, words) => hash((ty, ty.to_string(), words)),
            Link::Function(item) => hash(address(*item)),
            Link::Template(name) | Link::Library(name) => hash(name),
            Link::Oversized(size) => hash(size),
            Link::Foreign | Link::Resolved(_) => 0,
        });
        hash(Vec::from_iter(each))
    }
}

/// The identity of a function that the build lacks, the same in every revision. It has no tree of its own.
pub fn placeholder(path: &Path, key: &str, name: &str) -> &'static Method {
    static ALL: Mutex<BTreeMap<(PathBuf, String), &Method>> = Mutex::new(BTreeMap::new());
    lock(&ALL).entry((path.into(), key.into())).or_insert_with(|| {
        let item = Item { tree: &[], file: "", lines: &[], links: Vec::new };
        Box::leak(Box::new(Method {
            name: name.to_owned().leak(),
            origin: Origin::User,
            item,
            facts: Default::default,
        }))
    })
}

/// What a compilation asked of a revision, and the answers.
#[derive(Default)]
struct Uses {
    items: Vec<(usize, Option<u64>)>,
    names: Vec<(String, Vec<usize>)>,
}

struct Recorder<'a>(&'a Revision, RefCell<Uses>);

impl Edits for Recorder<'_> {
    fn replacement(&self, item: &'static Item) -> Option<&Replacement> {
        let edit = self.0.edits.get(&address(item));
        self.1.borrow_mut().items.push((address(item), edit.map(|edit| edit.whole)));
        edit.map(|edit| &edit.replacement)
    }

    fn added_methods(&self, name: &str) -> Vec<&'static Method> {
        self.1.borrow_mut().names.push((name.into(), self.0.added(name).map(address).collect()));
        self.0.added(name).collect()
    }
}

/// A variant's versions.
#[derive(Default)]
pub(crate) struct History {
    built: OnceLock<Uses>,
    later: Mutex<Vec<&'static (Uses, Result<Compiled, Error>)>>,
}

/// Those that have been compiled.
static VARIANTS: Mutex<Vec<&'static Variant>> = Mutex::new(Vec::new());

impl Variant {
    /// What a launch runs.
    pub(crate) fn current(&'static self, args: &Arguments) -> Result<&'static Compiled, Error> {
        args.device().revision().get().map_or_else(|| self.built(), |revision| revision.choose(self, args))
    }

    /// Compiles it as it was built, and notes what it depends on.
    pub(crate) fn compile_watched(&'static self) -> Result<Compiled, Error> {
        let (uses, compiled) = self.compile_under(&Revision::default());
        _ = self.history.built.set(uses);
        lock(&VARIANTS).push(self);
        compiled
    }

    fn compile_under(&'static self, revision: &Revision) -> (Uses, Result<Compiled, Error>) {
        let recorder = Recorder(revision, RefCell::default());
        let compiled = self.compile(Some(&recorder));
        (recorder.1.into_inner(), compiled)
    }

    /// The version for a revision, and the addresses of the functions in it.
    fn under(&'static self, revision: Option<&Revision>) -> (Vec<usize>, Result<&'static Compiled, Error>) {
        let items = |uses: Option<&Uses>| uses.iter().flat_map(|uses| &uses.items).map(|&(item, _)| item).collect();
        let (built, uses) = (self.built(), self.history.built.get());
        let Some(revision) = revision.filter(|revision| uses.is_some_and(|uses| !revision.answers(uses))) else {
            return (items(uses), built);
        };
        let known = lock(&self.history.later).iter().copied().find(|(uses, _)| revision.answers(uses));
        let compile = || {
            let version =
                &*Box::leak(Box::new(threads::on_large_stack(self.name(), || Ok(self.compile_under(revision)))?));
            lock(&self.history.later).push(version);
            Ok(version)
        };
        match known.map_or_else(compile, Ok) {
            Ok((uses, compiled)) => (items(Some(uses)), compiled.as_ref().map_err(Error::clone)),
            Err(error) => (Vec::new(), Err(error)),
        }
    }
}

/// The revision that a device runs.
#[derive(Default)]
pub(crate) struct Current(RwLock<Option<&'static Revision>>);

impl Current {
    pub fn get(&self) -> Option<&'static Revision> {
        *self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn set(&self, revision: &'static Revision) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(revision);
    }
}

impl Revision {
    pub(super) fn after(previous: Option<&'static Self>) -> Self {
        Self { previous, ..Self::default() }
    }

    fn added(&self, name: &str) -> impl Iterator<Item = &'static Method> {
        self.methods.iter().copied().filter(move |method| method.name == name)
    }

    fn answers(&self, uses: &Uses) -> bool {
        uses.items.iter().all(|(item, whole)| self.edits.get(item).map(|edit| edit.whole) == *whole)
            && uses.names.iter().all(|(name, added)| self.added(name).map(address).eq(added.iter().copied()))
    }

    /// The functions that do something else than in the previous revision.
    fn changes(&self) -> impl Iterator<Item = &Edit> {
        let meaning = |revision: Option<&Self>, edit: &Edit| revision?.edits.get(&address(edit.item))?.meaning;
        let all = [Some(self), self.previous].into_iter().flatten().flat_map(|revision| revision.edits.values());
        all.filter(move |edit| meaning(Some(self), edit) != meaning(self.previous, edit))
    }

    pub(super) fn changed_functions(&self) -> Vec<String> {
        Vec::from_iter(BTreeSet::from_iter(self.changes().map(|edit| edit.label.clone())))
    }

    /// Compiles all that it changes, for each device, and gives the kernels that now do something else.
    /// What failed before may go on failing.
    pub(super) fn compile(&self, devices: &[Device]) -> Result<Vec<&'static str>, Vec<Reload>> {
        let (kernels, methods, mut errors) = (declared(), methods(), Vec::new());
        let mut rewritten = Vec::from_iter(self.changes().filter_map(|edit| self.edits.get(&address(edit.item))));
        rewritten.sort_by_key(|edit| (edit.replacement.file, edit.replacement.lines));
        for edit in rewritten {
            let checked = front::check_alone(edit.item, &methods, &Recorder(self, RefCell::default()));
            checked.unwrap_or_else(|error| add(&mut errors, Reload::of_compiler(error)));
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let no_thread = |error| vec![Reload::of_error(&error)];
        if !self.edits.is_empty() {
            threads::map(kernels.len(), |index| kernels[index].for_default_layouts().is_ok()).map_err(no_thread)?;
        }
        let (variants, changes) =
            (lock(&VARIANTS).clone(), Vec::from_iter(self.changes().map(|edit| address(edit.item))));
        let renew = |index: usize| {
            let [(before, old), (now, new)] =
                [self.previous, Some(self)].map(|revision| variants[index].under(revision));
            let new = match (&old, new) {
                (Ok(old), Ok(new)) if std::ptr::eq(*old, new) => return Ok(None),
                (Err(_), Err(_)) => return Ok(None),
                (_, new) => new?,
            };
            let ran = |device: &Device| old.as_ref().is_ok_and(|old| device.engine().prepare(old).is_ok());
            let outcome = devices.iter().try_for_each(|device| {
                device.engine().prepare(new).or_else(|error| if ran(device) { Err(error) } else { Ok(()) })
            });
            outcome.map(|()| before.iter().chain(&now).any(|item| changes.contains(item)).then_some(new.name))
        };
        let mut renewed = BTreeSet::new();
        for outcome in threads::map(variants.len(), renew).map_err(no_thread)? {
            outcome.map_or_else(|error| add(&mut errors, Reload::of_error(&error)), |name| renewed.extend(name));
        }
        if errors.is_empty() { Ok(Vec::from_iter(renewed)) } else { Err(errors) }
    }

    /// If the new version has an error that only shows now, this gives the latest that has none.
    fn choose(&self, variant: &'static Variant, args: &Arguments) -> Result<&'static Compiled, Error> {
        let key = [address(variant), address(args.device().engine())];
        if let Some(chosen) = lock(&self.chosen).get(&key) {
            return chosen.clone();
        }
        let usable = |revision| {
            let compiled = variant.under(revision).1?;
            require_writable(compiled, args)?;
            args.device().engine().prepare(compiled).map(|()| compiled)
        };
        let chosen = usable(Some(self)).or_else(|error| {
            let earlier = std::iter::successors(self.previous, |revision| revision.previous).map(Some);
            let compiled =
                earlier.chain([None]).find_map(|revision| usable(revision).ok()).ok_or_else(|| error.clone())?;
            add(&mut lock(&self.late_errors), Reload::of_error(&error));
            Ok(compiled)
        });
        lock(&self.chosen).insert(key, chosen.clone());
        chosen
    }

    pub(super) fn take_late_errors(&self) -> Vec<Reload> {
        std::mem::take(&mut lock(&self.late_errors))
    }
}

/// Refuses to write a field that a launch only lends. The checker can miss that.
fn require_writable(kernel: &Compiled, args: &Arguments) -> Result<(), Error> {
    let mut buffers = kernel.program.buffers.iter().zip(&args.buffers);
    if buffers.any(|(buffer, held)| buffer.written && matches!(held, Held::Read(_))) {
        let message = format!("`{}` changes a field that is behind a `&` reference", kernel.name);
        return Err(Error::Compile { kernel: kernel.name, location: Location::of(kernel.program.location), message });
    }
    Ok(())
}
