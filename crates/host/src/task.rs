//! Tasks that have an owner.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::future::{AbortHandle, BoxFuture, abortable};
use tokio::sync::oneshot;

/// A running task. Awaiting gives its result; dropping stops it at its next `await`.
#[must_use = "a task stops when its handle is dropped"]
#[derive(Debug)]
pub struct Task<T = ()> {
    abort: Option<AbortHandle>,
    result: oneshot::Receiver<T>,
}

impl<T: Send + 'static> Task<T> {
    pub(crate) fn new(work: impl Future<Output = T> + Send + 'static) -> (Self, BoxFuture<'static, ()>) {
        let (sender, result) = oneshot::channel();
        let (work, abort) = abortable(work);
        let runner = async move {
            if let Ok(output) = work.await {
                let _ = sender.send(output);
            }
        };
        (Self { abort: Some(abort), result }, Box::pin(runner))
    }

    /// Lets a task that ends by itself run on without an owner.
    pub fn detach(mut self) {
        self.abort = None;
    }

    pub fn is_finished(&self) -> bool {
        !self.result.is_empty() || self.result.is_terminated()
    }

    /// Stops the task, and waits until it has let go of everything that it held.
    pub async fn stop(mut self) {
        if let Some(abort) = self.abort.take() {
            abort.abort();
        }
        if !self.result.is_terminated() {
            let _ = (&mut self.result).await;
        }
    }
}

impl<T> Future for Task<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        if self.result.is_terminated() {
            return Poll::Pending;
        }
        match Pin::new(&mut self.result).poll(context) {
            Poll::Ready(Ok(output)) => Poll::Ready(output),
            // A task that died with its process has no result.
            Poll::Ready(Err(_)) | Poll::Pending => Poll::Pending,
        }
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        if let Some(abort) = &self.abort {
            abort.abort();
        }
    }
}
