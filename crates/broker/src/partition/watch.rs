//! How a waiting fetch hears which of its partitions have news, so that it need not look at the others.

use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use smallvec::SmallVec;

/// Collects the news for one fetch session. It holds at most one entry for each watch that was set.
#[derive(Default)]
pub(crate) struct Inbox(Mutex<Mail>);

#[derive(Default)]
struct Mail {
    slots: Vec<usize>,
    is_hurried: bool,
    waker: Option<Waker>,
}

/// Puts a slot into an inbox, once.
pub(crate) struct Watch {
    inbox: Weak<Inbox>,
    slot: usize,
}

/// Every kind also fires on a change of leader, ISR or log start.
#[derive(Clone, Copy, Debug)]
pub(crate) enum WatchFor {
    Append,
    Commit,
    Both,
}

/// By [`WatchFor`].
#[derive(Default)]
pub(super) struct Watches([Vec<Watch>; 3]);

impl Inbox {
    pub fn watch(self: &Arc<Self>, slot: usize) -> Watch {
        Watch { inbox: Arc::downgrade(self), slot }
    }

    pub fn drain(&self, each: impl FnMut(usize)) {
        self.0.lock().slots.drain(..).for_each(each);
    }

    /// A hurried fetch is answered with what there is.
    pub fn set_hurried(&self, is_hurried: bool) {
        self.post(|mail| mail.is_hurried = is_hurried);
    }

    /// Waits for news or hurry, and says whether it was hurry.
    pub async fn wait(&self) -> bool {
        poll_fn(|context| {
            let mut mail = self.0.lock();
            if mail.is_hurried || !mail.slots.is_empty() {
                return Poll::Ready(mail.is_hurried);
            }
            mail.waker = Some(context.waker().clone());
            Poll::Pending
        })
        .await
    }

    fn post(&self, change: impl FnOnce(&mut Mail)) {
        let mut mail = self.0.lock();
        change(&mut mail);
        let waker = mail.waker.take();
        drop(mail);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Watch {
    pub(super) fn fire(self) {
        if let Some(inbox) = self.inbox.upgrade() {
            inbox.post(|mail| mail.slots.push(self.slot));
        }
    }
}

impl Watches {
    pub fn push(&mut self, watch: Watch, news: WatchFor) {
        super::push_pruning(&mut self.0[news as usize], watch, |watch| watch.inbox.strong_count() > 0);
    }

    /// Takes out those that a change has made due.
    pub fn take(&mut self, has_appended: bool, has_committed: bool, woken: &mut SmallVec<[Watch; 4]>) {
        for (watches, is_due) in self.0.iter_mut().zip([has_appended, has_committed, true]) {
            if is_due {
                woken.extend(watches.drain(..));
            }
        }
    }
}
