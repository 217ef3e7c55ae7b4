//! The lab's real ports. Each is bound before its broker starts, and held until the lab ends.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use klamm_host::{Address, Host, Latest, real};
use klamm_lab::internal::{Action, Cluster, Region, Scenario, Step, Topology};
use klamm_wire::NodeId;
use tokio::net::TcpListener;
use tokio::runtime::Handle;

use super::Args;
use super::api::Status;
use super::bridge::Bridge;
use super::terminal::Terminal;

pub struct BrokerPorts {
    runtime: Handle,
    host: Host,
    bridge: Arc<Bridge>,
    bind: IpAddr,
    /// That of broker 1, or 0.
    first_port: u16,
    name: String,
    /// Where clients are told to find each broker, from broker 1 on. The last may be for brokers still to come.
    advertised: Vec<Address>,
    /// How many of those a broker has, or will have by the scenario's end.
    claimed: usize,
    status: Arc<Latest<Status>>,
    /// How many the status accounts for.
    published: usize,
}

impl BrokerPorts {
    /// Also binds those of the brokers that the scenario will add.
    pub fn bind(
        runtime: &Handle,
        args: &Args,
        scenario: &Scenario,
        bridge: Arc<Bridge>,
        status: Arc<Latest<Status>>,
    ) -> Result<Self> {
        let adds = |step: &Step| match step {
            Step::Do(action) | Step::Try(action) => matches!(action.bare(), Action::AddBroker { .. }),
            Step::Say(_) | Step::Expect(_) => false,
        };
        let published = scenario.topology.first_brokers() as usize;
        let mut ports = Self {
            runtime: runtime.clone(),
            host: real::host(runtime.clone()),
            bridge,
            bind: args.bind,
            first_port: args.port,
            name: args.advertise.clone().unwrap_or_else(|| reachable(args.bind).to_string()),
            advertised: Vec::new(),
            claimed: published + scenario.steps.iter().filter(|(_, step)| adds(step)).count(),
            status,
            published,
        };
        while ports.advertised.len() < ports.claimed {
            ports.bind_next()?;
        }
        ports.publish(published, &scenario.topology);
        Ok(ports)
    }

    pub fn advertised(&self) -> &[Address] {
        &self.advertised
    }

    /// Binds a port and gives its address, unless one is left from an `add broker` that was refused.
    pub fn prepare_for_a_broker(&mut self, topology: &Topology) -> Result<Option<Address>> {
        let offered = topology.outside.len();
        // A broker that a rewind has undone has left its port behind.
        let (is_needed, left) = (offered <= self.claimed, self.advertised.get(offered).cloned());
        is_needed.then(|| left.map_or_else(|| self.bind_next(), Ok)).transpose()
    }

    /// Later brokers are gone, and the scenario will add no more.
    pub fn rewound(&mut self, topology: &Topology) {
        self.claimed = topology.next_broker().0 as usize - 1;
        self.publish(self.published.min(self.claimed), topology);
    }

    pub fn count_a_broker(&mut self) {
        self.claimed += 1;
    }

    /// Tells where the brokers listen that have been added, and says whether there were any.
    pub fn review(&mut self, cluster: &Cluster, terminal: &Terminal) -> bool {
        let (brokers, known) = (cluster.topology().next_broker().0 as usize - 1, self.published);
        while self.published < brokers.min(self.advertised.len()) {
            self.publish(self.published + 1, cluster.topology());
            let address = &self.advertised[self.published - 1];
            terminal.note(cluster.sim().now(), format_args!("serves broker {} at {address}", self.published));
        }
        self.published > known
    }

    /// Of the first cluster.
    pub fn bootstrap(&self) -> String {
        self.status.get().bootstrap
    }

    fn publish(&mut self, brokers: usize, topology: &Topology) {
        self.published = brokers;
        let servers = |region: Option<Region>| {
            let ports = (1..).map(NodeId).zip(&self.advertised[..brokers]);
            let inside = ports.filter(|(id, _)| region.is_none() || topology.region_of(*id) == region);
            Vec::from_iter(inside.map(|(_, address)| address.to_string())).join(",")
        };
        let regions = topology.regions().iter().map(|region| (*region, servers(Some(region))));
        let regions = regions.filter(|(_, servers)| !servers.is_empty()).collect();
        self.status.update(|status| (status.bootstrap, status.regions) = (servers(topology.cluster_in(None)), regions));
    }

    fn bind_next(&mut self) -> Result<Address> {
        let broker = self.advertised.len() as i32 + 1;
        let port = if self.first_port == 0 { 0 } else { i32::from(self.first_port) + broker - 1 };
        let port = u16::try_from(port).map_err(|_| anyhow!("broker {broker} would need port {port}; lower --port"))?;
        let listener = self.runtime.block_on(self.host.listen(&Address::new(self.bind.to_string(), port)));
        let listener = listener.map_err(|error| {
            refusal(&format!("broker {broker}"), SocketAddr::new(self.bind, port), "--port", &error)
        })?;
        let address = Address::new(&self.name, listener.address().port);
        self.runtime.spawn(Arc::clone(&self.bridge).serve(NodeId(broker), listener));
        self.advertised.push(address.clone());
        Ok(address)
    }
}

/// Gives the listener of the HTTP API, and the URL at which this machine finds it.
pub async fn bind_http(args: &Args) -> Result<(TcpListener, String)> {
    let address = SocketAddr::new(args.bind, args.http);
    let http = TcpListener::bind(address).await.map_err(|error| refusal("the HTTP API", address, "--http", &error))?;
    let port = http.local_addr().context("cannot tell the port of the HTTP API")?.port();
    Ok((http, format!("http://{}", SocketAddr::new(reachable(args.bind), port))))
}

pub fn refusal(user: &str, address: SocketAddr, flag: &str, error: &io::Error) -> anyhow::Error {
    let advice = match error.kind() {
        ErrorKind::AddrInUse => format!("the port is taken; choose another with {flag}, or a free one with {flag} 0"),
        ErrorKind::AddrNotAvailable => "this machine has no such address; change --bind".to_owned(),
        _ => format!("{error}; change {flag} or --bind"),
    };
    anyhow!("{user} cannot listen on {address}: {advice}")
}

/// An address at which this machine reaches what is bound to `bind`.
pub fn reachable(bind: IpAddr) -> IpAddr {
    match bind {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        specific => specific,
    }
}

/// Reads a host name or an IP address, without a port.
pub fn host_name(text: &str) -> Result<String, &'static str> {
    let is_name =
        (1..=253).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    match text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
        Ok(address) if address.is_unspecified() => Err("nobody can connect to that; name this machine"),
        Ok(address) => Ok(address.to_string()),
        Err(_) if is_name => Ok(text.to_owned()),
        Err(_) => Err("expected a host name or an IP address, without a scheme or a port"),
    }
}
