//! Prints a topic's records as a member of a group: `tail TOPIC bootstrap.servers=HOST:PORT [SETTING=VALUE]...`

use std::error::Error;
use std::time::Duration;

use klamm_client::Consumer;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let topic = arguments.next().ok_or("usage: tail TOPIC bootstrap.servers=HOST:PORT [SETTING=VALUE]...")?;
    let mut builder = Consumer::builder(&klamm_client::tokio_host()).set("group.id", "tail");
    for setting in arguments {
        let (name, value) = setting.split_once('=').ok_or_else(|| format!("{setting} is not SETTING=VALUE"))?;
        builder = builder.set(name, value);
    }
    let mut consumer = builder.build().map_err(|error| error.to_string())?;
    consumer.subscribe([topic])?;
    loop {
        let polled = consumer.poll(Duration::from_secs(60)).await?;
        if let Some(rebalance) = &polled.rebalance {
            eprintln!("{rebalance:?}");
        }
        for record in polled {
            let value = record.value.unwrap_or_default();
            println!("{} {} {}", record.partition, record.offset, String::from_utf8_lossy(&value));
        }
    }
}
