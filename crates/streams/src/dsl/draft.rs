//! The graph that a builder shares with its handles.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;

use crate::task::{Flow, Operator};
use crate::topology::{Graph, NodeId, StoreId};
use crate::{Datum, Error, Serde, serdes};

#[derive(Clone, Default)]
pub(crate) struct Draft(Rc<RefCell<Graph>>);

impl Draft {
    /// A name such as `filter-3`, for the next node.
    pub fn name(&self, operator: &str) -> String {
        self.borrow().fresh_name(operator)
    }

    /// Adds a node that is a function of its input. Each task gets a clone of it, and so of any buffer that it owns.
    pub fn step<Input: 'static>(
        &self,
        name: String,
        parents: &[NodeId],
        stores: &[StoreId],
        receive: impl FnMut(Input, &mut Flow<'_>) -> Result<(), Error> + Clone + Send + Sync + 'static,
    ) -> NodeId {
        self.borrow_mut().processor(name, parents, stores, move || Step(receive.clone(), PhantomData))
    }

    /// Whether a handle is of this builder. If not, the build fails, and the handle's ids must not be used here.
    pub fn admits(&self, node: &str, other: &Self) -> bool {
        let is_own = Rc::ptr_eq(&self.0, &other.0);
        if !is_own {
            self.borrow_mut().refuse(node, "its inputs come from two builders");
        }
        is_own
    }

    /// The serde that `node` needs for the `part` ("key" or "value") of what `parent` gives. Without one the build fails.
    pub fn needed<T: Datum>(&self, node: &str, parent: NodeId, part: &str, serde: Option<&Serde<T>>) -> Serde<T> {
        serde.cloned().unwrap_or_else(|| {
            let mut graph = self.borrow_mut();
            let parent = graph.nodes[parent.0].name.clone();
            graph.refuse(node, format_args!("it needs a {part} serde; call with_{part}_serde after node {parent}"));
            serdes::missing()
        })
    }
}

impl Deref for Draft {
    type Target = RefCell<Graph>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

struct Step<Receive, Input>(Receive, PhantomData<fn(Input)>);

impl<Receive, Input: 'static> Operator for Step<Receive, Input>
where
    Receive: FnMut(Input, &mut Flow<'_>) -> Result<(), Error> + Send + 'static,
{
    type Input = Input;

    fn receive(&mut self, input: Input, flow: &mut Flow<'_>) -> Result<(), Error> {
        (self.0)(input, flow)
    }
}
