use super::*;

#[test]
fn a_table_takes_rows_in_offset_order_and_drops_null_keys() {
    let (inputs, expected) = ("a k x 5; a - y 6; a k z 2; a k - 3", "k x 5; k z 2; k - 3");
    assert_eq!(check(|b| changes(&table(b, "a")), inputs, expected), 1);
    assert_eq!(check(|b| stream(b, "a").to_table("rows").to_stream().to("out"), inputs, expected), 1);
}

#[test]
fn a_filter_deletes_only_rows_that_had_passed() {
    let build = |b: &TopologyBuilder| changes(&table(b, "a").filter(|_, value| value != "no"));
    check(build, "a k no 1; a k x 2; a k no 3; a k no 4; a k - 5; a k y 6; a k - 7", "k x 2; k - 3; k y 6; k - 7");
}

#[test]
fn mapping_skips_deletions_and_a_null_result_is_one() {
    check(|b| changes(&table(b, "a").map_values(|value| value.len())), "a k xy 1; a k - 2", "k 2 1; k - 2");
    let build = |b: &TopologyBuilder| {
        let some = table(b, "a").map_values(|value| (value != "no").then_some(value)).with_value_serde(text());
        changes(&some.map_values(|value| format!("{}!", show(&value))));
    };
    check(build, "a k x 1; a k no 2; a k no 3", "k x! 1; k - 2; k - 3");
}

#[test]
fn a_materialized_table_has_a_store_and_a_changelog() {
    let builder = TopologyBuilder::new();
    let long = table(&builder, "a").filter_map(|_, value| (value.len() > 1).then_some(value));
    long.with_value_serde(serdes::string()).materialize("long");
    let mut driver = start(&builder, 1000);
    feed(&mut driver, "a k xx 1; a j yy 2; a i z 3; a k x 4");
    assert_eq!(list(&driver.rows("long", (&text(), &text())).unwrap()), "j yy 2");
    assert_eq!(take(&mut driver, "test-long-changelog"), "k xx 1; j yy 2; k - 4");
}

#[test]
fn the_cache_merges_the_changes_between_two_commits() {
    let builder = TopologyBuilder::new();
    changes(&table(&builder, "a"));
    let run = |cache_bytes| {
        let mut driver = start(&builder, cache_bytes);
        feed(&mut driver, "a old x 1");
        let records = "k x 2; j y 3; brief z 4; k w 5; brief - 6; old v 7; old - 8; never - 9".split(';').map(parse);
        driver.pipe_all("a", (&text(), &text()), records).unwrap();
        let output = take(&mut driver, "out");
        assert_eq!(take(&mut driver, "test-a-rows-changelog"), output);
        output
    };
    assert_eq!(run(1000), "old x 1; j y 3; k w 5; old - 8");
    assert_eq!(run(0), "old x 1; k x 2; j y 3; brief z 4; k w 5; brief - 6; old v 7; old - 8; never - 9");
}
