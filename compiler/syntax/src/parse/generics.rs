//! Parses generic parameters, and collects what their bounds say.

use syn::visit::{self, Visit};

use super::*;

const ITERATORS: [&str; 4] = ["Iterator", "IntoIterator", "DoubleEndedIterator", "ExactSizeIterator"];

impl Parser {
    pub(super) fn declare_generics(&mut self, generics: &syn::Generics) {
        for param in &generics.params {
            let (ident, bounds) = match param {
                syn::GenericParam::Lifetime(_) => continue,
                syn::GenericParam::Const(param) => (&param.ident, Vec::new()),
                syn::GenericParam::Type(param) => {
                    let names = traits(&param.bounds).filter_map(|path| path.get_ident().map(name_of));
                    (&param.ident, names.filter(|_| self.role == Role::Library).collect())
                }
            };
            self.generics.push(Generic { name: name_of(ident), bounds, ..Generic::default() });
        }
    }

    /// Reads the `Fn` bounds and the types of parameters that have been declared.
    pub(super) fn read_signatures(&mut self, generics: &syn::Generics) -> Result<()> {
        // The library lets a length be any integer.
        let is_typed = self.role != Role::Library;
        for param in generics.const_params().filter(|_| is_typed) {
            let index = self.generic(&param.ident).expect("it has been declared");
            self.generics[index].ty = Some(self.ty(&param.ty)?);
        }
        let inline = generics.type_params().map(|param| (Some(&param.ident), &param.bounds));
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let trailing = predicates.filter_map(|predicate| match predicate {
            syn::WherePredicate::Type(syn::PredicateType { bounded_ty: syn::Type::Path(ty), bounds, .. }) => {
                Some((ty.path.get_ident(), bounds))
            }
            _ => None,
        });
        for (ident, bounds) in inline.chain(trailing) {
            let (index, signature) = (ident.and_then(|ident| self.generic(ident)), self.signature(bounds)?);
            if let Some(generic) = index.map(|index| &mut self.generics[index]) {
                generic.traits.extend(traits(bounds).filter(|_| is_typed).map(last_name));
                generic.signature = signature.or(generic.signature.take());
            }
        }
        Ok(())
    }

    /// A parameter of type `impl Trait` or `dyn Trait` gets a generic parameter of its own.
    pub(super) fn anonymous<'a>(&mut self, bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>) -> Result<Type> {
        let signature = self.signature(bounds)?;
        self.generics.push(Generic { name: "impl".into(), signature, ..Generic::default() });
        Ok(Type::Generic(self.generics.len() - 1))
    }

    /// The type of closure or of iterator that some bounds describe.
    pub(super) fn signature<'a>(
        &mut self,
        bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>,
    ) -> Result<Option<Type>> {
        for last in traits(bounds).map(last_segment) {
            match &last.arguments {
                syn::PathArguments::Parenthesized(call) => return self.closure_type(call).map(Some),
                syn::PathArguments::AngleBracketed(list) => match list.args.first() {
                    Some(syn::GenericArgument::AssocType(item)) if ITERATORS.iter().any(|name| last.ident == name) => {
                        return Ok(Some(Type::Iterator(Box::new(self.ty(&item.ty)?))));
                    }
                    // In the library, `S: Is<T>` makes `S` the type `T`.
                    Some(syn::GenericArgument::Type(ty)) if self.role == Role::Library => return self.ty(ty).map(Some),
                    _ => {}
                },
                syn::PathArguments::None => {}
            }
        }
        Ok(None)
    }

    fn closure_type(&mut self, call: &syn::ParenthesizedGenericArguments) -> Result<Type> {
        let mut types = call.inputs.iter().map(|ty| self.ty(ty)).collect::<Result<Vec<_>>>()?;
        types.push(self.result_type(&call.output)?);
        Ok(Type::Closure(types))
    }

    pub(super) fn result_type(&mut self, output: &syn::ReturnType) -> Result<Type> {
        match output {
            syn::ReturnType::Default => Ok(Type::Tuple(Vec::new())),
            syn::ReturnType::Type(_, ty) => self.ty(ty),
        }
    }
}

