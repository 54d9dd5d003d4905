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
    /// As in [`Place::only_stamps`]. The rest of such a text still counts.
    pub only_stamps: bool,
}

impl Ignored {
    /// Names a place.
    pub fn at(place: &Place) -> Self {
        Self {
            title: place.title.clone(),
            paths: place.paths.clone(),
            only_stamps: place.only_stamps,
        }
    }

    /// Whether it names this place.
    pub fn is(&self, place: &Place) -> bool {
        *self == Self::at(place)
    }
}

/// All that is ignored for one tool.
#[derive(Default)]
struct Leniency {
    comparer: Comparer,
    /// The paths of the texts whose ids and times do not count.
    stamped: Vec<String>,
}

impl Leniency {
    fn add(&mut self, place: &Ignored) {
        if place.only_stamps {
            self.stamped.extend_from_slice(&place.paths);
        } else {
            let paths = place.paths.iter().filter_map(|path| path.parse().ok());
            self.comparer.ignored.extend(paths);
        }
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
        let mut leniencies: HashMap<&str, Leniency> = HashMap::new();
        for place in ignored {
            leniencies.entry(&place.title).or_default().add(place);
        }
        let mut places = Places::default();
        let mut outcomes = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            let outcome = match (&call.replayed.outcome, leniencies.get(&*call.title)) {
                (Outcome::Changed(delta), Some(leniency)) => delta
                    .ignoring(&leniency.comparer, &leniency.stamped)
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
    use serde_json::{Value, json};

    use super::*;
    use crate::analysis::compare::Delta;

    fn played(title: &str, last_price: u32) -> Arc<Played> {
        let answer =
            |at, price| json!({"result": {"rows": vec![json!({"at": at}); 500], "price": price}});
        changed(title, answer(0, 5), answer(1, last_price))
    }

    fn changed(title: &str, old: Value, new: Value) -> Arc<Played> {
        let delta = Delta::keeping(old, new).unwrap();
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

    #[test]
    fn ignoring_the_ids_in_a_text_keeps_the_call_whose_text_says_something_else() {
        let quote = |id, price| json!({"result": {"content": [{"text": format!("Quote {id}: {price} EUR")}]}});
        let calls = [51, 52, 51]
            .map(|price| changed("quote", quote("3fa9c1d2", 51), quote("aa0011bb", price)));
        let places = Differences::of(&calls, &[]).places;
        assert_eq!(
            (places[0].only_stamps, &places[0].calls),
            (true, &vec![0, 2])
        );
        assert_eq!((places[1].only_stamps, &places[1].calls), (false, &vec![1]));

        let left = Differences::of(&calls, &[Ignored::at(&places[0])]);
        assert_eq!(left.differing, [1]);
    }
}
