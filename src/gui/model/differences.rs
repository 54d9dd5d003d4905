//! The calls of a replay, judged again without the places that the person has chosen to ignore.

use std::collections::HashMap;
use std::sync::Arc;

use crate::analysis::compare::{Comparer, Place, Places};
use crate::live::client::replay::{Outcome, Replayed};

/// One call that has been played again.
pub struct Played {
    /// What was called, such as `tools/call lookup`, safe to show.
    pub title: String,
    /// How it went, with nothing ignored.
    pub replayed: Replayed,
}

/// A place that does not count. It holds for one tool, since the whole text of another may be
/// at the same path.
#[derive(Clone, PartialEq)]
pub struct Ignored {
    /// As in [`Played::title`].
    pub title: String,
    /// As in [`Place::paths`].
    pub paths: Vec<String>,
}

impl Ignored {
    /// Names a place.
    pub fn at(place: &Place) -> Self {
        Self {
            title: place.title.clone(),
            paths: place.paths.clone(),
        }
    }

    /// Whether it names this place.
    pub fn is(&self, place: &Place) -> bool {
        self.title == place.title && self.paths == place.paths
    }
}

/// What is left of a replay's differences.
pub struct Differences {
    /// For each played call.
    pub outcomes: Vec<Outcome>,
    /// The indices of those that differ.
    pub differing: Vec<usize>,
    /// Where they differ, the commonest first.
    pub places: Vec<Place>,
}

impl Differences {
    /// Compares the calls again, which may take long.
    pub fn of(calls: &[Arc<Played>], ignored: &[Ignored]) -> Self {
        let mut comparers: HashMap<&str, Comparer> = HashMap::new();
        for place in ignored {
            let paths = place.paths.iter().filter_map(|path| path.parse().ok());
            comparers
                .entry(&place.title)
                .or_default()
                .ignored
                .extend(paths);
        }
        let mut places = Places::default();
        let mut outcomes = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let outcome = match (&call.replayed.outcome, comparers.get(&*call.title)) {
                (Outcome::Changed(delta), Some(comparer)) => delta
                    .ignoring(comparer)
                    .map_or(Outcome::Same, Outcome::Changed),
                (outcome, _) => outcome.clone(),
            };
            if let Outcome::Changed(delta) = &outcome {
                places.add(index, &call.title, delta);
            }
            outcomes.push(outcome);
        }
        Self {
            differing: (0..outcomes.len())
                .filter(|&it| outcomes[it].differs())
                .collect(),
            outcomes,
            places: places.list(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::compare::Delta;

    fn played(title: &str, last_price: u32) -> Arc<Played> {
        let answer =
            |at, price| json!({"result": {"rows": vec![json!({"at": at}); 500], "price": price}});
        let delta = Delta::keeping(answer(0, 5), answer(1, last_price)).unwrap();
        let replayed = Replayed {
            call: 0,
            outcome: Outcome::Changed(delta),
            latency: None,
            answer: None,
        };
        Arc::new(Played {
            title: title.to_owned(),
            replayed,
        })
    }

    #[test]
    fn ignoring_noise_uncovers_what_lay_behind_it_and_holds_for_one_tool() {
        let calls = [played("weigh", 5), played("weigh", 6), played("ship", 5)];
        let noise = Differences::of(&calls, &[]).places.remove(0);
        let ignored = Ignored::at(&noise);

        let left = Differences::of(&calls, &[ignored]);
        assert_eq!(left.differing, [1, 2]);
        assert_eq!(left.places[1].paths, ["$.result.price"]);
    }
}
