//! The records of `--feed`.

use anyhow::Result;
use klamm_client::{Host, Producer, Record, Timestamp};
use klamm_examples::orders::{self, Order};
use klamm_examples::{Example, clicks, totals};

const ORDERS: [(&str, &str, i64); 3] = [("o1", "ann", 250), ("o2", "bob", 99_000), ("o3", "eve", -5)];
const PAYMENTS: [(&str, &str); 5] = [("ann", "250"), ("bob", "100"), ("ann", "-30"), ("eve", "7"), ("bob", "1")];
/// Topic, user, value and the second of the event, in the order of arrival.
const CLICKS: [(&str, &str, &str, i64); 8] = [
    (clicks::USERS, "ann", "Ann of Oslo", 0),
    (clicks::VIEWS, "ann", "the front page", 5),
    (clicks::CLICKS, "ann", "boots", 10),
    (clicks::CLICKS, "bob", "hats", 20),
    (clicks::CLICKS, "ann", "socks", 70),
    // Late, and inside the grace of the first minute.
    (clicks::CLICKS, "ann", "laces", 50),
    // More than five minutes after the view.
    (clicks::CLICKS, "ann", "coats", 400),
    // Too late for the rates, but not for the joins.
    (clicks::CLICKS, "ann", "belts", 55),
];

pub async fn feed(host: &Host, servers: &str, example: &Example) -> Result<()> {
    let producer = Producer::builder(host).set(crate::SERVERS, servers).build()?;
    let send = async |record: Record<'_>| producer.send(record).await?.await.map(drop);
    match example {
        Example::Orders(options) => {
            let avro = orders::serde(&options.registry(host)?)?;
            send(Record::new(orders::ORDERS).key("o0").value("not Avro")).await?;
            for (key, customer, cents) in ORDERS {
                let value =
                    avro.encode_value(host, orders::ORDERS, &Order { customer: customer.into(), cents }).await?;
                send(Record::new(orders::ORDERS).key(key).value(&value.unwrap_or_default())).await?;
            }
        }
        Example::Totals => {
            for (account, amount) in PAYMENTS {
                send(Record::new(totals::PAYMENTS).key(account).value(amount)).await?;
            }
        }
        Example::Clicks(_) => {
            let ten_minutes_ago = (host.calendar_ms() / 60_000 - 10) * 60_000;
            for (topic, user, value, second) in CLICKS.into_iter().filter(|it| example.inputs().contains(&it.0)) {
                let time = Timestamp(ten_minutes_ago + second * 1000);
                send(Record::new(topic).key(user).value(value).timestamp(time)).await?;
            }
        }
    }
    producer.close().await;
    Ok(())
}
