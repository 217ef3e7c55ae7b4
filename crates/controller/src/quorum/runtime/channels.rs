//! Tokio's channels and lock under openraft's traits. They need no tokio runtime, and they wake in a fixed order.

use openraft_rt::{
    Mpsc, MpscReceiver, MpscSender, MpscWeakSender, Mutex, Oneshot, OneshotSender, SendError, TryRecvError,
};
use tokio::sync::{mpsc, oneshot};

pub(crate) struct Channels;
pub(crate) struct Receiver<T>(mpsc::Receiver<T>);
pub(crate) struct SingleSender<T>(oneshot::Sender<T>);
pub(crate) struct Lock<T>(tokio::sync::Mutex<T>);

impl Mpsc for Channels {
    type Sender<T: Send> = mpsc::Sender<T>;
    type Receiver<T: Send> = Receiver<T>;
    type WeakSender<T: Send> = mpsc::WeakSender<T>;

    fn channel<T: Send>(capacity: usize) -> (mpsc::Sender<T>, Receiver<T>) {
        let (sender, receiver) = mpsc::channel(capacity);
        (sender, Receiver(receiver))
    }
}

impl<T: Send> MpscSender<Channels, T> for mpsc::Sender<T> {
    async fn send(&self, message: T) -> Result<(), SendError<T>> {
        mpsc::Sender::send(self, message).await.map_err(|error| SendError(error.0))
    }

    fn downgrade(&self) -> mpsc::WeakSender<T> {
        mpsc::Sender::downgrade(self)
    }
}

impl<T: Send> MpscWeakSender<Channels, T> for mpsc::WeakSender<T> {
    fn upgrade(&self) -> Option<mpsc::Sender<T>> {
        mpsc::WeakSender::upgrade(self)
    }
}

impl<T: Send> MpscReceiver<T> for Receiver<T> {
    fn recv(&mut self) -> impl Future<Output = Option<T>> + Send {
        self.0.recv()
    }

    fn try_recv(&mut self) -> Result<T, TryRecvError> {
        self.0.try_recv().map_err(|error| match error {
            mpsc::error::TryRecvError::Empty => TryRecvError::Empty,
            mpsc::error::TryRecvError::Disconnected => TryRecvError::Disconnected,
        })
    }
}

impl Oneshot for Channels {
    type Sender<T: Send> = SingleSender<T>;
    type Receiver<T: Send> = oneshot::Receiver<T>;
    type ReceiverError = oneshot::error::RecvError;

    fn channel<T: Send>() -> (SingleSender<T>, oneshot::Receiver<T>) {
        let (sender, receiver) = oneshot::channel();
        (SingleSender(sender), receiver)
    }
}

impl<T: Send> OneshotSender<T> for SingleSender<T> {
    fn send(self, message: T) -> Result<(), T> {
        self.0.send(message)
    }
}

impl<T: Send + 'static> Mutex<T> for Lock<T> {
    type Guard<'a> = tokio::sync::MutexGuard<'a, T>;

    fn new(value: T) -> Self {
        Self(tokio::sync::Mutex::new(value))
    }

    fn lock(&self) -> impl Future<Output = Self::Guard<'_>> + Send {
        self.0.lock()
    }
}
