//! The words of a lab with regions. `in REGION` may end almost any form, so it is in none of their patterns.

use std::borrow::Cow;

use super::{choice, obstacle_in, text_of};
use crate::protocol::{DraftChoice, Scene};

pub(super) const IN: &str = "Says which region's cluster, or which region's machines, the action is about.";

/// The scene under the names that an action uses: those of one cluster, with the nodes of both.
pub(super) fn seen_from<'a>(scene: &'a Scene, region: Option<&str>) -> Cow<'a, Scene> {
    let clusters = scene.clusters();
    let Some(cluster) = clusters.iter().find(|it| Some(**it) == region).or(clusters.first()) else {
        return Cow::Borrowed(scene);
    };
    Cow::Owned(Scene { nodes: scene.nodes.clone(), ..scene.part(cluster) })
}

/// With the names of both clusters, for an action that has yet to say which it means.
pub(super) fn seen_from_all(scene: &Scene) -> Cow<'_, Scene> {
    let mut all = seen_from(scene, None);
    if let Some(second) = scene.clusters().get(1) {
        let (all, second) = (all.to_mut(), scene.part(second));
        macro_rules! add {
            ($($table:ident),*) => {
                $(all.$table = second.$table.into_iter().chain(std::mem::take(&mut all.$table)).collect();)*
            };
        }
        add!(topics, partitions, groups, transactions);
    }
    all
}

/// Says which cluster a candidate is of.
pub(super) fn placed(meaning: impl ToString, cluster: &Option<String>) -> String {
    cluster.iter().fold(meaning.to_string(), |meaning, cluster| format!("{meaning}, in {cluster}"))
}

pub(super) fn regions(scene: &Scene) -> Vec<DraftChoice> {
    let mut regions = Vec::from_iter(scene.regions.values());
    regions.sort_by_key(|region| region.rank);
    regions.into_iter().map(|it| choice(&it.id, format!("{}, {}", it.role.label, it.health.label))).collect()
}

/// Whether this lab has what a word of a form speaks of.
pub(super) fn is_spoken(scene: &Scene, said: &[String], word: &str) -> bool {
    match word {
        "region" => !scene.regions.is_empty(),
        "mirror" => !scene.mirrors.is_empty(),
        "over" | "back" if said == ["fail"] => !scene.clusters().is_empty(),
        _ => true,
    }
}

/// Whether `in REGION` may follow, and would change anything.
pub(super) fn may_be_placed(scene: &Scene, said: &[String]) -> bool {
    let Some(region) = scene.regions.keys().next() else { return false };
    let has = |word: &str| said.iter().any(|it| it == word);
    let narrows = has("all") || has("follower") || said.first().is_some_and(|it| ["add", "heal"].contains(&&**it));
    let is_idle = has("region") || said.iter().any(|word| word.starts_with("region="));
    let text = text_of(said);
    (narrows || !scene.clusters().is_empty())
        && !is_idle
        && obstacle_in(&text).is_none()
        && obstacle_in(&format!("{text} in {region}")).is_none()
}
