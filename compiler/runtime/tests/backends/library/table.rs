//! The library is the one table: each entry is compared with Rust's, and listed in the docs.

use std::collections::{BTreeMap, BTreeSet};

use eddy_runtime::__private::{Entry, Ty};

use super::*;

/// The types that the page names, grouped by what may share a row.
fn families() -> Vec<Vec<Ty>> {
    macro_rules! types {
        ($($($ty:ty),*;)*) => { vec![$(vec![$(<$ty as KernelArg>::ty()),*]),*] };
    }
    types! {
        f32, f64; i8, u8, i16, u16, i32, u32, i64, u64, usize; Vec2, Vec3, Vec4; IVec2, IVec3, IVec4, UVec2, UVec3, UVec4; BVec2, BVec3, BVec4;
        Mat2, Mat3, Mat4; Quat; Affine2, Affine3;
    }
}

/// The named types that have an entry. There are none for what every type has.
fn owners(entry: &Entry) -> Vec<Ty> {
    // The library's casts are generic, but glam has none from a type to itself.
    let is_real = |ty: &Ty| entry.name() != format!("as_{ty}").to_lowercase();
    let is_universal = entry.belongs_to(&<()>::ty());
    families().concat().into_iter().filter(|ty| !is_universal && entry.belongs_to(ty) && is_real(ty)).collect()
}

#[test]
fn every_entry_is_compared_for_each_type_that_has_it() {
    let mut called = Vec::new();
    for Compared(link) in inventory::iter::<Compared> {
        let Link::Function(kernel) = link() else { unreachable!("a kernel is a function") };
        called.extend(Entry::called_by(kernel).unwrap());
    }
    let mut missing = BTreeSet::new();
    for entry in Entry::all() {
        if !called.iter().any(|(other, _)| *other == entry) {
            missing.insert(format!("{}::{}", entry.owner(), entry.name()));
        }
        let is_called = |ty: &Ty| called.iter().any(|(other, owner)| other.name() == entry.name() && owner == ty);
        missing.extend(owners(&entry).iter().filter(|ty| !is_called(ty)).map(|ty| format!("{ty}::{}", entry.name())));
    }
    assert!(missing.is_empty(), "no `compare!` calls {missing:?}");
}

fn table() -> String {
    let (named, families) = (families().concat(), families());
    let (mut types_by_name, mut others) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for entry in Entry::all() {
        let (name, owners) = (entry.name().to_owned(), owners(&entry));
        if owners.is_empty() {
            others.entry(entry.owner()).or_default().insert(name.clone());
        }
        for ty in owners {
            let family = families.iter().position(|family| family.contains(&ty));
            types_by_name
                .entry((family, name.clone()))
                .or_default()
                .extend(named.iter().position(|other| *other == ty));
        }
    }
    let mut rows = BTreeMap::<_, BTreeSet<_>>::new();
    for ((family, name), types) in types_by_name {
        rows.entry((family, std::cmp::Reverse(types.len()), types)).or_default().insert(name);
    }
    let rows = rows.into_iter().map(|((.., types), names)| {
        (types.into_iter().map(|index| named[index].to_string()).collect::<Vec<_>>().join("`, `"), names)
    });
    let line = |(types, names)| format!("| `{types}` | `{}` |\n", Vec::from_iter(names).join("` `"));
    let lines: String = rows.chain(others).map(line as fn((String, BTreeSet<String>)) -> String).collect();
    format!("| types | methods and associated functions |\n|---|---|\n{lines}")
}

#[test]
fn the_page_lists_the_table() {
    const START: &str = "<!-- generated -->\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/methods.md");
    let page = std::fs::read_to_string(path).unwrap().replace('\r', "");
    let (start, end) = (page.find(START).unwrap() + START.len(), page.find("<!-- end -->").unwrap());
    let renewed = [&page[..start], &table(), &page[end..]].concat();
    if std::env::var_os("EDDY_RENEW").is_some() {
        std::fs::write(path, renewed).unwrap();
    } else {
        assert!(
            page == renewed,
            "docs/methods.md is stale: `EDDY_RENEW=1 cargo test --workspace --test backends table`"
        );
    }
}
