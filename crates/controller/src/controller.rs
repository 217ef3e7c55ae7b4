//! A running controller, and the tasks that it owns.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::{join_all, try_join};
use klamm_events::Reporter;
use klamm_host::{Host, Latest, Listener, Task};
use klamm_rpc::Admission;
use klamm_settings::NodeSettings;
use klamm_wire::ClusterId;
use parking_lot::Mutex;

use crate::active::{self, Role};
use crate::describe_quorum::Audience;
use crate::quorum::{Member, Quorum, Scope};
use crate::{ControllerError, server};

/// One voter of the quorum. Dropping it ends its tasks at once, which loses nothing that it has acknowledged.
pub struct Controller {
    shared: Arc<Shared>,
    _task: Task,
}

pub(crate) struct Shared {
    pub member: Member,
    pub scope: Scope,
    /// Set once this controller knows which cluster it belongs to.
    pub quorum: Latest<Option<Arc<Quorum>>>,
    pub role: Latest<Role>,
    pub audience: Mutex<Audience>,
    is_stopping: Latest<bool>,
    outcome: Latest<Option<Result<(), ControllerError>>>,
}

impl Controller {
    /// Reads `folder`, which the caller has locked, and starts serving. It does not wait for the other controllers.
    /// `listeners` are the controller's listeners of `settings`, bound and in their order.
    pub async fn start(
        host: Host,
        settings: &NodeSettings,
        folder: PathBuf,
        listeners: Vec<Listener>,
        reporter: Reporter,
    ) -> Result<Self, ControllerError> {
        let (member, writing) = Member::open(host.clone(), Arc::new(settings.clone()), folder, reporter).await?;
        let scope = Scope::new(host.clone());
        let (quorum, role, audience, is_stopping, outcome) = Default::default();
        let shared = Arc::new(Shared { member, scope, quorum, role, audience, is_stopping, outcome });
        shared.member.reporter.register(&shared);

        let admissions =
            settings.listeners.iter().filter(|it| it.controller).map(|it| Admission::new(&host, settings, it));
        let serve = |(listener, admission)| server::serve(shared.clone(), listener, admission);
        let serving = join_all(listeners.into_iter().zip(admissions).map(serve));
        let own = shared.clone();
        let task = host.spawn(shared.scope.around(async move {
            let _ending = Ending(own.clone());
            let outcome = tokio::select! {
                biased;
                error = writing => Err(error),
                outcome = own.run() => outcome,
                never = async { serving.await; std::future::pending().await } => never,
            };
            own.outcome.set(Some(outcome));
        }));
        Ok(Self { shared, _task: task })
    }

    /// Waits until this controller has founded or joined a cluster, durably.
    pub async fn cluster_id(&self) -> ClusterId {
        self.shared.member.charter.wait_for(|charter| Some(charter.as_ref()?.cluster_id)).await
    }

    /// Whether it votes, and is the active controller or has caught up with one.
    pub fn is_in_quorum(&self) -> bool {
        self.shared.is_voting() && self.shared.quorum.read(|quorum| quorum.as_ref().is_some_and(|it| it.has_joined()))
    }

    /// Waits until the controller cannot go on. By then it has stopped serving.
    pub async fn failed(&self) -> ControllerError {
        self.shared.outcome.wait_for(|outcome| outcome.clone()?.err()).await
    }

    /// Hands leadership to another controller if it can, and closes the listeners.
    pub async fn stop(&self) {
        self.shared.is_stopping.set(true);
        self.shared.outcome.wait_until(Option::is_some).await;
    }
}

impl Shared {
    /// False until a controller that started with an empty disk has caught up.
    pub fn is_voting(&self) -> bool {
        self.member.store.read(|contents| contents.charter.is_some() && contents.target.is_none())
    }

    pub async fn stopping(&self) {
        self.is_stopping.wait_until(|is_stopping| *is_stopping).await;
    }

    async fn run(&self) -> Result<(), ControllerError> {
        let member = &self.member;
        let charter = tokio::select! {
            biased;
            () = self.stopping() => return Ok(()),
            charter = member.enter() => charter?,
        };
        let quorum = Arc::new(Quorum::start(member, charter).await?);
        self.quorum.set(Some(quorum.clone()));
        tokio::select! {
            biased;
            error = quorum.failed() => return Err(error),
            Err(error) = try_join(member.find_majority(&quorum), member.catch_up(&quorum)) => return Err(error),
            error = quorum.compact_log(member) => return Err(error),
            () = active::run(self, &quorum) => {}
        }
        quorum.hand_over().await;
        quorum.shut_down().await;
        Ok(())
    }
}

/// Takes the quorum's tasks along when the main task ends, even by a panic.
struct Ending(Arc<Shared>);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.scope.end();
        self.0.role.set(Role::Undecided);
        let panicked = || Err(ControllerError::Quorum("the controller's task has panicked".to_owned()));
        self.0.outcome.update(|outcome| _ = outcome.get_or_insert_with(panicked));
    }
}
