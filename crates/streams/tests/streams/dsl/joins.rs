use super::*;

fn pair(left: Option<&String>, right: Option<&String>) -> String {
    format!("{}/{}", left.map_or("-", |it| it), right.map_or("-", |it| it))
}

fn out(stream: Stream<Text, String>) {
    stream.with_value_serde(serdes::string()).to("out");
}

#[test]
fn a_stream_meets_the_row_that_is_there_when_it_comes() {
    let inputs = "a k x 1; b k r 9; a k y 2; a k - 3; a - z 4; b k - 5; a k w 6";
    let inner = |b: &TopologyBuilder| out(stream(b, "a").join_table(&table(b, "b"), |v, t| pair(v.as_ref(), Some(t))));
    assert_eq!(check(inner, inputs, "k y/r 2"), 2);
    let left = |b: &TopologyBuilder| out(stream(b, "a").left_join_table(&table(b, "b"), |v, t| pair(v.as_ref(), t)));
    assert_eq!(check(left, inputs, "k x/- 1; k y/r 2; - z/- 4; k w/- 6"), 1);
}

#[test]
fn a_re_keyed_stream_meets_a_table_that_has_no_store_of_its_own() {
    let build = |b: &TopologyBuilder| {
        let rows = table(b, "b").filter(|_, row| row != "no").map_values(|row| row + "!");
        out(stream(b, "a").select_key(|_, value| value.clone()).join_table(&rows, |v, t| pair(v.as_ref(), Some(t))));
    };
    check(build, "b x r 1; b y no 1; a k x 2; a k y 3", "x x/r! 2");
}

#[test]
fn a_global_table_is_read_by_any_key() {
    let inputs = "b x r 1; b - r 1; a k x 2; a - x 3; a k y 4; a k ? 5; a k - 6; b x - 7; a k x 8";
    let global = |b: &TopologyBuilder| b.global_table("b", "rows", text(), serdes::string());
    let select = |_: &Text, value: &Text| value.clone().filter(|it| it != "?");
    let inner =
        |b: &TopologyBuilder| out(stream(b, "a").join_global(&global(b), select, |v, g| pair(v.as_ref(), Some(g))));
    assert_eq!(check(inner, inputs, "k x/r 2; - x/r 3"), 3);
    let left =
        |b: &TopologyBuilder| out(stream(b, "a").left_join_global(&global(b), select, |v, g| pair(v.as_ref(), g)));
    assert_eq!(check(left, inputs, "k x/r 2; - x/r 3; k y/- 4; k ?/- 5; k x/- 8"), 2);
}

#[test]
fn tables_join_on_a_change_of_either_side_with_the_later_time() {
    let inputs = "a k - 1; b k - 1; a k x 5; b k r 2; a k y 3; b k - 4; a k - 6; b k s 7; b k - 8";
    check(
        |b| changes(&table(b, "a").join(&table(b, "b"), |l, r| pair(Some(l), Some(r)))),
        inputs,
        "k x/r 5; k y/r 3; k - 4",
    );
    check(
        |b| changes(&table(b, "a").left_join(&table(b, "b"), |l, r| pair(Some(l), r))),
        inputs,
        "k x/- 5; k x/r 5; k y/r 3; k y/- 4; k - 6",
    );
    check(
        |b| changes(&table(b, "a").outer_join(&table(b, "b"), pair)),
        inputs,
        "k x/- 5; k x/r 5; k y/r 3; k y/- 4; k - 6; k -/s 7; k - 8",
    );
}

#[test]
fn a_join_of_tables_can_be_joined_again() {
    let build = |b: &TopologyBuilder| {
        let first = table(b, "a").outer_join(&table(b, "b"), pair);
        changes(&table(b, "c").join(&first, |l, r| pair(Some(l), Some(r))));
    };
    check(build, "c k u 1; b k r 7; a k x 2; c k v 3", "k u/-/r 7; k u/x/r 7; k v/x/r 7");
}

#[test]
fn joins_put_their_topics_in_one_group_but_global_ones_do_not() {
    let builder = TopologyBuilder::new();
    let both = table(&builder, "a").join(&table(&builder, "b"), |left, _| left.clone());
    let global = builder.global_table("g", "global", text(), text());
    let merged = stream(&builder, "c").merge(&stream(&builder, "d"));
    out(merged.join_table(&both, |_, row| row.clone()));
    out(stream(&builder, "e").join_global(&global, |key, _| key.clone(), |_, _| String::new()));
    let description = builder.build().unwrap().describe();
    let groups: Vec<_> = description.lines().filter(|line| line.contains("co-partitioned")).collect();
    assert_eq!(groups, ["  co-partitioned: a, b, c, d"]);
}
