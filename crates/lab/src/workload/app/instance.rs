//! The process of a Streams instance. It writes nothing into the history: the audit and the checker follow it on the
//! wire, as they do a client from outside.

use klamm_streams::Error;

use super::{App, Leaving, Life};
use crate::workload::streams::Instance;

/// Streams recovers by itself from all that it can, so an instance that fails stays down.
pub(super) async fn live(app: &App) {
    loop {
        let spec = app.spec();
        let outcome = run(app, spec.instance.as_ref().expect("it is a Streams instance")).await;
        app.tally.lock().failure = outcome.as_ref().err().map(Error::to_string);
        match app.control.update(|control| control.leaving.take()) {
            Some(Leaving::ToReturn) => {}
            Some(Leaving::ForGood) => return app.go_down(Life::Stopped),
            None => return app.go_down(Life::Failed),
        }
    }
}

async fn run(app: &App, instance: &Instance) -> Result<(), Error> {
    app.tally.lock().failure = None;
    let builder = instance.example.instance(&app.host)?.set_all(instance.settings.iter().cloned());
    let streams = builder.reporter(app.reporter.clone()).start()?;
    let failure = tokio::select! {
        biased;
        error = streams.failure() => Some(error),
        () = app.told_to_leave() => None,
    };
    let closed = streams.close().await;
    failure.map_or(closed, Err)
}
