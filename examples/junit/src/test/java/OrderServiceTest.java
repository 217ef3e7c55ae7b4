import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

class OrderServiceTest {
    /** Stands for your application. It needs only the bootstrap servers. */
    static class OrderService implements AutoCloseable {
        private final KafkaProducer<String, String> producer;

        OrderService(String bootstrap, boolean isIdempotent) {
            Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "enable.idempotence", isIdempotent);
            producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        }

        void place(String order) throws Exception {
            producer.send(new ProducerRecord<>("orders", order, "two coffees")).get();
        }

        @Override
        public void close() {
            producer.close();
        }
    }

    @Test
    void ordersSurviveALostReplyAndAKilledLeader() throws Exception {
        try (var lab = new Lab(); var service = new OrderService(lab.bootstrap, true)) {
            lab.act("create topic orders");
            lab.act("drop next produce reply");
            service.place("order-1");
            lab.act("kill leader orders-0");
            service.place("order-2");

            var audit = lab.audit("no-loss,no-duplicates,in-order");
            assertEquals(200, audit.statusCode(), audit.body());
        }
    }

    @Test
    void lostReplyDuplicatesAnOrderWithoutIdempotence() throws Exception {
        try (var lab = new Lab(); var service = new OrderService(lab.bootstrap, false)) {
            lab.act("create topic orders");
            lab.act("drop next produce reply");
            service.place("order-1");

            var audit = lab.audit("no-duplicates");
            assertEquals(409, audit.statusCode(), audit.body());
        }
    }
}
