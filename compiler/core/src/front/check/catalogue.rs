//! Lists the methods of the built-in library, for their page in the docs and for the test that each one is covered.

use eddy_syntax::Type;

use super::*;
use crate::front::{Item, extension};

/// A method or an associated function of the built-in library.
#[derive(Clone)]
pub struct Entry(Arc<Definition>);

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Entry {
    /// All entries, in no particular order.
    pub fn all() -> Vec<Self> {
        Definitions::whole_library().filter(|definition| definition.ast.owner.is_some()).map(Self).collect()
    }

    /// The entries that the extension adds, in no particular order.
    pub fn of_extension() -> Vec<Self> {
        extension::all_functions().filter(|definition| definition.ast.owner.is_some()).map(Self).collect()
    }

    /// The entries that a function's own body calls, each with its `Self` type there.
    pub fn called_by(item: &'static Item) -> Result<Vec<(Self, Ty)>> {
        let mut definitions = Definitions::new(&[], None);
        let definition = definitions.item(item);
        let instance = check(&mut definitions, definition, Vec::new())?;
        let entries = instance.function_calls().into_iter().filter_map(|(_, callee, generics)| {
            Some((Self(callee.clone()), owner(callee, generics).ok()?.as_twin(Twin::Plain)))
        });
        Ok(entries.collect())
    }

    /// The function's name.
    pub fn name(&self) -> &str {
        &self.0.ast.name
    }

    /// The function's `Self` type, with `_` for each generic parameter.
    pub fn owner(&self) -> String {
        self.fresh_owner(&mut Table::default()).0.to_string()
    }

    /// Whether `ty` has this function.
    pub fn belongs_to(&self, ty: &Ty) -> bool {
        let mut table = Table::default();
        let (owner, generics) = self.fresh_owner(&mut table);
        table.unify(&owner, ty) && types::may_meet_bounds(&table, &self.0, &generics)
    }

    fn fresh_owner(&self, table: &mut Table) -> (Ty, Vec<Ty>) {
        let generics: Vec<Ty> = self.0.ast.generics.iter().map(|_| table.fresh(Class::Any)).collect();
        (owner(&self.0, &generics).expect("the library names known types"), generics)
    }
}

fn owner(definition: &Arc<Definition>, generics: &[Ty]) -> Result<Ty> {
    Checker::new(&mut Definitions::new(&[], None), definition, generics.to_vec()).ty(&Type::Owner, definition.ast.span)
}
