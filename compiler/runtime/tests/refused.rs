//! What is refused when the program is built. `TRYBUILD=overwrite` renews the expected messages.

#[test]
fn messages_match_their_snapshots() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}
