//! The host that openraft sees, and the owner of the tasks that it starts.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use klamm_host::{Host, Latest};

thread_local!(static CURRENT: RefCell<Option<Scope>> = const { RefCell::new(None) });

#[derive(Clone)]
pub(crate) struct Scope(Arc<Inner>);

struct Inner {
    host: Host,
    has_ended: Latest<bool>,
}

impl Scope {
    pub fn new(host: Host) -> Self {
        Self(Arc::new(Inner { host, has_ended: Latest::new(false) }))
    }

    pub fn host(&self) -> &Host {
        &self.0.host
    }

    /// Makes this the current scope whenever `work` is polled, and when it is dropped.
    pub fn around<F: Future>(&self, work: F) -> Scoped<F> {
        Scoped { scope: self.clone(), work: Some(Box::pin(work)) }
    }

    /// Runs `work` until it ends or the scope does.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let (inner, work) = (self.0.clone(), self.around(work));
        let task = self.host().spawn(async move {
            tokio::select! {
                biased;
                () = inner.has_ended.wait_until(|has_ended| *has_ended) => {}
                () = work => {}
            }
        });
        task.detach();
    }

    pub fn end(&self) {
        self.0.has_ended.set(true);
    }

    pub(super) fn with_current<T>(work: impl FnOnce(&Self) -> T) -> T {
        CURRENT.with_borrow(|scope| work(scope.as_ref().expect("openraft is only called inside a scope")))
    }

    fn enter(&self) -> Entered {
        Entered { outer: CURRENT.replace(Some(self.clone())) }
    }
}

struct Entered {
    outer: Option<Scope>,
}

impl Drop for Entered {
    fn drop(&mut self) {
        CURRENT.set(self.outer.take());
    }
}

pub(crate) struct Scoped<F> {
    scope: Scope,
    work: Option<Pin<Box<F>>>,
}

impl<F: Future> Future for Scoped<F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let _entered = self.scope.enter();
        self.work.as_mut().expect("the work is there until it is dropped").as_mut().poll(context)
    }
}

impl<F> Drop for Scoped<F> {
    fn drop(&mut self) {
        let _entered = self.scope.enter();
        self.work = None;
    }
}
