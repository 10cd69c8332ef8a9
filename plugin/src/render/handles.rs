//! The main world's side: which fields are drawn, and by which materials.

use std::any::TypeId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bevy::asset::uuid::Uuid;
use bevy::prelude::*;
use bevy::render::renderer::{RenderAdapter, RenderDevice, RenderQueue};
use bevy::render::storage::ShaderBuffer;
use eddy_runtime::__private::{Drawable, Drawn, Placement, Shared, SharedGpu, Storage};
use eddy_runtime::{KernelArg, Share};

use super::accessors;
use crate::Compute;
use crate::surfaces::Surfaces;

/// The renderer that a [`Compute`] draws with.
pub(crate) struct Renderer {
    /// The largest buffer that it can bind.
    binding_limit: u64,
    registry: Mutex<Registry>,
    pub surfaces: Surfaces,
}

#[derive(Default)]
pub(super) struct Registry {
    pub fields: HashMap<Uuid, Registered>,
    /// The source of each generated module by its import path, and its shader once it has one.
    modules: HashMap<String, (String, Option<Handle<Shader>>)>,
}

/// A field that has a handle.
pub(super) struct Registered {
    pub elements: Weak<Drawn>,
    pub len: Option<Weak<Drawn>>,
    /// The types of material that bind it.
    pub materials: HashMap<TypeId, Rebind>,
}

/// Makes the materials of one type build their bind groups again.
pub(super) type Rebind = fn(&mut World);

impl Renderer {
    /// The app's renderer and its GPU, if it has one.
    pub fn of(world: &World) -> Option<(Self, SharedGpu)> {
        let gpu = SharedGpu {
            device: world.get_resource::<RenderDevice>()?.wgpu_device().clone(),
            adapter: wgpu::Adapter::clone(world.resource::<RenderAdapter>()),
            queue: wgpu::Queue::clone(world.resource::<RenderQueue>()),
        };
        let limits = gpu.device.limits();
        let binding_limit = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        Some((Self { binding_limit, registry: Mutex::default(), surfaces: Surfaces::new(limits) }, gpu))
    }

    pub(super) fn registry(&self) -> MutexGuard<'_, Registry> {
        self.registry.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The size of the buffer that shows `storage`, if it can be bound.
    pub(super) fn buffer_size(&self, storage: &Storage) -> Result<u64> {
        let trailer = 4 * Placement::TRAILER_WORDS as u64;
        let (bytes, most) = (storage.bytes(), self.binding_limit.saturating_sub(trailer));
        if bytes > most {
            return Err(format!("a field of {bytes} bytes cannot be drawn, since the limit here is {most}").into());
        }
        Ok(storage.inspect(|contents| match contents {
            Drawable::Gpu(buffer) => buffer.size(),
            Drawable::Host(_) => bytes + trailer,
        }))
    }
}

impl Compute {
    /// A handle through which materials of type `M` bind a field, a list or a `Global`, as
    /// `#[storage(n, read_only)]`. [`Self::shader_module`] also writes the WGSL that reads it.
    ///
    /// On the GPU backend it is the very buffer that kernels write. On the others the field is
    /// uploaded in each frame in which it changed. The shader sees 32-bit words, laid out as
    /// [`Element`](eddy_runtime::Element) says, in the order of the field's [`Layout`](eddy_runtime::Layout).
    /// 20 words of Eddy's own follow them.
    ///
    /// A field has one handle until it is dropped. When it gets other memory, as from a resize or a
    /// kernel's `mem::swap`, the materials of type `M` bind that in the same frame. Render code that
    /// has no material passes `()`, and looks the buffer up in each frame.
    ///
    /// It fails if the field is sparse, of another device, or too large for the renderer.
    pub fn shader_buffer<M: Asset>(&self, field: &impl Share) -> Result<Handle<ShaderBuffer>> {
        self.register(field.share()?, Some((TypeId::of::<M>(), rebind::<M>)))
    }

    /// As [`Self::shader_buffer`], and generates a WGSL module that reads the field at `binding` of
    /// the material's bind group. Shaders import it by `path`, such as `"water::particles"`.
    ///
    /// | in the module | what it is |
    /// |---|---|
    /// | `load(index)` | The element at an `i32`, `vec2<i32>` or `vec3<i32>`, or zero outside the field. A `Global`'s takes no index |
    /// | `len()` | The number of elements, or a list's length |
    /// | `shape()`, `origin()` | As the field's own methods |
    /// | structs | The element's types, under their Rust names |
    ///
    /// Shapes and layouts are read at run time, so fields of one type can share a path and a material type.
    /// It also fails if the path is taken for another type or binding.
    pub fn shader_module<M: Asset>(
        &self,
        path: &str,
        binding: u32,
        field: &impl Share,
    ) -> Result<Handle<ShaderBuffer>> {
        fn source<F: Share>(path: &str, binding: u32, _: &F, shared: &Shared) -> Result<String> {
            let rank = shared.elements.current().1.rank;
            accessors::module(path, binding, &F::Element::ty(), rank, shared.len.is_some())
        }
        let source = source(path, binding, field, &field.share()?)?;
        let handle = self.shader_buffer::<M>(field)?;
        if let Some(renderer) = &self.renderer
            && renderer.registry().modules.entry(path.into()).or_insert_with(|| (source.clone(), None)).0 != source
        {
            return Err(
                format!("the WGSL module `{path}` already reads another type or binding; choose another path").into()
            );
        }
        Ok(handle)
    }

    /// The handle under which [`Fields`](super::Fields) has a field.
    pub(crate) fn draw(&self, field: &impl Share) -> Result<Handle<ShaderBuffer>> {
        self.register(field.share()?, None)
    }

    fn register(&self, shared: Shared, material: Option<(TypeId, Rebind)>) -> Result<Handle<ShaderBuffer>> {
        let (Shared { elements, len }, device) = (shared, &**self);
        let (storage, _) = elements.current();
        if storage.device() != device {
            return Err("only a field of the `Compute` resource's own device can be drawn".into());
        }
        let id = Uuid::from_u64_pair(0xEDD1_5EED_93B4_4C70 + u64::from(len.is_some()), elements.number);
        if let Some(renderer) = &self.renderer {
            renderer.buffer_size(&storage)?;
            let (elements, len) = (Arc::downgrade(&elements), len.as_ref().map(Arc::downgrade));
            let new = Registered { elements, len, materials: HashMap::new() };
            renderer.registry().fields.entry(id).or_insert(new).materials.extend(material);
        }
        Ok(id.into())
    }
}

/// It runs while Bevy extracts, after the frame's asset events. So it adds events for this frame's
/// extraction itself, and leaves the rest of what follows from a change to the next frame.
fn rebind<M: Asset>(world: &mut World) {
    let Some(mut materials) = world.get_resource_mut::<Assets<M>>() else { return };
    let events = Vec::from_iter(materials.iter_mut().map(|(id, _)| AssetEvent::Modified { id }));
    world.write_message_batch(events);
}

pub(super) fn add_modules(compute: Res<Compute>, mut shaders: ResMut<Assets<Shader>>) {
    let Some(renderer) = &compute.renderer else { return };
    for (path, (source, shader)) in &mut renderer.registry().modules {
        shader.get_or_insert_with(|| shaders.add(Shader::from_wgsl(source.clone(), format!("generated/{path}"))));
    }
}
