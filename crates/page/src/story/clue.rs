//! Something that happened, with the chain of what led to it.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use crate::protocol::Cause;
use crate::shot::{Moment, milliseconds};

const MOST_LINKS: usize = 16;
/// Clients choose some of a sentence's words, and may choose long ones.
const LONGEST_TEXT_BYTES: usize = 500;

/// Cloning is cheap. A clue holds its chain flat, so it keeps no more of the past alive than it can tell.
#[derive(Clone)]
pub struct Clue {
    quote: Arc<Quote>,
    chain: Chain,
}

/// Causes with their depths. Each is followed by its own causes, and none is told twice.
#[derive(Clone, Default)]
pub struct Chain(Arc<[(u32, Arc<Quote>)]>);

struct Quote {
    /// Equal for equal words at one time.
    id: u64,
    text: String,
    action: Option<String>,
    moment: Moment,
    is_root: bool,
}

impl Clue {
    pub fn new(moment: Moment, text: String, causes: &[Self]) -> Self {
        Self::quoting(moment, text, None, causes)
    }

    /// `text` says in plain words what the action did.
    pub fn of_action(moment: Moment, text: String, action: &str) -> Self {
        Self::quoting(moment, text, Some(shortened(action.to_owned())), &[])
    }

    fn quoting(moment: Moment, text: String, action: Option<String>, causes: &[Self]) -> Self {
        let id = digest((moment.at, &text, &action));
        let quote = Quote { id, text: shortened(text), action, moment, is_root: causes.is_empty() };
        Self { quote: Arc::new(quote), chain: Chain::of(causes) }
    }

    pub fn text(&self) -> &str {
        &self.quote.text
    }

    pub fn action(&self) -> Option<&str> {
        self.quote.action.as_deref()
    }

    pub fn moment(&self) -> Moment {
        self.quote.moment
    }

    pub fn at(&self) -> Duration {
        self.quote.moment.at
    }

    pub fn chain(&self) -> &Chain {
        &self.chain
    }
}

impl Chain {
    pub fn of(causes: &[Clue]) -> Self {
        let mut links: Vec<(u32, Arc<Quote>)> = Vec::new();
        for cause in causes {
            let deeper = cause.chain.0.iter().map(|(depth, quote)| (depth + 1, quote));
            let (before, mut told_at) = (links.len(), u32::MAX);
            for (depth, quote) in [(0, &cause.quote)].into_iter().chain(deeper) {
                if depth > told_at {
                    continue;
                }
                told_at = if links.iter().any(|(_, told)| told.id == quote.id) { depth } else { u32::MAX };
                links.extend((told_at == u32::MAX).then(|| (depth, Arc::clone(quote))));
            }
            if links.len() > MOST_LINKS {
                // A branch that is cut short would seem to end where it does not, so only the first ever is.
                links.truncate(if before == 0 { MOST_LINKS } else { before });
                break;
            }
        }
        Self(links.into())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Equal for chains that go back to the same things.
    pub fn origin(&self) -> u64 {
        digest(BTreeSet::from_iter(self.0.iter().filter(|(_, quote)| quote.is_root).map(|(_, quote)| quote.id)))
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|(_, quote)| [Some(quote.text.as_str()), quote.action.as_deref()]).flatten()
    }

    pub fn causes(&self) -> Vec<Cause> {
        let cause = |(depth, quote): &(u32, Arc<Quote>)| Cause {
            text: quote.text.clone(),
            action: quote.action.clone(),
            depth: *depth,
            frame: quote.moment.frame,
            at_ms: milliseconds(quote.moment.at),
        };
        self.0.iter().map(cause).collect()
    }
}

/// The same in every run.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn shortened(mut text: String) -> String {
    if text.len() > LONGEST_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT_BYTES));
        text.push('…');
        text.shrink_to_fit();
    }
    text
}
