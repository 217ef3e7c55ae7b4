use std::time::Duration;

use bytes::{Bytes, BytesMut};
use klamm_host::{Address, Host};
use klamm_sim::Sim;

use crate::{Client, Method, REQUEST_BYTES, Request, StatusCode, escape, reply, request, serve, unescape};

/// Runs `test` beside a server that echoes bodies and never answers `/never`, and gives the trace hash.
fn beside_an_echo(test: impl AsyncFnOnce(Host, Address)) -> u64 {
    let sim = Sim::new(1);
    let (server, client, address) = (sim.machine("a").boot(), sim.machine("b").boot(), Address::new("a", 80));
    let echo = async |request: Request| {
        if request.uri() == "/never" {
            std::future::pending::<()>().await;
        }
        reply(StatusCode::OK, "text/plain", request.into_body())
    };
    let work = async {
        let _server = serve(&server, server.listen(&address).await.unwrap(), echo);
        test(client, address).await;
    };
    sim.block_on(Duration::from_secs(600), work).unwrap();
    sim.trace_hash()
}

/// All that the server sends before it closes.
async fn exchange(host: &Host, address: &Address, bytes: String) -> String {
    let (stream, mut received) = (host.connect(address).await.unwrap(), BytesMut::with_capacity(4096));
    let _ = stream.write(&mut Bytes::from(bytes).into()).await;
    while let Ok(1..) = stream.read(&mut received).await {}
    String::from_utf8_lossy(&received).into_owned()
}

#[test]
fn body_is_whole_up_to_its_bound_and_equal_seeds_give_equal_traces() {
    let run = || {
        beside_an_echo(async |host, address| {
            let post = async |length| {
                let request = request(Method::POST, "/", vec![7; length]).unwrap();
                Client::new(&host).send(&address, request).await.unwrap()
            };
            assert_eq!(post(REQUEST_BYTES).await.into_body(), vec![7; REQUEST_BYTES]);
            assert_eq!(post(REQUEST_BYTES + 1).await.status(), StatusCode::PAYLOAD_TOO_LARGE);
        })
    };
    assert_eq!(run(), run());
}

#[test]
fn nobody_waits_for_ever() {
    beside_an_echo(async |host, address| {
        let error = Client::new(&host).get(&address, "/never").await.unwrap_err();
        assert_eq!(error.to_string(), "no reply from a:80 within 30s");
        for stalled in ["", "GET / HT", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"] {
            assert_eq!(exchange(&host, &address, stalled.to_owned()).await, "");
        }
    });
}

#[test]
fn connection_takes_several_requests_until_one_is_malformed() {
    beside_an_echo(async |host, address| {
        let chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n";
        let replies = exchange(&host, &address, format!("{chunked}{chunked}\0\r\n\r\n")).await;
        let echo = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncontent-length: 2\r\n\r\nhi";
        assert!(replies.starts_with(&format!("{echo}{echo}HTTP/1.1 400")), "{replies}");
    });
}

#[test]
fn any_text_survives_a_path() {
    assert_eq!(escape("a/é b"), "a%2F%C3%A9%20b");
    assert_eq!(unescape("a%2f%C3%A9%20b").as_deref(), Some("a/é b"));
    assert_eq!(["%", "%4", "%zz", "%ff"].map(unescape), [None, None, None, None]);
}
