//! The library is the one table: each entry is compared with Rust's, and listed in the docs.

use std::collections::BTreeSet;

use eddy_runtime::__private::{Entry, Item};

use super::*;

/// The types that the page names, grouped by what may share a row.
fn families() -> Vec<Vec<Ty>> {
    macro_rules! types {
        ($($($ty:ty),*;)*) => { vec![$(vec![$(<$ty as KernelArg>::ty()),*]),*] };
    }
    types! {
        f32, f64;
        i8, u8, i16, u16, i32, u32, i64, u64, usize;
        Vec2, Vec3, Vec4, DVec2, DVec3, DVec4;
        I8Vec2, I8Vec3, I8Vec4, I16Vec2, I16Vec3, I16Vec4, IVec2, IVec3, IVec4, I64Vec2, I64Vec3, I64Vec4,
        U8Vec2, U8Vec3, U8Vec4, U16Vec2, U16Vec3, U16Vec4, UVec2, UVec3, UVec4, U64Vec2, U64Vec3, U64Vec4;
        BVec2, BVec3, BVec4; Mat2, Mat3, Mat4; Quat; Affine2, Affine3;
    }
}

/// The named types that have an entry. There are none for what every type has.
fn owners(entry: &Entry) -> Vec<Ty> {
    let is_universal = entry.belongs_to(&<()>::ty());
    families().concat().into_iter().filter(|ty| !is_universal && entry.belongs_to(ty)).collect()
}

/// The comparison that a type's method needs, if any. The library's code is the same for each size of
/// vector, so one size does for the scalars that are not 32 bits long.
fn case(ty: &Ty, name: &str) -> Option<String> {
    let (ty, sizes) = (ty.to_string(), ['2', '3', '4']);
    // The library's casts are generic, but glam has none from a type to itself.
    let is_unreal = name.trim_end_matches('a') == format!("as_{ty}").to_lowercase();
    let only_moves = name.strip_prefix("with_").is_some_and(|axes| axes.len() > 1);
    (!is_unreal && !only_moves).then(|| match ty.split_once("Vec") {
        None | Some(("" | "I" | "U" | "B", _)) => format!("{ty}::{name}"),
        Some((scalar, _)) => format!("{scalar}Vec::{}", name.replace(sizes, "")),
    })
}

fn compared() -> impl Iterator<Item = &'static Item> {
    inventory::iter::<Compared>().map(|Compared(link)| match link() {
        Link::Function(kernel) => kernel,
        _ => unreachable!("a kernel is a function"),
    })
}

#[test]
fn every_entry_is_compared_for_each_type_that_has_it() {
    let called = Vec::from_iter(compared().flat_map(|kernel| Entry::called_by(kernel).unwrap()));
    let cases = BTreeSet::from_iter(called.iter().filter_map(|(entry, ty)| case(ty, entry.name())));
    let mut missing = BTreeSet::new();
    for entry in Entry::all() {
        if !called.iter().any(|(other, _)| *other == entry) {
            missing.insert(format!("{}::{}", entry.owner(), entry.name()));
        }
        missing.extend(owners(&entry).iter().filter_map(|ty| case(ty, entry.name())).filter(|it| !cases.contains(it)));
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
        let mut list = types.into_iter().map(|index| named[index].to_string()).collect::<Vec<_>>().join("`, `");
        for stem in named.iter().filter_map(|ty| Some(ty.to_string().strip_suffix("Vec2")?.to_owned() + "Vec")) {
            list = list.replace(&format!("{stem}2`, `{stem}3`, `{stem}4"), &format!("{stem}_"));
        }
        (list, names)
    });
    let line = |(types, names)| format!("| `{types}` | `{}` |\n", Vec::from_iter(names).join("` `"));
    let lines: String = rows.chain(others).map(line as fn((String, BTreeSet<String>)) -> String).collect();
    let links = compared().flat_map(|kernel| (kernel.links)());
    let functions = links.filter_map(|link| if let Link::Library(name) = link { Some(name) } else { None });
    let functions = Vec::from_iter(BTreeSet::from_iter(functions)).join("` `");
    format!("| types | methods and associated functions |\n|---|---|\n{lines}| Free functions | `{functions}` |\n")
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
