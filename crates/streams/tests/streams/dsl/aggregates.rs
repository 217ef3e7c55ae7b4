use super::*;

/// Groups rows by the first letters of their values.
pub(super) fn by_letter(table: &Table<Text, String>) -> klamm_streams::GroupedTable<Text, String> {
    table.group_by(text(), serdes::string(), |_, value| (value.get(..1).filter(|it| *it != "?").map(Into::into), value))
}

#[test]
fn a_count_drops_nulls_and_never_goes_back_in_time() {
    let build = |b: &TopologyBuilder| changes(&stream(b, "a").group_by_key().count("counts"));
    assert_eq!(check(build, "a k x 5; a - x 6; a k - 7; a k y 3; a j z 1", "k 1 5; k 2 5; j 1 1"), 2);
}

#[test]
fn a_reduction_starts_with_its_first_value_and_anew_after_a_null() {
    let join = |sum: Text, value: &Text| (show(value) != "end").then(|| format!("{}{}", show(&sum), show(value)));
    let build = |b: &TopologyBuilder| stream(b, "a").group_by_key().reduce("sums", join).to_stream().to("out");
    check(build, "a k x 1; a k y 2; a k end 3; a k z 0", "k x 1; k xy 2; k - 3; k z 0");
}

#[test]
fn an_aggregate_by_new_keys_starts_from_its_initial_value() {
    let build = |b: &TopologyBuilder| {
        let grouped = stream(b, "a").select_key(|_, value| value.clone()).with_key_serde(text()).group_by_key();
        changes(&grouped.aggregate("sums", serdes::string(), || "0".to_owned(), |key, _, sum| sum + show(key)));
    };
    check(build, "a k x 1; a j x 2; a k - 3; a k y 4", "x 0x 1; x 0xx 2; y 0y 4");
}

#[test]
fn a_row_that_stays_in_its_group_changes_it_once_and_one_that_moves_leaves_first() {
    let inputs = "a k x1 5; a k x2 3; a k y1 6; a k ?1 7; a k x3 8; a k - 9";
    check(
        |b| changes(&by_letter(&table(b, "a")).count("n")),
        inputs,
        "x 1 5; x 1 5; x 0 6; y 1 6; y 0 7; x 1 8; x 0 9",
    );
    let (add, subtract) = (|sum: String, it: &String| sum + "+" + it, |sum: String, it: &String| sum + "~" + it);
    let inputs = "a k x1 1; a k x2 2; a k y1 3";
    check(
        |b| changes(&by_letter(&table(b, "a")).reduce("sums", add, subtract)),
        inputs,
        "x x1 1; x x1~x1+x2 2; x x1~x1+x2~x2 3; y y1 3",
    );
    let build = |b: &TopologyBuilder| {
        let (add, subtract) = (move |_: &_, it: &_, sum| add(sum, it), move |_: &_, it: &_, sum| subtract(sum, it));
        changes(&by_letter(&table(b, "a")).aggregate("sums", serdes::string(), || "0".to_owned(), add, subtract));
    };
    check(build, inputs, "x 0+x1 1; x 0+x1~x1+x2 2; x 0+x1~x1+x2~x2 3; y 0+y1 3");
}
