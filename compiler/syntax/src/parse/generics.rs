//! Generic parameters, and the items that only generic code refers to.

use syn::visit::Visit;

use super::*;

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
            self.generics.push(Generic { name: name_of(ident), bounds, signature: None });
        }
    }

    /// Reads the `Fn` bounds of parameters that have been declared.
    pub(super) fn read_signatures(&mut self, generics: &syn::Generics) -> Result<()> {
        let inline = generics.type_params().map(|param| (Some(&param.ident), &param.bounds));
        let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let trailing = predicates.filter_map(|predicate| match predicate {
            syn::WherePredicate::Type(syn::PredicateType { bounded_ty: syn::Type::Path(ty), bounds, .. }) => {
                Some((ty.path.get_ident(), bounds))
            }
            _ => None,
        });
        for (ident, bounds) in inline.chain(trailing) {
            if let (Some(index), Some(signature)) =
                (ident.and_then(|ident| self.generic(ident)), self.signature(bounds)?)
            {
                self.generics[index].signature = Some(signature);
            }
        }
        Ok(())
    }

    /// A parameter of type `impl Trait` or `dyn Trait` gets a generic parameter of its own.
    pub(super) fn anonymous<'a>(&mut self, bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>) -> Result<Type> {
        let signature = self.signature(bounds)?;
        self.generics.push(Generic { name: "impl".into(), bounds: Vec::new(), signature });
        Ok(Type::Generic(self.generics.len() - 1))
    }

    fn signature<'a>(&mut self, bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>) -> Result<Option<Type>> {
        let call = traits(bounds).find_map(|path| match &path.segments.last()?.arguments {
            syn::PathArguments::Parenthesized(call) => Some(call),
            _ => None,
        });
        let Some(call) = call else { return Ok(None) };
        let mut types = call.inputs.iter().map(|ty| self.ty(ty)).collect::<Result<Vec<_>>>()?;
        types.push(self.result_type(&call.output)?);
        Ok(Some(Type::Closure(types)))
    }

    pub(super) fn result_type(&mut self, output: &syn::ReturnType) -> Result<Type> {
        match output {
            syn::ReturnType::Default => Ok(Type::Tuple(Vec::new())),
            syn::ReturnType::Type(_, ty) => self.ty(ty),
        }
    }
}

fn traits<'a>(bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>) -> impl Iterator<Item = &'a syn::Path> {
    bounds
        .into_iter()
        .filter_map(|bound| if let syn::TypeParamBound::Trait(bound) = bound { Some(&bound.path) } else { None })
}

/// The trait that `owner` implements, and that one with all those in the bounds.
pub(super) fn named_traits(owner: Option<&syn::ItemImpl>, sig: &syn::Signature) -> (Option<String>, Vec<String>) {
    struct Bounds(Vec<String>);
    impl Visit<'_> for Bounds {
        fn visit_trait_bound(&mut self, bound: &syn::TraitBound) {
            self.0.extend(last_name(&bound.path));
        }
    }
    let implements = owner.and_then(|owner| last_name(&owner.trait_.as_ref()?.1));
    let mut bounds = Bounds(implements.iter().cloned().collect());
    owner.iter().for_each(|owner| bounds.visit_generics(&owner.generics));
    bounds.visit_signature(sig);
    (implements, bounds.0)
}

fn last_name(path: &syn::Path) -> Option<String> {
    path.segments.last().map(|last| name_of(&last.ident))
}
