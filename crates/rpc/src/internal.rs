//! Messages between nodes that are not part of Kafka's protocol. They travel in Kafka's frames, with postcard bodies.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// A request that only Klamm's nodes send to each other.
pub trait Internal: Serialize + DeserializeOwned + Send + 'static {
    /// From 1000 up, clear of Kafka's keys.
    const KEY: i16;
    /// Rises whenever the encoding of the request or of its reply changes. Another version closes the connection.
    const VERSION: i16 = 0;
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}