/// Collects the [`Bounds`] of an item.
#[derive(Default)]
struct Collector {
    bounds: Bounds,
    parameters: Vec<syn::Ident>,
    /// The parameter whose bounds are being read.
    bounded: Option<syn::Ident>,
    /// Each associated type that a bound sets, and the first name in what it is set to.
    bindings: Vec<(String, Option<syn::Ident>)>,
}

impl Visit<'_> for Collector {
    fn visit_type_param(&mut self, param: &syn::TypeParam) {
        self.parameters.push(param.ident.clone());
        self.bounded = Some(param.ident.clone());
        visit::visit_type_param(self, param);
        self.bounded = None;
    }

    fn visit_predicate_type(&mut self, predicate: &syn::PredicateType) {
        self.bounded = segments(&predicate.bounded_ty).first().copied().cloned();
        visit::visit_predicate_type(self, predicate);
        self.bounded = None;
    }

    fn visit_trait_bound(&mut self, bound: &syn::TraitBound) {
        let name = last_name(&bound.path);
        // The checker infers the items of an iterator by itself.
        if let Some(list) = angle_bracketed(last_segment(&bound.path)).filter(|_| !ITERATORS.contains(&&*name)) {
            let types = list.args.iter().filter_map(|argument| match argument {
                syn::GenericArgument::Type(ty) | syn::GenericArgument::AssocType(syn::AssocType { ty, .. }) => Some(ty),
                _ => None,
            });
            let others = types.flat_map(segments).filter(|&name| Some(name) != self.bounded.as_ref());
            self.bounds.arguments.extend(others.map(name_of));
        }
        if name != "Index" && name != "IndexMut" {
            visit::visit_trait_bound(self, bound);
        }
        self.bounds.traits.push(name);
    }

    fn visit_assoc_type(&mut self, binding: &syn::AssocType) {
        self.bindings.push((name_of(&binding.ident), segments(&binding.ty).first().copied().cloned()));
    }
}

impl Collector {
    fn finish(self) -> Bounds {
        let is_generic = |first: &syn::Ident| first == "Self" || self.parameters.contains(first);
        let fixed = self.bindings.iter().filter(|(_, first)| !first.as_ref().is_some_and(is_generic));
        Bounds { fixed: fixed.map(|(name, _)| name.clone()).collect(), ..self.bounds }
    }
}

/// The bounds on a function and on its `impl`. The trait that it implements counts as one.
pub(super) fn bounds(owner: Option<&syn::ItemImpl>, sig: &syn::Signature) -> Bounds {
    let mut collector = Collector::default();
    collector.bounds.traits.extend(owner.and_then(|owner| owner.trait_.as_ref()).map(|it| last_name(&it.1)));
    owner.iter().for_each(|owner| collector.visit_generics(&owner.generics));
    collector.visit_signature(sig);
    collector.finish()
}

/// The bounds in a trait's declaration.
pub fn declared_bounds(declaration: &syn::ItemTrait) -> Bounds {
    let mut collector = Collector::default();
    collector.visit_item_trait(declaration);
    for item in &declaration.items {
        let (name, ty) = match item {
            syn::TraitItem::Const(constant) => (&constant.ident, &constant.ty),
            syn::TraitItem::Fn(f) if let syn::ReturnType::Type(_, ty) = &f.sig.output => (&f.sig.ident, &**ty),
            _ => continue,
        };
        if let [first, rest @ ..] = &*segments(ty)
            && *first == "Self"
        {
            collector.bounds.generic_members.push((name_of(name), rest.last().copied().map(name_of)));
        }
    }
    collector.finish()
}

/// The names in a type that is a plain path.
fn segments(ty: &syn::Type) -> Vec<&syn::Ident> {
    match ty {
        syn::Type::Path(syn::TypePath { qself: None, path }) => path.segments.iter().map(|it| &it.ident).collect(),
        _ => Vec::new(),
    }
}
