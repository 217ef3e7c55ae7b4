//! The lab's real ports. They are bound before the cluster starts and held until the lab ends.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result, anyhow};
use klamm_host::{Address, Host, Listener};
use tokio::net::TcpListener;

use super::Args;
use super::api::Status;

pub struct Ports {
    pub brokers: Vec<Listener>,
    /// Where clients are told to find each broker.
    pub advertised: Vec<Address>,
    pub http: TcpListener,
    /// Where this machine finds the HTTP API.
    http_address: SocketAddr,
}

impl Ports {
    pub async fn bind(host: &Host, args: &Args) -> Result<Self> {
        let mut brokers = Vec::new();
        for broker in 1..=args.brokers {
            let port = if args.port == 0 { 0 } else { u32::from(args.port) + broker - 1 };
            let port =
                u16::try_from(port).map_err(|_| anyhow!("broker {broker} would need port {port}; lower --port"))?;
            let address = SocketAddr::new(args.bind, port);
            let listener = host.listen(&Address::new(args.bind.to_string(), port)).await;
            brokers.push(listener.map_err(|error| refusal(&format!("broker {broker}"), address, "--port", &error))?);
        }
        let address = SocketAddr::new(args.bind, args.http);
        let http =
            TcpListener::bind(address).await.map_err(|error| refusal("the HTTP API", address, "--http", &error))?;

        let local = reachable(args.bind);
        let name = args.advertise.clone().unwrap_or_else(|| local.to_string());
        let advertised = brokers.iter().map(|listener| Address::new(&name, listener.address().port)).collect();
        let http_port = http.local_addr().context("cannot tell the port of the HTTP API")?.port();
        Ok(Self { brokers, advertised, http, http_address: SocketAddr::new(local, http_port) })
    }

    pub fn status(&self, seed: u64) -> Status {
        let brokers: Vec<_> = self.advertised.iter().map(Address::to_string).collect();
        Status { status: "ready", bootstrap: brokers.join(","), http: format!("http://{}", self.http_address), seed }
    }
}

fn refusal(user: &str, address: SocketAddr, flag: &str, error: &io::Error) -> anyhow::Error {
    let advice = match error.kind() {
        ErrorKind::AddrInUse => format!("the port is taken; choose another with {flag}, or a free one with {flag} 0"),
        ErrorKind::AddrNotAvailable => "this machine has no such address; change --bind".to_owned(),
        _ => format!("{error}; change {flag} or --bind"),
    };
    anyhow!("{user} cannot listen on {address}: {advice}")
}

/// An address at which this machine reaches what is bound to `bind`.
fn reachable(bind: IpAddr) -> IpAddr {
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
